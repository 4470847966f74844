"""Who may read the files that some rows came from, so that no copy of the rows is more open."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

_READ, _ENTER = 0o4, 0o1
_ACL = "system.posix_acl_access"


class _Group(NamedTuple):
    """Those to whom a file's middle bits apply. An ACL says who they really are."""

    id: int
    acl: bytes | None = None

    @classmethod
    def of(cls, path: Path) -> "_Group":
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                return cls(path.stat().st_gid, os.getxattr(path, _ACL))
        return cls(path.stat().st_gid)

    def take(self, path: Path) -> None:
        """Become a file's group, if the user may do that."""
        with contextlib.suppress(OSError):
            os.chown(path, -1, self.id)
            if sys.platform == "linux":
                os.setxattr(path, _ACL, self.acl) if self.acl else os.removexattr(path, _ACL)


_NOBODY = _Group(-1)  # it has no members, which leaves only the owner


def _needed(path: Path, right: int) -> frozenset[_Group]:
    """The group that a user must be in to have this right, unless everyone has it."""
    try:
        status = path.stat()
    except OSError:  # what is not there gave no rows
        return frozenset()
    has_group, has_others = status.st_mode & right << 3, status.st_mode & right
    if has_group and has_others:
        return frozenset()
    return frozenset([_Group.of(path) if has_group else _NOBODY])


def _needed_to_reach(path: Path) -> frozenset[_Group]:
    return frozenset().union(*(_needed(folder, _ENTER) for folder in path.parents))


def _with_members(path: Path) -> Iterator[Path]:
    """A file, or a folder and all in it but what is hidden, which no reader opens."""
    yield path
    for folder, folders, files in os.walk(path):
        folders[:] = (name for name in folders if name[0] != ".")
        yield from (Path(folder, name) for name in (*folders, *files) if name[0] != ".")


@dataclass(frozen=True)
class Access:
    """The groups that a user must be in, all at once, to read some files, and to reach them."""

    to_read: frozenset[_Group] = frozenset()
    to_reach: frozenset[_Group] = frozenset()

    @classmethod
    def of(cls, *sources: Any) -> "Access":
        """That of all these sources. One that is no path, such as a data frame, sets no limit."""
        named = (each for each in sources if isinstance(each, str | os.PathLike))
        paths = [Path(os.path.realpath(each)) for each in named if os.path.exists(each)]  # noqa: PTH110
        members = (member for path in paths for member in _with_members(path))
        return cls(
            frozenset().union(*(_needed(member, _READ) for member in members)),
            frozenset().union(*map(_needed_to_reach, paths)),
        )

    def __and__(self, other: "Access") -> "Access":
        return Access(self.to_read | other.to_read, self.to_reach | other.to_reach)

    def apply(self, draft: Path, output: Path) -> None:
        """Make a draft like the `output` that it may replace, and close it to any other readers."""
        if sys.platform == "win32":  # there a file takes its folder's rights
            return
        # A closed folder around the source need not show in a file that has one around it too.
        around = _needed_to_reach(output)
        needed = self.to_read | (frozenset() if _NOBODY in around else self.to_reach - around)
        if output.exists():
            mode, group = stat.S_IMODE(output.stat().st_mode), _Group.of(output)
            group.take(draft)
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(draft, output.stat().st_uid, -1)
            if _Group.of(draft) != group:  # its new group has only what everyone had
                mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        else:
            mode = stat.S_IMODE(draft.stat().st_mode) & ~(stat.S_IWGRP if needed else 0)
            if len(needed) == 1 and _NOBODY not in needed:
                next(iter(needed)).take(draft)
        if needed:
            is_for_group = needed == {_Group.of(draft)}
            mode &= ~stat.S_IRWXO if is_for_group else ~(stat.S_IRWXG | stat.S_IRWXO)
        if mode != stat.S_IMODE(draft.stat().st_mode):
            with contextlib.suppress(PermissionError):  # a disk such as FAT has no modes
                draft.chmod(mode)


OPEN, PRIVATE = Access(), Access(frozenset([_NOBODY]))

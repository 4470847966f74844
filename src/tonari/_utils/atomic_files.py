"""Writing a file or a folder completely or not at all."""

import contextlib
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from tonari._utils.file_access import OPEN, Access
from tonari._utils.notices import Notices

RETRY_SECONDS = 0.05


def check_output(output: str | os.PathLike[str], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that is an input."""
    path = Path(output)
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file to write.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}, since the folder {path.parent} does not exist.")
    if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied.")
    for source in (Path(name) for name in inputs if name):
        if not (path.is_file() and source.exists()):
            continue
        if path.samefile(source):
            raise ValueError(f"{path} is also an input, and would be lost. Write to another file.")
        if source.resolve() in path.resolve().parents:
            raise ValueError(
                f"{path} is in the input folder {source}, and would be lost. Write to another file."
            )


@contextlib.contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Name the output in a system error, which otherwise names a draft or nothing."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
        message = f"Cannot write {name}: {cause}."
        raise (OSError(error.errno, message) if error.errno else OSError(message)) from None


def _draft_of(path: Path) -> Path:
    return path.with_name(f".tonari-{secrets.token_hex(6)}.part")


@contextlib.contextmanager
def replacing(output: str | os.PathLike[str], access: Access = OPEN) -> Iterator[Path]:
    """Yield a path to write, whose file takes the place of `output` only if all goes well.

    `access` is that of the sources of any rows in it.
    """
    check_output(output)
    path = Path(output)
    # A rename would destroy a pipe, a device, or a file that standard output is added to.
    is_stream = path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/"))
    if is_stream or (path.exists() and not path.is_file()):
        with writing_to(output), tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "draft")
            with Path(folder, "draft").open("rb") as written, path.open("ab") as target:
                shutil.copyfileobj(written, target)
        return
    path = path.resolve()  # a link keeps pointing to the file
    draft = _draft_of(path) / "draft"
    with writing_to(output):
        try:
            # In a closed folder, since whoever opened the empty draft could read it later.
            draft.parent.mkdir(0o777 if sys.platform == "win32" else 0o700)
            draft.touch()
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            access.apply(draft, path)
            if path.exists() and path.stat().st_mode & ~draft.stat().st_mode & 0o044:
                text = f"Fewer users may read {output} than before, to keep its rows private."
                Notices().say("fewer-readers", text)
            draft.replace(path)
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)


def _try_lock(path: Path) -> int | None:
    """A descriptor that holds the lock until it is closed or the process dies, or else None."""
    if sys.platform == "win32":  # an open file cannot be replaced there, so another stands for it
        with contextlib.suppress(FileExistsError):
            return os.open(f"{path}.lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        return None
    import fcntl

    descriptor = os.open(path, os.O_RDWR)  # NFS locks only what is open for writing
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), path.stat()):  # or it has just been replaced
            return descriptor
    os.close(descriptor)
    return None


@contextlib.contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Take turns with others who read this file and then replace it. Mere readers never wait."""
    notices = Notices()
    with writing_to(path):
        while (descriptor := _try_lock(Path(path).resolve())) is None:
            notices.say("waiting-for-update", f"Waiting for another update of {path} to end.")
            time.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def new_folder(output: Path, source: Path, access: Access = OPEN) -> Iterator[Path]:
    """Yield a folder that takes the name `output`, outside `source`, only if all goes well."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise ValueError(f"{output} exists already. Name a new folder, or an empty one.")
    if source in output.parents:
        raise ValueError(f"{output} is in the input folder, and would join it. Name another.")
    if not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}, since the folder {output.parent} does not exist.")
    draft = _draft_of(output)
    with writing_to(output):
        try:
            draft.mkdir()
            access.apply(draft, output)
            yield draft
            for member in draft.iterdir():
                access.apply(member, output / member.name)
            if output.exists():
                output.rmdir()  # Windows renames nothing onto a folder, even an empty one
            draft.rename(output)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

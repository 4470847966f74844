"""Opening files, packed or not, and turning their libraries' failures into messages."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from tonari.data import limits

_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


@contextmanager
def reading(name: object, *faults: type[Exception]) -> Iterator[None]:
    """Name the file in any error that means it is unreadable or damaged."""
    caught: tuple[type[Exception], ...] = (*DAMAGE, *faults)
    try:
        yield
    except caught as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise ValueError(f"Cannot read {name}: {cause.rstrip('. ')}.") from None


def extension(path: PurePath) -> str:
    """A file's extension in lower case, under any compression: that of `a.CSV.gz` is `.csv`."""
    return (PurePath(path.stem) if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def is_hidden(name: str) -> bool:
    """Whether a path within a folder is one that a file manager or editor leaves behind."""
    return any(part.startswith(".") or part == "__MACOSX" for part in name.split("/"))


def natural_order(name: str) -> tuple[list[Any], str]:
    """A sort key that puts 2.png before 10.png."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


@contextmanager
def open_archive(path: Path, max_bytes: int | None = None) -> Iterator[zipfile.ZipFile]:
    """Open a zip that is within the limits. zipfile reads no more than a member's stated size."""
    with reading(path), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        limits.check(path, len(members), limits.ARCHIVE_FILES, "files")
        unpacked = sum(member.file_size for member in members)
        limits.check(path, unpacked, max_bytes or limits.BYTES, "bytes when unpacked")
        if any(member.flag_bits & 1 for member in members):
            raise ValueError(f"{path} needs a password. Unpack it first.")
        yield archive


def visible_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [
        member
        for member in archive.infolist()
        if not member.is_dir() and not is_hidden(member.filename.removeprefix("./"))
    ]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open the content of a file, of a compressed file, or of the one file in a zip."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with open_archive(path) as archive:
            members = visible_members(archive)
            if len(members) != 1:
                raise ValueError(f"{path} holds {len(members)} files. Unpack it, and name one.")
            with archive.open(members[0]) as member:
                yield member
    else:
        with (
            reading(path),
            _UNPACKERS[suffix](path) if suffix in _UNPACKERS else path.open("rb") as file,
        ):
            yield file

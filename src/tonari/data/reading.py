"""The entry to all readers: from a path, a built-in set's name or an object to its rows."""

import importlib
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from tonari.data import files, memory
from tonari.data.formats import REGISTRY, idx, libsvm
from tonari.data.formats.unread import refuse_unread
from tonari.data.rows import Request, Rows
from tonari.data.text import open_text

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')


def _format_of(path: Path, encoding: str) -> str:
    """The name of a path's format, from its extension or else from its first lines."""
    if idx.is_idx(path):
        return "idx"
    if path.is_dir():
        parts = (part for end in REGISTRY["parquet"].extensions for part in path.rglob(f"*{end}"))
        return "parquet" if any(parts) else "images"
    suffix = files.extension(path)
    if suffix == ".zip":
        with files.open_archive(path) as archive:
            members = files.visible_members(archive)
        if len(members) != 1:
            return "images"
        suffix = PurePath(members[0].filename).suffix.lower()
    for name, known in REGISTRY.items():
        if suffix in known.extensions:
            return name
    refuse_unread(path, suffix or path.name.lower())  # R calls its workspace .RData
    with open_text(path, encoding, is_streamed=True) as read_text:
        if _JSON_START.match(read_text(100)):
            return "json"
    return "libsvm" if libsvm.is_libsvm(path, encoding) else "text"


def read_batches(source: Any, request: Request) -> Iterator[Rows]:
    """Read a path, a built-in set, a data frame or an array: in one batch, unless streamed."""
    if not isinstance(source, str | os.PathLike):
        yield from memory.read_object(source, request)
        return
    path = Path(source)
    with files.reading(path):
        if source in ("digits", "noisy-digits") and not path.exists():
            yield from memory.read_built_in(str(source), request)
            return
        if not path.exists() or source == "":
            raise ValueError(
                f"{source} does not exist. Name a file, a folder, digits or noisy-digits."
            )
        if not path.is_file() and not path.is_dir():
            raise ValueError(f"{path} is a pipe or a device. Save its rows to a file first.")
        name = request.options.format or _format_of(path, request.options.encoding)
        if path.is_dir() and not REGISTRY[name].reads_folders:
            raise ValueError(f"{path} is a folder, but --format {name} is for a file.")
        reader = importlib.import_module(f"tonari.data.formats.{REGISTRY[name].module}")
        yield from reader.read_rows(path, request)


def read(source: Any, request: Request | None = None) -> Rows:
    """Read all the rows of a source."""
    (rows,) = read_batches(source, request or Request())
    return rows

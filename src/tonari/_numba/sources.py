"""A hash of all the source code that can end up inside one module's kernels."""

import functools
import hashlib
import re
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]

# Parsing every module would slow each start. Ruff keeps imports absolute and one to a statement.
_IMPORT = re.compile(
    rb"^ *(?:import (tonari[\w.]*)|from (tonari[\w.]*) import (\([^)]*\)|.*))", re.MULTILINE
)
_COMMENT_OR_ALIAS = re.compile(rb"#.*|\bas \w+")


@functools.cache
def source_hash(module: str) -> bytes:
    """Hash the source of a loaded module, and of each Tonari module that it leads to by imports."""
    digest = hashlib.sha256()
    for path in source_files(module):
        digest.update(_read(path))
    return digest.digest()


def source_files(module: str) -> list[Path]:
    """Return the file of a loaded module, and those that it imports, directly or through others."""
    found: set[Path] = set()
    waiting = [Path(str(sys.modules[module].__file__))]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_files(path)
    return sorted(found)


@functools.cache
def _read(path: Path) -> bytes:
    return path.read_bytes()


@functools.cache
def _imported_files(path: Path) -> list[Path]:
    files = []
    for module, package, names in _IMPORT.findall(_read(path)):
        if module:
            files.append(_file_of(module))
        for name in re.findall(rb"\w+|\*", _COMMENT_OR_ALIAS.sub(b"", names)):
            files.append(_file_of(package + b"." + name) or _file_of(package))
    return [file for file in files if file]


@functools.cache
def _file_of(module: bytes) -> Path | None:
    stem = _ROOT.joinpath(*module.decode().split("."))
    candidates = stem / "__init__.py", stem.with_suffix(".py")
    return next((path for path in candidates if path.is_file()), None)

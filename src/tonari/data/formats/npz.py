"""NumPy's .npz, with X and y, and .npy for rows with no labels. Nothing is unpickled."""

import math
import tokenize
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.files import extension, open_archive, open_bytes, reading
from tonari.data.formats.matrices import Matrix, check_claim, layout_of, read_blocks, split_rows
from tonari.data.names import abridged
from tonari.data.rows import Request, Rows

Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]


class StoredArray(NamedTuple):
    """An array in .npy format, whose header is checked before its values are read."""

    name: str
    open: Opener

    def _read_header(self, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        with reading(self.name, ValueError, SyntaxError, TypeError, tokenize.TokenError):
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            if is_first_version:
                shape, is_by_column, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, is_by_column, dtype = np.lib.format.read_array_header_2_0(file)
        if dtype.hasobject:
            raise ValueError(
                f"{self.name} holds Python objects, and loading those could run code. Save it as "
                "numbers or text: array.astype(float) or array.astype(str)."
            )
        if not shape or min(shape) < 0 or not dtype.itemsize:
            raise ValueError(f"{self.name} has shape {shape}, so it has no rows.")
        check_claim(self.name, shape, dtype)
        return shape, is_by_column, dtype

    def header(self) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        with self.open() as file:
            return self._read_header(file)

    def blocks(self, rows: int) -> Iterator[Array]:
        with self.open() as file:
            shape, is_by_column, dtype = self._read_header(file)
            if not is_by_column:
                yield from read_blocks(file, self.name, shape, dtype, rows)
                return
            (columns,) = read_blocks(file, self.name, shape[::-1], dtype, shape[-1])
        flat = columns.reshape(shape[::-1]).T.reshape(shape[0], -1)
        yield from (flat[start : start + rows] for start in range(0, len(flat), rows))

    def whole(self) -> Array:
        shape, _, dtype = self.header()
        blocks = list(self.blocks(shape[0])) if math.prod(shape) else [np.empty(0, dtype)]
        return blocks[0].reshape(shape)

    def column(self, count: int) -> Array:
        """Read it as labels or IDs, one for each of `count` rows."""
        shape, _, dtype = self.header()
        if shape not in ((count,), (count, 1)) or dtype.kind not in "biufSU":
            raise ValueError(
                f"{self.name} has shape {shape} and type {dtype}, but needs one number or text "
                f"for each of {count:,} rows."
            )
        values = self.whole().ravel()
        if dtype.kind == "S":
            with reading(self.name, UnicodeError):
                values = np.strings.decode(values, "utf-8")
        if dtype.kind in "biu":
            return values
        is_missing = np.isnan(values) if dtype.kind == "f" else values == ""
        return np.where(is_missing, np.array(None), values) if is_missing.any() else values


def _matrix(
    X: StoredArray, arrays: dict[str, StoredArray], suffix: str, request: Request
) -> Matrix:
    """The rows X, with the labels and other arrays whose names end in the same `suffix`."""
    shape, _, dtype = X.header()
    if dtype.kind not in "biuf":
        raise ValueError(f"{X.name} holds {dtype}, but needs real numbers.")
    labels = None
    if request.is_labelled:
        y = _find(arrays, "y" + suffix)
        if y is None:
            raise ValueError(f"{X.name} has no y{suffix} beside it, with a label for each row.")
        labels = y.column(shape[0])
    extras = {
        name.removesuffix(suffix): partial(array.column, shape[0])
        for name, array in sorted(arrays.items(), key=lambda item: item[0].endswith(suffix))
        if array is not X
    }
    return Matrix(X.name, shape[0], layout_of(shape), X.blocks, labels, extras)


def _find(arrays: dict[str, StoredArray], name: str) -> StoredArray | None:
    alike = (array for key, array in arrays.items() if key.lower() == name.lower())
    return arrays.get(name) or next(alike, None)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read an .npz or .npy file."""
    if extension(path) == ".npy":
        only = StoredArray(str(path), partial(open_bytes, path))
        yield from split_rows(partial(_matrix, only, {}, ""), None, request)
        return
    with open_archive(path) as archive:
        arrays = {
            name[:-4]: StoredArray(f"{name[:-4]} in {path}", partial(archive.open, name))
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        plain, train, test = (
            partial(_matrix, X, arrays, suffix) if (X := _find(arrays, "X" + suffix)) else None
            for suffix in ("", "_train", "_test")
        )
        if not (plain or train or test):
            raise ValueError(
                f"{path} has no array X. It has: {abridged(arrays) or 'none'}. "
                "Save it with numpy.savez(path, X=rows, y=labels)."
            )
        yield from split_rows(plain or train, test, request)

"""From what a user names to rows: the choice of a reader."""

import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from tonari.data import files
from tonari.data.formats import idx, matrices
from tonari.data.rows import ReadOptions, Request, Rows

_EXTENSIONS = {
    ".csv": "text",
    ".tsv": "text",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".arff": "arff",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
    ".npz": "npz",
    ".npy": "npz",
}
# The module of each format. One of the first kind has `open_table`; of the second, `read_rows`.
_TABLES = {
    "text": "delimited",
    "csv": "delimited",
    "tsv": "delimited",
    "parquet": "parquet",
    "excel": "excel",
    "arff": "weka",
}
_ARRAYS = {"libsvm": "libsvm", "idx": "idx", "npz": "npz", "images": "pictures"}
_FOLDER_FORMATS = ("idx", "parquet", "images")


def _reader(name: str) -> Any:
    return importlib.import_module(f"tonari.data.formats.{name}")


def _format_of(path: Path, options: ReadOptions) -> str:
    if idx.is_idx(path):
        return "idx"
    if path.is_dir():
        return "parquet" if any(path.rglob("*.parquet")) else "images"
    suffix = files.extension(path)
    if suffix == ".zip":
        with files.open_archive(path) as archive:
            members = files.visible_members(archive)
        if len(members) != 1:
            return "images"
        suffix = PurePath(members[0].filename).suffix.lower()
    if suffix in _EXTENSIONS:
        return _EXTENSIONS[suffix]
    if suffix in files.IMAGE_EXTENSIONS:
        return "images"
    return "libsvm" if _reader("libsvm").is_libsvm(path, options.encoding) else "text"


def _built_in(name: str) -> matrices.Matrix:
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        matrix = matrices.in_memory(name, digits.images, digits.target)
        return replace(matrix, layout=replace(matrix.layout, white=16))
    from tonari.datasets import noisy_digits

    noisy = noisy_digits()
    return matrices.in_memory(name, noisy.images, noisy.y)


def _in_memory(source: Any, request: Request) -> Iterator[Rows]:
    import pandas as pd
    import scipy.sparse

    from tonari._utils.tensors import on_host

    if isinstance(source, Mapping | pd.Series):  # one row, or else whole columns
        is_row = all(np.ndim(value) == 0 for _, value in source.items())
        source = pd.DataFrame([source] if is_row else source)
    elif isinstance(source, list):
        is_table = (
            not source or isinstance(source[0], Mapping) or np.asarray(source).dtype.kind in "OU"
        )
        source = pd.DataFrame(source) if is_table else np.asarray(source)
    if scipy.sparse.issparse(source):
        source = scipy.sparse.csr_matrix(source)
    elif not isinstance(source, pd.DataFrame):
        given, source = source, np.asarray(on_host(source))
        if source.ndim < 2:
            raise ValueError(
                f"The rows are a {type(given).__name__} of shape {source.shape}. Pass a DataFrame, "
                "a path or a 2-D array; for one row, use array.reshape(1, -1)."
            )
        source = source if source.dtype.kind in "biuf" else pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        table = _reader("frames").open_table(source, request)
        yield from importlib.import_module("tonari.data.tables").table_rows(table, request)
    else:
        yield from matrices.matrix_rows(matrices.in_memory("the array", source, None), request)


def read_batches(source: Any, request: Request) -> Iterator[Rows]:
    """The rows of a path, a built-in set, a DataFrame or an array: whole, unless streamed."""
    if not isinstance(source, str | os.PathLike):
        yield from _in_memory(source, request)
        return
    path = Path(source)
    with files.reading(path):
        if source in ("digits", "noisy-digits") and not path.exists():
            yield from matrices.matrix_rows(_built_in(str(source)), request)
            return
        if not path.exists() or source == "":
            raise ValueError(
                f"{source} does not exist. Name a file, a folder, digits or noisy-digits."
            )
        if not path.is_file() and not path.is_dir():
            raise ValueError(f"{path} is a pipe or a device. Save its rows to a file first.")
        chosen = request.options.format or _format_of(path, request.options)
        if path.is_dir() and chosen not in _FOLDER_FORMATS:
            raise ValueError(f"{path} is a folder, but --format {chosen} is for a file.")
        if chosen in _ARRAYS:
            yield from _reader(_ARRAYS[chosen]).read_rows(path, request)
        else:
            table = _reader(_TABLES[chosen]).open_table(path, request)
            yield from importlib.import_module("tonari.data.tables").table_rows(table, request)


def read(source: Any, request: Request | None = None) -> Rows:
    """All the rows of a source."""
    (rows,) = read_batches(source, request or Request())
    return rows

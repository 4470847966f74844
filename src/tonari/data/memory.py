"""Rows that are in memory already: data frames, arrays, lists, dicts and the built-in sets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tonari._utils.torch_input import on_host
from tonari.data.formats import matrices
from tonari.data.rows import Request, Rows


def read_built_in(name: str, request: Request) -> Iterator[Rows]:
    """Read `digits` or `noisy-digits`."""
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        matrix = matrices.in_memory(name, digits.images, digits.target)
        matrix = replace(matrix, layout=replace(matrix.layout, white=16))
    else:
        from tonari.datasets import noisy_digits

        noisy = noisy_digits()
        matrix = matrices.in_memory(name, noisy.images, noisy.y)
    return matrices.matrix_rows(matrix, request)


def read_object(source: Any, request: Request) -> Iterator[Rows]:
    """Read a Python object: as a table if it has named columns or text, and else as an array."""
    import pandas as pd
    import scipy.sparse

    from tonari.data.formats import arrow, frames
    from tonari.data.tables import table_rows

    name = "the input" if isinstance(source, Mapping | list) else frames.NAME
    if hasattr(source, "getbands"):  # one of Pillow's images
        is_deep = source.mode.startswith(("I", "F"))
        source = np.asarray(source.convert("RGB") if request.embed and not is_deep else source)[
            None
        ]
    elif isinstance(source, Mapping | pd.Series):  # one row, or else whole columns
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
        if not isinstance(source, np.ndarray) and (table := arrow.frame_table(source, request)):
            return table_rows(table, request)
        given, source = source, np.asarray(on_host(source))
        if source.ndim < 2:
            raise ValueError(
                f"The rows are a {type(given).__name__} of shape {source.shape}. Pass a DataFrame, "
                "a path or a 2-D array; for one row, use array.reshape(1, -1)."
            )
        source = source if source.dtype.kind in "biuf" else pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        return table_rows(replace(frames.open_table(source, request), name=name), request)
    return matrices.matrix_rows(matrices.in_memory("the array", source, None), request)

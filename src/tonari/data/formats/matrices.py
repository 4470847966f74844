"""Sources that are arrays already, with their labels beside them."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data import limits, photos
from tonari.data.names import Finder, names_by_position
from tonari.data.ranges import range_of
from tonari.data.rows import EDITION, PHOTO_LAYOUT, Kept, Layout, Request, Rows

BATCH_CELLS = 1 << 23
BATCH_PHOTOS = 4096
_PIECE_BYTES = 1 << 24


@dataclass(frozen=True)
class Matrix:
    """An array whose shape is known, and whose rows are read on demand."""

    name: str
    count: int
    layout: Layout
    blocks: Callable[[int], Iterator[Any]]  # of at most so many flat rows, or else `Photo`s
    labels: Array | None = None
    extras: Mapping[str, Callable[[], Array]] = field(default_factory=dict)  # what can be kept
    file_names: Array | None = None
    notices: tuple[Notice, ...] = ()


def layout_of(shape: tuple[int, ...]) -> Layout:
    """The layout of an array of rows. Two more axes, and any channels, make each an image."""
    is_image = len(shape) == 3 or (len(shape) == 4 and shape[3] <= 4)
    image_shape = (shape[1:3] if shape[3:] == (1,) else shape[1:]) if is_image else None
    return Layout(
        has_header=False, width=math.prod(shape[1:]), image_shape=image_shape, edition=EDITION
    )


def in_memory(name: str, X: Any, labels: Array | None) -> Matrix:
    """Wrap an array whose first axis is its rows, or a CSR matrix."""
    count = X.shape[0]
    flat = X.reshape(count, math.prod(X.shape[1:]))

    def blocks(rows: int) -> Iterator[Array]:
        return (flat[start : start + rows] for start in range(0, count, rows))

    return Matrix(name, count, layout_of(X.shape), blocks, labels)


def check_claim(name: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """The bytes that a header claims, if they are within the limits."""
    size = math.prod(shape) * dtype.itemsize
    limits.check(name, size, limits.BYTES, "bytes, as its header claims")
    return size


def read_blocks(
    file: IO[bytes], name: object, shape: tuple[int, ...], dtype: np.dtype[Any], rows: int
) -> Iterator[Array]:
    """Read the rest of a file as flat rows, taking memory only as bytes come."""
    size, width = check_claim(name, shape, dtype), math.prod(shape[1:])
    for start in range(0, shape[0], rows):
        count = min(rows, shape[0] - start)
        due = count * width * dtype.itemsize
        content = bytearray()
        while piece := file.read(min(_PIECE_BYTES, due - len(content))):
            content += piece
        if len(content) < due or (start + count == shape[0] and file.read(1)):
            side = "shorter" if len(content) < due else "longer"
            raise ValueError(
                f"{name} is {side} than the {size:,} bytes that its header claims. "
                "Get a fresh copy."
            )
        block = np.frombuffer(content, dtype).reshape(count, width)
        yield block.astype(dtype.newbyteorder("="), copy=False)


def check_options(name: object, request: Request) -> None:
    """Refuse the options that only a table can take."""
    if request.like is None:
        if request.label is not None:
            raise ValueError(
                f"--label {request.label!r} is for tables, but {name} has labels of its own."
            )
        if dropped := [column for column in request.drop if column not in request.keep]:
            raise ValueError(f"--drop {dropped[0]!r} is for tables, but {name} is not one.")


def as_trained(name: str, X: Any, like: Layout | None) -> Any:
    """Convert an array to a model's kind of features: a DataFrame, if it learnt from a table."""
    if like is None:
        return X
    if not like.kinds:
        like.check_width(name, X.shape[1])
        return X

    import pandas as pd

    from tonari.data.formats import frames
    from tonari.data.tables import table_rows

    features = replace(like, columns=tuple(c for c in like.columns if c != like.label), label=None)
    names = names_by_position(X.shape[1], features, False, name)
    frame = pd.DataFrame(X if isinstance(X, np.ndarray) else X.toarray(), columns=names)
    request = Request(is_labelled=False, like=replace(like, has_header=True))
    return next(table_rows(replace(frames.open_table(frame, request), name=name), request)).features


def _with_white(layout: Layout, block: Array) -> Layout:
    """The layout of an array of images, with the value that is white in them."""
    if layout.deep_range or block.dtype == np.uint8:
        return layout
    if (highest := float(block.max())) <= 1 and block.dtype.kind in "fb":
        return replace(layout, white=1)
    if not 255 < highest < math.inf or layout.edition == 1:
        return layout
    deep_range = range_of(0, highest)
    return replace(layout, deep_range=deep_range, white=deep_range[1])


def _as_photos(matrix: Matrix, like: Layout | None) -> Matrix:
    """An array of images, as if each were a file."""
    if not (shape := matrix.layout.image_shape):
        raise ValueError(
            f"A pretrained encoder takes images or text, but {matrix.name} holds rows of numbers."
        )

    own = replace(matrix.layout, edition=like.edition) if like else matrix.layout
    if like and like.deep_range:
        own = replace(own, deep_range=like.deep_range, white=like.deep_range[1])

    def blocks(rows: int) -> Iterator[list[photos.Photo]]:
        for block in matrix.blocks(rows):
            white = _with_white(own, block).white
            as_file = functools.partial(photos.png_of, shape=shape, white=white)
            yield [photos.Photo(matrix.name, functools.partial(as_file, row)) for row in block]

    return replace(matrix, layout=PHOTO_LAYOUT, blocks=blocks)


def _features(
    matrix: Matrix, request: Request
) -> Iterator[tuple[Any, Array, Layout, list[Notice]]]:
    """Yield each batch's features, its rows' positions, its layout and any notices."""
    width, start = matrix.layout.width or 0, 0
    step = request.rows_at_once(width, BATCH_CELLS) if width else BATCH_PHOTOS
    for block in matrix.blocks(step if request.is_streamed else matrix.count):
        rows = start + np.arange(block.shape[0] if width else len(block))
        layout, start = request.like or matrix.layout, rows[-1] + 1
        if not request.embed:
            if not request.like and layout.image_shape:
                layout = _with_white(layout, block)
            yield as_trained(matrix.name, block, request.like), rows, layout, []
            continue
        features, faults = request.embed(block)
        if not len(features):
            raise ValueError(f"No image could be read. {faults[0]}")
        notices = [
            Notice("unreadable-image", f"{fault} It is skipped.") for fault in faults.values()
        ]
        yield features, np.delete(rows, list(faults)), layout, notices


def matrix_rows(matrix: Matrix, request: Request) -> Iterator[Rows]:
    """Read a matrix's rows: all at once, or in batches if the request is streamed."""
    name, width = matrix.name, matrix.layout.width or 0
    check_options(name, request)
    if request.embed and not matrix.layout.is_of_photos:
        matrix = _as_photos(matrix, request.like)
    if not matrix.count or not (width or request.embed):
        raise ValueError(f"{name} has no {'columns' if matrix.count else 'rows of data'}.")
    limits.check(name, width, limits.ARRAY_COLUMNS, "columns")
    keep = [c for c in request.keep if c in matrix.extras or c not in request.may_lack]
    if keep and not matrix.extras:
        raise ValueError(f"{name} has no named columns, so no {request.keep[0]!r} to keep.")
    finder = Finder(list(matrix.extras))
    found = {column: finder.names[finder.named_by_user(column, "Column", name)] for column in keep}
    kept = {column: Kept(own, matrix.extras[own]()) for column, own in found.items()}

    for batch, (features, rows, layout, notices) in enumerate(_features(matrix, request)):
        yield Rows(
            features,
            None if matrix.labels is None or not request.is_labelled else matrix.labels[rows],
            rows + 1,
            layout,
            {column: Kept(own, values[rows]) for column, (own, values) in kept.items()},
            None if matrix.file_names is None else matrix.file_names[rows],
            (*(() if batch else matrix.notices), *notices),
        )


def split_rows(
    train: Callable[[Request], Matrix] | None,
    test: Callable[[Request], Matrix] | None,
    request: Request,
) -> Iterator[Rows]:
    """Read a source that has training rows, test rows or both."""
    if test and (request.is_test or not train):
        yield from matrix_rows(test(request), request)
        return
    assert train
    matrix = train(request)
    if test and request.is_streamed:
        text = f"Read the training rows of {matrix.name}, and not the test rows beside them."
        notice = Notice("unused-test-split", text)
        matrix = replace(matrix, notices=(*matrix.notices, notice))
    for rows in matrix_rows(matrix, request):
        if test and not request.is_streamed:
            matching = replace(request, like=rows.layout, may_lack=request.keep)
            (held_out,) = matrix_rows(test(matching), matching)
            rows = replace(rows, test=held_out)
        yield rows

"""The IDX format of MNIST and Fashion-MNIST: a folder of such files, or one file of images."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.files import open_bytes
from tonari.data.formats.matrices import Matrix, check_claim, layout_of, read_blocks, split_rows
from tonari.data.rows import Request, Rows

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_NAME = r"(?P<prefix>(?:[^.].*[-_])?(?:{split}))-(?:{part})[-.]idx\d-\w+(?:\.gz)?"
_TEST_SPLITS = "t10k|test"


def _read_header(file: IO[bytes], path: Path) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Read the shape and type that an IDX file starts with."""
    try:
        zeros, kind, dimensions = struct.unpack(">HBB", file.read(4))
        if zeros or kind not in TYPES or not dimensions:
            raise struct.error
        shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
    except struct.error:
        raise ValueError(f"Cannot read {path}: it does not start as an IDX file does.") from None
    check_claim(path, shape, np.dtype(TYPES[kind]))
    return shape, np.dtype(TYPES[kind])


def _shape(path: Path) -> tuple[int, ...]:
    with open_bytes(path) as file:
        return _read_header(file, path)[0]


def _blocks(path: Path, rows: int) -> Iterator[Array]:
    with open_bytes(path) as file:
        yield from read_blocks(file, path, *_read_header(file, path), rows)


def _find(folder: Path, split: str, part: str) -> list[Path]:
    name = re.compile(_NAME.format(split=split, part=part), re.IGNORECASE)
    return sorted(path for path in folder.iterdir() if name.fullmatch(path.name) and path.is_file())


def is_idx(path: Path) -> bool:
    """Whether a file, or any file in a folder, is named as IDX files are."""
    if path.is_dir():
        return bool(_find(path, f"train|{_TEST_SPLITS}", "images|labels"))
    return bool(re.search(r"[-.]idx(\d-\w+|\d?)(\.gz)?$", path.name, re.IGNORECASE))


def _matrix(images: Path, request: Request) -> Matrix:
    """One file of images, with the labels from the file beside it."""
    shape, labels = _shape(images), None
    if request.is_labelled:
        prefix = re.split("-images", images.name, flags=re.IGNORECASE)[0]
        found = _find(images.parent, re.escape(prefix), "labels")
        if not found:
            raise ValueError(
                f"{images.parent} has no {prefix}-labels-idx1-ubyte file to go with {images}."
            )
        if (label_shape := _shape(found[0])) != shape[:1]:
            raise ValueError(
                f"{images} has {shape[0]} images, but {found[0]} has shape {label_shape}."
            )
        labels = next((block.ravel() for block in _blocks(found[0], shape[0] or 1)), None)
    return Matrix(str(images), shape[0], layout_of(shape), partial(_blocks, images), labels)


def _split(folder: Path, split: str) -> Callable[[Request], Matrix] | None:
    images, labels = (_find(folder, split, part) for part in ("images", "labels"))
    if labels and not images:
        raise ValueError(f"{folder} has no file of images to go with {labels[0]}.")
    if len({re.split("-images", path.name.lower())[0] for path in images}) > 1:
        raise ValueError(f"{folder} has several sets of images. Name one, such as {images[0]}.")
    return partial(_matrix, images[0]) if images else None


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a folder of IDX files, or one file of images."""
    if not path.is_dir():
        return split_rows(partial(_matrix, path), None, request)
    train, test = _split(path, "train"), _split(path, _TEST_SPLITS)
    if not train and not test:
        raise ValueError(f"{path} holds no IDX files, such as train-images-idx3-ubyte.gz.")
    return split_rows(train, test, request)

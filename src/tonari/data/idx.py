"""The IDX format of MNIST and Fashion-MNIST, plain or gzipped."""

import gzip
import math
import re
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from tonari.arrays import Array
from tonari.data.labelled import Labelled

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MOST_BYTES = 1 << 35
READ_BYTES = 1 << 24


def _read_array(file: BufferedIOBase) -> Array:
    zeros, kind, dimensions = struct.unpack(">HBB", file.read(4))
    if zeros or kind not in TYPES or not dimensions:
        raise ValueError("it does not start as an IDX file does")
    shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
    size = math.prod(shape) * np.dtype(TYPES[kind]).itemsize
    if not 0 < size <= MOST_BYTES:
        raise ValueError(f"its header claims {size:,} bytes, and the limit is 1 to {MOST_BYTES:,}")
    # A piece at a time, so that a false header allocates nothing.
    content = bytearray()
    while len(content) <= size and (piece := file.read(READ_BYTES)):
        content += piece
    if len(content) != size:
        side = "shorter" if len(content) < size else "longer"
        raise ValueError(f"it is {side} than the {size:,} bytes that its header claims")
    return np.frombuffer(content, TYPES[kind]).reshape(shape)


def read_idx(path: Path) -> Array:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return _read_array(file)
    except (ValueError, EOFError, struct.error, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: {error}. Get a fresh copy.") from None


def _find(folder: Path, split: str, part: str) -> Path | None:
    name = re.compile(rf"{split}-{part}[-.]idx\d-\w+(\.gz)?", re.IGNORECASE)
    return min(
        (p for p in folder.iterdir() if name.fullmatch(p.name) and p.is_file()), default=None
    )


def read_split(folder: Path, split: str) -> Labelled | None:
    """The "train" or "t10k" images of a folder, one to a row, or None if it has no such files."""
    images, labels = (_find(folder, split, part) for part in ("images", "labels"))
    if images is None and labels is None:
        return None
    if images is None or labels is None:
        missing = "images-idx3" if images is None else "labels-idx1"
        raise ValueError(
            f"{folder} has no {split}-{missing}-ubyte file to go with {images or labels}."
        )
    X, y = read_idx(images), read_idx(labels)
    if y.shape != X.shape[:1]:
        raise ValueError(f"{images} has {len(X)} images, but {labels} has shape {y.shape}.")
    return Labelled(X.reshape(len(X), -1), y.astype(y.dtype.newbyteorder("=")))

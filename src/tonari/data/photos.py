"""Images for a pretrained encoder, which are read as vectors and thumbnails and not as pixels."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tonari._utils.arrays import Array

COLUMN = "image"
THUMBNAIL_SIDE, THUMBNAIL_QUALITY = 88, 70
_DATA_URL = "data:image/jpeg;base64,"


class Photo(NamedTuple):
    name: str  # for messages
    content: Callable[[], bytes]  # those of its file; raises ValueError


class Embedded(NamedTuple):
    rows: Array  # see `empty`
    faults: dict[int, str]  # by position: why each photo that has no row could not be read


Embed: TypeAlias = Callable[[Sequence[Photo]], Embedded]


def empty(count: int, width: int) -> Array:
    """Room for the features of so many photos: each has a `thumbnail` and a `vector`."""
    return np.empty(count, [("thumbnail", object), ("vector", np.float32, (width,))])


def are_embedded(features: Any) -> bool:
    return isinstance(features, np.ndarray) and features.dtype.names is not None


def decoded(content: bytes, name: str, side: int) -> Any:
    """A file as an upright RGB picture, with all the detail that `side` pixels can show."""
    from tonari.data.formats import pixels

    with pixels.opened(lambda: io.BytesIO(content), name) as picture:
        return pixels.upright(picture, side, "RGB")


def thumbnail_of(picture: Any) -> str:
    """A small copy, as a data URL."""
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    small.save(file, "JPEG", quality=THUMBNAIL_QUALITY, optimize=True, comment=b"")
    return _DATA_URL + base64.b64encode(file.getvalue()).decode()


def is_thumbnail(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_DATA_URL)


def png_of(row: Array, shape: tuple[int, ...], white: float) -> bytes:
    """A flat row of pixels as a file, in grey or RGB."""
    from PIL import Image

    image = np.nan_to_num(row.reshape(*shape[:2], -1) * (255 / white)).clip(0, 255).round()
    file, shown = io.BytesIO(), image[..., :3] if image.shape[2] > 2 else image[..., 0]
    Image.fromarray(shown.astype(np.uint8)).save(file, "PNG", compress_level=1)
    return file.getvalue()

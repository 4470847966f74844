"""Decoding images of more than 8 bits a channel, with none of those bits lost."""

from typing import Any

import numpy as np
from PIL import Image, ImageOps

from tonari._utils.arrays import Array

_OTHER_BYTE = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if np.little_endian else ";16L"}


def _layout_of(tile: Any) -> str:
    """Pillow's name for how a tile's pixels lie in the file, such as RGB;16B."""
    arguments = tile[3]
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _is_deep_colour(picture: Any) -> bool:
    layouts = map(_layout_of, getattr(picture, "tile", None) or ())
    return any(each.startswith("RGB") and each[-4:] in _OTHER_BYTE for each in layouts)


def is_deep(picture: Image.Image) -> bool:
    """Ask before any pixel is decoded."""
    return picture.mode.startswith(("I", "F")) or _is_deep_colour(picture)


def _colour_byte(picture: Any, *, is_low: bool) -> Array:
    """Pillow keeps only the high byte of 16-bit colour, and the low one if told the other order."""
    copy: Any = Image.open(picture.fp, formats=[picture.format])
    for at, tile in enumerate(copy.tile if is_low else ()):
        layout = _layout_of(tile)
        other = layout[:-4] + _OTHER_BYTE[layout[-4:]]
        fields = *tile[:3], (other, *tile[3][1:]) if isinstance(tile[3], tuple) else other
        copy.tile[at] = getattr(type(tile), "_make", tuple)(fields)
    return np.asarray(ImageOps.exif_transpose(copy), np.float32)[..., :3]


def values_of(picture: Image.Image) -> Array:
    """A deep image upright, as float32 of (height, width) or (height, width, 3)."""
    if _is_deep_colour(picture):
        high, low = (_colour_byte(picture, is_low=each) for each in (False, True))
        return np.asarray(256 * high + low)
    values = np.asarray(ImageOps.exif_transpose(picture), np.float32)
    return np.nan_to_num(values, posinf=0, neginf=0)


def in_eight_bits(values: Array, black: float, white: float) -> Image.Image:
    scaled = np.rint((values - black) * (255 / (white - black)))
    return Image.fromarray(scaled.clip(0, 255).astype(np.uint8))


def resized(values: Array, shape: tuple[int, ...]) -> Array:
    """Stretch to `shape`, of 1 or 3 channels, and keep every bit."""
    if len(shape) == 2 and values.ndim == 3:
        values = values[..., 1] + (values - values[..., 1:2]) @ np.array(
            [0.299, 0, 0.114], np.float32
        )
    size, planes = (shape[1], shape[0]), np.moveaxis(np.atleast_3d(values), 2, 0)
    stretched = (Image.fromarray(each).resize(size, Image.Resampling.BILINEAR) for each in planes)
    whole = np.dstack([np.asarray(each) for each in stretched])
    return np.broadcast_to(whole, shape) if len(shape) == 3 else whole[..., 0]

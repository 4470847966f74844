"""One image file, of any size and colour mode, as pixels of a given shape."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import IO, TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tonari._utils.arrays import Array
from tonari.data import limits
from tonari.data.files import reading
from tonari.data.formats import depth
from tonari.data.ranges import own_range
from tonari.data.rows import Layout

Picture: TypeAlias = Image.Image

# Only these decoders run, whatever a file holds. Others, such as that of EPS, start programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_TURNED = range(5, 9)  # the EXIF orientations that swap the sides


@contextlib.contextmanager
def opened(open_file: Callable[[], IO[bytes]], name: str) -> Iterator[Picture]:
    """Open an image, and check its size before any pixel is decoded."""
    faults = Image.DecompressionBombError, SyntaxError, ValueError
    with reading(name, *faults), open_file() as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            cause = "it is damaged, or is not an image"
            if ".tif" in name.lower():
                cause += ", or has floats that are not grey of 32 bits. Save those in 16 bits"
            raise ValueError(cause) from None
        limits.check("it", picture.width * picture.height, limits.IMAGE_PIXELS, "pixels")
        yield picture


def upright_size(picture: Picture) -> tuple[int, int]:
    is_turned = picture.getexif().get(ExifTags.Base.Orientation) in _TURNED
    return (picture.height, picture.width) if is_turned else picture.size


def has_colour(picture: Picture) -> bool:
    """Whether any pixel has colour: grey images are often saved in a colour mode."""
    if Image.getmodebase(picture.mode) == "L" and picture.mode != "P":
        return False
    is_deep, shape = depth.is_deep(picture), (16, 16, 3)
    small = depth.resized(depth.values_of(picture), shape) if is_deep else as_array(picture, shape)
    return bool((small.max(axis=2) != small.min(axis=2)).any())


def _in_eight_bits(picture: Picture) -> Picture:
    """As the first edition of the rules did, which its models still need."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.asarray(picture, np.float32))
    factor = 1 / 257 if picture.mode != "F" else 255 if values.max() <= 1 else 1
    return Image.fromarray(np.rint(values * factor).clip(0, 255).astype(np.uint8))


def shallow(picture: Picture, layout: Layout) -> Picture:
    """A deep image in 8 bits, by the range of training or else its own. Others stay the same."""
    if layout.edition == 1 or not depth.is_deep(picture):
        return picture
    values = depth.values_of(picture)
    ends = layout.deep_range or own_range(values, is_whole=picture.mode != "F")
    return depth.in_eight_bits(values, *ends)


def upright(picture: Picture, side: int, mode: str) -> Picture:
    """Decode, on white where it is transparent. Detail that `side` pixels cannot show may go."""
    picture.draft(None, (2 * side, 2 * side))  # a large JPEG decodes far faster at low detail
    picture = _in_eight_bits(ImageOps.exif_transpose(picture))
    if picture.has_transparency_data and "A" not in mode:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert(mode)


def as_array(picture: Picture, shape: tuple[int, ...]) -> Array:
    """Decode to uint8, stretched to `shape`."""
    mode = "L" if len(shape) == 2 else {2: "LA", 3: "RGB", 4: "RGBA"}[shape[2]]
    whole = upright(picture, max(shape[:2]), mode)
    return np.asarray(whole.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def as_trained(picture: Picture, layout: Layout) -> Array:
    """Decode to the shape of a model's images, and to their scale if those were deep."""
    shape = layout.image_shape or ()
    if layout.keeps_depth and depth.is_deep(picture) and shape[2:] in ((), (3,)):
        return depth.resized(depth.values_of(picture), shape)
    values = as_array(shallow(picture, layout), shape)
    if not (layout.deep_range and layout.keeps_depth):
        return values
    black, white = layout.deep_range
    return black + values * ((white - black) / 255)

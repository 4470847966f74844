"""Centres images and removes their slant."""

import math

import numpy as np

from tonari._numba.jit import inline, kernel
from tonari._utils.arrays import Array
from tonari.images.image_transformer import ImageTransformer

MAX_SHEAR = 1.0  # a flat stroke has an unbounded slope, which would shear it out of the image


@inline
def _pixel(image: Array, y: int, x: int, channel: int, background: float) -> float:
    is_inside = 0 <= y < image.shape[0] and 0 <= x < image.shape[1]
    return float(image[y, x, channel]) if is_inside else background


@kernel
def _straighten(images: Array, backgrounds: Array, moments: Array, cleaned: Array) -> None:
    """Centre and shear each image by its `moments`, with bilinear interpolation."""
    count, height, width, channels = images.shape
    for row in range(count):
        image, centre_y, centre_x = images[row], moments[row, 0], moments[row, 1]
        for y in range(height):
            rise = y - (height - 1) / 2
            from_y, from_x = centre_y + rise, centre_x + moments[row, 2] * rise - (width - 1) / 2
            top, left = math.floor(from_y), math.floor(from_x)
            down, across = from_y - top, from_x - left
            for channel in range(channels):
                background = float(backgrounds[row, channel])
                for x in range(width):
                    upper = _pixel(image, top, left + x, channel, background) * (1 - across)
                    upper += _pixel(image, top, left + x + 1, channel, background) * across
                    lower = _pixel(image, top + 1, left + x, channel, background) * (1 - across)
                    lower += _pixel(image, top + 1, left + x + 1, channel, background) * across
                    cleaned[row, y, x, channel] = upper + (lower - upper) * down


@kernel
def _measure_moments(images: Array, backgrounds: Array, polarities: Array, moments: Array) -> None:
    """Fill `moments`, (images, 3), with the ink's centre (y, x) and the slope of its x against y.

    `polarities` is 1 for ink that is lighter than the background, and -1 for darker. A blank image
    gets the values that leave it unchanged.
    """
    count, height, width, channels = images.shape
    for row in range(count):
        mass = sum_y = sum_x = sum_yy = sum_xy = 0.0
        for y in range(height):
            for x in range(width):
                ink = 0.0
                for channel in range(channels):
                    ink += images[row, y, x, channel] - backgrounds[row, channel]
                ink = max(ink * polarities[row], 0.0)
                mass, sum_y, sum_x = mass + ink, sum_y + ink * y, sum_x + ink * x
                sum_yy, sum_xy = sum_yy + ink * y * y, sum_xy + ink * x * y
        centre_y = sum_y / mass if mass else (height - 1) / 2
        centre_x = sum_x / mass if mass else (width - 1) / 2
        spread = sum_yy - sum_y * centre_y
        slope = (sum_xy - sum_x * centre_y) / spread if spread > 1e-9 * mass else 0.0
        moments[row, 0], moments[row, 1] = centre_y, centre_x
        moments[row, 2] = min(max(slope, -MAX_SHEAR), MAX_SHEAR)


class Deskew(ImageTransformer):
    """Centre each image's ink and shear it upright, using its image moments.

    The background is the median of the border, so ink may be lighter or darker than it.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels), optional
        By default that of X or, for flat rows, a square.
    n_jobs : int, optional
        The number of threads, as for `tonari.Index`.

    Examples
    --------
    >>> import numpy as np
    >>> from tonari.images import Deskew
    >>> diagonal = np.eye(5)[None]
    >>> Deskew().fit_transform(diagonal)[0].argmax(axis=1).tolist()
    [2, 2, 2, 2, 2]
    """

    def __init__(
        self, image_shape: tuple[int, ...] | None = None, *, n_jobs: int | None = None
    ) -> None:
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def _clean(self, images: Array, cleaned: Array) -> None:
        edges = images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]
        border = np.sort(np.concatenate(edges, axis=1), axis=1)
        backgrounds, moments = border[:, border.shape[1] // 2].copy(), np.empty((len(images), 3))
        is_lighter = images.reshape(len(images), -1).mean(axis=1) >= backgrounds.mean(axis=1)
        _measure_moments(images, backgrounds, np.where(is_lighter, 1.0, -1.0), moments)
        _straighten(images, backgrounds, moments, cleaned)

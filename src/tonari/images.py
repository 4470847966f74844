"""scikit-learn transformers that clean images before their pixels are compared."""

import math
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from tonari._numba.jit import inline, kernel
from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers, thread_count

__all__ = ["Denoise", "Deskew"]

STEEPEST_SHEAR = 1.0  # a flat stroke has no slant to measure, and would otherwise be flung away


class _ImageStep(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    image_shape: tuple[int, ...] | None
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Checks X. There is nothing to learn."""
        self._shape_of(validate_data(self, X, allow_nd=True))
        return self

    def transform(self, X: Any) -> Array:
        """float32, in the shape of X: (images, pixels) or (images, height, width[, channels])."""
        given = validate_data(self, X, allow_nd=True, reset=False)
        shape = self._shape_of(given)
        stack, cleaned = given.reshape(-1, *shape), np.empty((len(given), *shape), np.float32)

        def clean(span: slice) -> None:
            self._clean(np.array(stack[span], np.float32, order="C"), cleaned[span])

        checks.check_n_jobs(self.n_jobs)
        Workers(thread_count(self.n_jobs)).each_piece(clean, len(given), math.prod(shape))
        return cleaned.reshape(given.shape)

    def _clean(self, stack: Array, cleaned: Array) -> None:
        raise NotImplementedError

    def _shape_of(self, X: Array) -> tuple[int, ...]:
        """Height, width and channels."""
        pixels = math.prod(X.shape[1:])
        shape = self.image_shape or (X.shape[1:] if X.ndim > 2 else (math.isqrt(pixels),) * 2)
        is_whole = np.ndim(shape) == 1 and all(checks.is_whole(n) and n > 0 for n in shape)
        if not is_whole or len(shape) not in (2, 3) or math.prod(shape) != pixels:
            raise ValueError(
                f"Rows of {pixels:,} values are not images of shape {shape}. "
                "Pass image_shape=(height, width), or (height, width, channels)."
            )
        return (*shape, 1)[:3]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags.preserves_dtype = False, ["float32"]
        return tags


@inline
def _pixel(image: Array, y: int, x: int, channel: int, paper: float) -> float:
    is_inside = 0 <= y < image.shape[0] and 0 <= x < image.shape[1]
    return float(image[y, x, channel]) if is_inside else paper


@kernel
def _straighten(stack: Array, papers: Array, leans: Array, cleaned: Array) -> None:
    """Each new pixel is read from its place on the slanted axis, between four old ones."""
    count, height, width, channels = stack.shape
    for number in range(count):
        image, centre_y, centre_x = stack[number], leans[number, 0], leans[number, 1]
        for y in range(height):
            rise = y - (height - 1) / 2
            from_y, from_x = centre_y + rise, centre_x + leans[number, 2] * rise - (width - 1) / 2
            top, left = math.floor(from_y), math.floor(from_x)
            down, across = from_y - top, from_x - left
            for channel in range(channels):
                paper = float(papers[number, channel])
                for x in range(width):
                    upper = _pixel(image, top, left + x, channel, paper) * (1 - across)
                    upper += _pixel(image, top, left + x + 1, channel, paper) * across
                    lower = _pixel(image, top + 1, left + x, channel, paper) * (1 - across)
                    lower += _pixel(image, top + 1, left + x + 1, channel, paper) * across
                    cleaned[number, y, x, channel] = upper + (lower - upper) * down


@kernel
def _measure_leans(stack: Array, papers: Array, polarities: Array, leans: Array) -> None:
    """The ink's centre, and the slope of its x against its y. A blank image stays as it is."""
    count, height, width, channels = stack.shape
    for number in range(count):
        mass = sum_y = sum_x = sum_yy = sum_xy = 0.0
        for y in range(height):
            for x in range(width):
                ink = 0.0
                for channel in range(channels):
                    ink += stack[number, y, x, channel] - papers[number, channel]
                ink = max(ink * polarities[number], 0.0)
                mass, sum_y, sum_x = mass + ink, sum_y + ink * y, sum_x + ink * x
                sum_yy, sum_xy = sum_yy + ink * y * y, sum_xy + ink * x * y
        centre_y = sum_y / mass if mass else (height - 1) / 2
        centre_x = sum_x / mass if mass else (width - 1) / 2
        spread = sum_yy - sum_y * centre_y
        slope = (sum_xy - sum_x * centre_y) / spread if spread > 1e-9 * mass else 0.0
        leans[number, 0], leans[number, 1] = centre_y, centre_x
        leans[number, 2] = min(max(slope, -STEEPEST_SHEAR), STEEPEST_SHEAR)


class Deskew(_ImageStep):
    """Centres each image's ink, and shears it upright, by its moments.

    The paper is the median of the border, so ink may be lighter or darker than it.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels), optional
        By default that of X or, for flat rows, a square.
    n_jobs : int, optional
    """

    def __init__(
        self, image_shape: tuple[int, ...] | None = None, *, n_jobs: int | None = None
    ) -> None:
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def _clean(self, stack: Array, cleaned: Array) -> None:
        edges = stack[:, 0], stack[:, -1], stack[:, :, 0], stack[:, :, -1]
        border = np.sort(np.concatenate(edges, axis=1), axis=1)
        papers, leans = border[:, border.shape[1] // 2].copy(), np.empty((len(stack), 3))
        is_lighter = stack.reshape(len(stack), -1).mean(axis=1) >= papers.mean(axis=1)
        _measure_leans(stack, papers, np.where(is_lighter, 1.0, -1.0), leans)
        _straighten(stack, papers, leans, cleaned)


class Denoise(_ImageStep):
    """Averages each pixel with those around it, which cancels noise and forgives small shifts.

    Parameters
    ----------
    image_shape, n_jobs
        As for `Deskew`.
    sigma : float
        The width of the Gaussian weights, in pixels.
    """

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        *,
        sigma: float = 0.8,
        n_jobs: int | None = None,
    ) -> None:
        self.image_shape = image_shape
        self.sigma = sigma
        self.n_jobs = n_jobs

    def _clean(self, stack: Array, cleaned: Array) -> None:
        sigma = checks.check_not_negative("sigma", self.sigma)
        ndimage.gaussian_filter(stack, sigma, axes=(1, 2), mode="nearest", output=cleaned)

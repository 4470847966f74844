"""Smooths images with a Gaussian filter."""

from scipy import ndimage

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.images.image_transformer import ImageTransformer


class Denoise(ImageTransformer):
    """Blur each image with a Gaussian filter, which cancels noise and forgives small shifts.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels), optional
        By default that of X or, for flat rows, a square.
    sigma : float
        The standard deviation of the filter, in pixels.
    n_jobs : int, optional
        The number of threads, as for `tonari.Index`.

    Examples
    --------
    >>> import numpy as np
    >>> from tonari.images import Denoise
    >>> speck = np.zeros((1, 5, 5))
    >>> speck[0, 2, 2] = 1
    >>> print(Denoise().fit_transform(speck).max().round(2))
    0.25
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

    def _clean(self, images: Array, cleaned: Array) -> None:
        sigma = checks.check_not_negative("sigma", self.sigma)
        ndimage.gaussian_filter(images, sigma, axes=(1, 2), mode="nearest", output=cleaned)

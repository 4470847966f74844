"""A small set of degraded handwritten digits, for teaching."""

import io
import os
import zipfile
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.atomic_files import replacing

CLASS_COUNT, IMAGES_PER_CLASS = 4, 100
ZOOM = 2
# At noise=1: the Gaussian noise, as a fraction of white, and the fraction of pixels inverted.
NOISE_DEVIATION, FLIP_RATE = 0.25, 0.05


@dataclass(frozen=True, eq=False)
class NoisyDigits:
    """The result of `noisy_digits`: 100 images each of 0, 1, 2 and 3.

    Attributes
    ----------
    images : uint8 array of shape (400, 16, 16)
    X : uint8 array of shape (400, 256)
        The same images, one a row.
    y : int64 array of shape (400,)
    """

    images: Array
    y: Array

    @property
    def X(self) -> Array:
        return self.images.reshape(len(self.images), -1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a zip of PNG files, with a folder for each digit."""
        from PIL import Image

        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            for number, (image, label) in enumerate(zip(self.images, self.y, strict=True), 1):
                png = io.BytesIO()
                Image.fromarray(image).save(png, "PNG")
                archive.writestr(f"{label}/{number:03}.png", png.getvalue())


def degraded(small: Array, noise: float, seed: int) -> Array:
    """Enlarge images, (images, 8, 8) from 0 to 1, and add noise. Returns uint8 pixels."""
    clean = ndimage.zoom(small, (1, ZOOM, ZOOM), order=1, mode="nearest", grid_mode=True)
    rng = np.random.default_rng(seed)
    gaussian, uniform = rng.standard_normal(clean.shape), rng.random(clean.shape)
    noisy = (
        np.where(uniform < FLIP_RATE * noise, 1 - clean, clean) + NOISE_DEVIATION * noise * gaussian
    )
    return np.asarray(np.rint(255 * noisy.clip(0, 1)).astype(np.uint8))


def first_digits(class_count: int, each: int) -> tuple[Array, Array]:
    """The first images of the first digits, (images, 8, 8) from 0 to 1, and their labels."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    rows = np.concatenate([np.flatnonzero(digits.target == n)[:each] for n in range(class_count)])
    return digits.images[rows] / digits.images.max(), digits.target[rows].astype(np.int64)


def noisy_digits(noise: float = 1.0, random_state: int = 0) -> NoisyDigits:
    """Load 400 of scikit-learn's digits, enlarged, with Gaussian noise and some pixels inverted.

    Parameters
    ----------
    noise : float
        Scales both kinds of noise. At 0 the images are clean.
    random_state : int
        Seeds the noise.

    Returns
    -------
    NoisyDigits
        With `images`, (400, 16, 16), `X`, (400, 256), `y`, (400,), and `save(path)`.

    Examples
    --------
    >>> from tonari.datasets import noisy_digits
    >>> noisy_digits(noise=0.5).X.shape
    (400, 256)
    """
    small, y = first_digits(CLASS_COUNT, IMAGES_PER_CLASS)
    return NoisyDigits(degraded(small, checks.check_not_negative("noise", noise), random_state), y)

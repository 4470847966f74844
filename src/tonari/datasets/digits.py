"""A small set of degraded handwritten digits, for teaching."""

import io
import os
import zipfile
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.writing import replacing

CLASSES, EACH = 4, 100
ZOOM = 2
# At noise=1: the deviation of the grain, as a share of white, and the share of pixels that flip.
GRAIN, FLIPPED = 0.25, 0.05


@dataclass(frozen=True, eq=False)
class NoisyDigits:
    """400 images, 100 each of 0, 1, 2 and 3.

    Attributes
    ----------
    images : uint8 array of shape (400, 16, 16)
    X : the same, as (400, 256)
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
    """From (images, 8, 8), with values from 0 to 1."""
    clean = ndimage.zoom(small, (1, ZOOM, ZOOM), order=1, mode="nearest", grid_mode=True)
    rng = np.random.default_rng(seed)
    grain, chances = rng.standard_normal(clean.shape), rng.random(clean.shape)
    noisy = np.where(chances < FLIPPED * noise, 1 - clean, clean) + GRAIN * noise * grain
    return np.asarray(np.rint(255 * noisy.clip(0, 1)).astype(np.uint8))


def noisy_digits(noise: float = 1.0, random_state: int = 0) -> NoisyDigits:
    """scikit-learn's bundled digits, enlarged, with grain added and some pixels flipped.

    `noise` scales both; at 0 the images are clean.
    """
    from sklearn.datasets import load_digits

    noise, digits = checks.check_not_negative("noise", noise), load_digits()
    rows = np.concatenate([np.flatnonzero(digits.target == n)[:EACH] for n in range(CLASSES)])
    small = digits.images[rows] / digits.images.max()
    return NoisyDigits(degraded(small, noise, random_state), digits.target[rows].astype(np.int64))

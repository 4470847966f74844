"""The base class of the image transformers: checks, shapes and threads."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers, thread_count


class ImageTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer that changes each image on its own. Subclasses implement `_clean`."""

    image_shape: tuple[int, ...] | None
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the shape of X, and return self. Nothing is learned, and y is ignored."""
        self._shape_of(validate_data(self, X, allow_nd=True))
        return self

    def transform(self, X: Any) -> Array:
        """Return the cleaned images.

        Parameters
        ----------
        X : array of shape (images, pixels) or (images, height, width[, channels])

        Returns
        -------
        float32 array in the shape of X
        """
        given = validate_data(self, X, allow_nd=True, reset=False)
        shape = self._shape_of(given)
        images, cleaned = given.reshape(-1, *shape), np.empty((len(given), *shape), np.float32)

        def clean(span: slice) -> None:
            self._clean(np.array(images[span], np.float32, order="C"), cleaned[span])

        checks.check_n_jobs(self.n_jobs)
        Workers(thread_count(self.n_jobs)).each_piece(clean, len(given), math.prod(shape))
        return cleaned.reshape(given.shape)

    def _clean(self, images: Array, cleaned: Array) -> None:
        """Fill `cleaned` from `images`. Both are float32, (images, height, width, channels)."""
        raise NotImplementedError

    def _shape_of(self, X: Array) -> tuple[int, ...]:
        """Return the height, width and channels of one image in X."""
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

"""Fits the steps of an encoder that need no label: scaling, and principal components."""

import dataclasses
import math

import numpy as np
from sklearn.decomposition import PCA

from tonari._utils.arrays import Array
from tonari.encoding.encoder import Encoder
from tonari.encoding.scales import CENTRED
from tonari.encoding.schema import Values

MANY_VALUES = 1 << 24  # past this, scaled features are kept in float32
MAX_PCA_VALUES = 1 << 25  # the components of more rows come from a sample
MAX_WHITENED = 4096
FLAT = 1e-10  # a component with less of the first one's variance than this is rounding noise


def canonical_keys(encoder: Encoder, cleaned: Values, n_jobs: int | None = None) -> Array:
    """A number for each row, from its values alone. Sorting by it undoes any given order."""
    axis = np.random.default_rng(0).uniform(1, 2, (len(encoder.owners), 1))
    projected = dataclasses.replace(encoder, axes=axis, origin=np.zeros(1), dtype="float64")
    return np.asarray(projected.plain_features(cleaned, n_jobs)[:, 0])


def with_scale(encoder: Encoder, cleaned: Values, scale: str, pca: int | None = None) -> Encoder:
    """Fit a scaling of the numbers, and any projection, which takes in the categories too."""
    superseded = [position for each in encoder.columns for position in each.superseded]
    columns = tuple(each.scaled(cleaned, scale).muted(superseded) for each in encoder.columns)
    encoder = dataclasses.replace(encoder, columns=columns, scale=scale)
    if pca is not None or scale == "whiten":
        encoder = _with_axes(encoder, cleaned, pca, whiten=scale == "whiten")
    is_large = cleaned.size * len(encoder.owners) > MANY_VALUES and not encoder.is_sparse
    is_narrowed = is_large and scale not in ("none", CENTRED)
    return dataclasses.replace(encoder, dtype="float32") if is_narrowed else encoder


def _with_axes(encoder: Encoder, cleaned: Values, count: int | None, *, whiten: bool) -> Encoder:
    width, is_sparse = len(encoder.owners), encoder.is_sparse
    most = min(width, cleaned.size) - is_sparse
    if count is None and (most > MAX_WHITENED or is_sparse):
        raise ValueError(
            f"--scale whiten cannot take all {width:,} features; add --pca N, such as --pca 100."
        )
    if count is not None and count > most:
        raise ValueError(
            f"--pca is {count}, but {cleaned.size:,} rows of {width:,} features allow up to "
            f"{most:,}."
        )
    wanted = max(MAX_PCA_VALUES // width, 4 * (count or width))
    order = np.argsort(canonical_keys(encoder, cleaned))
    if cleaned.size > wanted and not is_sparse:
        order = order[np.linspace(0, cleaned.size - 1, wanted).astype(np.int64)]
    rows = encoder.unprojected(cleaned.take(order))
    if not is_sparse:  # scikit-learn's quickest solver loses precision far from the origin
        middle = rows.mean(axis=0)
        rows -= middle
    with np.errstate(invalid="ignore"):
        found = PCA(count, random_state=0).fit(rows)
    variances = found.explained_variance_
    is_kept = variances > FLAT * variances[0] if whiten else np.ones(len(variances), bool)
    if not (is_kept.any() and math.isfinite(variances[0])):
        raise ValueError("All rows are the same, so there is nothing to whiten or to project.")
    axes = found.components_[is_kept].T / (np.sqrt(variances[is_kept]) if whiten else 1)
    origin = (found.mean_ if is_sparse else middle) @ axes
    return dataclasses.replace(encoder, axes=np.ascontiguousarray(axes), origin=origin)

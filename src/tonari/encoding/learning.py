"""Learns an encoder's steps from training rows, with no label. Their order changes no bit."""

import dataclasses
import math
import warnings
from collections.abc import Iterator

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from tonari._utils.arrays import Array, Table, is_zero_row
from tonari._utils.workers import spans
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values, dense

MANY_VALUES = 1 << 24  # past this, scaled features are kept in float32
PIECE_VALUES = 1 << 20
MAX_PCA_VALUES = 1 << 25  # the components of more rows come from a sample
MAX_WHITENED = 4096
FLAT = 1e-10  # a component with less of the first one's variance than this is rounding noise


def with_fill(encoder: Encoder, values: Values) -> Encoder:
    """Learn to fill in a missing number with its column's median, beside a missing indicator.

    The indicator is as large as the column's standard deviation, so the row is about as far from
    the others as its unknown value would put it.
    """
    numbers = values.numbers
    if encoder.image_shape or encoder.schema.is_sparse or numbers.dtype.kind != "f":
        return encoder
    indicated = np.flatnonzero(np.isnan(numbers).any(axis=0))
    if encoder.schema.width and not len(indicated):
        return encoder  # a NaN in an embedding is a fault, and is refused
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # an array's column may be all NaN
        fill = np.nan_to_num([np.nanmedian(column.astype(np.float64)) for column in numbers.T])
        sizes = np.nanstd(np.sort(numbers[:, indicated], axis=0), axis=0, dtype=np.float64)
    sizes[~(sizes > 0)] = 1
    return dataclasses.replace(encoder, fill=fill, indicated=indicated, indicator_sizes=sizes)


def canonical_keys(encoder: Encoder, cleaned: Values, n_jobs: int | None = None) -> Array:
    """A number for each row, from its values alone. Sorting by it undoes any given order."""
    axis = np.random.default_rng(0).uniform(1, 2, (len(encoder.owners), 1))
    projected = dataclasses.replace(encoder, axes=axis, origin=np.zeros(1), dtype="float64")
    return np.asarray(projected.plain_features(cleaned, n_jobs)[:, 0])


def _sorted_columns(numbers: Table) -> Iterator[Table]:
    """Yield blocks of columns, each one sorted: the rounding of a sum depends on its order."""
    if scipy.sparse.issparse(numbers):
        columns = numbers.astype(np.float64).tocsc()
        owners = np.repeat(np.arange(columns.shape[1]), np.diff(columns.indptr))
        columns.data = columns.data[np.lexsort((columns.data, owners))]
        yield columns
        return
    for span in spans(numbers.shape[1], 1 + PIECE_VALUES // len(numbers)):
        yield np.sort(numbers[:, span].T.astype(np.float64, order="C")).T


def _standard(numbers: Table) -> tuple[Array, Array]:
    with_mean = not scipy.sparse.issparse(numbers)
    with np.errstate(invalid="ignore", divide="ignore"):
        scalers = [
            StandardScaler(with_mean=with_mean).fit(each) for each in _sorted_columns(numbers)
        ]
    centre, spread = zip(*((scaler.mean_, scaler.scale_) for scaler in scalers), strict=True)
    return np.concatenate(centre), np.concatenate(spread)


def _range(numbers: Table) -> tuple[Array, Array]:
    if scipy.sparse.issparse(numbers):
        low, high = (dense(end).ravel() for end in (numbers.min(axis=0), numbers.max(axis=0)))
    else:
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return low.astype(np.float64), high.astype(np.float64) - low


def with_scale(encoder: Encoder, cleaned: Values, scale: str, pca: int | None) -> Encoder:
    """Learn a scaling of the numbers, and any projection, which takes in the categories too."""
    encoder = dataclasses.replace(encoder, scale=scale)
    # Pixels share a unit, and standardising would blow up the rare ones at the border.
    is_scaled = scale != "none" and not (scale == "whiten" and encoder.image_shape)
    if is_scaled and encoder.schema.number_count:
        centre, spread = (_range if scale == "range" else _standard)(cleaned.numbers)
        encoder = dataclasses.replace(
            encoder,
            centre=None if encoder.schema.is_sparse else np.nan_to_num(centre),
            spread=np.where(spread > 0, spread, 1.0),
        )
    if pca is not None or scale == "whiten":
        encoder = _with_axes(encoder, cleaned, pca, whiten=scale == "whiten")
    if (
        cleaned.size * len(encoder.owners) > MANY_VALUES
        and scale != "none"
        and not encoder.is_sparse
    ):
        encoder = dataclasses.replace(encoder, dtype="float32")
    return encoder


def with_centred_vectors(encoder: Encoder, cleaned: Values) -> Encoder:
    """Measure angles from the mean of a pretrained encoder's vectors.

    They often share a large common part, and the rows nearest to it are then everyone's neighbors.
    """
    assert encoder.documents
    assert cleaned.vectors is not None
    centre = _standard(cleaned.vectors[~is_zero_row(cleaned.vectors)])[0].astype(np.float32)
    documents = dataclasses.replace(encoder.documents, centre=centre)
    return dataclasses.replace(encoder, documents=documents, scale="centred")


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

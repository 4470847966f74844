"""The centre and the spread of columns of numbers. The order of the rows changes no bit."""

from collections.abc import Iterator

import numpy as np

from tonari._utils.arrays import Array, Table, dense, issparse
from tonari._utils.workers import spans

CENTRED = "centred"  # the scaling of a pretrained encoder's vectors
PIECE_VALUES = 1 << 20


def _sorted_columns(numbers: Table) -> Iterator[Table]:
    """Yield blocks of columns, each one sorted: the rounding of a sum depends on its order."""
    if issparse(numbers):
        columns = numbers.astype(np.float64).tocsc()
        owners = np.repeat(np.arange(columns.shape[1]), np.diff(columns.indptr))
        columns.data = columns.data[np.lexsort((columns.data, owners))]
        yield columns
        return
    for span in spans(numbers.shape[1], 1 + PIECE_VALUES // len(numbers)):
        yield np.sort(numbers[:, span].T.astype(np.float64, order="C")).T


def standard(numbers: Table) -> tuple[Array, Array]:
    from sklearn.preprocessing import StandardScaler

    with_mean = not issparse(numbers)
    with np.errstate(invalid="ignore", divide="ignore"):
        scalers = [
            StandardScaler(with_mean=with_mean).fit(each) for each in _sorted_columns(numbers)
        ]
    centre, spread = zip(*((scaler.mean_, scaler.scale_) for scaler in scalers), strict=True)
    return np.concatenate(centre), np.concatenate(spread)


def by_range(numbers: Table) -> tuple[Array, Array]:
    if issparse(numbers):
        low, high = (dense(end).ravel() for end in (numbers.min(axis=0), numbers.max(axis=0)))
    else:
        low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return low.astype(np.float64), high.astype(np.float64) - low

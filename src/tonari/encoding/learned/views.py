"""Different views of the same inputs. Networks that see different views make different mistakes."""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, Table, issparse, sample_of
from tonari._utils.workers import Workers
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.matmul import zeros
from tonari.encoding.learned.network_inputs import Inputs

MAX_AXES = 256  # a whitened view of more inputs than this keeps only their principal axes
WHITENING_SAMPLE_ROWS = 10_000
WHITENING_POWER = 0.25  # of the variances; 0.5 would whiten fully, and blow up noise
RIDGE = 0.01  # of the mean variance


@kernel
def _copy_rows(table: Array, numbers: Array, out: Array, start: int) -> None:
    for row in range(len(numbers)):
        source, copy = table[numbers[row]], out[row, start:]
        for column in range(len(source)):
            copy[column] = source[column]


class View(NamedTuple):
    """What a network trains on: the columns of some float32 tables, side by side."""

    tables: tuple[Table, ...]  # a sparse one stands alone
    owners: Array  # (columns,): those of one owner share a learned scale
    positions: Array  # of the inputs that the columns are made from, among all of a map's inputs
    basis: Array | None = None  # (inputs, columns), if the first table's columns mix its inputs

    @property
    def is_sparse(self) -> bool:
        return issparse(self.tables[0])

    def rows(self, numbers: Array) -> Table:
        if self.is_sparse:
            return self.tables[0][numbers]
        return np.hstack([table.take(numbers, axis=0) for table in self.tables])

    def copy_rows(self, numbers: Array, out: Array) -> None:
        """Write dense rows into the first columns of `out`."""
        start = 0
        for table in self.tables:
            _copy_rows(table, numbers, out, start)
            start += table.shape[1]

    def beside(self, other: "View") -> "View":
        """These columns and then those of `other`, which must have no basis."""
        return self._replace(
            tables=self.tables + other.tables,
            owners=np.concatenate([self.owners, other.owners]),
            positions=np.concatenate([self.positions, other.positions]),
        )

    def narrowed(self, columns: Array) -> "View":
        """Some columns of a view that has one dense table and no basis."""
        table = self.tables[0].take(columns, axis=1)
        return View((table,), self.owners[columns], self.positions[columns])

    def over_inputs(self, layers: Layers) -> Layers:
        """The same network, for the inputs at `positions` in place of the columns."""
        if (basis := self.basis) is None:
            return layers
        mixed = basis.shape[1]
        linear, first = (np.vstack([basis @ m[:mixed], m[mixed:]]) for m in layers[:2])
        return layers._replace(linear=linear, first=first)


def plain_views(
    inputs: Inputs, features: Table, owners: Array, workers: Workers
) -> tuple[View, View]:
    """The scaled features, and their bins. `owners` has each feature's column."""
    rows, used = features.shape[0], len(inputs.used)
    bins = zeros(rows, len(inputs.binned))
    scaled = inputs.of(features) if inputs.is_sparse else zeros(rows, used)

    def work(span: slice) -> None:
        scaled[span], bins[span] = np.hsplit(inputs.of(features[span]), [used])

    if not inputs.is_sparse:
        workers.each_piece(work, rows, inputs.width)
    owners, positions = owners[inputs.sources], np.arange(inputs.width)
    return (
        View((scaled,), owners[:used], positions[:used]),
        View((bins,), owners[used:], positions[used:]),
    )


def whitened_view(scaled: View, workers: Workers) -> View:
    """Partly whitened, so that training finds differences between correlated columns."""
    (given,) = scaled.tables
    sample = given[sample_of(len(given), WHITENING_SAMPLE_ROWS)]
    variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64) / len(sample))
    variances, axes = variances[-MAX_AXES:].clip(min=0) + 1e-12, axes[:, -MAX_AXES:]
    gains = (variances + RIDGE * variances.mean()) ** -WHITENING_POWER
    basis, owners = axes * gains * np.sqrt(variances.sum() / (variances @ gains**2)), scaled.owners
    if len(basis) <= MAX_AXES:
        basis = basis @ axes.T  # turned back, each column stays close to its own input
    else:
        owners = owners.max() + 1 + np.arange(MAX_AXES)
    basis, table = basis.astype(np.float32), zeros(len(given), len(owners))

    def work(span: slice) -> None:
        table[span] = given[span] @ basis

    workers.each_piece(work, *given.shape)
    return View((table,), owners, scaled.positions, basis)

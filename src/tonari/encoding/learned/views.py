"""Different views of the same inputs. Networks that see different views make different mistakes."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.workers import Workers
from tonari.encoding.learned.matmul import padded, zeros
from tonari.encoding.learned.network import Layers
from tonari.encoding.learned.network_inputs import Inputs

MAX_AXES = 256  # a whitened view of more inputs than this keeps only their principal axes
WHITENING_SAMPLE_ROWS = 10_000
WHITENING_POWER = 0.25  # of the variances; 0.5 would whiten fully, and blow up noise
RIDGE = 0.01  # of the mean variance


class View(NamedTuple):
    """What a network trains on: the first columns of a table, one for each of `owners`."""

    table: Table  # float32; `padded` in width, unless sparse
    owners: Array  # inputs of one owner share a learned scale
    basis: Array | None = None  # (scaled inputs, columns), if the columns are mixtures of inputs

    def rows(self, numbers: Array) -> Table:
        return self.table[numbers][:, : len(self.owners)]

    def over_inputs(self, layers: Layers) -> Layers:
        """The same network, for the inputs themselves."""
        if self.basis is None:
            return layers
        return layers._replace(linear=self.basis @ layers.linear, first=self.basis @ layers.first)


def binned_view(inputs: Inputs, features: Table, owners: Array, workers: Workers) -> View:
    """All inputs: the scaled features, and then any bins. `owners` has each feature's column."""
    if inputs.is_sparse:
        return View(inputs.of(features), owners[inputs.sources])
    count = len(inputs.sources)
    table = zeros(features.shape[0], padded(count))

    def work(span: slice) -> None:
        table[span, :count] = inputs.of(features[span])

    workers.each_piece(work, *table.shape)
    return View(table, owners[inputs.sources])


def scaled_view(binned: View, inputs: Inputs) -> View:
    return binned._replace(owners=binned.owners[: len(inputs.used)])


def whitened_view(scaled: View, workers: Workers) -> View:
    """Partly whitened, so that training finds differences between correlated columns."""
    sample = scaled.rows(sample_of(len(scaled.table), WHITENING_SAMPLE_ROWS))
    variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64) / len(sample))
    variances, axes = variances[-MAX_AXES:].clip(min=0) + 1e-12, axes[:, -MAX_AXES:]
    gains = (variances + RIDGE * variances.mean()) ** -WHITENING_POWER
    basis, owners = axes * gains * np.sqrt(variances.sum() / (variances @ gains**2)), scaled.owners
    if len(basis) <= MAX_AXES:
        basis = basis @ axes.T  # turned back, each column stays close to its own input
    else:
        owners = np.arange(MAX_AXES)
    basis, table = basis.astype(np.float32), zeros(len(scaled.table), padded(len(owners)))

    def work(span: slice) -> None:
        table[span, : len(owners)] = scaled.table[span, : len(basis)] @ basis

    workers.each_piece(work, *scaled.table.shape)
    return View(table, owners, basis)

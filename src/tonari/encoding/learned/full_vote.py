"""Judges a network as a finished model would use it: by the votes of the nearest training rows.

The checks during training have far fewer voters. That favours a network that has learned only
the broad shape of a space over one that tells close rows apart.
"""

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import spans
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.views import View
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher

MAX_VOTERS = 100_000
NEIGHBORS = 32
SHARPNESSES = (1, 2, 4, 8)
MAPPED_ROWS = 2048  # at a time


class FullVote:
    """The vote of the `training` rows on held-out `judges`."""

    def __init__(
        self, view: View, loss: Loss, training: Array, judges: Array, threads: int
    ) -> None:
        self._view, self._loss, self._judges, self._threads = view, loss, judges, threads
        self._training = training
        self._found: dict[int, SearchResult] = {}  # by the identity of the layers

    def _mapped(self, layers: Layers, rows: Array) -> Array:
        pieces = spans(len(rows), MAPPED_ROWS)
        return np.vstack([layers.apply(self._view.rows(rows[span])) for span in pieces])

    def _neighbors(self, layers: Layers) -> SearchResult:
        if id(layers) not in self._found:
            voters = self._training[sample_of(len(self._training), MAX_VOTERS)]
            searcher = Searcher(self._mapped(layers, voters), n_jobs=self._threads, copy=False)
            asked = self._mapped(layers, self._judges)
            found = searcher.nearest(asked, min(NEIGHBORS, len(voters)))
            self._found[id(layers)] = found._replace(indices=voters[found.indices])
        return self._found[id(layers)]

    def errors(self, layers: Layers, some: slice) -> Array:
        """The weighted squared error of `some` judges, in the vote that suits them best."""
        found, judges, factors = self._neighbors(layers), self._judges[some], self._loss.factors
        distances, rows = found.distances[some], found.indices[some]
        signals = self._loss.signals(rows.ravel()).reshape(*rows.shape, -1)
        gaps = signals - self._loss.signals(judges)[:, None]

        def errors_at(sharpness: float) -> Array:
            weights = np.exp(sharpness * (distances[:, :1] - distances)) * factors[rows] + 1e-300
            misses = np.einsum("qk,qks->qs", weights / weights.sum(axis=1, keepdims=True), gaps)
            return np.asarray((misses**2).sum(axis=1) * factors[judges])

        return min(map(errors_at, SHARPNESSES), key=np.sum)

"""The training rows and their metric, with the derived parts that algorithms share."""

import math

import numpy as np
import scipy

from tonari._utils.arrays import Table, issparse
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.space import Space, with_gaps_closed
from tonari.search.metrics.verifier import Verifier, bind
from tonari.search.quantized import prescreen, rescreen
from tonari.search.quantized.byte_points import TRIAL_ROWS, ByteTrial
from tonari.search.quantized.components import Components, fit_components
from tonari.search.quantized.prescreen import Prescreen, fit_prescreen
from tonari.search.quantized.quantizers import ByteBox, Int16Quantizer, box_around, bulk_of


class Rows:
    """The training rows. Each derived part is made once, so a build reuses the planner's work."""

    def __init__(self, values: Table, metric: Metric, threads: int = 1) -> None:
        self.values, self.metric, self.threads = values, metric, threads
        self.count: int = values.shape[0]
        self.columns: int = values.shape[1]
        self._space: Space | None = None
        self._quantized_space: Space | None = None
        self._quantizer: Int16Quantizer | None = None
        self._components: Components | None = None
        self._byte_box: ByteBox | None = None
        self._byte_trial: ByteTrial | None = None
        self._prescreen: list[Prescreen | None] = []  # empty until it has been tried

    def as_queries(self, block: Table) -> Table:
        """Queries in the form that algorithms on these rows read."""
        is_sparse, is_precomputed = issparse(self.values), self.metric.is_precomputed
        if issparse(block):
            return block if is_sparse or is_precomputed else block.toarray()
        # Always a copy, since a user's metric gets to see it.
        block = np.array(block, np.float64, order="C")
        return scipy.sparse.csr_matrix(block) if is_sparse and not is_precomputed else block

    def verifier(self) -> Verifier:
        """The metric's distance function, bound to these rows."""
        assert self.metric.function is not None
        return bind(self.metric.function, self.metric.parameters, self.values)

    def space(self) -> Space:
        """The embedding of these rows as float32 points."""
        self._space = self._space or Space(self.values, self.metric)
        return self._space

    def quantized_space(self) -> Space:
        """The space that quantizers round: the same, but with any wide gaps closed."""
        if self._quantized_space is None:
            self._quantized_space = with_gaps_closed(self.values, self.metric) or self.space()
        return self._quantized_space

    def int16_quantizer(self) -> Int16Quantizer:
        self._quantizer = self._quantizer or Int16Quantizer(self.quantized_space(), self.values)
        return self._quantizer

    def components(self) -> Components:
        """The principal components that `projection` would use."""
        if self._components is None:
            crowd, workers = self.crowd_in_bytes(), Workers(self.threads)
            self._components = fit_components(self.int16_quantizer(), self.values, crowd, workers)
        return self._components

    def are_plain_bytes(self) -> bool:
        """Whether the stored values are uint8, and the metric's embedding only moves them."""
        return self.values.dtype == np.uint8 and self.space().keeps_proportions

    def byte_box(self) -> ByteBox:
        self._byte_box = self._byte_box or box_around(bulk_of(self.quantized_space(), self.values))
        return self._byte_box

    def crowd_in_bytes(self) -> float:
        """How many rows a look at all columns in 8 bits lets through, for each neighbor."""
        if (
            not rescreen.is_worth_trying(self.space().columns, self.space().p)
            or self.count < TRIAL_ROWS
        ):
            return math.inf
        if self.are_plain_bytes():
            return 1.0
        # The trial is too small to show a crowding of less than this.
        crowding = max(self.byte_trial().crowding(self.byte_box()), 1.01)
        return costs.passing_per_neighbor(self.count, crowding, TRIAL_ROWS)

    def byte_trial(self) -> ByteTrial:
        self._byte_trial = self._byte_trial or ByteTrial(self.quantized_space(), self.values)
        return self._byte_trial

    def prescreen(self) -> Prescreen | None:
        """The 8-bit prescreen, or None if it would not pay."""
        if not prescreen.is_worth_trying(self.count, self.space().columns, self.space().p):
            return None
        if not self._prescreen:
            self._prescreen = [
                fit_prescreen(self.quantized_space(), self.values, self.byte_trial())
            ]
        return self._prescreen[0]

    def brute_cost(self) -> costs.Cost:
        """The estimated cost of one query under `brute`."""
        fitted = self.prescreen() if prescreen.IS_FAST else None
        has_prescreen = fitted is not None and fitted.max_k >= costs.TYPICAL_K
        return costs.brute(self.count, self.space().columns, has_prescreen=has_prescreen)

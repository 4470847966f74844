"""The training rows and their metric, with the derived parts that algorithms share."""

from tonari._utils.arrays import Table
from tonari.search import costs
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.space import Space, with_gaps_closed
from tonari.search.metrics.verifier import Verifier, bind
from tonari.search.quantized import prescreen
from tonari.search.quantized.components import Components, fit_components
from tonari.search.quantized.prescreen import Prescreen, fit_prescreen
from tonari.search.quantized.quantizers import Int16Quantizer


class Rows:
    """The training rows. Each derived part is made once, so a build reuses the planner's work."""

    def __init__(self, values: Table, metric: Metric) -> None:
        self.values, self.metric = values, metric
        self.count: int = values.shape[0]
        self.columns: int = values.shape[1]
        self._space: Space | None = None
        self._quantized_space: Space | None = None
        self._quantizer: Int16Quantizer | None = None
        self._components: Components | None = None
        self._prescreen: list[Prescreen | None] = []  # empty until it has been tried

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
        self._components = self._components or fit_components(self.int16_quantizer(), self.values)
        return self._components

    def prescreen(self) -> Prescreen | None:
        """The 8-bit prescreen, or None if it would not pay."""
        if not prescreen.is_worth_trying(self.count, self.space().columns, self.space().p):
            return None
        self._prescreen = self._prescreen or [fit_prescreen(self.quantized_space(), self.values)]
        return self._prescreen[0]

    def brute_cost(self) -> costs.Cost:
        """The estimated cost of one query under `brute`."""
        fitted = self.prescreen() if prescreen.IS_FAST else None
        has_prescreen = fitted is not None and fitted.max_k >= costs.TYPICAL_K
        return costs.brute(self.count, self.space().columns, has_prescreen=has_prescreen)

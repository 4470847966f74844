"""The training rows with their metric, and what the planner and the algorithms derive from both."""

from tonari._utils.arrays import Table
from tonari.search import costs
from tonari.search.coarse import Coarse, fit_coarse
from tonari.search.codes import WordCoder
from tonari.search.components import Components, fit_components
from tonari.search.distances import Verifier, bind
from tonari.search.metrics import Metric
from tonari.search.space import Space


class Rows:
    """Each derived part is made when first asked for, so that a build reuses the planner's work."""

    def __init__(self, values: Table, metric: Metric) -> None:
        self.values, self.metric = values, metric
        self.count: int = values.shape[0]
        self.columns: int = values.shape[1]
        self._space: Space | None = None
        self._coder: WordCoder | None = None
        self._components: Components | None = None
        self._coarse: list[Coarse | None] = []  # empty until it has been tried

    def verifier(self) -> Verifier:
        assert self.metric.function is not None
        return bind(self.metric.function, self.metric.parameters, self.values)

    def space(self) -> Space:
        self._space = self._space or Space(self.values, self.metric)
        return self._space

    def word_coder(self) -> WordCoder:
        self._coder = self._coder or WordCoder(self.space(), self.values)
        return self._coder

    def components(self) -> Components:
        self._components = self._components or fit_components(self.word_coder(), self.values)
        return self._components

    def coarse(self) -> Coarse | None:
        self._coarse = self._coarse or [fit_coarse(self.space(), self.values)]
        return self._coarse[0]

    def brute_cost(self) -> costs.Cost:
        coarse = self.coarse()
        is_coarse = coarse is not None and coarse.longest_list >= costs.TYPICAL_K
        return costs.brute(self.count, self.space().columns, is_coarse=is_coarse)

"""The training rows with their metric, and what the planner and the algorithms derive from both."""

from tonari.search.checks import Table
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

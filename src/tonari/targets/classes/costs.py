"""Bayes' decision rule: the answer of least expected cost, which may be Chow's reject."""

from collections.abc import Sequence

import numpy as np
import scipy

from tonari._utils.arrays import Array
from tonari.data.label_text import texts_of
from tonari.options.cost_matrix import REJECT, Cost
from tonari.voting.tally import REJECTED

ROUNDING = 1e-12  # of the largest cost: expected costs this near each other are equal


class CostMatrix:
    """What each answer costs for each true class. It is sparse, as classes may be thousands.

    A cell that is not given is 0. But where only rejects have a cost, every mistake costs 1.
    """

    def __init__(self, given: Sequence[Cost], classes: Array) -> None:
        self._names = texts_of(classes)
        places, count = {name: at for at, name in enumerate(self._names)}, len(classes)
        rejects = [c for c in given if c.true is None or c.predicted == REJECT not in places]
        cells = [cost for cost in given if cost not in rejects]
        self._mistake, self._tolerance = (
            float(not cells),
            max(abs(c.amount) for c in given) * ROUNDING,
        )
        # A fold or an update may lack some of the classes.
        cells = [cost for cost in cells if cost.true in places and cost.predicted in places]
        at = [places[str(cost.true)] for cost in cells], [places[cost.predicted] for cost in cells]
        amounts = [cost.amount for cost in cells] if not self._mistake else None
        self._cells = (
            -scipy.sparse.eye_array(count, format="csr")
            if amounts is None
            else scipy.sparse.csr_array((amounts, at), (count, count), np.float64)
        )
        by_class = {cost.true: cost.amount for cost in rejects}
        self.can_reject = bool(rejects)
        self._rejects = np.array([by_class.get(n, by_class.get(None, 0)) for n in self._names])

    def expected(self, probabilities: Array) -> tuple[Array, Array]:
        """The expected cost of each class as the answer, (queries, classes), and of a reject."""
        of_classes = probabilities @ self._cells + self._mistake
        return of_classes, (probabilities * self._rejects).sum(axis=1)

    def cheapest(self, probabilities: Array, winners: Array) -> tuple[Array, Array]:
        """Each query's cheapest class, and whether a reject is cheaper still.

        Of equally cheap classes, the vote's winner goes first, and then the likeliest.
        """
        costs, of_reject = self.expected(probabilities)
        least, queries = costs.min(axis=1) + self._tolerance, np.arange(len(costs))
        likeliest = np.where(costs <= least[:, None], probabilities, -1).argmax(axis=1)
        chosen = np.where(costs[queries, winners] <= least, winners, likeliest)
        return chosen, self.can_reject & (of_reject < least - 2 * self._tolerance)

    def paid(self, truth: Array, choices: Array) -> Array:
        """What each choice, a class index or REJECTED, cost. A reject may have no price."""
        answered = np.ravel(self._cells[truth, choices.clip(min=0)]) + self._mistake
        return np.where(choices == REJECTED, self._rejects[truth], answered)

    def best_constant(self, truth: Array, weights: Array | None) -> int:
        """The class that costs least as the answer for all these rows, or else REJECTED."""
        shares = np.bincount(truth, weights, len(self._names))[None]
        shares = shares / shares.sum()
        (chosen,), (is_rejected,) = self.cheapest(shares, shares.argmax(axis=1))
        return REJECTED if is_rejected else int(chosen)

    def constant_answer(self) -> str | None:
        """An answer that is among the cheapest whatever the true class, if there is one."""
        least = self._cells.min(axis=1).toarray().ravel()
        if self.can_reject and (self._rejects <= least + self._mistake).all():
            return REJECT
        # A column that is never above each row's least has the same sum as they have.
        is_always = self._cells.sum(axis=0) <= least.sum() + self._tolerance
        is_beaten = self.can_reject and (self._rejects < least + self._mistake).any()
        return self._names[is_always.argmax()] if is_always.any() and not is_beaten else None

"""Error among accepted rows, against the fraction of rows that is rejected."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.classifier import single_output
from tonari.selection import shared_search
from tonari.selection.splits import Split, fitting_ks
from tonari.statistics.classifier_splits import fitted_copy, splits_for
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import ACCEPTED


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """The reject rate and the error at each threshold, from the mildest to the strictest.

    Attributes
    ----------
    thresholds : values for `reject_distance`, or for `reject_confidence`
    reject_rate : the fraction of all rows that each rejects
    accepted_error : wrong answers, as a fraction of the rows that each accepts
    """

    thresholds: Array
    reject_rate: Array
    accepted_error: Array

    def threshold(self, *, error: float | None = None, reject_rate: float | None = None) -> float:
        """Return the threshold that meets one target.

        Parameters
        ----------
        error : float, optional
            Gives the mildest threshold with at most this error among accepted rows.
        reject_rate : float, optional
            Gives the strictest threshold that rejects at most this fraction of the rows.
        """
        if (error is None) == (reject_rate is None):
            raise ValueError("Give one target: either error or reject_rate, such as error=0.01.")
        name, target, reached = (
            ("reject_rate", reject_rate, self.reject_rate)
            if error is None
            else ("error", error, self.accepted_error)
        )
        if checks.check_not_negative(name, target) > 1:
            raise ValueError(f"{name} is {target!r}; use a share from 0 to 1.")
        good = np.flatnonzero(reached <= target)
        if not len(good):
            raise ValueError(
                f"No threshold brings {name} down to {target}; the lowest is {reached.min():.4g}. "
                "Raise the target."
            )
        return float(self.thresholds[good[-1 if error is None else 0]])


@dataclass(frozen=True, eq=False)
class RejectCurve:
    """The trade-off of each reject rule, with the other rule off."""

    by_distance: Tradeoff
    by_confidence: Tradeoff


def _steps(doubts: Array, is_wrong: Array, rows: int) -> tuple[Array, Array, Array]:
    """Return each distinct doubt, falling, with the reject rate and error of accepting up to it."""
    if not len(doubts):
        raise ValueError(
            "Every row is rejected before any threshold applies, for a tie, zero weights or an "
            "undefined distance. Change ties, the weights or the metric."
        )
    levels, level_of = np.unique(doubts, return_inverse=True)
    accepted, wrong = np.cumsum(np.bincount(level_of)), np.cumsum(np.bincount(level_of, is_wrong))
    return levels[::-1], (rows - accepted[::-1]) / rows, (wrong / accepted)[::-1]


def reject_curve(
    classifier: Any,
    X: Any,
    y: Any,
    validation: Any = None,
    *,
    cv: Any = None,
    groups: Any = None,
) -> RejectCurve:
    """How the error among accepted rows falls as more are rejected, by distance or confidence.

    Parameters
    ----------
    classifier : KNeighborsClassifier
        It is not changed, and need not be fitted. Its own two thresholds are ignored; ties that it
        rejects count as rejected all along the curve.
    X : array or sparse matrix of shape (rows, columns)
    y : array of shape (rows,)
    validation : (rows, labels), optional
        The rows to test. One whose label is no class in y is wrong unless it is rejected.
    cv, groups
        Without `validation`, these split X as for `KNeighborsClassifierCV`, and the test rows of
        all splits are pooled. By default, leave one out.

    Returns
    -------
    RejectCurve
        With a `Tradeoff` for each rule: `by_distance` and `by_confidence`.

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> curve = tonari.reject_curve(tonari.KNeighborsClassifier(5), X, y)
    >>> curve.by_confidence.thresholds
    array([0.6, 0.8, 1. ])
    """
    model = fitted_copy(classifier, X, y)
    reference, splits = single_output(model), splits_for(model, X, y, cv, groups, validation)
    k = checks.check_count("n_neighbors", model.n_neighbors)
    fitting_ks(np.array([k]), splits, "n_neighbors")
    return _over_splits(reference, splits, k, Rule.of(model))


def _over_splits(reference: ReferenceSet, splits: list[Split], k: int, rule: Rule) -> RejectCurve:
    """The reject curve of the test rows of all `splits` together."""
    rule = rule.without_thresholds()
    voters = [split.voters(reference.voters) for split in splits]
    blocks = []

    def note(number: int, neighbors: Neighbors) -> None:
        votes = tally.vote(rule, voters[number], neighbors)
        is_wrong = votes.winners != splits[number].truth(reference)[neighbors.queries]
        stands = votes.reasons == ACCEPTED
        blocks.append((neighbors.distances[stands, 0], votes.confidence[stands], is_wrong[stands]))

    shared_search.each_block(reference, splits, k, note, rule)
    nearest, confidence, is_wrong = map(np.concatenate, zip(*blocks, strict=True))
    return curve_of_answers(nearest, confidence, is_wrong, sum(len(s.test) for s in splits))


def curve_of_answers(nearest: Array, confidence: Array, is_wrong: Array, rows: int) -> RejectCurve:
    """The reject curve of some answers. Any others of the `rows` are rejected all along it."""
    is_finite = np.isfinite(nearest)
    distances, *by_distance = _steps(nearest[is_finite], is_wrong[is_finite], rows)
    doubts, *by_confidence = _steps(-confidence, is_wrong, rows)
    # A row at exactly `reject_distance` is rejected, so each step takes the distance before it.
    return RejectCurve(
        Tradeoff(np.append(np.inf, distances[:-1]), *by_distance), Tradeoff(-doubts, *by_confidence)
    )

"""Scores a regression's answers for test rows. Rejected rows are left out of the errors."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notice, Notices
from tonari._utils.number_text import amount, full_amount, told_apart
from tonari.data.examples import Examples
from tonari.options.definitions import Options
from tonari.statistics.error_intervals import paired_p_value, ratio_interval
from tonari.targets.numbers.number_answers import NumberAnswers, mean_error
from tonari.targets.numbers.number_vote import NumberVote, intervals_around
from tonari.targets.score_text import ERRORS, Facts
from tonari.targets.target import Coverage, Legend
from tonari.voting.neighbors import Neighbors

POOR_R2 = 0.5
LEGEND_BANDS = 7
MISSED_SHARE = 0.05  # every number is a little wrong, so only the worst are marked


def _scores(predicted: Array, scored: NumberAnswers) -> dict[str, Any]:
    """R² is None where the true values are all the same."""
    truth, weights = scored.truth, scored.weights
    rmse, mae = (float(mean_error(name, predicted - truth, weights)) for name in ERRORS)
    deviation = float(mean_error("rmse", truth - scored.mean(truth), weights))
    r2 = 1 - (rmse / deviation) ** 2 if np.ptp(truth) else None
    return {"rmse": rmse, "mae": mae, "r2": r2}


def _percentage_error(scored: NumberAnswers) -> float | None:
    """The median miss, as a share of the true number. All must be positive."""
    return (
        float(np.median(np.abs(scored.errors) / scored.truth)) if scored.truth.min() > 0 else None
    )


def _weighted(values: Array, scored: NumberAnswers) -> Array:
    return values if scored.weights is None else np.asarray(values * scored.weights)


class NumberScorer:
    def __init__(self, y: Array, weights: Array | None, options: Options) -> None:
        self._y, self._weights, self._options = y, weights, options

    def truth(self, test: Examples) -> Array:
        return test.labels

    def translated(self, fold: Any, y: Array) -> Array:
        return y

    def answers(
        self,
        vote: NumberVote,
        truth: Array,
        features: Table,
        found: Neighbors,
        coverage: Coverage | None,
    ) -> NumberAnswers:
        estimates = vote.decide(found)
        return NumberAnswers(
            truth=truth,
            predicted=estimates.label,
            is_rejected=estimates.rejected,
            spread=estimates.spread,
            baseline=np.full(len(truth), vote.mean),
            intervals=None if coverage is None else intervals_around(estimates, coverage),
        )

    def rivals(self, kind: str, is_sparse: bool, notices: Notices) -> dict[str, Any]:
        from sklearn import compose, ensemble, preprocessing, svm

        if kind == "svm":
            machines = {"linear SVM": svm.LinearSVR(random_state=0), "RBF SVM": svm.SVR()}
            return {
                name: compose.TransformedTargetRegressor(
                    each, transformer=preprocessing.StandardScaler()
                )
                for name, each in machines.items()
            }
        forest = {"random forest": ensemble.RandomForestRegressor()}
        if is_sparse:
            notices.say("no-boosting", "Left out boosting, which takes only dense rows.")
            return forest
        return forest | {"boosted trees": ensemble.HistGradientBoostingRegressor()}

    def compared(
        self, scored: NumberAnswers, theirs: Array, groups: Array | None
    ) -> tuple[Facts, float]:
        losses = np.square(theirs - scored.truth) - np.square(scored.errors)
        return _scores(theirs, scored), paired_p_value(_weighted(losses, scored), groups)

    def fold_figures(self, answers: NumberAnswers) -> Facts:
        scored = answers.take(answers.is_scored)
        rmse = _scores(scored.predicted, scored)["rmse"] if len(scored.truth) else None
        return {"n_test": len(answers.truth), "rmse": rmse}

    def _interval(
        self, tops: Array, scored: NumberAnswers, groups: Array | None, bottoms: Array | None = None
    ) -> Array:
        bottoms, is_cv = np.ones(len(tops)) if bottoms is None else bottoms, bool(self._options.cv)
        tops, bottoms = _weighted(tops, scored), _weighted(bottoms, scored)
        return np.array(ratio_interval(tops, bottoms, groups, is_cross_validated=is_cv))

    def _intervals(self, scored: NumberAnswers, groups: Array | None) -> Facts:
        """An end is None where the rows cannot bound it."""
        squares, truth = np.square(scored.errors), scored.truth
        spreads = np.square(truth - scored.mean(truth)) * bool(np.ptp(truth))
        found = {
            "rmse_interval": np.sqrt(self._interval(squares, scored, groups)),
            "mae_interval": self._interval(np.abs(scored.errors), scored, groups),
            "r2_interval": 1 - self._interval(squares, scored, groups, spreads)[::-1],
        }
        return {k: [e if math.isfinite(e) else None for e in v.tolist()] for k, v in found.items()}

    def _coverage(self, scored: NumberAnswers) -> Facts | None:
        if scored.intervals is None:
            return None
        lower, upper = scored.intervals.T
        is_held, widths = (lower <= scored.truth) & (scored.truth <= upper), upper - lower
        tenths = np.array_split(np.argsort(scored.predicted, kind="stable"), min(10, len(widths)))
        return {
            "asked": self._options.coverage,
            "reached": float(is_held.mean()),
            "mean_width": float(widths.mean()),
            "by_tenth": [
                {
                    "predicted": scored.predicted[rows[[0, -1]]].tolist(),
                    "rows": len(rows),
                    "reached": float(is_held[rows].mean()),
                    "mean_width": float(widths[rows].mean()),
                }
                for rows in tenths
            ],
        }

    def figures(
        self, answers: NumberAnswers, test: Examples, bayes: Callable[..., Facts], notices: Notices
    ) -> Facts:
        if answers.is_rejected.all():
            raise ValueError(
                "Every test row was rejected. Raise --reject-distance, or see --reject-rate."
            )
        scored = answers.take(answers.is_scored)
        scores, baseline = (_scores(each, scored) for each in (scored.predicted, scored.baseline))
        return {
            **scores,
            **self._intervals(scored, test.take(answers.is_scored).groups),
            "scores": scores,
            "percentage_error": _percentage_error(scored),
            "baseline": baseline["rmse"],
            "baseline_label": float(np.average(self._y, weights=self._weights)),
            "baseline_scores": baseline,
            "coverage": self._coverage(scored),
            "n_test": len(test),
            "n_rejected": int(answers.is_rejected.sum()),
        }

    def warnings(self, scored: NumberAnswers, groups: Array | None) -> list[Notice]:
        baseline = _scores(scored.baseline, scored)["rmse"]
        if np.sqrt(self._interval(np.square(scored.errors), scored, groups)[1]) < baseline:
            return []
        text = (
            "The model is not clearly better than always answering the mean (RMSE "
            f"{amount(baseline)}). Try --cv, more rows, or --compare trees to see if another "
            "model does better."
        )
        return [Notice("near-baseline", text)]

    def is_poor(self, scored: NumberAnswers) -> bool:
        return bool((_scores(scored.predicted, scored)["r2"] or 0) < POOR_R2)

    def legend(self, kept: Array, test: Examples, answers: NumberAnswers) -> Legend:
        labels, worst = np.append(self._y[kept], test.labels), answers.worst_rows()
        edges = np.unique(
            np.quantile(labels, np.linspace(0, 1, LEGEND_BANDS + 1), method="nearest")
        )
        return Legend(
            names=list(map(" to ".join, itertools.pairwise(told_apart(edges.tolist())))),
            indices=np.searchsorted(edges[1:-1], labels, side="right"),
            labels=labels,
            verdicts=None,
            answers=np.array([full_amount(each) for each in answers.predicted.tolist()]),
            wrong=worst[: 1 + int(MISSED_SHARE * len(worst))],
        )

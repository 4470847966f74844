"""Trains a model of numbers on some rows, and reports on the others."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.evaluation.error_intervals import paired_p_value, ratio_interval
from tonari.model import targets
from tonari.model.examples import Examples
from tonari.model.model import Model
from tonari.model.options import Options
from tonari.selection.average_tuning import mean_error
from tonari.workflow import warning_signs
from tonari.workflow.evaluation import OF_THE_MODEL, SIGNIFICANCE, Findings
from tonari.workflow.holding_out import trained_and_test
from tonari.workflow.regression.testing import Evidence, cross_validate, run_test


@dataclass(frozen=True, eq=False)
class RegressionEvaluation(Findings):
    """How a model of numbers did on rows that it had not seen, and did not reject.

    `model` is as in `Evaluation`, and `evidence` is for Tonari's own use. Each other attribute is a
    key of `tonari evaluate --json`. An end of an interval is None where the rows cannot bound it.
    """

    rmse: float
    rmse_interval: list[float | None]
    mae: float
    mae_interval: list[float | None]
    r2: float | None
    r2_interval: list[float | None]
    baseline_scores: dict[str, float | None]
    evidence: Evidence = field(repr=False)

    def save_report(self, path: str | os.PathLike[str], title: str = "Evaluation") -> None:
        """Write one self-contained HTML page. It shows some of the rows."""
        from tonari.workflow.regression.report import write_report

        write_report(self.to_dict(), self.evidence, path, title)

    def __repr__(self) -> str:
        return (
            f"<Evaluation: RMSE {self.rmse:.4g} on {self.n_test:,} test rows, k = {self.k}, "
            f"{len(self.warnings)} warnings>"
        )


def _scores(predicted: Array, truth: Array) -> dict[str, Any]:
    """R² is None where the true values are all the same."""
    rmse, mae = (float(mean_error(name, predicted - truth)) for name in ("rmse", "mae"))
    r2 = 1 - (rmse / float(truth.std())) ** 2 if np.ptp(truth) else None
    return {"rmse": rmse, "mae": mae, "r2": r2}


def _intervals(errors: Array, truth: Array, groups: Array | None, is_cv: bool) -> dict[str, Any]:
    def interval(tops: Array, bottoms: Array) -> Array:
        return np.array(ratio_interval(tops, bottoms, groups, is_cross_validated=is_cv))

    squares, ones = np.square(errors), np.ones(len(errors))
    found = {
        "rmse_interval": np.sqrt(interval(squares, ones)),
        "mae_interval": interval(np.abs(errors), ones),
        "r2_interval": 1
        - interval(squares, np.square(truth - truth.mean()) * bool(np.ptp(truth)))[::-1],
    }
    return {
        key: [e if math.isfinite(e) else None for e in ends.tolist()] for key, ends in found.items()
    }


def _coverage(asked: float, intervals: Array, truth: Array) -> dict[str, Any]:
    lower, upper = intervals.T
    is_covered = (lower <= truth) & (truth <= upper)
    return {
        "asked": asked,
        "reached": float(is_covered.mean()),
        "mean_width": float(np.mean(upper - lower)),
    }


def _comparison(
    evidence: Evidence, is_answered: Array, groups: Array | None
) -> list[dict[str, Any]]:
    """Each model's figures on the rows that k-NN answered, and whether it differs beyond noise."""
    truth, found = evidence.rows.labels[is_answered], list[dict[str, Any]]()
    ours = np.square(evidence.predicted[is_answered] - truth)
    for name, n_train, predicted, seconds in evidence.rivals:
        theirs = np.square(predicted[is_answered] - truth)
        p_value = paired_p_value(theirs - ours, groups) if found else None
        found.append(
            {
                "model": name,
                "n_train": n_train,
                **_scores(predicted[is_answered], truth),
                "seconds_per_prediction": seconds,
                "p_value": p_value,
                "is_significant": None if p_value is None else p_value < SIGNIFICANCE,
            }
        )
    return found


def _warnings(evidence: Evidence, highest_rmse: float | None, baseline: float) -> list[str]:
    training, rows = evidence.training, evidence.rows
    found = warning_signs.of_leaks(training, evidence.values, evidence.fold_of, rows.groups)
    if highest_rmse is None or highest_rmse >= baseline:
        found.append(
            f"The model is not clearly better than always answering the mean (RMSE {baseline:.4g})."
            " Try --cv, more rows, or --compare trees to see if another model does better."
        )
    return found


def assess(
    rows: Examples, own_test: Examples | None, given_test: Any, options: Options, notices: Notices
) -> RegressionEvaluation:
    targets.check_varied(rows)
    if options.cv:
        evidence = cross_validate(rows, options, notices)
    else:
        evidence = run_test(
            *trained_and_test(rows, rows, own_test, given_test, options, notices), notices
        )
    is_answered, model = ~np.isnan(evidence.predicted), Model(evidence.training.predictor)
    if not is_answered.any():
        raise ValueError(
            "Every test row was rejected. Raise --reject-distance, or see --reject-rate."
        )
    answered, predicted = evidence.rows.take(is_answered), evidence.predicted[is_answered]
    truth, groups, described = answered.labels, answered.groups, model.describe()
    scores, baseline = _scores(predicted, truth), _scores(evidence.baseline[is_answered], truth)
    intervals, coverage = _intervals(predicted - truth, truth, groups, bool(options.cv)), None
    if options.coverage and evidence.intervals is not None:
        coverage = _coverage(options.coverage, evidence.intervals[is_answered], truth)
    return RegressionEvaluation(
        **scores,
        **intervals,
        scores=scores,
        baseline=baseline["rmse"],
        baseline_label=float(evidence.training.rows.labels.mean()),
        baseline_scores=baseline,
        reject_rate=float(np.mean(~is_answered)),
        coverage=coverage,
        cv=list(evidence.folds) or None,
        n_train=len(evidence.training.rows),
        n_kept=len(evidence.training.kept),
        n_test=len(is_answered),
        n_rejected=int(np.sum(~is_answered)),
        seconds=evidence.seconds,
        comparison=_comparison(evidence, is_answered, groups),
        warnings=_warnings(evidence, intervals["rmse_interval"][1], baseline["rmse"]),
        notices=list(notices),
        model=model,
        evidence=evidence,
        **{key: described[key] for key in OF_THE_MODEL},
    )

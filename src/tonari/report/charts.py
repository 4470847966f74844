"""The report's charts, each as the address of an SVG picture."""

import base64
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from tonari import plot
from tonari._utils.notices import quoted
from tonari._utils.number_text import full_amount, percent
from tonari.data.label_text import texts_of
from tonari.evaluation import error_curves
from tonari.evaluation.evidence import Evidence
from tonari.plot import regression
from tonari.plot.confusion import Confusion, counted_confusion
from tonari.plot.gains import gains, profit
from tonari.plot.reliability import reliability
from tonari.statistics import ranking
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.statistics.reject_curve import curve_of_answers
from tonari.targets.score_text import Facts

SIZE = 5.2, 3.6


class Chart(NamedTuple):
    title: str
    caption: str
    picture: str


def _picture(draw: Callable[..., Any], *arguments: Any, **labels: str) -> str:
    figure, file = Figure(SIZE, layout="constrained"), io.BytesIO()
    draw(*arguments, ax=(ax := figure.subplots()))
    ax.set(**labels)
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # the browser has fonts for any script
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


class Charts:
    """Draws the charts that a template asks for. One that has nothing to show is None."""

    def __init__(self, facts: Facts, evidence: Evidence, bounds: BayesBounds | None) -> None:
        self._facts, self._training, self._bounds = facts, evidence.training, bounds
        self._answers: Any = evidence.answers
        self._scorer: Any = evidence.training.target.scorer(evidence.training.tuned.options)
        self._scored: Any = self._answers.take(self._answers.is_scored)
        self._error_name = evidence.training.tuned.space.tuner().error_name

    @property
    def _can_hold_out(self) -> bool:
        """A saved model's learned distance has seen every row."""
        return bool(self._training.tuned.space.folds) or self._facts["distance"] == "plain"

    def error_against_k(self) -> Chart | None:
        if not self._can_hold_out:
            return None
        held_out = "a row" if self._training.rows.groups is None else "whole groups"
        held_out = "later rows" if self._facts["time"] else held_out
        curve = error_curves.error_curve_of(self._training)
        return Chart(
            "Error against k",
            f"On the training rows, with {held_out} held out at a time. Too small a k follows the "
            "noise, and too large a one blurs what the labels follow.",
            _picture(plot.error_curve, curve, ylabel=self._error_name),
        )

    def error_against_rows(self) -> Chart | None:
        if not (curve := self._can_hold_out and error_curves.learning_curve_of(self._training)):
            return None
        return Chart(
            "Would more rows help?",
            f"At k = {self._facts['k']}. If the held-out error is still falling on the right, more "
            "labelled rows would lower it further.",
            _picture(plot.learning_curve, curve, ylabel=self._error_name),
        )

    def rejects(self) -> Chart | None:
        answers, is_wrong = self._answers, self._answers.predicted != self._answers.truth
        if not np.isfinite(answers.nearest).any():
            return None
        curve = curve_of_answers(answers.nearest, answers.confidence, is_wrong, len(is_wrong))
        return Chart(
            "What rejecting would buy",
            "On all the test rows; one whose label is no class counts as an error unless it is "
            "rejected. Set a rule with --reject-confidence, --reject-distance or --reject-rate.",
            _picture(plot.reject_curve, curve),
        )

    def bayes_error(self) -> Chart:
        facts, bounds = self._facts, self._bounds
        assert bounds
        own = f"This model's error is {percent(facts['error'])}, "
        own += f"and it rejects {percent(facts['reject_rate'])}"
        if facts["n_rejected"]:
            forced = 1 - facts["n_correct_without_rejecting"] / facts["n_test"]
            own += ". The Bayes error is for answering every row; then its error would be "
            own += f"{percent(forced)}"
        space = "plain" if bounds.space == "given" else bounds.space
        return Chart(
            "How good could any classifier be?",
            f"The Bayes error is at most {percent(bounds.upper)}, which is a bound. It is probably "
            f"at least {percent(bounds.lower)}, which is an estimate that needs enough rows. "
            f"{own}. The curves are for the {space} distance, which did best.",
            _picture(plot.error_chain, bounds),
        )

    def reliability(self) -> Chart:
        bins = self._facts["calibration"]["bins"]
        columns = (
            np.array([each[key] for each in bins]) for key in ("confidence", "accuracy", "rows")
        )
        return Chart(
            "Can the confidence be trusted?",
            "The test rows, in bins of like confidence. On the diagonal, answers are right as "
            "often as they claim. Below it they are too sure. The bars are 95% intervals.",
            _picture(reliability, *columns),
        )

    def gains(self) -> Chart | None:
        if self._facts["scores"].get("lift") is None:
            return None
        hits = ranking.gains(
            self._scored.chances, self._scored.truth == self._scorer.positive, self._scored.weights
        )
        return Chart(
            "Gains",
            f"How many of the test rows of {quoted(self._facts['positive'])} are found by acting "
            "on the likeliest rows. predict --top N writes those.",
            _picture(gains, hits),
        )

    def profit(self) -> Chart | None:
        if (profits := self._scorer.profits(self._scored)) is None:
            return None
        savings = ranking.gains(self._scored.chances, profits, self._scored.weights)
        best, caption = savings.amounts.argmax(), "Against acting on no row. "
        if self._facts["cost"] is None:
            caption += "A hit earns 1 and a miss costs 1, unless --costs says otherwise. "
        caption += f"It peaks at {full_amount(savings.amounts[best])}, on the likeliest "
        caption += f"{percent(savings.rows[best] / savings.rows[-1], 0)} of the test rows."
        return Chart("Profit", caption, _picture(profit, savings))

    def confusion(self, max_classes: int) -> Confusion:
        """The counts of the confusion matrix, which the page lays out as a table."""
        names, scored = np.array(texts_of(self._training.target.classes)), self._scored
        return counted_confusion(
            names[scored.truth], names[scored.predicted], scored.is_rejected, max_classes
        )

    def predicted_against_true(self) -> Chart:
        return Chart(
            "Predicted against true",
            "A mean of neighbours never leaves the range of the training rows, so it falls short "
            "at both ends.",
            _picture(regression.predicted_against_true, self._scored.truth, self._scored.predicted),
        )

    def residuals(self) -> Chart:
        return Chart(
            "Residuals",
            "A curve here is something that the model misses. A fan means that errors grow with "
            "the prediction.",
            _picture(regression.residuals, self._scored.truth, self._scored.predicted),
        )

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
from tonari.plot.curves import Ring, ringed_curve
from tonari.plot.gains import gains, profit
from tonari.plot.reliability import reliability
from tonari.statistics import ranking
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.statistics.error_curve import ErrorCurve
from tonari.statistics.learning_curve import LearningCurve
from tonari.statistics.reject_curve import curve_of_answers
from tonari.targets.score_text import Facts

SIZE = 5.2, 3.6
MIN_POOLED_ROWS, MAX_POOLS = 10, 30
WHY_NOT_LOWEST = (
    " The model's k is not at the lowest point, since training does not go by this error alone: "
    "it counts near scores as level, and then weighs other merits."
)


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

    def __init__(
        self, facts: Facts, evidence: Evidence, bounds: BayesBounds | None, *, shows_rows: bool
    ) -> None:
        self._facts, self._training, self._bounds = facts, evidence.training, bounds
        self._answers: Any = evidence.answers
        self._scorer: Any = evidence.training.target.scorer(evidence.training.tuned.options)
        self._scored: Any = self._answers.take(self._answers.is_scored)
        self._error_name = evidence.training.tuned.space.tuner().error_name
        self._shows_rows, self._is_reduced = shows_rows, facts["n_kept"] < facts["n_train"]
        self._by_k, self._by_rows = None, None
        if error_curves.can_hold_out(self._training):
            self._by_k = error_curves.error_curve_of(self._training)
            self._by_rows = error_curves.learning_curve_of(self._training)

    @property
    def _forced_error(self) -> float:
        """A classifier's test error, had it rejected no row."""
        return float(1 - self._facts["n_correct_without_rejecting"] / self._facts["n_test"])

    def _curve_chart(
        self, title: str, caption: str, curve: ErrorCurve | LearningCurve, ring: Ring | None
    ) -> Chart:
        """The curves are of all the training rows, and so of another model than a reduced one."""
        facts = self._facts
        if self._is_reduced:
            title = f"Before reducing: {title[0].lower()}{title[1:]}"
            caption += (
                f" The curves are for all {facts['n_train']:,} rows. The model keeps "
                f"{facts['n_kept']:,}, and the ring is its error on the test rows."
            )
            count = facts["k" if isinstance(curve, ErrorCurve) else "n_kept"]
            error = self._forced_error
            ring = Ring(count, error, f"this model: {percent(error, 2)}")
        if facts["n_rejected"] or facts.get("cost") is not None:
            caption += " On the curves, every row gets its likeliest answer."
        return Chart(title, caption, _picture(ringed_curve, curve, ring, ylabel=self._error_name))

    def error_against_k(self) -> Chart | None:
        if not (curve := self._by_k):
            return None
        k, others = self._facts["k"], "the other rows"
        if self._facts["time"]:
            others = "earlier rows"
        elif self._training.rows.groups is not None:
            others = "other groups"
        caption = (
            f"Training rows, each predicted from its k nearest among {others}. Too small a k "
            "follows the noise, and too large a one blurs what the labels follow."
        )
        ring = None
        for error in curve.cv_error[curve.ks == k]:  # it may be more than holding out leaves
            ring = Ring(k, error, f"this model: k = {k}")
            if error > curve.cv_error.min() and not self._is_reduced:
                is_given = "k" in self._training.predictor.contents.asked
                caption += " The model's k was given." if is_given else WHY_NOT_LOWEST
        return self._curve_chart("Error against k", caption, curve, ring)

    def error_against_rows(self) -> Chart | None:
        if not self._by_rows:
            return None
        caption = (
            f"At k = {self._facts['k']}, where the rows allow it. If the held-out error is still "
            "falling on the right, more labelled rows would lower it further."
        )
        return self._curve_chart("Would more rows help?", caption, self._by_rows, None)

    def rejects(self) -> Chart | None:
        answers, is_wrong = self._answers, self._answers.predicted != self._answers.truth
        if not np.isfinite(answers.nearest).any():
            return None
        curve = curve_of_answers(answers.nearest, answers.confidence, is_wrong, len(is_wrong))
        unscored = "" if answers.is_scored.all() else "Answering a row of no class is an error. "
        return Chart(
            "What rejecting would buy",
            "The model can decline the rows that it is least sure of, or that are farthest from "
            f"any that it knows. {unscored}Set that with --reject-confidence or --reject-rate.",
            _picture(plot.reject_curve, curve),
        )

    def bayes_error(self) -> Chart:
        facts, bounds = self._facts, self._bounds
        assert bounds
        own = f"This model's error is {percent(facts['error'])}, "
        own += f"and it rejects {percent(facts['reject_rate'])}."
        if facts["n_rejected"]:
            own += " The Bayes error is for answering every row; then its error would be "
            own += f"{percent(self._forced_error)}."
        space = "the plain distance"
        if bounds.space != "given":
            space = f"a {bounds.space} distance, which had a lower error here than the plain one"
        return Chart(
            "How good could any classifier be?",
            f"The least possible error, or Bayes error, is at most {percent(bounds.upper)}, which "
            f"is a bound. It is probably at least {percent(bounds.lower)}, which is an estimate "
            f"that needs enough rows. {own} The curves are for equal votes under {space}.",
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
        names, scored = np.array(texts_of(self._training.target.classes), object), self._scored
        return counted_confusion(
            names[scored.truth], names[scored.predicted], scored.is_rejected, max_classes
        )

    def _scatter_chart(self, title: str, caption: str, draw: Callable[..., None]) -> Chart | None:
        """Where no row may be shown, each point is the mean of many that were predicted alike."""
        truth, predicted, what = self._scored.truth, self._scored.predicted, "test rows"
        if not self._shows_rows:
            if (count := min(MAX_POOLS, len(truth) // MIN_POOLED_ROWS)) < 2:
                return None
            pools = np.array_split(np.argsort(predicted, kind="stable"), count)
            truth, predicted = np.array([[truth[p].mean(), predicted[p].mean()] for p in pools]).T
            what = f"means of {len(pools[-1]):,} test rows or more"
            caption += " Each point is a mean, so single rows miss by more than this shows."
        return Chart(title, caption, _picture(draw, truth, predicted, what))

    def predicted_against_true(self) -> Chart | None:
        return self._scatter_chart(
            "Predicted against true",
            "Points on the dotted line are right. An average of known rows never leaves their "
            "range, so the highest numbers tend to be predicted too low, and the lowest too high.",
            regression.predicted_against_true,
        )

    def residuals(self) -> Chart | None:
        return self._scatter_chart(
            "Residuals",
            "Above the line, the model answered too low. A curve is something that it misses, and "
            "a fan means that errors grow with the prediction.",
            regression.residuals,
        )

"""The report's charts, each as the address of an SVG picture."""

import base64
import functools
import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from tonari import plot
from tonari.evaluation.bayes_bounds import BayesBounds
from tonari.evaluation.reject_curve import curve_of_answers
from tonari.model import classes
from tonari.plot.confusion import Confusion, counted_confusion
from tonari.plot.reliability import reliability
from tonari.voting.tally import REJECTED
from tonari.workflow import curves, splitting
from tonari.workflow.evidence import Evidence
from tonari.workflow.report.wording import Facts


class Chart(NamedTuple):
    title: str
    caption: str
    picture: str


def picture_of(draw: Callable[..., Any], size: tuple[float, float] = (5.2, 3.6)) -> str:
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # the browser has fonts for any script
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def curve_charts(evidence: Evidence) -> Iterator[Chart]:
    training = evidence.training
    held_out = "a row" if splitting.fold_count(training.rows.groups) is None else "whole groups"
    yield Chart(
        "Error against k",
        f"On the training rows, with {held_out} held out at a time. Too small a k follows the "
        "noise, and too large a one blurs the classes.",
        picture_of(functools.partial(plot.error_curve, curves.error_curve_of(training))),
    )
    if found := curves.learning_curve_of(training):
        yield Chart(
            "Would more rows help?",
            f"At k = {training.tuned.options.k}. If the held-out error is still falling on the "
            "right, more labelled rows would lower it further.",
            picture_of(functools.partial(plot.learning_curve, found)),
        )
    answers = evidence.answers
    if np.isfinite(answers.nearest).any():
        is_wrong = answers.winners != answers.truth
        tradeoff = curve_of_answers(answers.nearest, answers.confidence, is_wrong, len(is_wrong))
        yield Chart(
            "What rejecting would buy",
            "On all the test rows; one whose label is no class counts as an error unless it is "
            "rejected. Set a rule with --reject-confidence, --reject-distance or --reject-rate.",
            picture_of(functools.partial(plot.reject_curve, tradeoff)),
        )


def bayes_chart(bounds: BayesBounds, facts: Facts) -> Chart:
    own = f"This model's error is {facts['error']:.1%}, and it rejects {facts['reject_rate']:.1%}"
    if facts["n_rejected"]:
        forced = 1 - facts["n_correct_without_rejecting"] / facts["n_test"]
        own += f". The Bayes error is for answering every row; then its error would be {forced:.1%}"
    space = "plain" if bounds.space == "given" else bounds.space
    return Chart(
        "How good could any classifier be?",
        f"The Bayes error is at most {bounds.upper:.1%}, which is a bound. It is probably at least "
        f"{bounds.lower:.1%}, which is an estimate that needs enough rows. {own}. "
        f"The curves are for the {space} distance, which did best.",
        picture_of(functools.partial(plot.error_chain, bounds)),
    )


def reliability_chart(facts: Facts) -> Chart:
    bins = facts["calibration"]["bins"]
    columns = (np.array([each[key] for each in bins]) for key in ("confidence", "accuracy", "rows"))
    return Chart(
        "Can the confidence be trusted?",
        "The test rows, in bins of like confidence. On the diagonal, answers are right as often as "
        "they claim. Below it they are too sure. The bars are 95% intervals.",
        picture_of(functools.partial(reliability, *columns)),
    )


def confusion_of(evidence: Evidence, max_classes: int) -> Confusion:
    """The counts of the confusion matrix, which the page lays out as a table."""
    names = np.array(classes.texts_of(evidence.training.classes))
    known = evidence.answers.take(evidence.answers.truth >= 0)
    is_rejected = known.choices() == REJECTED
    return counted_confusion(names[known.truth], names[known.winners], is_rejected, max_classes)

"""The report's charts, each as the address of an SVG picture."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tonari import plot
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.evaluation.learning_curve import learning_curve
from tonari.evaluation.reject_curve import reject_curve
from tonari.selection.splits import UNSEEN
from tonari.voting import REJECTED
from tonari.workflow import classes, curves, splitting
from tonari.workflow.evaluation import Evaluation

LEARNING_FOLDS = 5
MAX_FOLDED_ROWS = 5000  # for more, one split is steady enough
LEARNING_QUERIES = 3000


class Chart(NamedTuple):
    title: str
    caption: str
    picture: str


def _picture(draw: Callable[..., Any], size: tuple[float, float] = (5.2, 3.6)) -> str:
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of missing glyphs
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _learning_splits(evaluation: Evaluation) -> list[tuple[Any, Any]]:
    training = evaluation._evidence.training
    rows, groups = np.arange(len(training.rows)), training.rows.groups
    units = rows if groups is None else classes.encode(classes.plain(groups))[1]
    count = min(LEARNING_FOLDS, int(units.max()) + 1)
    folds = (np.random.default_rng(0).permutation(units.max() + 1) % count)[units]
    splits = [(rows[folds != fold], rows[folds == fold]) for fold in range(count)]
    if len(rows) <= MAX_FOLDED_ROWS:
        return splits
    return [(splits[0][0], np.random.default_rng(0).permutation(splits[0][1])[:LEARNING_QUERIES])]


def curve_charts(evaluation: Evaluation) -> Iterator[Chart]:
    evidence = evaluation._evidence
    training, model = evidence.training, evaluation.model
    classifier: KNeighborsClassifier = curves.unreduced_classifier(training)
    held_out = "a row" if splitting.fold_count(training.rows.groups) is None else "whole groups"
    yield Chart(
        "Error against k",
        f"On the training rows, with {held_out} held out at a time. Too small a k follows the "
        "noise, and too large a one blurs the classes.",
        _picture(functools.partial(plot.error_curve, curves.error_curve_of(training, classifier))),
    )
    splits = _learning_splits(evaluation)
    if classifier.n_neighbors <= min(len(train) for train, _ in splits):
        found = learning_curve(classifier, training.tuned.features, training.numbers, cv=splits)
        yield Chart(
            "Would more rows help?",
            f"At k = {classifier.n_neighbors}. If the held-out error is still falling on the "
            "right, more labelled rows would lower it further.",
            _picture(functools.partial(plot.learning_curve, found)),
        )
    rows = model._classifier()._searcher().rows, model._contents.numbers
    truth = classes.places_among(model.classes, evidence.test.labels)
    accepting = curves.without_rejects(model._classifier())
    if (truth != UNSEEN).any():
        tradeoff = reject_curve(accepting, *rows, validation=(evidence.features, truth))
        yield Chart(
            "What rejecting would buy",
            "On all the test rows; one whose label is no class counts as an error unless it is "
            "rejected. Set a rule with --reject-confidence, --reject-distance or --reject-rate.",
            _picture(functools.partial(plot.reject_curve, tradeoff)),
        )
    yield Chart(
        "How good could any classifier be?",
        f"The Bayes error is between {evidence.bounds.lower:.1%} and {evidence.bounds.upper:.1%}, "
        f"and this model's error is {evaluation.error:.1%}. To go below the bracket takes better "
        "features, not a better model.",
        _picture(functools.partial(plot.error_chain, evidence.bounds)),
    )


def confusion_chart(evaluation: Evaluation) -> str:
    evidence, names = evaluation._evidence, np.array(classes.texts_of(evaluation.model.classes))
    is_known, votes = evidence.truth >= 0, evidence.poll.votes
    truth = np.array(classes.texts_of(evidence.training.classes))[evidence.truth[is_known]]
    is_rejected = votes.choices()[is_known] == REJECTED
    side = float(np.clip(2.6 + 0.3 * len(names), 3.8, 8))
    draw = functools.partial(
        plot.confusion_matrix, truth, names[votes.winners[is_known]], rejected=is_rejected
    )
    return _picture(draw, (side + 0.8, side))

"""Rows beside their neighbours: the worst mistakes, and the most suspect training labels."""

import base64
import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tonari._utils.arrays import Array
from tonari._utils.notices import quoted
from tonari.encoding.schema import Values
from tonari.model.explaining import MAX_SHOWN_VALUES, shown
from tonari.model.model import Model, Poll
from tonari.voting import ACCEPTED, Votes
from tonari.workflow import classes, curves
from tonari.workflow.evaluation import Evaluation
from tonari.workflow.training import Training

CASES = 8
NEIGHBOURS = 5


class Row(NamedTuple):
    id: Any
    label: Any
    distance: float | None
    cells: dict[str, str]
    picture: str | None
    differing: frozenset[str] = frozenset()


class Case(NamedTuple):
    title: str
    rows: list[Row]  # the row itself, and then its neighbours


def _eight_bit(pixels: Array, shape: tuple[int, ...], white: float) -> Array:
    """A flat row as an image that a browser can show: grey, or RGB."""
    image = np.nan_to_num(pixels.reshape(*shape[:2], -1) * (255 / white)).clip(0, 255).round()
    return (image[..., :3] if image.shape[2] > 2 else image[..., 0]).astype(np.uint8)


def _looks(model: Model, values: Values, at: int) -> tuple[dict[str, str], str | None]:
    """Its first cells as text or, for an image, the address of its picture."""
    contents = model._contents
    if shape := contents.encoder.image_shape:
        file, pixels = io.BytesIO(), _eight_bit(values.numbers[at], shape, contents.layout.white)
        Image.fromarray(pixels).save(file, "PNG")
        return {}, "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    if not contents.encoder.schema.columns:
        return {}, None
    cells = list(contents.encoder.schema.row(values, at).items())[:MAX_SHOWN_VALUES]
    return {name: shown(value) for name, value in cells}, None


def wrong_rows(evaluation: Evaluation) -> Array:
    """The test rows with a wrong answer: the surest first, and of those the nearest."""
    evidence = evaluation._evidence
    votes, distances, _ = evidence.poll
    places = classes.places_among(evidence.training.classes, evaluation.model.classes)
    is_answered = (evidence.truth >= 0) & (votes.reasons == ACCEPTED)
    is_wrong = is_answered & (places[votes.winners] != evidence.truth)
    ranked = np.lexsort((distances[:, 0], -votes.confidence))
    return np.asarray(ranked[is_wrong[ranked]])


def beside_neighbours(
    model: Model, query: Values, id: Any, label: Any, poll: Poll, most: int
) -> tuple[str, list[Row]]:
    """For one row: its vote in words, and itself followed by its nearest rows."""
    (explanation,) = model._explained(query, poll)
    rows = [Row(id, label, None, *_looks(model, query, 0))]
    for neighbor, row in zip(explanation.neighbors[:most], poll.indices[0], strict=False):
        looks = _looks(model, model._contents.values, row)
        differing = frozenset(difference["column"] for difference in neighbor.differences)
        rows.append(Row(neighbor.id, neighbor.label, neighbor.distance, *looks, differing))
    return explanation.summary, rows


def mistakes(evaluation: Evaluation) -> list[Case]:
    evidence, found = evaluation._evidence, []
    votes, distances, indices = evidence.poll
    for at in wrong_rows(evaluation)[:CASES]:
        poll = Poll(Votes(*(field[[at]] for field in votes)), distances[[at]], indices[[at]])
        itself = evidence.values.take([at]), evidence.test.ids[at], evidence.test.labels[at]
        vote, rows = beside_neighbours(evaluation.model, *itself, poll, NEIGHBOURS)
        found.append(Case(f"Row {rows[0].id} is {quoted(rows[0].label)}. {vote}", rows))
    return found


def suspect_labels(training: Training) -> tuple[int, list[Case]]:
    """How many training rows are outvoted, and the clearest cases."""
    found = curves.suspects(training, curves.unreduced_classifier(training))
    ids, labels, k = training.rows.ids, training.rows.labels, found.neighbours.shape[1]
    cases = [
        Case(
            f"Row {ids[row]} is labelled {quoted(labels[row])}, but {round(share * k)} of the {k} "
            f"most similar rows are {quoted(training.classes[suggested])}.",
            [
                Row(ids[at], labels[at], None, *_looks(training.model, training.values, at))
                for at in (row, *neighbours[:NEIGHBOURS])
            ],
        )
        for row, suggested, share, neighbours in zip(
            *(field[:CASES] for field in found), strict=True
        )
    ]
    return len(found.rows), cases

"""Rows beside their neighbours: the worst mistakes, and the most suspect training labels."""

import base64
import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tonari._utils.arrays import Array
from tonari._utils.notices import quoted
from tonari.encoding.schema import Values
from tonari.model.contents import Contents
from tonari.model.examples import Examples
from tonari.model.explaining import MAX_SHOWN_VALUES, shown
from tonari.model.predictor import Predictor
from tonari.voting.neighbors import Neighbors
from tonari.workflow import curves
from tonari.workflow.evidence import Evidence
from tonari.workflow.testing import Tested
from tonari.workflow.training import Training

CASES = 8
NEIGHBORS = 5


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


def _looks(contents: Contents, values: Values, at: int) -> tuple[dict[str, str], str | None]:
    """A row's first cells as text or, for an image, the address of its picture."""
    if shape := contents.encoder.image_shape:
        file, pixels = io.BytesIO(), _eight_bit(values.numbers[at], shape, contents.layout.white)
        Image.fromarray(pixels).save(file, "PNG")
        return {}, "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    if not contents.encoder.schema.columns:
        return {}, None
    cells = list(contents.encoder.schema.row(values, at).items())[:MAX_SHOWN_VALUES]
    return {name: shown(value) for name, value in cells}, None


def beside_neighbors(
    predictor: Predictor, query: Values, id: Any, label: Any, neighbors: Neighbors, most: int
) -> tuple[str, list[Row]]:
    """For one row: its vote in words, and itself followed by its nearest rows."""
    (explanation,), contents = predictor.explain(query, neighbors), predictor.contents
    rows = [Row(id, label, None, *_looks(contents, query, 0))]
    for neighbor, row in zip(explanation.neighbors[:most], neighbors.indices[0], strict=False):
        looks = _looks(contents, contents.values, row)
        differing = frozenset(difference["column"] for difference in neighbor.differences)
        rows.append(Row(neighbor.id, neighbor.label, neighbor.distance, *looks, differing))
    return explanation.summary, rows


def case_of(
    training: Training, test: Examples, values: Values, neighbors: Neighbors, at: int
) -> Case:
    """One test row, its vote, and its nearest rows."""
    itself = values.take([at]), test.ids[at], test.labels[at]
    vote, rows = beside_neighbors(training.predictor, *itself, neighbors.take([at]), NEIGHBORS)
    label = shown(rows[0].label) if training.tuned.options.is_regression else quoted(rows[0].label)
    return Case(f"Row {rows[0].id} is {label}. {vote}", rows)


def mistakes(tested: Tested) -> list[Case]:
    """The worst wrong answers of one model, in the order of `wrong_rows`."""
    worst = tested.answers.wrong_rows()[:CASES]
    return [case_of(*tested[:4], at) for at in worst]


def worst_mistakes(evidence: Evidence) -> list[Case]:
    """The worst wrong answers of the one model, or of all the folds' models."""
    if evidence.tested is not None:
        return mistakes(evidence.tested)
    return [each.case for each in sorted(evidence.mistakes, key=lambda each: each.rank)[:CASES]]


def suspect_labels(training: Training, found: curves.Suspects) -> list[Case]:
    """The clearest cases of training rows that are outvoted."""
    ids, labels, k = training.rows.ids, training.rows.labels, found.neighbors.shape[1]
    cases = [
        Case(
            f"Row {ids[row]} is labelled {quoted(labels[row])}, but {round(confidence * k)} "
            f"of the {k} most similar rows are {quoted(training.classes[suggested])}.",
            [
                Row(
                    ids[at],
                    labels[at],
                    None,
                    *_looks(training.predictor.contents, training.values, at),
                )
                for at in (row, *neighbors[:NEIGHBORS])
            ],
        )
        for row, suggested, confidence, neighbors in zip(
            *(field[:CASES] for field in found[1:]), strict=True
        )
    ]
    return cases

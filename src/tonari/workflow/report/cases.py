"""Picks rows to show beside their neighbours: the worst mistakes, and the most suspect labels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tonari._utils.notices import quoted
from tonari.encoding.schema import Values
from tonari.model.examples import Examples
from tonari.model.explaining import shared_words
from tonari.voting.neighbors import Neighbors
from tonari.workflow import curves
from tonari.workflow.evidence import Evidence
from tonari.workflow.testing import Tested
from tonari.workflow.training import Training

CASES = 8
NEIGHBORS = 5


class Row(NamedTuple):
    """One example, and how it compares with the row that it is shown beside."""

    example: Examples
    values: Values
    distance: float | None = None
    differing: Sequence[str] = ()
    shared_words: Mapping[str, list[str]] = {}

    @classmethod
    def of(cls, among: Examples, values: Values, at: int) -> "Row":
        return cls(among.alone(at), values.take([at]))

    def spellings(self) -> dict[str, str]:
        spellings, numbers = self.example.spellings, self.example.row_numbers
        return {} if spellings is None or numbers is None else spellings.of_row(int(numbers[0]))


class Case(NamedTuple):
    remark: str  # follows the row's ID and label
    rows: list[Row]  # the row itself, and then its neighbours


def beside_neighbors(training: Training, row: Row, neighbors: Neighbors, most: int) -> Case:
    """One row's vote in words, and its nearest training rows."""
    (explanation,), rows = training.predictor.explain(row.values, neighbors), [row]
    for neighbor, at in zip(explanation.neighbors[:most], neighbors.indices[0], strict=False):
        rows.append(
            Row.of(training.rows, training.values, training.kept[at])._replace(
                distance=neighbor.distance,
                differing=[difference["column"] for difference in neighbor.differences],
                shared_words=neighbor.shared_words or {},
            )
        )
    return Case(explanation.summary, rows)


def case_of(
    training: Training, test: Examples, values: Values, neighbors: Neighbors, at: int
) -> Case:
    """One test row, its vote, and its nearest rows."""
    return beside_neighbors(training, Row.of(test, values, at), neighbors.take([at]), NEIGHBORS)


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
    contents, k, cases = training.predictor.contents, found.neighbors.shape[1], []
    schema = contents.encoder.schema
    for at, suggested, confidence, near in zip(*(f[:CASES] for f in found[1:]), strict=True):
        rows = [Row.of(training.rows, training.values, each) for each in (at, *near[:NEIGHBORS])]
        own, *others = (schema.row(row.values, 0) for row in rows)
        rows[1:] = (
            row._replace(shared_words=shared_words(contents, own, other) or {})
            for row, other in zip(rows[1:], others, strict=True)
        )
        label = quoted(training.classes[suggested])
        remark = f"But {round(confidence * k)} of the {k} most similar rows are {label}."
        cases.append(Case(remark, rows))
    return cases

"""Rows to show beside their neighbors: the worst mistakes, and the most suspect labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tonari.audit.suspect_labels import LabelAudit
from tonari.data.examples import Examples
from tonari.data.spellings import Spellings
from tonari.encoding.schema import Values
from tonari.training.pipeline import Training
from tonari.voting.neighbors import Neighbors

MAX_CASES = 8
MAX_NEIGHBORS = 5


class ShownRow(NamedTuple):
    """One example, and how it compares with the row that it is shown beside."""

    id: Any
    label: Any
    values: Values
    source: tuple[Spellings, int] | None  # and its row number there
    distance: float | None = None
    differing: Sequence[str] = ()
    shared_words: Mapping[str, list[str]] = {}

    @classmethod
    def of(cls, among: Examples, values: Values, at: int) -> "ShownRow":
        numbers, spellings = among.row_numbers, among.spellings
        source = None if numbers is None or spellings is None else (spellings, int(numbers[at]))
        return cls(among.ids[at], among.labels[at], values.take([at]), source)

    def spellings(self) -> dict[str, str]:
        """Its cells as its file spelt them, if that is known."""
        return self.source[0].of_row(self.source[1]) if self.source else {}


class Case(NamedTuple):
    remark: str  # follows the row's ID and label
    rows: list[ShownRow]  # the row itself, and then its neighbours


def beside_neighbors(
    training: Training, row: ShownRow, neighbors: Neighbors, most: int = MAX_NEIGHBORS
) -> Case:
    """One row's vote in words, and its nearest training rows."""
    (explanation,), rows = training.predictor.explain(row.values, neighbors, most), [row]
    for neighbor, at in zip(explanation.neighbors, neighbors.indices[0], strict=False):
        rows.append(
            ShownRow.of(training.rows, training.values, training.kept[at])._replace(
                distance=neighbor.distance,
                differing=[difference["column"] for difference in neighbor.differences],
                shared_words=neighbor.shared_words or {},
            )
        )
    return Case(explanation.summary, rows)


def suspect_cases(training: Training, audit: LabelAudit) -> list[Case]:
    """The clearest cases of training rows whose neighbors contradict their label."""
    encoder, suspects, found = training.predictor.contents.encoder, audit.suspects, []
    for at, remark, near in zip(
        suspects.rows[:MAX_CASES], suspects.remarks, audit.neighbors, strict=False
    ):
        rows = [
            ShownRow.of(training.rows, training.values, each)
            for each in (at, *near[:MAX_NEIGHBORS])
        ]
        own, *others = (encoder.shown(row.values, 0) for row in rows)
        shared = (encoder.shared_words(own, other) for other in others)
        rows[1:] = (row._replace(shared_words=s) for row, s in zip(rows[1:], shared, strict=True))
        found.append(Case(remark, rows))
    return found

"""Why a model answered as it did, in terms of the rows as they were given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import counted, quoted
from tonari._utils.number_text import (
    FULL_DIGITS,
    amount,
    full_amount,
    is_computed,
    percent,
    told_apart,
)
from tonari.data.cells import as_text
from tonari.data.photos import is_thumbnail
from tonari.encoding.encoder import Encoder
from tonari.encoding.importance import column_gaps
from tonari.encoding.schema import Values, plain_number
from tonari.encoding.text import words
from tonari.model.contents import Contents
from tonari.options.definitions import Options
from tonari.targets.target import Vote
from tonari.voting.neighbors import Neighbors

DIFFERENCES = 3
MAX_SHOWN_VALUES, MAX_SHOWN_CHARACTERS = 30, 400
MIN_LISTED, UNLISTED_VOTE = 5, 0.01
_WHY_REJECTED = {
    "": "",
    "tie": "the vote is tied",
    "no votes": "no vote has any weight",
    "cost": "that is expected to cost less than any answer",
}


def shown(value: Any) -> str:
    """A value as it was given, but for the last digits of one that was computed."""
    if is_computed(value):
        return full_amount(value)
    return "missing" if value is None else shortened(as_text(value))


def shortened(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_CHARACTERS else text[: MAX_SHOWN_CHARACTERS - 1] + "…"


def _difference_in_words(column: str, query: Any, neighbor: Any) -> str:
    own, asked = shown(neighbor), shown(query)
    if own == asked and (is_computed(neighbor) or is_computed(query)):
        own, asked = told_apart([neighbor, query], FULL_DIGITS)
    return f"{shortened(column)} ({own}, not {asked})"


@dataclass(frozen=True, eq=False)
class Neighbor:
    """One training row.

    Attributes
    ----------
    id, label, distance
    vote : float
        Its part of the vote. The parts add up to 1, with those of any tied rows beyond the k.
    values : a dict of its original values by column, or its row of an array
    differences : list of dicts, with `column`, `query` and `neighbor`
        The columns that add most to its distance, plain or learned. Empty for images.
    shared_words : dict of lists, or None
        For each column of free text under TF-IDF, the words that the query has too.
    """

    id: Any
    label: Any
    distance: float
    values: Any
    differences: list[dict[str, Any]]
    vote: float
    shared_words: dict[str, list[str]] | None = None

    def to_dict(self) -> dict[str, Any]:
        is_array = isinstance(self.values, np.ndarray)
        values = [plain_number(value) for value in self.values] if is_array else self.values
        distance = self.distance if np.isfinite(self.distance) else None
        fields = vars(self) | {"values": values, "distance": distance}
        return {key: each for key, each in fields.items() if key != "shared_words" or each}

    def _in_words(self, column: str) -> str:
        """A value, with any shared words between asterisks."""
        shared = (self.shared_words or {}).get(column, ())
        return "*".join(words.marked(shown(self.values[column]), shared))

    @property
    def label_in_words(self) -> str:
        return full_amount(self.label) if isinstance(self.label, float) else quoted(self.label)

    def __str__(self) -> str:
        text = f"{shown(self.id)}: {self.label_in_words} at distance {amount(self.distance)}"
        text += f", with {percent(self.vote)} of the vote."
        if self.differences:
            gaps = (_difference_in_words(**each) for each in self.differences)
            text += f" Differs most in {', '.join(gaps)}."
        if isinstance(self.values, dict) and len(self.values) <= MAX_SHOWN_VALUES:
            names = [name for name, value in self.values.items() if not is_thumbnail(value)]
            cells = ", ".join(f"{shortened(name)}: {self._in_words(name)}" for name in names)
            text += f" [{cells}]" if names else ""
        return text


def lines_of(neighbors: list[Neighbor]) -> list[str]:
    """A line for each neighbor, but one for the farthest, if they have hardly any of the vote."""
    rests = np.cumsum([neighbor.vote for neighbor in reversed(neighbors)])[::-1]
    count = max(MIN_LISTED, int((rests > UNLISTED_VOTE).sum()))
    if len(neighbors) <= count + 1:
        return list(map(str, neighbors))
    rest = f"{len(neighbors) - count} more rows have {percent(rests[count])} of the vote together."
    return [*map(str, neighbors[:count]), rest]


@dataclass(frozen=True, eq=False)
class Explanation:
    """One row's answer. `summary` gives the vote in words, and printing adds the neighbors.

    For a number, `confidence` is NaN, and so is a rejected row's `prediction`.
    """

    prediction: Any
    confidence: float
    rejected: bool
    summary: str
    neighbors: list[Neighbor]

    def to_dict(self) -> dict[str, Any]:
        plain = {name: None if value != value else value for name, value in vars(self).items()}
        return plain | {"neighbors": [neighbor.to_dict() for neighbor in self.neighbors]}

    def __str__(self) -> str:
        return "\n  ".join([self.summary, *lines_of(self.neighbors)])


def _of_ties(distances: Array, beyond: int) -> str:
    listed = int((distances == distances[-1]).sum())
    text = f". {listed + beyond:,} rows are tied at distance {amount(distances[-1])}, and share "
    return text + counted(listed, "vote") if beyond else ""


def _of_rejection(reason: str, nearest: float, confidence: float, options: Options) -> str:
    if reason == "distance":
        limit = options.reject_distance or 0
        why = "the nearest is at {}, and the limit is {}".format(*told_apart([nearest, limit]))
    elif reason == "confidence":
        shares = told_apart([confidence, options.reject_confidence or 0], 0, percent)
        why = "{} of the vote is below the {} required".format(*shares)
    else:
        why = _WHY_REJECTED[reason]
    return why and f". Rejected: {why}"


def _differences(encoder: Encoder, gaps: Array, query: Any, row: Any) -> list[dict[str, Any]]:
    """The columns with the widest `gaps` between two rows, as `Encoder.shown` gives them."""
    found = []
    for position in np.argsort(-gaps, kind="stable")[: min(DIFFERENCES, np.count_nonzero(gaps))]:
        name = encoder.schema.name_of(position)
        cells = (
            r[name] if isinstance(r, dict) else plain_number(r[position]) for r in (query, row)
        )
        found.append({"column": name, **dict(zip(("query", "neighbor"), cells, strict=True))})
    return found


def _neighbors(
    contents: Contents, query: Values, rows: Array, distances: Array, parts: Array
) -> list[Neighbor]:
    encoder, stored = contents.encoder, contents.rows.take(rows)
    gaps, asked = column_gaps(encoder, query, stored.values), encoder.shown(query, 0)
    ids, labels = stored.ids.tolist(), contents.target.take(rows).labels.tolist()
    return [
        Neighbor(
            id=ids[at],
            label=labels[at],
            distance=float(distances[at]),
            vote=float(parts[at]),
            values=(row := encoder.shown(stored.values, at)),
            differences=_differences(encoder, gaps[at], asked, row),
            shared_words=encoder.shared_words(asked, row) or None,
        )
        for at in range(len(rows))
    ]


def explanations(
    contents: Contents,
    vote: Vote,
    values: Values,
    neighbors: Neighbors,
    most: int | None,
    unanswered: Array,
) -> list[Explanation]:
    """`unanswered` has the summary of each query, in case it has no neighbors."""
    found, decided, (parts, tied) = [], vote.decide(neighbors), vote.parts(neighbors)
    for at, count in enumerate((neighbors.indices >= 0).sum(axis=1)):  # --same may allow under k
        rows, distances = neighbors.indices[at, :count], neighbors.distances[at, :count]
        summary, nearest, confidence = unanswered[at], [], float(decided.confidence[at])
        if neighbors.is_corrected is not None and neighbors.is_corrected[at]:
            (one,) = nearest = _neighbors(
                contents, values.take([at]), rows[:1], distances, np.ones(1)
            )
            summary = f"Row {one.id} is a correction to {one.label_in_words}, and decides alone."
        elif neighbors.is_blank is None or not neighbors.is_blank[at]:
            summary = vote.in_words(neighbors.take([at]).first(count), beyond := round(tied[at]))
            summary += _of_ties(distances, beyond)
            summary += (
                _of_rejection(decided.reason[at], distances[0], confidence, contents.options) + "."
            )
            nearest = _neighbors(contents, values.take([at]), rows[:most], distances, parts[at])
        found.append(
            Explanation(
                prediction=decided.label[[at]].item(),
                confidence=confidence,
                rejected=bool(decided.rejected[at]),
                summary=summary,
                neighbors=nearest,
            )
        )
    return found

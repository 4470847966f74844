"""Why a model answered as it did, in terms of the rows as they were given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import counted, quoted
from tonari.encoding.importance import column_gaps
from tonari.encoding.schema import Values, plain_number
from tonari.model.contents import Contents
from tonari.voting import tally
from tonari.voting.decider import Decider
from tonari.voting.neighbors import Neighbors
from tonari.voting.tally import ACCEPTED

DIFFERENCES = 3
MAX_SHOWN_VALUES = 30


def shown(value: Any) -> str:
    return (
        "missing" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    )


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
    """

    id: Any
    label: Any
    distance: float
    values: Any
    differences: list[dict[str, Any]]
    vote: float

    def to_dict(self) -> dict[str, Any]:
        is_array = isinstance(self.values, np.ndarray)
        values = [plain_number(value) for value in self.values] if is_array else self.values
        distance = self.distance if np.isfinite(self.distance) else None
        return vars(self) | {"values": values, "distance": distance}

    def __str__(self) -> str:
        text = f"{self.id}: {quoted(self.label)} at distance {self.distance:.4g}"
        text += f", with {self.vote:.1%} of the vote."
        if self.differences:
            gaps = (
                f"{d['column']} ({shown(d['neighbor'])}, not {shown(d['query'])})"
                for d in self.differences
            )
            text += f" Differs most in {', '.join(gaps)}."
        if isinstance(self.values, dict) and len(self.values) <= MAX_SHOWN_VALUES:
            text += f" [{', '.join(f'{name}: {shown(v)}' for name, v in self.values.items())}]"
        return text


@dataclass(frozen=True, eq=False)
class Explanation:
    """One row's answer. `summary` gives the vote in words, and printing gives everything."""

    prediction: Any
    confidence: float
    rejected: bool
    summary: str
    neighbors: list[Neighbor]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"neighbors": [neighbor.to_dict() for neighbor in self.neighbors]}

    def __str__(self) -> str:
        return "\n  ".join([self.summary, *map(str, self.neighbors)])


def _vote_in_words(contents: Contents, neighbors: Neighbors, winner: int, confidence: float) -> str:
    """`neighbors` are those of one query."""
    options, label = contents.options, quoted(contents.classes[winner])
    (rows,), (distances,), tied = neighbors.indices, neighbors.distances, neighbors.tied
    count, beyond = int((contents.class_indices[rows] == winner).sum()), 0
    if tied is not None:
        count += int(tied.data[contents.class_indices[tied.indices] == winner].sum())
        beyond = int(tied.data.sum())
    voters = len(rows) + beyond
    text = f"{count:,} of the {voters:,} most similar rows {'is' if count == 1 else 'are'} {label}"
    vote = (confidence - options.prior / len(contents.classes)) / (1 - options.prior)
    if voters == 1:
        text = f"The most similar row is {label}"
    elif options.weights != "uniform" or options.class_weight or beyond:
        text += f", with {vote:.0%} of the weighted vote"
    if f"{vote:.0%}" != f"{confidence:.0%}":
        text += f"; allowing for surprises, the confidence is {confidence:.0%}"
    if beyond:
        places = int((distances == distances[-1]).sum())
        text += (
            f". {places + beyond:,} rows are tied at distance {distances[-1]:.4g}, and share "
            f"{counted(places, 'vote')}"
        )
    return text


def _summary(
    contents: Contents, neighbors: Neighbors, winner: int, confidence: float, reason: int
) -> str:
    options, nearest = contents.options, neighbors.distances[0, 0]
    text = _vote_in_words(contents, neighbors, winner, confidence)
    if reason == tally.TOO_FAR:
        why = f"the nearest is at {nearest:.4g}, and the limit is {options.reject_distance:.4g}"
    elif reason == tally.UNSURE:
        why = f"{confidence:.0%} of the vote is below the {options.reject_confidence:.0%} required"
    else:
        why = {tally.TIED: "the vote is tied", tally.NO_VOTES: "no vote has any weight"}.get(
            reason, ""
        )
    return f"{text}. Rejected: {why}." if why else f"{text}."


def _cell(row: Any, name: str, place: int) -> Any:
    return row[name] if isinstance(row, dict) else plain_number(row[place])


def _differences(contents: Contents, query: Values, rows: Array, originals: list[Any]) -> list[Any]:
    encoder, schema = contents.encoder, contents.encoder.schema
    if encoder.image_shape:
        return [[] for _ in rows]
    gaps = column_gaps(encoder, query, contents.values.take(rows))
    asked, found = schema.row(query, 0), []
    for by_column, original in zip(gaps, originals, strict=True):
        widest = [at for at in np.argsort(-by_column, kind="stable")[:DIFFERENCES] if by_column[at]]
        names = [(schema.name_of(place), place) for place in widest]
        found.append(
            [
                {"column": c[0], "query": _cell(asked, *c), "neighbor": _cell(original, *c)}
                for c in names
            ]
        )
    return found


def explanations(
    contents: Contents, decider: Decider, values: Values, neighbors: Neighbors
) -> list[Explanation]:
    found, schema, votes = [], contents.encoder.schema, decider.vote(neighbors)
    labels, distances = decider.labels(votes.choices()).tolist(), neighbors.distances
    parts = tally.vote_parts(decider.rule, decider.voters, neighbors)
    each = zip(labels, *(field.tolist() for field in votes), neighbors.indices, strict=True)
    for at, (label, winner, confidence, reason, rows) in enumerate(each):
        originals = [schema.row(contents.values, row) for row in rows]
        listed = map(
            Neighbor,
            contents.ids[rows].tolist(),
            contents.classes[contents.class_indices[rows]].tolist(),
            distances[at].tolist(),
            originals,
            _differences(contents, values.take([at]), rows, originals),
            parts[at].tolist(),
        )
        summary = _summary(contents, neighbors.take([at]), winner, confidence, reason)
        found.append(Explanation(label, confidence, reason != ACCEPTED, summary, list(listed)))
    return found

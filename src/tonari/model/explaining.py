"""Why a model answered as it did, in terms of the rows as they were given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import counted, listed, quoted
from tonari.data.cells import as_text
from tonari.data.photos import is_thumbnail
from tonari.encoding.documents import words
from tonari.encoding.importance import column_gaps
from tonari.encoding.schema import Values, plain_number
from tonari.model.contents import Contents
from tonari.voting import tally
from tonari.voting.averaging import Estimates
from tonari.voting.decider import Decider, Decisions
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters

DIFFERENCES = 3
MAX_SHOWN_VALUES, MAX_SHOWN_CHARACTERS = 30, 400
_TIE_RULES = {
    "smallest": "wins as the label that sorts first",
    "nearest": "wins by having the nearest row",
    "random": "wins by a seeded draw",
}
BLANK = "Rejected: there is no text to go by, or none with a known word."
MIN_LISTED, UNLISTED_VOTE = 5, 0.01


def shown(value: Any) -> str:
    """A value with all its digits."""
    return "missing" if value is None else as_text(value)


def shortened(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_CHARACTERS else text[: MAX_SHOWN_CHARACTERS - 1] + "…"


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
        return "*".join(words.marked(shortened(shown(self.values[column])), shared))

    def __str__(self) -> str:
        label = shown(self.label) if isinstance(self.label, float) else quoted(self.label)
        text = f"{self.id}: {label} at distance {self.distance:.4g}"
        text += f", with {self.vote:.1%} of the vote."
        if self.differences:
            gaps = (
                f"{d['column']} ({shown(d['neighbor'])}, not {shown(d['query'])})"
                for d in self.differences
            )
            text += f" Differs most in {', '.join(gaps)}."
        if isinstance(self.values, dict) and len(self.values) <= MAX_SHOWN_VALUES:
            names = [name for name, value in self.values.items() if not is_thumbnail(value)]
            cells = ", ".join(f"{name}: {self._in_words(name)}" for name in names)
            text += f" [{cells}]" if names else ""
        return text


def lines_of(neighbors: list[Neighbor]) -> list[str]:
    """A line for each neighbor, but one for the farthest, if they have hardly any of the vote."""
    rests = np.cumsum([neighbor.vote for neighbor in reversed(neighbors)])[::-1]
    count = max(MIN_LISTED, int((rests > UNLISTED_VOTE).sum()))
    if len(neighbors) <= count + 1:
        return list(map(str, neighbors))
    rest = f"{len(neighbors) - count} more rows have {rests[count]:.1%} of the vote together."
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


def _level_with(winner: int, voters: Voters, neighbors: Neighbors, rule: Rule) -> Array:
    """The other classes that have as much of one query's vote as the winner."""
    (probabilities,) = tally.probabilities(rule.without_thresholds(), voters, neighbors)
    return np.setdiff1d(np.flatnonzero(probabilities == probabilities[winner]), winner)


def _class_in_words(contents: Contents, voters: Voters, neighbors: Neighbors, rule: Rule) -> str:
    options, (rows,), tied = contents.options, neighbors.indices, neighbors.tied
    winner, confidence, _ = (field.item() for field in tally.vote(rule, voters, neighbors))
    count, beyond = int((contents.class_indices[rows] == winner).sum()), _beyond(voters, neighbors)
    if tied is not None:
        count += int(tied.data[contents.class_indices[tied.indices] == winner].sum())
    label, total = quoted(contents.classes[winner]), len(rows) + beyond
    text = f"{count:,} of the {total:,} most similar rows {'is' if count == 1 else 'are'} {label}"
    vote = (confidence - options.prior / len(contents.classes)) / (1 - options.prior)
    if total == 1:
        text = f"The most similar row is {label}"
    elif options.weights != "uniform" or options.class_weight or beyond:
        text += f", with {vote:.0%} of the weighted vote"
    if rule.ties != "reject" and len(level := _level_with(winner, voters, neighbors, rule)):
        text += f"; it ties with {listed(contents.classes[level], 3)}, and {_TIE_RULES[rule.ties]}"
    if f"{vote:.0%}" != f"{confidence:.0%}":
        text += f"; allowing for surprises, the confidence is {confidence:.0%}"
    return text


def _number_in_words(voters: Voters, neighbors: Neighbors, rule: Rule, found: Estimates) -> str:
    total = neighbors.indices.size + _beyond(voters, neighbors)
    if found.rejected[0]:
        return "There is no estimate"
    if total == 1:
        return f"The most similar row has {found.label[0]:.6g}"
    mean = "mean" if rule.weights == "uniform" else "weighted mean"
    return (
        f"The {mean} of the {total:,} most similar rows is {found.label[0]:.6g}, and their "
        f"standard deviation is {found.spread[0]:.3g}"
    )


def _beyond(voters: Voters, neighbors: Neighbors) -> int:
    """How many rows beyond one query's k are tied with the last."""
    return 0 if neighbors.tied is None else round(tally.tied_counts(voters, neighbors).sum())


def _summary(contents: Contents, decider: Decider, neighbors: Neighbors, found: Decisions) -> str:
    """The vote in words. `neighbors` and `found` are those of one query."""
    options, voters, (distances,) = contents.options, decider.voters, neighbors.distances
    if isinstance(found, Estimates):
        text = _number_in_words(voters, neighbors, decider.rule, found)
    else:
        text = _class_in_words(contents, voters, neighbors, decider.rule)
    if beyond := _beyond(voters, neighbors):
        places = int((distances == distances[-1]).sum())
        text += (
            f". {places + beyond:,} rows are tied at distance {distances[-1]:.4g}, and share "
            f"{counted(places, 'vote')}"
        )
    (reason,), (confidence,) = found.reason, found.confidence
    if reason == "distance":
        why = (
            f"the nearest is at {distances[0]:.4g}, and the limit is {options.reject_distance:.4g}"
        )
    elif reason == "confidence":
        why = f"{confidence:.0%} of the vote is below the {options.reject_confidence:.0%} required"
    else:
        why = {"tie": "the vote is tied", "no votes": "no vote has any weight", "": ""}[reason]
    return f"{text}. Rejected: {why}." if why else f"{text}."


def _cell(row: Any, name: str, place: int) -> Any:
    return row[name] if isinstance(row, dict) else plain_number(row[place])


def _differences(
    contents: Contents, query: Values, rows: Values, originals: list[Any]
) -> list[Any]:
    encoder, schema = contents.encoder, contents.encoder.schema
    if encoder.image_shape or schema.is_all_documents:
        return [[] for _ in originals]
    gaps = column_gaps(encoder, query, rows)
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


def shared_words(contents: Contents, query: Any, row: Any) -> dict[str, list[str]] | None:
    """The words that two of `Schema.row`'s rows share, where it is words that are compared."""
    encoder = contents.encoder
    if not (encoder.documents and encoder.documents.vocabularies):
        return None
    names = (column.name for column in encoder.schema.documents)
    return {name: words.shared_words(row[name] or "", query[name] or "") for name in names}


def explanations(
    contents: Contents, decider: Decider, values: Values, neighbors: Neighbors, decided: Decisions
) -> list[Explanation]:
    found, schema = [], contents.encoder.schema
    parts = tally.vote_parts(decider.rule, decider.voters, neighbors)
    for at, rows in enumerate(neighbors.indices):
        own = type(decided)(*(field[at : at + 1] for field in vars(decided).values()))
        answer = own.label.item(), own.confidence.item(), own.rejected.item()
        if neighbors.is_blank is not None and neighbors.is_blank[at]:
            found.append(Explanation(*answer, BLANK, []))
            continue
        stored, asked = contents.rows.take(rows), schema.row(values, at)
        originals = [schema.row(stored.values, row) for row in range(len(rows))]
        nearest = map(
            Neighbor,
            stored.ids.tolist(),
            contents.classes[contents.class_indices[rows]].tolist(),
            neighbors.distances[at].tolist(),
            originals,
            _differences(contents, values.take([at]), stored.values, originals),
            parts[at].tolist(),
            [shared_words(contents, asked, original) for original in originals],
        )
        summary = _summary(contents, decider, neighbors.take([at]), own)
        found.append(Explanation(*answer, summary, list(nearest)))
    return found

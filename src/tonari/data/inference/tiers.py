"""Headers of several rows, in which a cell such as North spans the columns day and night."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from tonari.data.inference.body import Line
from tonari.data.inference.heading import MAX_TITLES, is_word, usual_width

MAX_TIERS = 4


class Span(NamedTuple):
    """Merged cells: the rows by their numbers and the columns by their indices, ends included."""

    top: int
    bottom: int
    left: int
    right: int


class Tiers(NamedTuple):
    top: int  # the index of the first row among the lines
    height: int
    names: list[str]


def _filled(row: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if cell]


def _implied_spans(upper: Line, lower: Line) -> list[Span]:
    """The merges that two rows had before they were saved as text."""
    (number, names), (_, below) = upper, lower
    starts, words = _filled(names), [cell for cell in below if cell]
    if len(names) != len(below) or len(starts) < 2 or (names[0] and len(words) < 2):
        return []
    # pandas repeats a name where a sheet would merge it.
    runs = [list(run) for name, run in groupby(range(len(names)), names.__getitem__) if name]
    if repeats := [Span(number, number, run[0], run[-1]) for run in runs if len(run) > 1]:
        return [span for span in repeats if below[span.left] != below[span.right]]
    # Otherwise the lower row is a whole header by itself, or else a row of units.
    if len(set(words)) == len(words) and all(below[at] for at in starts):
        return []
    spans = []
    for left, end in pairwise([*starts, len(names)]):
        right = next((at for at in range(left, end) if not below[at]), end) - 1
        if right > left:
            spans.append(Span(number, number, left, right))
    return spans


def _names_columns(spans: list[Span], upper: list[str], lower: list[str], rest: list[Line]) -> bool:
    """Whether the row below these merged cells names their columns, and is no row of data."""
    under = [at for span in spans for at in range(span.left, span.right + 1) if at < len(lower)]
    if not any(len(_filled(lower[span.left : span.right + 1])) > 1 for span in spans):
        return False
    beside = [cell for at, cell in enumerate(lower) if cell and at not in under]
    if not all(map(is_word, beside)):
        return False
    if any(
        at < len(row) and is_word(lower[at]) and row[at] == lower[at]
        for at in under
        for _, row in rest
    ):
        return False
    # Years or sizes may name columns too. They then repeat, or leave the cells beside them empty.
    own = [lower[at] for at in under if lower[at]]
    has_gaps = any(not lower[at] for at in _filled(upper) if at < len(lower))
    return all(map(is_word, own)) or has_gaps or 2 * len(set(own)) <= len(own)


def _joined(lines: list[Line], spans: list[Span]) -> list[str]:
    """For each column, the cells above it from the top down, and each merged one once."""
    names = []
    for at in range(max(len(row) for _, row in lines)):
        words = []
        for number, row in lines:
            over = (s for s in spans if s.top <= number <= s.bottom and s.left <= at <= s.right)
            span = next(over, Span(number, number, at, at))
            if number == max(span.top, lines[0][0]) and span.left < len(row) and row[span.left]:
                words.append(row[span.left])
        names.append(" ".join(words))
    return names


def find_tiers(lines: list[Line], merged: Sequence[Span]) -> Tiers | None:
    """Find a header of several rows among a table's first lines, whose cells are stripped."""
    width = usual_width([row for _, row in lines[: 2 * MAX_TITLES]])
    merged = [span for span in merged if span.top <= lines[min(MAX_TITLES, len(lines) - 1)][0]]

    def groups(at: int) -> list[Span]:
        """The cells of a row that span several columns, each of which has a name below it."""
        (number, row), lower = lines[at], lines[at + 1]
        spans = [
            s for s in merged if s.bottom == number and s.right > s.left and any(row[s.left :][:1])
        ]
        if not any(span.top <= number <= span.bottom for span in merged):
            spans = _implied_spans(lines[at], lower)
        is_title = len(_filled(row)) == 1 and any(
            span.left <= min(_filled(lower[1]), default=0) for span in spans
        )
        if not spans or is_title or lower[0] != number + 1:
            return []
        is_tall = any(span.top <= number < span.bottom for span in merged)
        return spans if is_tall or _names_columns(spans, row, lower[1], lines[at + 2 :]) else []

    spans: list[Span] = []
    for top in range(min(MAX_TITLES, len(lines) - 2)):
        end = top
        while end - top < MAX_TIERS - 1 and end < len(lines) - 2 and (found := groups(end)):
            end, spans = end + 1, spans + found
        if spans:
            return Tiers(top, end + 1 - top, _joined(lines[top : end + 1], [*merged, *spans]))
        if 2 * len(_filled(lines[top][1])) > width:  # the header, or data
            break
    return None

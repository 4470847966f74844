"""Groups the rows that are the same thing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.cleaning import findings
from tonari.cleaning.closeness import ratio, ratio_by_chance
from tonari.cleaning.fields import codes_of, differing
from tonari.cleaning.points import NO_ROW, Points, compared
from tonari.cleaning.source import read_sources
from tonari.options.definitions import Options

NEIGHBORS = 30
AROUND = slice(20, None)  # the neighbors whose mean distance a pair is held against
CLEAR_RATIO, MAX_RATIO = 0.2, 0.9
CHANCE_ODDS = 0.001
BINS = 20
VALLEY_DEPTH, VALLEY_SIGMAS = 1.7, 2.5
MAX_LONE_RATIO = 0.65  # up to here, an empty stretch is a valley however few pairs come before it
MIN_CONSISTENT = 0.8  # of the pairs below a threshold must end up in one group


def _around(distances: Array, unrelated: float) -> Array:
    return np.asarray(np.nan_to_num(distances[:, AROUND], posinf=unrelated).mean(axis=1))


def _clear_ratio(distances: Array) -> float:
    return min(CLEAR_RATIO, ratio_by_chance(distances, AROUND.start, CHANCE_ODDS))


def has_near_copy(distances: Array) -> Array:
    """Whether the first of each row's `NEIGHBORS` is clearly its duplicate."""
    ratios = ratio(distances[:, 0], _around(distances, 0))
    return np.asarray(ratios <= _clear_ratio(distances))


def _thresholds(ratios: Array) -> list[float]:
    """The deepest valley between duplicates and the mass of other pairs, and then lower ratios."""
    counts, edges = np.histogram(ratios, BINS, (0, MAX_RATIO))
    smooth = np.convolve(counts, [1, 1, 1], "same")[:-1]
    peaks = np.maximum.accumulate(smooth)
    is_low = peaks > VALLEY_DEPTH * smooth
    is_low &= peaks - smooth > VALLEY_SIGMAS * np.sqrt(peaks + smooth)
    is_low |= (smooth == 0) & (peaks > 0) & (edges[: len(smooth)] <= MAX_LONE_RATIO)
    if not len(bins := np.flatnonzero(is_low)):
        return []
    deepest = bins[np.lexsort((-bins, (smooth[bins] + 1) / peaks[bins]))[0]]
    return list((edges[:-1] + edges[1:])[deepest::-1] / 2)


def _merged(count: int, pairs: Array, ratios: Array, threshold: float) -> Array:
    """Average linkage: two groups join only if their rows are near on the whole, so none chains."""
    known = dict(zip(map(tuple, pairs.tolist()), np.minimum(ratios, 1).tolist(), strict=True))
    groups, members = list(range(count)), dict[int, list[int]]()
    order = np.argsort(ratios, kind="stable")[: np.sum(ratios <= threshold)]
    for row, other in pairs[order].tolist():
        if (own := groups[row]) == (theirs := groups[other]):
            continue
        rows, others = members.get(own, [own]), members.get(theirs, [theirs])
        across = [known.get((min(a, b), max(a, b)), 1.0) for a in rows for b in others]
        if sum(across) <= threshold * len(across):
            members[own] = rows + members.pop(theirs, others)
            for each in others:
                groups[each] = own
    return np.array(groups)


def _groups(points: Points, threshold: float | None) -> tuple[Array, float]:
    """A number for each row that its duplicates share, and the threshold."""
    rows, first = np.flatnonzero(~points.is_blank), np.arange(len(points.is_blank))
    first[rows] = points.first_equal(rows)
    distinct = np.unique(first[rows])
    distances, others = points.nearest(distinct, distinct, NEIGHBORS)
    around, clear = _around(distances, points.unrelated), _clear_ratio(distances)
    at, ranks = np.nonzero(others != NO_ROW)
    theirs = distinct.searchsorted(others[at, ranks])
    ratios = ratio(distances[at, ranks], (around[at] + around[theirs]) / 2)
    ends = np.sort(distinct[np.c_[at, theirs]], axis=1)
    near = np.flatnonzero(ratios < MAX_RATIO if threshold is None else ratios < 1)
    near = near[np.unique(ends[near, 0] * len(first) + ends[near, 1], return_index=True)[1]]
    pairs, ratios = ends[near], ratios[near]
    if threshold is None:
        # Duplicates of duplicates are duplicates. Rows that only share a surname, say, are not so.
        for valley in (each for each in _thresholds(ratios) if each > clear):
            groups = _merged(len(first), pairs, ratios, valley)
            is_joined = np.equal(*groups[pairs[ratios <= valley]].T)
            if is_joined.sum() >= MIN_CONSISTENT * len(is_joined):
                return groups[first], float(valley)
        threshold = clear
    return _merged(len(first), pairs, ratios, threshold)[first], threshold


def duplicates(
    data: Any,
    options: Options,
    *,
    on: Sequence[str],
    exact: Sequence[str],
    keep: Sequence[str],
    threshold: float | None,
) -> pd.DataFrame:
    """The table of `tonari.find_duplicates`."""
    notices = Notices()
    (source,) = sources = read_sources([data], options, keep, notices)
    fields, points = compared(sources, on, exact, options, notices)
    groups, threshold = _groups(points, threshold)
    groups, rows = pd.factorize(groups)[0], np.arange(len(source))
    # The row to keep has the most values, then the most in common with its group, and comes first.
    filled, shared = np.zeros((2, len(rows)), int)
    for codes in map(codes_of, fields):
        alike = pd.factorize(groups * (codes.max() + 2) + codes)[0]
        filled += codes >= 0
        shared += (codes >= 0) * np.bincount(alike)[alike]
    order = np.lexsort((-shared, -filled, groups))
    kept = order[np.unique(groups[order], return_index=True)[1]][groups]
    sizes = np.bincount(groups)
    answers = {
        "id": source.rows.ids,
        "group": groups + 1,
        "keep": kept == rows,
        "size": sizes[groups],
        "differs": differing(fields, rows, kept),
    }
    names = *(field.names[0] for field in fields), *exact, *keep
    return findings.as_frame(
        answers,
        findings.shown(source, names, rows),
        notices,
        rows=len(rows),
        groups=int(np.sum(sizes > 1)),
        duplicates=len(rows) - len(sizes),
        threshold=threshold,
    )

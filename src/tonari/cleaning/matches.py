"""Gives each row of one table its nearest rows in another, and says which are the same thing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, quoted
from tonari.cleaning import findings, match_fitting
from tonari.cleaning.fields import differing, paired
from tonari.cleaning.match_rule import SHORTLIST
from tonari.cleaning.points import NO_ROW, compared
from tonari.cleaning.source import Source, read_source, read_sources
from tonari.model.tags import as_tags
from tonari.options.definitions import Options


def _positions(source: Source, ids: Array) -> Array:
    own = pd.Index(as_tags(source.rows.ids))
    if not own.is_unique:
        raise ValueError(f"--pairs needs IDs that differ, and those of {source.name} repeat.")
    rows = own.get_indexer(as_tags(ids))
    if (rows < 0).any():
        raise ValueError(
            f"--pairs has the ID {quoted(ids[rows.argmin()])}, which no row of {source.name} has. "
            "Name the column of IDs with --id."
        )
    return np.asarray(rows)


def _known_pairs(pairs: Any, left: Source, right: Source, notices: Notices) -> Array:
    """The rows of `left_id` and `right_id`, or of the first two columns, where any `is_match`."""
    table = read_source(
        pd.DataFrame(pairs) if isinstance(pairs, list | np.ndarray) else pairs, Options(), notices
    )
    names = table.own(["left_id", "right_id"])
    if len(names := names if len(names) == 2 else list(table.typed)[:2]) < 2:
        raise ValueError("--pairs needs two columns: left_id and right_id.")
    is_match = pd.notna(table.typed[names[1]])
    for name in table.own(["is_match"]):
        is_match &= np.array(
            [(c or "").lower() in ("true", "1", "yes") for c in as_tags(table.typed[name])]
        )
    lefts, rights = (table.typed[name][is_match] for name in names)
    return np.column_stack([_positions(left, lefts), len(left) + _positions(right, rights)])


def matches(
    data: Sequence[Any],
    options: Options,
    *,
    k: int,
    on: Sequence[str],
    exact: Sequence[str],
    keep: Sequence[str],
    pairs: Any,
    threshold: float | None,
) -> pd.DataFrame:
    """The table of `tonari.find_matches`."""
    notices = Notices()
    left, right = sources = read_sources(data, options, keep, notices)
    known = None if pairs is None else _known_pairs(pairs, left, right, notices)
    fields, points = compared(sources, on, exact, options, notices)
    rows = np.flatnonzero(~points.is_blank)
    sides, first = np.split(rows, [rows.searchsorted(len(left))]), np.arange(len(points.is_blank))
    for side in sides:
        first[side] = points.first_equal(side)
    distinct = [np.unique(first[side]) for side in sides]
    if known is not None:
        known = np.unique(first[known[~points.is_blank[known].any(axis=1)]], axis=0)
        if (count := len(np.unique(known[:, 0]))) < match_fitting.MIN_PAIRS:
            raise ValueError(
                f"--pairs has matches for {counted(count, 'left row')}; give at least "
                f"{match_fitting.MIN_PAIRS}, or none."
            )
    fitted, verdict = match_fitting.fit(points, distinct[0], distinct[1], known)
    if threshold is not None:
        verdict = verdict.with_threshold(threshold)

    distances, others = verdict.shortlists[1:]
    if k > 1 and (k > SHORTLIST or len(distinct[1]) < len(sides[1])):
        distances, others = fitted.nearest(distinct[0], sides[1], min(k, len(right)))
    # A row with no neighbor still gets one line.
    width = min(k, others.shape[1])
    listed, near = np.full((len(left), width), NO_ROW), np.full((len(left), width), np.nan)
    at = distinct[0].searchsorted(first[sides[0]])
    listed[sides[0]], near[sides[0]] = others[at, :width], distances[at, :width]
    lefts, ranks = np.nonzero((listed != NO_ROW) | (np.arange(width) == 0))
    rights = listed[lefts, ranks]
    is_found = rights != NO_ROW
    is_match = is_found & match_fitting.is_among(first[np.c_[lefts, rights]], verdict.matches)
    in_right = np.where(is_found, rights - len(left), NO_ROW)
    answers = {
        "left_id": left.rows.ids[lefts],
        "right_id": findings.cells_at(right.rows.ids, in_right),
        "rank": ranks + 1,
        "distance": np.where(is_found, near[lefts, ranks], np.nan),
        "is_match": is_match,
        "differs": differing(fields, lefts, np.where(is_found, rights, lefts)),
    }
    named = [field.names for field in fields] + [paired(each, "--exact", sources) for each in exact]
    values = findings.shown(left, (*(names[0] for names in named), *keep), lefts, "left_")
    values |= findings.shown(right, (*(names[1] for names in named), *keep), in_right, "right_")
    weights, scores = None, None
    if fitted.weights is not None:
        weights = dict(
            zip((field.names[0] for field in fields), fitted.weights.tolist(), strict=True)
        )
    if known is not None:
        scores = match_fitting.held_out(points, distinct[0], distinct[1], known)
    return findings.as_frame(
        answers,
        values,
        notices,
        rows=len(left),
        matched=len(np.unique(lefts[is_match])),
        threshold=verdict.threshold,
        weights=weights,
        held_out=scores,
    )

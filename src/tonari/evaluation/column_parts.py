"""Which columns matter to a model, under any distance.

A learned distance knows each column's part of it. A plain one gives all columns much the same part,
whatever they tell. So there each is shuffled in turn, to see how much worse held-out votes get.
"""

import dataclasses
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, sample_of
from tonari.encoding.schema import Values
from tonari.evaluation.saved_model import lacks_reduced_rows
from tonari.statistics.error_intervals import paired_p_value
from tonari.training.pipeline import Training
from tonari.training.spaces import TrainingSpace
from tonari.voting.rule import Rule

MAX_ROWS, MAX_QUERIES, MAX_SHUFFLED = 5000, 2000, 40
SAMPLE_VALUES = 1 << 21
PLAIN_K = 15  # where the model's own vote was tuned for another distance
SIGNIFICANCE = 0.02  # for all the columns together


class ColumnPart(NamedTuple):
    positions: list[int]  # in the schema; columns of free text share their vectors, and one part
    part: float
    is_clear: bool = True  # whether it is more than noise


class ColumnParts(NamedTuple):
    ranked: list[ColumnPart]  # the largest first, and none of 0
    shuffled: int = 0  # how many columns were; none if the parts are a learned distance's


def separation(training: Training) -> Array:
    """For each column that is no document, how well its best feature tells the labels apart."""
    from sklearn.feature_selection import f_classif

    encoder = training.predictor.contents.encoder.table_part
    rows = sample_of(len(training.rows), max(100, SAMPLE_VALUES // len(encoder.owners)))
    labels = training.tuned.space.plan.strata[rows]
    with warnings.catch_warnings(action="ignore"):  # of constant features
        scores = f_classif(encoder.unprojected(training.values.take(rows)), labels)[0]
    best = np.zeros(encoder.schema.documents_start)
    np.maximum.at(best, encoder.owners, np.nan_to_num(scores))
    return best


def _with_column_of(values: Values, donors: Values, position: int) -> Values:
    for field in ("numbers", "categories"):
        cells = getattr(values, field).copy()
        if position < cells.shape[1]:
            cells[:, position] = getattr(donors, field)[:, position]
            return values._replace(**{field: cells})
        position -= cells.shape[1]
    return values._replace(documents=donors.documents, vectors=donors.vectors)


def _candidates(training: Training) -> list[list[int]]:
    """The columns to shuffle. Of many, those that tell most alone."""
    schema = training.predictor.contents.encoder.schema
    positions = np.arange(count := schema.documents_start)
    if count > MAX_SHUFFLED:
        positions = np.argsort(-separation(training), kind="stable")[:MAX_SHUFFLED]
    documents = list(range(count, count + len(schema.documents)))
    return [[at] for at in positions.tolist()] + [documents] * bool(documents)


def _harms(
    space: TrainingSpace, k: int, rule: Rule, candidates: list[list[int]]
) -> Iterator[ColumnPart]:
    """How much the loss of a held-out vote rises when each candidate is shuffled."""
    fewer = space.unlearned(space.plan.subset(min(1, MAX_ROWS / len(space))))
    space = fewer if len(fewer) > 2 * k and fewer.plan.units.any() else space
    is_asked, tuner = space.few_queries(MAX_QUERIES), space.tuner()
    k, groups = min(k, space.largest_k(is_asked)), space.plan.groups
    found = space.held_out(is_asked, k)
    usual, rows = tuner.losses(found, k, rule), np.concatenate([each.queries for _, each in found])
    donors = space.cleaned.take(np.random.default_rng(0).permutation(len(space)))
    for positions in progress.steps(candidates, "Finding the columns that matter"):
        shuffled = space.changed(cleaned=_with_column_of(space.cleaned, donors, positions[0]))
        rises = tuner.losses(shuffled.held_out(is_asked, k), k, rule) - usual
        p_value = paired_p_value(rises, None if groups is None else groups[rows])
        yield ColumnPart(positions, float(rises.mean()), p_value * len(candidates) < SIGNIFICANCE)


def _ranked(found: list[ColumnPart]) -> list[ColumnPart]:
    found = sorted((each for each in found if each.part > 0), key=lambda each: -each.part)
    total = sum(each.part for each in found)
    return [each._replace(part=each.part / total) for each in found]


def column_parts(training: Training) -> ColumnParts | None:
    """The columns that matter, or None if the rows have none to tell apart, or cannot show it."""
    encoder, tuned = training.predictor.contents.encoder, training.tuned
    if not encoder.schema.has_readable_columns or len(candidates := _candidates(training)) < 2:
        return None
    if encoder.importance is not None:
        parts = enumerate(encoder.importance.tolist())
        return ColumnParts(_ranked([ColumnPart([at], part) for at, part in parts]))
    if lacks_reduced_rows(training):  # those that are left were picked to be hard to predict
        return None
    space, k, rule = tuned.space, tuned.options.k or 1, Rule.of(tuned.options).without_rejects()
    if encoder.learned is not None:
        space, k, rule = tuned.plain, PLAIN_K, dataclasses.replace(rule, weights="uniform")
    harms = list(_harms(space, k, rule, candidates))
    return ColumnParts(_ranked(harms), sum(map(len, candidates)))

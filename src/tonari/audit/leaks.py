"""Signs that a score is too good to hold in use."""

import math

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, sample_of
from tonari._utils.notices import Notice, joined, quoted
from tonari._utils.number_text import percent
from tonari.cleaning.duplicate_groups import NEIGHBORS, has_near_copy
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Schema, Values
from tonari.search.searcher import Searcher
from tonari.statistics.duplicate_rate import MANY_DUPLICATES, duplicated
from tonari.statistics.intervals import effective_rows, group_indices

# A column is suspect if rows that are next in its order disagree this little, beside random pairs.
SUSPECT_DISAGREEMENT = 0.15
MIN_DISAGREEMENTS = 10  # that chance would give; with fewer, none at all proves little
SAMPLE_VALUES, MIN_SAMPLE_ROWS = 1 << 22, 2000
NEAR_COPY_SAMPLE = 300
# Rows that share their categories are near enough, so in a table a copy must stand out among them.
TABLE_COPY_RATIO, TABLE_COPY_RANK = 0.1, 4
GROUPED_SAMPLE_ROWS = 200  # few groups give several rows each, to make up this many


def _few_of_each_group(classes: Array, groups: Array) -> Array:
    """Whether each row is kept. Many like rows of two groups would outweigh all the others."""
    units = group_indices(groups.astype(np.int64) * (classes.max() + 1) + classes)
    ranks = pd.Series(units).groupby(units).cumcount().to_numpy()
    return np.asarray(ranks < math.ceil(GROUPED_SAMPLE_ROWS / (units.max() + 1)))


def _disagreement(columns: Array, classes: Array, groups: Array, chance: float) -> Array:
    """The error of 1-NN on each column alone, between groups, as a fraction of that by `chance`.

    Rows are in random order, so equal values say nothing more.
    """
    order = np.argsort(columns, axis=0, kind="stable")
    is_across = np.diff(groups[order], axis=0) != 0
    expected = chance * is_across.sum(axis=0)
    found = (is_across & (np.diff(classes[order], axis=0) != 0)).sum(axis=0)
    return np.where(expected < MIN_DISAGREEMENTS, 1.0, found / np.maximum(expected, 1))


def of_columns(
    schema: Schema, values: Values, classes: Array, groups: Array | None, time: str | None
) -> list[Notice]:
    """Warn of each column that alone gives the label away. `groups` holds group indices.

    The column of `time` is no leak: it is always known, and the test is of later rows.
    """
    count = schema.documents_start
    if schema.image_shape or schema.is_sparse or not count or count + len(schema.documents) == 1:
        return []
    rows = sample_of(values.size, max(MIN_SAMPLE_ROWS, SAMPLE_VALUES // count))
    if groups is not None:
        kept = rows[_few_of_each_group(classes[rows], groups[rows])]
        # Thinning evens out the groups, so keep the rows in an order that does not follow them.
        rows = kept[sample_of(len(kept), len(kept))]
    sample, classes = values.take(rows), classes[rows]
    groups = group_indices(rows if groups is None else groups[rows])
    sizes = np.bincount(classes)
    chance = 1 - np.square(sizes / len(rows)).sum()
    if chance * effective_rows(classes == sizes.argmax(), groups) < MIN_DISAGREEMENTS:
        return []

    codes = [pd.factorize(texts)[0] for texts in sample.categories.T]
    columns = np.column_stack([sample.numbers, *(np.where(c < 0, np.nan, c) for c in codes)])
    has_missing = np.flatnonzero(np.isnan(columns).any(axis=0))
    labelled = classes, groups, chance
    by_missing, by_value = np.ones(count), _disagreement(columns, *labelled)
    by_missing[has_missing] = _disagreement(np.isnan(columns[:, has_missing]), *labelled)
    least = np.minimum(by_missing, by_value)
    least[[at for at, column in enumerate(schema.numeric) if column.name == time]] = 1
    suspects = []
    for column in np.argsort(least, kind="stable")[: (least <= SUSPECT_DISAGREEMENT).sum()]:
        name = f"column {quoted(schema.name_of(column))}"
        is_by_missing = by_missing[column] <= SUSPECT_DISAGREEMENT
        suspects.append(f"whether {name} is missing" if is_by_missing else name)
    if not suspects:
        return []
    text = (
        f"Possible leak: the label is nearly given away by {joined(suspects, 5)}"
        f"{', each' * (len(suspects) > 1)} alone. If that is not known when a prediction is "
        "needed, remove it with --drop."
    )
    return [Notice("leaking-column", text)]


def of_duplicates(
    values: Values, sides: Array, tested: Array | slice = slice(None)
) -> list[Notice]:
    """Warn if more `tested` rows equal a row of another side than chance explains.

    It compares the values themselves: rows with equal features may differ, as in rare categories.
    """
    duplicates = duplicated(values, sides, tested)
    if not duplicates.are_suspect:
        return []
    text = (
        f"Possible leak: {percent(duplicates.observed, 0)} of the test rows duplicate a training "
        "row. If new rows will not repeat old ones, the accuracy is too high: remove the copies, "
        "or use --group."
    )
    return [Notice("duplicate-rows", text)]


def of_near_copies(
    encoder: Encoder, known: Values, tested: Values, jobs: int | None
) -> list[Notice]:
    """Warn if many test rows are all but equal to a known one."""
    if known.size < 2 * NEIGHBORS or not tested.size:
        return []
    schema, encoder = encoder.schema, Encoder(encoder.schema, encoder.columns)  # with no map
    is_table = bool(schema.columns) and not (schema.is_all_documents or schema.image_shape)
    if is_table:
        encoder = encoder.with_each(lambda each: each.scaled(known, "standard"))
    metric = "cosine" if schema.is_all_documents else "euclidean"
    searcher = Searcher(encoder.encode(known, jobs), metric, n_jobs=jobs, copy=False)
    queries = encoder.encode(tested.take(sample_of(tested.size, NEAR_COPY_SAMPLE)), jobs)
    distances = searcher.nearest(searcher.checked_queries(queries), NEIGHBORS).distances
    is_copy = has_near_copy(distances)
    if is_table:
        is_copy &= distances[:, 0] <= TABLE_COPY_RATIO * distances[:, TABLE_COPY_RANK]
    share = float(np.mean(is_copy & (distances[:, 0] > 0)))
    if share <= MANY_DUPLICATES:
        return []
    text = (
        f"Possible leak: about {percent(share, 0)} of the test rows are near-copies of a training "
        "row. If new rows will not be, the score is too good. Find them with tonari duplicates, "
        "and remove them or use --group."
    )
    return [Notice("near-copies", text)]


def of_groups(training: Array | None, test: Array | None) -> list[Notice]:
    """Warn if a group has both training rows and test rows."""
    if training is None or test is None:
        return []
    shared = set(map(str, pd.unique(test))) & set(map(str, pd.unique(training)))
    if not shared:
        return []
    text = (
        f"Possible leak: {len(shared):,} of the test rows' groups, such as {quoted(min(shared))}, "
        "also have training rows. Keep each group on one side."
    )
    return [Notice("shared-groups", text)]

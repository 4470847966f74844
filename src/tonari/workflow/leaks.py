"""Signs that a score is too good to hold in use."""

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.notices import joined, quoted
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values

# A column is suspect if rows that are next in its order disagree this little, beside random pairs.
SUSPECT_DISAGREEMENT = 0.15
MIN_DISAGREEMENTS = 10  # that chance would give; with fewer, none at all proves little
SAMPLE_VALUES, MIN_SAMPLE_ROWS = 1 << 22, 2000
MANY_DUPLICATES = 0.1


def _disagreement(columns: Array, classes: Array) -> Array:
    """1-NN on each column alone. Rows are in random order, so equal values say nothing more."""
    in_order = classes[np.argsort(columns, axis=0, kind="stable")]
    return np.asarray((in_order[1:] != in_order[:-1]).mean(axis=0))


def of_columns(encoder: Encoder, values: Values, classes: Array) -> list[str]:
    schema = encoder.schema
    if encoder.image_shape or schema.is_sparse:
        return []
    count = schema.number_count + len(schema.textual)
    rows = sample_of(values.size, max(MIN_SAMPLE_ROWS, SAMPLE_VALUES // count))
    sample, classes = values.take(rows), classes[rows]
    chance = 1 - np.square(np.bincount(classes) / len(rows)).sum()
    if count == 1 or chance * len(rows) < MIN_DISAGREEMENTS:
        return []

    codes = [pd.factorize(texts)[0] for texts in sample.texts.T]
    columns = np.column_stack([sample.numbers, *(np.where(c < 0, np.nan, c) for c in codes)])
    has_missing = np.flatnonzero(np.isnan(columns).any(axis=0))
    by_missing, by_value = np.ones(count), _disagreement(columns, classes)
    by_missing[has_missing] = _disagreement(np.isnan(columns[:, has_missing]), classes)
    least, limit = np.minimum(by_missing, by_value), SUSPECT_DISAGREEMENT * chance
    suspects = [
        f"whether {name} is missing" if by_missing[place] <= limit else name
        for place in np.argsort(least, kind="stable")[: (least <= limit).sum()]
        for name in [f"column {quoted(schema.name_of(place))}"]
    ]
    if not suspects:
        return []
    return [
        f"Possible leak: the label is nearly given away by {joined(suspects, 5)}"
        f"{', each' * (len(suspects) > 1)} alone. If that is not known when a prediction is "
        "needed, remove it with --drop."
    ]


def of_duplicates(rows: Table, queries: Table, distances: Array, indices: Array) -> list[str]:
    """From the test rows' neighbours. Under some metrics, rows at distance 0 still differ."""
    touching = np.flatnonzero(distances[:, 0] == 0)
    differences = (queries[touching] != rows[indices[touching, 0]]).sum(axis=1)
    share = np.sum(differences == 0) / len(distances)
    if share <= MANY_DUPLICATES:
        return []
    return [
        f"Possible leak: {share:.0%} of the test rows duplicate a training row. If new rows will "
        "not repeat old ones, the accuracy is too high: remove the copies, or use --group."
    ]


def of_groups(training: Array | None, test: Array | None) -> list[str]:
    if training is None or test is None:
        return []
    shared = set(map(str, pd.unique(test))) & set(map(str, pd.unique(training)))
    if not shared:
        return []
    return [
        f"Possible leak: {len(shared):,} of the test rows' groups, such as {quoted(min(shared))}, "
        "also have training rows. Keep each group on one side."
    ]

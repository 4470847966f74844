"""Keeps a row's duplicates from judging it in tuning."""

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.data.examples import Examples
from tonari.encoding.schema import Values
from tonari.statistics.duplicate_rate import duplicate_groups

MIN_AGREEMENT = 0.95


def tuning_groups(rows: Examples, values: Values, notices: Notices) -> Array | None:
    """The group indices that tuning goes by: the user's, or else those of repeated rows."""
    if rows.groups is not None or rows.times is not None:  # an earlier duplicate is fair to use
        return rows.group_indices()
    if (groups := duplicate_groups(values)) is not None:
        notices.say(
            "repeated-rows",
            f"Only {groups.max() + 1:,} of the {len(rows):,} rows are distinct. In tuning, no row "
            "is judged by its duplicates.",
        )
    return groups


def repeated_share(groups: Array | None, y: Array) -> float:
    """The share of rows that have a duplicate, or 0 unless duplicates nearly always agree."""
    if groups is None:
        return 0.0
    order = np.lexsort((y, groups))
    agreement = np.mean(np.diff(y[order])[np.diff(groups[order]) == 0] == 0)
    return float(np.mean(np.bincount(groups)[groups] > 1)) if agreement >= MIN_AGREEMENT else 0.0

"""Equal rows are grouped alike on any number of threads."""

import numpy as np
import pytest

from tonari.search.cpu import duplicates


@pytest.fixture(autouse=True)
def few_rows_are_many(monkeypatch):
    monkeypatch.setattr(duplicates, "THREAD_VALUES", 1)
    monkeypatch.setattr("tonari._utils.workers.THREAD_VALUES", 500)


def numbered_by_first_appearance(rows):
    numbers = {}
    return [numbers.setdefault(row.tobytes(), len(numbers)) for row in rows]


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (900, 1), (900, 4), (300, 70)])
def test_equal_rows_are_numbered_by_first_appearance(shape, dtype, threads, rng):
    rows = rng.integers(4, size=shape).astype(dtype)
    rows[len(rows) // 2 :: 3] = rows[:1]
    groups, count = duplicates.group_equal_rows(rows, threads)
    assert groups.tolist() == numbered_by_first_appearance(rows)
    assert count == len(set(groups))


@pytest.mark.parametrize("threads", [2, 3])
def test_digests_at_the_edges_of_ranges_and_rows_that_share_one(threads, monkeypatch, rng):
    first_column_alone = np.array([2**32, 0], np.uint64)
    monkeypatch.setattr(duplicates, "_multipliers", lambda _count: first_column_alone)
    edges = [0, 2**31, 2**32 // 3, 2 * (2**32 // 3)]
    digests = (np.add.outer(edges, range(-2, 4)) % 2**32).ravel()
    rows = np.stack([rng.choice(digests, 400), rng.integers(3, size=400)], axis=1).astype("uint32")
    groups, _ = duplicates.group_equal_rows(rows, threads)
    assert groups.tolist() == numbered_by_first_appearance(rows)


def test_wide_rows_count_as_duplicates_only_if_equal_in_every_column(rng):
    rows = rng.random((9, 100))[rng.integers(9, size=duplicates.MIN_ROWS)]
    assert len(duplicates.find_duplicates(rows, 2).starts) == 9 + 1
    for column in (0, 55, 99):
        distinct = rows.copy()
        distinct[:, column] = np.arange(len(rows))
        assert duplicates.find_duplicates(distinct, 2) is None

"""Untidy tables must not send every row to the one distance, nor a few queries cause a build."""

import numpy as np
import pytest
import reference
from cases import HARD_DATA, algorithm_of

from benchmarks.ugly_tables import CHANGES
from tonari._numba import host
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.algorithms import naive
from tonari.search.collector import EXAMINED
from tonari.search.metrics.gaps import close_gaps, find_gaps
from tonari.search.quantized import cascade
from tonari.search.rows import Rows
from tonari.search.searcher import Searcher
from tonari.search.trees.trial import try_tree


def ugly(name, rng):
    rows = rng.standard_normal((6100, 24), np.float32)
    return CHANGES[name][1](rows[100:], rows[:100], rng)


@pytest.mark.parametrize("name", sorted(set(CHANGES) - {"first-query"}))
@pytest.mark.parametrize(
    ("algorithm", "metric"),
    [("brute", "euclidean"), ("brute", "manhattan"), ("projection", "euclidean")],
)
def test_few_rows_are_verified_and_the_right_ones_found(name, algorithm, metric, rng):
    X, Q = ugly(name, rng)
    distances, indices, work = Searcher(X, metric, algorithm=algorithm).nearest(Q, 5)
    reference.assert_same((distances[:10], indices[:10]), reference.nearest(X, Q[:10], 5, metric))
    assert work[1] / len(Q) < len(X) / 8  # two screens may each spend their allowance first


@pytest.mark.parametrize(
    ("name", "factor", "widens", "steps_up"),
    [
        ("tidy", 1, False, False),
        ("missing-code", 1, False, False),
        ("levels", 1, False, False),
        ("clusters", 1, False, False),
        ("tidy", 30, True, False),
        ("tidy", 3000, True, True),
    ],
)
def test_further_screens_are_built_only_where_16_bits_fail(name, factor, widens, steps_up, rng):
    X, Q = ugly(name, rng)
    searcher = Searcher(X, algorithm="brute")
    reference.assert_same(searcher.nearest(Q * factor, 5), reference.nearest(X, Q * factor, 5))
    assert algorithm_of(searcher)._wide_screen.screen.is_built == widens
    assert algorithm_of(searcher)._float_scan.is_built == steps_up


@pytest.mark.parametrize("name", ["missing_code", "levels"])
def test_closing_gaps_brings_no_two_values_farther_apart(name, rng):
    rows = HARD_DATA[name](rng, (520, 6))[:-20]
    gaps = find_gaps(rows, np.ones(6))
    (column,) = set(gaps.columns)
    values = rows[:, column]
    between = rng.uniform(values.min() - 50, values.max() + 50, 500)
    rows = np.sort(np.append(values, between))[:, None].repeat(6, axis=1)
    closed = rows.copy()
    close_gaps(closed, gaps, rows[400])
    steps = np.diff(closed[:, column])
    assert (steps >= 0).all()
    assert (steps <= np.diff(rows[:, 0]) + 1e-12).all()
    assert steps.sum() < 200


@pytest.mark.parametrize("name", ["gaussian", "few_values", "all_equal", "constant_columns"])
def test_even_columns_have_no_gaps(name, rng):
    assert find_gaps(HARD_DATA[name](rng, (500, 6)).astype(float), np.ones(6)) is None


@pytest.mark.parametrize(
    ("name", "suits_a_tree"),
    [("clusters", False), ("missing-codes", False), ("timestamps", True), ("one-hot", True)],
)
def test_a_tree_is_chosen_only_if_it_prunes_below_its_first_levels(name, suits_a_tree, rng):
    if not suits_a_tree and host.UNIT.bits < 512:
        pytest.skip("beside a narrower tile, a tree can be as fast")
    rows = rng.standard_normal((100_000, 64), np.float32)
    X, _ = CHANGES[name][1](rows[1:], rows[:1], rng)
    assert (Searcher(X).engine().name == "kd_tree") == suits_a_tree


@pytest.mark.parametrize("name", ["clusters", "missing-codes", "timestamps", "one-hot"])
def test_a_sample_foretells_a_trees_work_below_its_first_levels(name, rng):
    """Which algorithm wins depends on the processor, but the rows that a tree scans do not."""
    rows = rng.standard_normal((100_100, 64), np.float32)
    X, Q = CHANGES[name][1](rows[100:], rows[:100], rng)
    tree = Searcher(X, algorithm="kd_tree")
    trial = try_tree(X, Rows(X, tree.metric).space())
    scanned = tree.nearest(Q, costs.TYPICAL_K).work[EXAMINED] / len(Q)
    assert 1 / 3 < costs.scanned_by_kd_tree(len(X), trial) / scanned < 3


@pytest.mark.parametrize(("count", "expected"), [(10, [0, 9, 18]), (1, [0, 1, 18, 19])])
def test_a_failing_stage_rests_and_is_then_tried_again(count, expected):
    tried = []

    class Failing:
        def attempt(self, queries, _collector):
            tried.append(call)
            return np.ones(len(queries), bool)

    stage = cascade.Stage(Lazy(lambda _workers: Failing(), Workers(1)))
    for call in range(20):  # noqa: B007
        assert stage.attempt(np.zeros((count, 1)), None).all()
    assert tried == expected


@pytest.mark.parametrize("k", [1, 40, 300])
def test_a_few_queries_are_scanned_on_parts_of_the_rows(k, rng, monkeypatch):
    monkeypatch.setattr(naive, "MIN_PART_VALUES", 1)
    X, Q = rng.integers(3, size=(1500, 4)), rng.integers(3, size=(3, 4))
    searcher = Searcher(X, n_jobs=7)
    result = searcher.nearest(Q, k)
    reference.assert_same(result, reference.nearest(X, Q, k))
    assert result.work[EXAMINED] == len(X) * len(Q)
    radius = np.sqrt(k / 5)
    expected = Searcher(X, algorithm="kd_tree").within(Q, radius)
    np.testing.assert_equal(searcher.within(Q, radius), expected)
    assert not searcher.engine()._index.is_built


def test_the_index_is_built_once_enough_queries_have_come(rng):
    X, Q = rng.standard_normal((15_000, 9)), rng.standard_normal((costs.QUERIES_PER_BUILD + 1, 9))
    searcher, built = Searcher(X), []
    for query in Q[:, None]:
        reference.assert_same(searcher.nearest(query, 4), reference.nearest(X, query, 4))
        built.append(searcher.engine()._index.is_built)
    assert built == [False] * costs.QUERIES_PER_BUILD + [True]

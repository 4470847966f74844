import itertools

import numpy as np
import pytest
from scipy import stats

from benchmarks.grouped_outcomes import SIZES, draw_outcomes
from tonari.statistics.intervals import accuracy_interval, difference_p_value


def width(*arguments):
    low, high = accuracy_interval(*arguments)
    return high - low


@pytest.mark.parametrize("rows", [10, 13, 30, 200])
def test_groups_of_one_row_are_covered_at_every_accuracy(rows):
    counts, truth = np.arange(rows + 1), np.linspace(0.0001, 0.9999, 999)[:, None]
    groups = np.arange(rows)
    low, high = np.transpose([accuracy_interval(groups < count, groups) for count in counts])
    coverage = (stats.binom.pmf(counts, rows, truth) * ((low <= truth) & (truth <= high))).sum(1)
    assert coverage.min() >= 0.93


@pytest.mark.parametrize("right", [0, 160, 199, 200])
def test_without_groups_it_is_wilsons(right):
    expected = stats.binomtest(right, 200).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(200) < right) == pytest.approx(tuple(expected))


def test_ten_patients_who_are_all_right_count_as_ten():
    low, high = accuracy_interval(np.ones(200, bool), np.arange(200) // 20)
    assert 0.6 < low < 0.75
    assert high == 1


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("kind", ["correlated", "all or nothing", "a few wholly wrong"])
def test_groups_are_covered(kind, sizes, rng):
    held = []
    for count, accuracy, _ in itertools.product((10, 40), (0.6, 0.9, 0.98), range(50)):
        low, high = accuracy_interval(*draw_outcomes(kind, sizes, count, accuracy, rng))
        held.append(low <= accuracy <= high)
    assert np.mean(held) >= 0.93


def test_groups_of_independent_rows_cost_little_width(rng):
    is_right, rows = rng.random(2000) < 0.8, np.arange(2000)
    assert accuracy_interval(is_right, rows) == accuracy_interval(is_right)
    assert width(is_right, rows // 10, rng.integers(0, 2, 2000)) < 1.15 * width(is_right)


def test_one_group_says_nothing():
    assert accuracy_interval(np.arange(50) < 40, np.full(50, "a")) == (0, 1)


def test_the_paired_test_is_mcnemars_without_groups(rng):
    first, second = rng.random((2, 300)) < [[0.8], [0.7]]
    expected = stats.binomtest(np.sum(first & ~second), np.sum(first != second)).pvalue
    assert difference_p_value(first, second) == pytest.approx(expected)
    assert difference_p_value(second, first) == pytest.approx(expected)
    assert difference_p_value(first, first) == 1
    repeated = (np.repeat(each, 5) for each in (first, second, np.arange(300)))
    assert difference_p_value(*repeated) == pytest.approx(expected)


def test_the_paired_test_counts_every_way_to_swap_groups(rng):
    first, second = rng.random((2, 90)) < [[0.85], [0.6]]
    groups = rng.integers(0, 9, 90)
    leads = np.bincount(groups, first.astype(int) - second)
    totals = np.array(list(itertools.product((-1, 1), repeat=9))) @ leads
    expected = np.mean(np.abs(totals) >= abs(leads.sum()))
    assert difference_p_value(first, second, groups) == pytest.approx(expected)


def test_one_wholly_wrong_group_may_stand_for_several(rng):
    groups = np.arange(600) // 20
    is_right = (groups > 0) & (rng.random(600) < 0.93)
    assert accuracy_interval(is_right, groups, groups % 2)[0] < 0.8

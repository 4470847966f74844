"""The first splits of many points, which are chosen on a sample and made in chunks."""

import itertools

import numpy as np
import pytest
from cases import HARD_DATA, Case

from tonari._utils.workers import Workers
from tonari.search.trees import partition, top_splits
from tonari.search.trees.splitting import MAX_SPLIT_DEPTH


@pytest.fixture(autouse=True)
def few_points_are_many(monkeypatch):
    monkeypatch.setattr(partition, "MIN_SAMPLED_ROWS", 100)
    monkeypatch.setattr("tonari._utils.workers.THREAD_VALUES", 256)
    small = {"SAMPLE": 300, "SAMPLE_PER_PART": 9, "CHUNK_VALUES": 1, "MIN_CHUNK_ROWS": 70}
    for name, value in small.items():
        monkeypatch.setattr(top_splits, name, value)


@pytest.mark.parametrize("name", HARD_DATA)
def test_each_point_is_in_one_leaf_and_the_same_on_any_threads(name, rng):
    points = HARD_DATA[name](rng, (1500, 5)).clip(-1e14, 1e14).astype(np.float32)
    order, starts, depths = found = partition.partition(points, 8, Workers(1))
    np.testing.assert_equal(partition.partition(points, 8, Workers(3)), found)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(points)))
    for start, stop in itertools.pairwise(starts):
        assert 0 < stop - start <= 8
        assert (np.diff(order[start:stop].astype(int)) > 0).all()
    assert depths[0] == depths[-1] == 0 < depths[1:-1].min()
    assert depths.max() <= MAX_SPLIT_DEPTH + 11


def test_points_on_a_line_come_out_in_order_under_one_root(rng):
    points = rng.exponential(size=(1500, 1)).astype(np.float32)
    order, _, depths = partition.partition(points, 1, Workers(2))
    np.testing.assert_array_equal(points[order, 0], np.sort(points[:, 0]))
    assert np.bincount(depths)[1:4].tolist() == [1, 2, 4]


@pytest.mark.parametrize("algorithm", ["kd_tree", "projection"])
@pytest.mark.parametrize("name", HARD_DATA)
def test_searches_stay_exact(algorithm, name, rng):
    rows = HARD_DATA[name](rng, (900, 5))
    Case("euclidean", algorithm).check(rows[:-200], rows[-220:], 7)

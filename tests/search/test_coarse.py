"""The 8-bit screen, which ordinary test data is too small to reach, and what lies behind it."""

import numpy as np
import pytest
import reference
from cases import HARD_DATA, Case

from tonari._numba import host
from tonari.search import coarse, costs
from tonari.search.algorithms.brute import Brute
from tonari.search.searcher import Searcher


@pytest.fixture
def always_coarse(monkeypatch):
    """Where the processor has no byte products, the tile emulates them."""
    monkeypatch.setattr(coarse, "IS_FAST", True)
    monkeypatch.setattr(coarse, "MIN_COLUMNS", 1)
    monkeypatch.setattr(coarse, "MIN_VALUES", 1)
    monkeypatch.setattr(coarse, "MAX_CROWDING", np.inf)
    monkeypatch.setattr(costs, "longest_coarse_list", lambda *_: 1000)


def has_built(lazy):
    return lazy._part is not None


@pytest.mark.usefixtures("always_coarse")
@pytest.mark.parametrize("label", ["euclidean", "cosine", "correlation", "mahalanobis"])
@pytest.mark.parametrize("name", HARD_DATA)
def test_hard_data(label, name, rng):
    for columns in (3, 21, 64):
        rows = HARD_DATA[name](rng, (420, columns))
        Case(label, "brute").check(rows[:-20], rows[-24:], 1, 7, 40)


@pytest.mark.usefixtures("always_coarse")
def test_fine_codes_are_built_only_for_a_query_that_needs_them(rng):
    X, Q = rng.standard_normal((3000, 40)), rng.standard_normal((30, 40)) / 2
    searcher = Searcher(X, algorithm="brute")
    brute, lists = searcher.engine()._algorithm, searcher.nearest(Q, 10)
    reference.assert_same(lists, reference.nearest(X, Q, 10))
    assert not has_built(brute._fine)
    assert lists.work[1] < 40 * len(Q)

    Q[::7] *= 100  # far outside the box that the codes cover
    reference.assert_same(searcher.nearest(Q, 10), reference.nearest(X, Q, 10))
    assert has_built(brute._fine)


@pytest.mark.skipif(not host.HAS_BYTE_PRODUCTS, reason="needs VNNI")
def test_only_data_that_coarse_codes_can_tell_apart_gets_them(rng):
    spread = rng.standard_normal((20_000, 128), np.float32)
    tight = 1e-3 * spread + spread[rng.integers(8, size=len(spread))]
    uses = [Searcher(X, algorithm="brute").engine()._algorithm._coarse for X in (spread, tight)]
    assert [bool(use) for use in uses] == [True, False]


def test_a_projection_hands_long_lists_to_a_scan_of_all_columns(rng, monkeypatch):
    monkeypatch.setattr(costs, "longest_projected_list", lambda *_: 48)
    rows = HARD_DATA["low_rank"](rng, (1020, 70))
    X, Q = rows[20:], rows[:20]
    searcher = Searcher(X, algorithm="projection")
    behind = searcher.engine()._algorithm._unprojected
    for k in (48, 49):
        reference.assert_same(searcher.nearest(Q, k), reference.nearest(X, Q, k))
        assert isinstance(behind._part, Brute) == (k == 49)

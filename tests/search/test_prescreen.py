"""The 8-bit screen, which ordinary test data is too small to reach, and what lies behind it."""

import numpy as np
import pytest
import reference
from cases import HARD_DATA, Case, algorithm_of

from tonari.search import costs
from tonari.search.quantized import prescreen
from tonari.search.searcher import Searcher


@pytest.fixture
def always_prescreen(monkeypatch):
    """Where the processor has no byte products, the tile emulates them."""
    monkeypatch.setattr(prescreen, "IS_FAST", True)
    monkeypatch.setattr(prescreen, "MIN_COLUMNS", 1)
    monkeypatch.setattr(prescreen, "MIN_VALUES", 1)
    monkeypatch.setattr(prescreen, "MAX_CROWDING", np.inf)
    monkeypatch.setattr(costs, "max_prescreened_k", lambda *_: 1000)


@pytest.mark.usefixtures("always_prescreen")
@pytest.mark.parametrize("label", ["euclidean", "cosine", "correlation", "mahalanobis"])
@pytest.mark.parametrize("name", HARD_DATA)
def test_hard_data(label, name, rng):
    for columns in (3, 21, 64):
        rows = HARD_DATA[name](rng, (420, columns))
        Case(label, "brute").check(rows[:-20], rows[-24:], 1, 7, 40)


@pytest.mark.usefixtures("always_prescreen")
def test_16_bit_rows_are_built_only_for_a_query_that_needs_them(rng, monkeypatch):
    monkeypatch.setattr(costs, "verified_in", lambda *_: 1000)  # as for many more rows
    X, Q = rng.standard_normal((3000, 40)), rng.standard_normal((30, 40)) / 2
    searcher = Searcher(X, algorithm="brute")
    brute, result = algorithm_of(searcher), searcher.nearest(Q, 10)
    reference.assert_same(result, reference.nearest(X, Q, 10))
    assert not brute._full_screen.screen.is_built
    assert result.work[1] < 40 * len(Q)

    Q[0, 0] = 5  # a little outside the box, so that its guessed limit fails
    reference.assert_same(searcher.nearest(Q, 10), reference.nearest(X, Q, 10))
    assert not brute._full_screen.screen.is_built

    Q[::7] *= 100  # far outside the box that 8 bits cover
    reference.assert_same(searcher.nearest(Q, 10), reference.nearest(X, Q, 10))
    assert brute._full_screen.screen.is_built


def test_only_data_that_8_bits_can_tell_apart_is_prescreened(rng):
    spread = rng.standard_normal((20_000, 128), np.float32)
    tight = 1e-3 * spread + spread[rng.integers(8, size=len(spread))]
    uses = [algorithm_of(Searcher(X, algorithm="brute"))._rows.prescreen() for X in (spread, tight)]
    assert [bool(use) for use in uses] == [True, False]


def test_a_projection_hands_a_large_k_to_a_scan_of_all_columns(rng, monkeypatch):
    monkeypatch.setattr(costs, "max_projected_k", lambda *_: 48)
    rows = HARD_DATA["low_rank"](rng, (1020, 70))
    X, Q = rows[20:], rows[:20]
    searcher = Searcher(X, algorithm="projection")
    behind = algorithm_of(searcher)._unprojected._full_screen.screen
    for k in (48, 49):
        reference.assert_same(searcher.nearest(Q, k), reference.nearest(X, Q, k))
        assert behind.is_built == (k == 49)

import tracemalloc

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import ALL, CASES, HARD_DATA, PLATFORM_DEPENDENT

from tonari import NearestNeighbors
from tonari._utils import free_memory
from tonari.search.cpu import distinct
from tonari.search.searcher import Searcher


def assert_neighbors(found, matrix, radius, own_rows=False):
    assert len(found[0]) == len(matrix)
    radii = np.broadcast_to(radius, len(matrix))
    for query, (distances, indices) in enumerate(zip(*found, strict=True)):
        order = np.argsort(matrix[query], kind="stable")
        order = order[(matrix[query, order] <= radii[query]) & ~(own_rows & (order == query))]
        reference.assert_same((distances, indices), (matrix[query, order], order))


NAMED_CASES = [case for case in CASES if case.algorithm in ALL and not case.options]
NAMED_CASES = [case for case in NAMED_CASES if case.label != "inner_product"]


@pytest.mark.parametrize(
    "case", [c for c in NAMED_CASES if c.label not in PLATFORM_DEPENDENT], ids=str
)
@pytest.mark.filterwarnings("ignore:metric_params has p")
def test_rows_exactly_at_the_radius_are_included(case, rng):
    for kind in ("gaussian", "few_values", "tight_clusters", "zero_rows", "levels"):
        rows = HARD_DATA[kind](rng, (420, 5))
        X, Q, params = rows[:400], rows[395:], case.params(rows)
        model = NearestNeighbors(metric=case.metric, metric_params=params, algorithm=case.algorithm)
        model.fit(X)
        matrix = reference.distance_matrix(X, Q, case.metric, params)
        for radius in (0, *np.nanquantile(matrix, [0.02, 0.5], method="lower"), np.inf):
            assert_neighbors(model.radius_neighbors(Q, radius), matrix, radius)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_own_rows_among_many_duplicates(form, rng):
    X = rng.integers(7, size=(2100, 2))
    found = NearestNeighbors(radius=1).fit(form(X)).radius_neighbors()
    assert_neighbors(found, reference.distance_matrix(X, X), 1, own_rows=True)


def test_a_graph_stores_distances_of_zero():
    graph = NearestNeighbors(radius=1).fit([[0], [0], [5]]).radius_neighbors_graph(mode="distance")
    assert (graph.indptr.tolist(), graph.indices.tolist()) == ([0, 1, 2, 2], [1, 0])


@pytest.mark.parametrize("radius", [-1, np.nan, "wide"])
def test_a_bad_radius_is_named(radius):
    with pytest.raises(ValueError, match=f"radius is {radius!r}"):
        NearestNeighbors().fit([[0]]).radius_neighbors([[0]], radius)


@pytest.mark.parametrize("own_rows", [False, True])
def test_one_radius_for_each_query(own_rows, rng):
    X, radii = rng.integers(9, size=(300, 2)), rng.choice([0, 1, 2.5, 5, np.inf], 300)
    found = NearestNeighbors().fit(X).radius_neighbors(None if own_rows else X, radii)
    assert_neighbors(found, reference.distance_matrix(X, X), radii, own_rows)


@pytest.mark.parametrize(
    ("radii", "message"), [([1, 2, 3], "each of the 2 queries"), ([1, -2], "-2 for query 1")]
)
def test_bad_radii_are_named(radii, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors().fit([[0]]).radius_neighbors([[0], [1]], radii)


@pytest.mark.parametrize("values", [4, 1000], ids=["duplicates", "distinct"])
def test_long_lists_come_in_bounded_pieces(values, rng, monkeypatch):
    monkeypatch.setattr(distinct, "MAX_BLOCK_NEIGHBORS", 5000)
    X, pieces = rng.integers(values, size=(2100, 2)), []
    Searcher(X).each_within(X[:60], values / 2, lambda _, found: pieces.append(len(found.indices)))
    assert sum(pieces) > 5 * 5000
    assert max(pieces) <= 5000 + len(X)
    found = NearestNeighbors().fit(X).radius_neighbors(X[:60], values / 2)
    assert_neighbors(found, reference.distance_matrix(X, X[:60]), values / 2)


def test_more_pairs_than_memory_holds_are_refused_before_it_is_taken(rng):
    search = NearestNeighbors(radius=2).fit(rng.random((20_000, 2)))
    queries = np.broadcast_to(0.5, (5_000_000, 2))  # 1e11 pairs
    search.radius_neighbors(queries[:1])
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"100,000,000,000 or more pairs .* smaller radius"):
        search.radius_neighbors_graph(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8


def test_pairs_that_a_sample_misses_are_still_counted(rng, monkeypatch):
    monkeypatch.setattr(free_memory, "available_bytes", lambda: 0)
    monkeypatch.setattr("tonari.search.radius.MAX_UNCHECKED_PAIRS", 2500)
    search, radii = NearestNeighbors().fit(rng.random((1000, 2))), np.zeros(1000)
    radii[:2] = 2
    assert search.radius_neighbors_graph(None, radii).nnz == 2 * 999
    radii[2] = 2
    with pytest.raises(ValueError, match="hold 2,500"):
        search.radius_neighbors(None, radii)

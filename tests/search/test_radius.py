import numpy as np
import pytest
import reference
import scipy.sparse
from cases import CASES, HARD_DATA, PLATFORM_DEPENDENT

from tonari import NearestNeighbors


def assert_neighbors(found, matrix, radius, own_rows=False):
    assert len(found[0]) == len(matrix)
    for query, (distances, indices) in enumerate(zip(*found, strict=True)):
        order = np.argsort(matrix[query], kind="stable")
        order = order[(matrix[query, order] <= radius) & ~(own_rows & (order == query))]
        reference.assert_same((distances, indices), (matrix[query, order], order))


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.label not in PLATFORM_DEPENDENT and not c.options], ids=str
)
def test_rows_exactly_at_the_radius_are_included(case, rng):
    for kind in ("gaussian", "few_values", "tight_clusters", "zero_rows"):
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

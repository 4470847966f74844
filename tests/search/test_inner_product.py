"""What the conformance suite does not ask of the inner product: a sharp screen, and refusals."""

import numpy as np
import pytest
import reference
from samples import blobs

import tonari
from tonari.search.searcher import Searcher

PRODUCT = {"metric": "inner_product"}
CHANGES = {
    "as they are": lambda rows, _rng: rows,
    "offset": lambda rows, _rng: rows + 1e4,
    "any length": lambda rows, rng: rows * rng.lognormal(size=(len(rows), 1)),
    "one huge row": lambda rows, _rng: rows * np.where(np.arange(len(rows)) == 99, 1e9, 1)[:, None],
}


@pytest.mark.parametrize("name", CHANGES)
def test_few_rows_are_verified(name, rng):
    rows = CHANGES[name](rng.standard_normal((6000, 40)), rng)
    X, Q = rows[20:], rows[:20] * np.logspace(-9, 9, 20)[:, None]
    found = Searcher(X, "inner_product", algorithm="brute").nearest(Q, 5)
    reference.assert_same(found, reference.nearest(X, Q, 5, "inner_product"))
    assert found.work[1] / len(Q) < 80


def test_the_distance_is_minus_the_product():
    found = tonari.Index([[1, 0], [3, 3], [-2, 0]], "inner_product").query([[1, 0]], 3)
    assert [part.tolist() for part in found] == [[[-3, -1, 2]], [[1, 0, 2]]]


@pytest.mark.parametrize(
    "asking",
    [
        lambda X, _y: tonari.Index(X, **PRODUCT, algorithm="kd_tree"),
        lambda X, _y: tonari.Index(X, **PRODUCT, algorithm="ball_tree"),
        lambda X, _y: tonari.Index(X, **PRODUCT).query(X, 1, eps=0.1),
        lambda X, _y: tonari.NearestNeighbors(**PRODUCT).fit(X).radius_neighbors(X),
        lambda X, _y: tonari.LocalOutlierFactor(**PRODUCT).fit(X),
        lambda X, y: tonari.KNeighborsClassifier(weights="distance", **PRODUCT).fit(X, y),
        lambda X, y: tonari.KNeighborsClassifier(reject_distance=1, **PRODUCT).fit(X, y),
        lambda X, y: tonari.KNeighborsClassifierCV(**PRODUCT).fit(X, y),
        lambda X, y: tonari.KNeighborsRegressor(weights="distance", **PRODUCT).fit(X, y),
        lambda X, y: tonari.EditedNearestNeighbors(weights="distance", **PRODUCT).fit(X, y),
        lambda X, y: tonari.CondensedNearestNeighbors(**PRODUCT).fit(X, y),
        lambda X, y: tonari.bayes_bounds(X, y, **PRODUCT),
        lambda X, y: tonari.train(X, y, reject_rate=0.1, **PRODUCT),
    ],
)
def test_whatever_needs_a_true_distance_refuses_it_by_name(asking):
    with pytest.raises(ValueError, match="inner_product"):
        asking(*blobs())


def test_training_tunes_only_votes_that_suit_it(tmp_path):
    result = tonari.evaluate(*blobs(200), **PRODUCT)
    assert (result.scale, result.weights == "distance") == ("none", False)
    assert result.accuracy > 0.8

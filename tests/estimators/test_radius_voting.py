"""The classifier and the regressor that take every row within a radius."""

import numpy as np
import pytest
from sklearn import neighbors

from tonari import RadiusNeighborsClassifier, RadiusNeighborsRegressor


@pytest.fixture
def problem(rng):
    X = rng.random((300, 2))
    return X, rng.integers(3, size=(300, 2)), np.vstack([rng.random((50, 2)), X[:5]])


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("outputs", [0, slice(None)], ids=["one", "two"])
@pytest.mark.parametrize("own_rows", [False, True])
def test_same_answers_as_scikit_learn(problem, weights, outputs, own_rows):
    X, y, Q = problem
    y, Q, options = y[:, outputs], None if own_rows else Q, {"radius": 0.2, "weights": weights}
    ours, theirs = (
        kind(**options).fit(X, y)
        for kind in (RadiusNeighborsClassifier, neighbors.RadiusNeighborsClassifier)
    )
    np.testing.assert_array_equal(ours.predict(Q), theirs.predict(Q), strict=True)
    np.testing.assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q))
    means = (
        kind(**options).fit(X, y / 7).predict(Q)
        for kind in (RadiusNeighborsRegressor, neighbors.RadiusNeighborsRegressor)
    )
    np.testing.assert_allclose(*means, strict=True)


@pytest.mark.parametrize("kind", [RadiusNeighborsClassifier, RadiusNeighborsRegressor])
def test_a_weight_counts_as_that_many_rows(kind, problem, rng):
    X, y, Q = problem
    counts = rng.integers(4, size=len(X))
    weighted = kind(0.25).fit(X, y[:, 0], counts)
    repeated = kind(0.25).fit(X.repeat(counts, axis=0), y[:, 0].repeat(counts))
    np.testing.assert_allclose(weighted.predict(Q), repeated.predict(Q))


def test_a_query_with_no_votes_gets_the_outlier_label():
    X, y, Q = [[0], [1], [5], [9]], ["a", "b", "b", "a"], [[0], [20], [9]]
    model = RadiusNeighborsClassifier(0.5)
    with pytest.raises(ValueError, match="2 queries, the first being query 1"):
        model.fit(X, y, [1, 1, 1, 0]).predict(Q)
    model.set_params(outlier_label="most_frequent").fit(X, y, [1, 1, 1, 0])
    assert model.predict_proba(Q).tolist() == [[1, 0], [0, 1], [0, 1]]
    model.set_params(outlier_label="unknown").fit(X, y)
    with pytest.warns(UserWarning, match="unknown is not in training classes"):
        found = model.predict(Q), model.predict_proba(Q)
    assert [each.tolist() for each in found] == [["a", "unknown", "a"], [[1, 0], [0, 0], [1, 0]]]


def test_a_query_with_no_votes_has_no_mean():
    model = RadiusNeighborsRegressor(0.5).fit([[0], [9]], [3, 4])
    with pytest.warns(UserWarning, match="1 of the 2 predictions are NaN"):
        np.testing.assert_array_equal(model.predict([[5], [9]]), [np.nan, 4])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"radius": -1}, ValueError, "radius is -1"),
        ({"weights": "near"}, ValueError, "weights is 'near'"),
        ({"outlier_label": "none"}, TypeError, "same type as those in y"),
        ({"outlier_label": [0, 1]}, ValueError, "2 labels, but y has 1 column"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        RadiusNeighborsClassifier(**options).fit([[0], [1]], [0, 1])

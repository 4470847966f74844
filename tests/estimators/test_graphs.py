"""Neighbor graphs, and the outlier factor."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import neighbors

import tonari


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize(
    ("name", "size"), [("kneighbors_graph", 4), ("radius_neighbors_graph", 0.5)]
)
def test_functions_give_scikit_learns_graphs(name, size, mode, include_self, rng):
    X, options = rng.random((60, 3)), {"mode": mode, "include_self": include_self, "p": 1}
    expected = getattr(neighbors, name)(X, size, **options)
    frame = pd.DataFrame(X, columns=list("abc"))
    for given in (X, frame, tonari.NearestNeighbors(p=1).fit(frame)):
        found = getattr(tonari, name)(given, size, **options)
        assert (type(found), found.nnz) == (type(expected), expected.nnz)
        np.testing.assert_allclose(found.toarray(), expected.toarray())


def test_a_fitted_estimators_metric_must_be_the_one_asked_for():
    with pytest.raises(ValueError, match="p is 2, but X was fitted with 1"):
        tonari.kneighbors_graph(tonari.NearestNeighbors(p=1).fit(np.eye(3)), 1)


def test_a_row_is_left_out_by_its_number_among_duplicates():
    assert tonari.kneighbors_graph(np.zeros((4, 1)), 2).indices.tolist() == [1, 2, 0, 2, 0, 1, 0, 1]


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("name", ["KNeighborsTransformer", "RadiusNeighborsTransformer"])
def test_transformers_give_scikit_learns_graphs(name, mode, rng):
    X, Q = 2 * rng.random((2, 60, 3))
    ours, theirs = (getattr(library, name)(mode=mode).fit(X) for library in (tonari, neighbors))
    np.testing.assert_allclose(ours.transform(Q).toarray(), theirs.transform(Q).toarray())
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("contamination", ["auto", 0.2])
def test_outlier_factors_are_scikit_learns(contamination, rng):
    X, Q = rng.standard_t(3, (2, 150, 3))
    ours, theirs = (
        library.LocalOutlierFactor(7, contamination=contamination)
        for library in (tonari, neighbors)
    )
    np.testing.assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X), strict=True)
    np.testing.assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    for method in ("predict", "decision_function", "score_samples"):
        found = (getattr(each.set_params(novelty=True), method)(Q) for each in (ours, theirs))
        np.testing.assert_allclose(*found)
    np.testing.assert_array_equal(ours.predict(), theirs.predict())


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {"contamination": 0.6}, "contamination is 0.6"),
        (np.eye(3), {"novelty": "yes"}, "novelty is 'yes'"),
        ([[0], [1], [np.nan]], {"metric": "nan_euclidean"}, "has no density"),
    ],
)
def test_outlier_factor_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        tonari.LocalOutlierFactor(1, **options).fit(X)


@pytest.mark.filterwarnings("ignore:Duplicate values are leading to incorrect results. Inc")
@pytest.mark.parametrize("novelty", [False, True])
@pytest.mark.parametrize("scale", [1, 1e-6])  # at the second, no factor is large enough to show it
def test_duplicates_that_mislead_the_outlier_factor_get_a_warning(rng, novelty, scale):
    X = scale * np.vstack([np.zeros((12, 2)), rng.normal(size=(60, 2))])
    with pytest.warns(UserWarning, match="Duplicate values"):
        ours = tonari.LocalOutlierFactor(6, novelty=novelty).fit(X)
    theirs = neighbors.LocalOutlierFactor(6, novelty=novelty).fit(X)
    np.testing.assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    with warnings.catch_warnings(action="error"):
        tonari.LocalOutlierFactor(12, novelty=novelty).fit(X)


def test_duplicates_far_from_all_other_rows_mislead_only_about_new_ones(rng):
    X = np.vstack([np.full((12, 2), 100), rng.normal(size=(60, 2))])
    with warnings.catch_warnings(action="error"):
        tonari.LocalOutlierFactor(6).fit(X)
    with pytest.warns(UserWarning, match="Duplicate values"):
        tonari.LocalOutlierFactor(6, novelty=True).fit(X)

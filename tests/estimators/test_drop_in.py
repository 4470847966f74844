"""Changing one import from scikit-learn's must change no answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from expected_failures import WEIGHTS_AS_REPEATS
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from tonari import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

SKLEARN_METRICS = sorted({name for names in neighbors.VALID_METRICS.values() for name in names})


@pytest.fixture
def problem(rng):
    X = rng.standard_normal((260, 6))
    y = (X[:, 0] + rng.standard_normal(260) > 0) + 2 * (X[:, 1] > 0)
    return X[:200], y[:200], X[200:]


def expected_failures(estimator):
    shape = {"check_estimators_nan_inf": "its queries also have the wrong shape, named first"}
    return WEIGHTS_AS_REPEATS | (shape if estimator.metric == "precomputed" else {})


@parametrize_with_checks(
    [
        KNeighborsClassifier(),
        KNeighborsClassifier(weights="distance", metric="cosine"),
        KNeighborsClassifier(metric="precomputed"),
        KNeighborsRegressor(),
        NearestNeighbors(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), NearestNeighbors()], ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda d: np.exp(-d / d.mean())])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_same_votes(problem, weights, outputs, leave_one_out):
    X, y, Q = problem
    Q = None if leave_one_out else np.vstack([Q, X[:5]])
    y = y if outputs == 1 else np.column_stack([y, y % 2, y[::-1]])
    ours = KNeighborsClassifier(6, weights=weights).fit(X, y)
    theirs = neighbors.KNeighborsClassifier(6, weights=weights, algorithm="kd_tree").fit(X, y)
    np.testing.assert_array_equal(ours.predict(Q), theirs.predict(Q), strict=True)
    shares = (
        np.hstack(s) if outputs > 1 else s for s in (ours.predict_proba(Q), theirs.predict_proba(Q))
    )
    np.testing.assert_allclose(*shares)
    if outputs == 1:
        asked, weight = None if leave_one_out else X + 0.5, np.arange(len(X))
        assert ours.score(asked, y, weight) == pytest.approx(theirs.score(asked, y, weight))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("metric", SKLEARN_METRICS)
def test_every_metric_name_gives_the_same_distances(metric, rng):
    X = rng.random((90, 2 if metric == "haversine" else 12))
    X = X if metric == "haversine" else X * (rng.random(X.shape) < 0.6)
    X, Q = X[:70], X[70:]
    if metric == "nan_euclidean":
        X[::3, 2] = Q[::2, 4] = np.nan
    if metric == "precomputed":
        X, Q = rng.random((70, 70)), rng.random((20, 70))
    params = {
        "seuclidean": {"V": X.var(axis=0)},
        "mahalanobis": {"VI": np.linalg.pinv(np.cov(np.nan_to_num(X).T))},
        "pyfunc": {"func": lambda a, b: np.abs(a - b).sum() ** 0.5},
    }.get(metric)
    options = {"metric": metric, "metric_params": params, "p": 3}
    algorithm = "brute" if metric in neighbors.VALID_METRICS["brute"] else "ball_tree"
    theirs = neighbors.NearestNeighbors(algorithm=algorithm, **options).fit(X)
    if metric == "p":  # scikit-learn ignores `p` under this alias
        theirs = neighbors.NearestNeighbors(p=3).fit(X)
    for algorithm in ("auto", "brute"):
        ours = NearestNeighbors(algorithm=algorithm, **options).fit(X)
        np.testing.assert_allclose(ours.kneighbors(Q)[0], theirs.kneighbors(Q)[0], atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"p": 1},
        {"p": np.inf},
        {"p": 2.5, "metric_params": {"w": np.arange(6.0)}},
        {"metric": "l2"},
        {"metric": "mahalanobis", "metric_params": {"V": np.diag(np.arange(1.0, 7))}},
        {"metric": lambda a, b, scale: scale * np.abs(a - b).max(), "metric_params": {"scale": 3}},
    ],
)
def test_same_fitted_attributes_and_neighbours(problem, options):
    X, y, Q = problem
    ours, theirs = (
        kind(**options).fit(X, y) for kind in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    for name in (
        "classes_",
        "effective_metric_",
        "effective_metric_params_",
        "n_features_in_",
        "n_samples_fit_",
        "outputs_2d_",
    ):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_array_equal(ours.kneighbors(Q, 9, False), theirs.kneighbors(Q, 9, False))
    np.testing.assert_allclose(ours.kneighbors(Q)[0], theirs.kneighbors(Q)[0])


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("own_rows", [False, True])
def test_same_graphs_and_radius_lists(problem, mode, own_rows):
    X, y, Q = problem
    Q = None if own_rows else Q
    ours, theirs = (
        kind(radius=1.7).fit(X) for kind in (NearestNeighbors, neighbors.NearestNeighbors)
    )
    for found, expected in (
        (ours.kneighbors_graph(Q, 4, mode), theirs.kneighbors_graph(Q, 4, mode)),
        (
            KNeighborsClassifier().fit(X, y).kneighbors_graph(Q, mode=mode),
            theirs.kneighbors_graph(Q, mode=mode),
        ),
        (ours.radius_neighbors_graph(Q, mode=mode), theirs.radius_neighbors_graph(Q, mode=mode)),
    ):
        assert type(found) is type(expected)
        np.testing.assert_allclose(found.toarray(), expected.toarray())
    found, expected = (
        model.radius_neighbors(Q, 1.4, sort_results=True) for model in (ours, theirs)
    )
    assert found[1].dtype == object
    assert [row.tolist() for row in found[1]] == [row.tolist() for row in expected[1]]
    np.testing.assert_allclose(np.concatenate(found[0]), np.concatenate(expected[0]))


def test_a_precomputed_sparse_graph_in_a_pipeline(problem):
    X, y, Q = problem
    graph = neighbors.KNeighborsTransformer(n_neighbors=8)
    model = make_pipeline(graph, KNeighborsClassifier(metric="precomputed")).fit(X, y)
    np.testing.assert_array_equal(model.predict(Q), KNeighborsClassifier().fit(X, y).predict(Q))
    model[-1].set_params(n_neighbors=20)
    with pytest.raises(ValueError, match=r"20 neighbors .* only 9"):
        model.predict(Q)


def test_grid_search_over_a_pipeline(problem):
    X, y, _ = problem
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 9], "kneighborsclassifier__p": [1, 2]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid).fit(
            pd.DataFrame(X), pd.Series(y)
        )
        for kind in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    np.testing.assert_allclose(
        *(search.cv_results_["mean_test_score"] for search in (ours, theirs))
    )


def test_cross_validation_slices_precomputed_distances_both_ways(problem):
    X, y, _ = problem
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    np.testing.assert_array_equal(
        cross_val_score(KNeighborsClassifier(metric="precomputed"), distances, y),
        cross_val_score(KNeighborsClassifier(), X, y),
    )


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_pickles_hold_no_search_structure(problem, form):
    X, y, Q = problem
    model = KNeighborsClassifier(3, weights="distance").fit(form(X), y)
    stored = pickle.dumps(model)
    assert b"tonari.search" not in stored
    assert b"numba" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(Q), model.predict_proba(Q))
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_column_weights_that_scikit_learn_passes_to_scipy(metric, rng):
    X, Q, w = rng.random((40, 5)), rng.random((9, 5)), rng.random(5)
    found = NearestNeighbors(metric=metric, metric_params={"w": w}).fit(X).kneighbors(Q)[0]
    np.testing.assert_array_equal(found, np.sort(cdist(Q, X, metric, w=w))[:, :5])


def test_weights_functions_that_scikit_learn_takes(rng):
    X, y = rng.random((40, 3)), np.arange(40) % 3
    for weights in (lambda d: 1 / d, lambda d: np.array([[5.0, 4, 2, 1.5, 1]])):
        with np.errstate(divide="ignore"):
            found = KNeighborsClassifier(weights=weights).fit(X, y).predict(X)
            expected = neighbors.KNeighborsClassifier(
                weights=lambda d, w=weights: w(d) * np.ones(d.shape)
            )
            np.testing.assert_array_equal(found, expected.fit(X, y).predict(X))


@pytest.mark.parametrize("weights", [[1, 2], [0, 0, 0], [1, np.nan, 1]], ids=str)
def test_bad_sample_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        KNeighborsClassifier(1).fit(np.eye(3), [0, 1, 0]).score(np.eye(3), [0, 1, 0], weights)

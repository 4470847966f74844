"""What every estimator beyond the k-nearest classifier and regressor must do."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import impute, neighbors
from sklearn.base import clone
from sklearn.metrics import DistanceMetric
from sklearn.utils import estimator_checks

import tonari

FAMILY = [
    tonari.RadiusNeighborsClassifier(outlier_label="most_frequent"),
    tonari.RadiusNeighborsRegressor(),
    tonari.KNeighborsTransformer(),
    tonari.RadiusNeighborsTransformer(),
    tonari.LocalOutlierFactor(),
    tonari.LocalOutlierFactor(novelty=True),
    tonari.KNNImputer(add_indicator=True),
]
each_estimator = pytest.mark.parametrize("estimator", FAMILY, ids=repr)


def namesake(name):
    return getattr(neighbors, name, None) or getattr(impute, name)


def answer(fitted, Q):
    if hasattr(fitted, "transform"):
        found = fitted.transform(Q)
        return found.toarray() if scipy.sparse.issparse(found) else found
    return fitted.predict(Q) if hasattr(fitted, "predict") else fitted.kneighbors(Q)[0]


@pytest.fixture
def problem(rng):
    return rng.random((80, 3)), rng.integers(3, size=80), rng.random((20, 3))


@pytest.mark.filterwarnings("ignore::UserWarning")
@each_estimator
def test_estimator_checks(estimator):
    estimator_checks.check_estimator(estimator)
    name = type(estimator).__name__
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out(name, estimator)
        estimator_checks.check_transformer_get_feature_names_out_pandas(name, estimator)
        estimator_checks.check_get_feature_names_out_error(name, estimator)
        estimator_checks.check_set_output_transform_pandas(name, estimator)


@pytest.mark.parametrize(
    "name",
    sorted({type(e).__name__ for e in FAMILY} | {"kneighbors_graph", "radius_neighbors_graph"}),
)
def test_signatures_begin_as_scikit_learns(name):
    ours, theirs = (
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(each).parameters.values()]
        for each in (getattr(tonari, name), namesake(name))
    )
    assert ours[: len(theirs)] == theirs


@each_estimator
def test_fitted_attributes_and_methods_include_scikit_learns(estimator, problem):
    X, y, _ = problem
    theirs = namesake(type(estimator).__name__)()
    theirs.set_params(**{name: getattr(estimator, name) for name in theirs.get_params()}).fit(X, y)
    public = {name for name in dir(theirs) if name[0] != "_" and hasattr(theirs, name)}
    ours = clone(estimator).fit(X, y)
    # scikit-learn keeps both of these, with None in the one that is not a parameter.
    assert {name for name in public if not hasattr(ours, name)} <= {"radius", "n_neighbors"}


@each_estimator
def test_a_fitted_estimator_owns_its_data_and_pickles_plainly(estimator, problem):
    X, y, Q = problem
    fitted = clone(estimator).fit(X, y)
    expected, stored = answer(fitted, Q), pickle.dumps(fitted)
    assert not any(word in stored for word in (b"tonari.search", b"tonari.voting", b"sklearn"))
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(answer(fitted, Q), expected)
    np.testing.assert_array_equal(answer(pickle.loads(stored), Q), expected)


@each_estimator
def test_a_refused_fit_leaves_the_last_one_whole(estimator, problem):
    X, y, Q = problem
    fitted = clone(estimator).fit(X, y)
    expected = answer(fitted, Q)
    with pytest.raises(ValueError, match="infinity"):
        fitted.fit(np.full((9, 5), np.inf), y[:9])
    np.testing.assert_array_equal(answer(fitted, Q), expected)


@pytest.mark.parametrize("algorithm", ["auto", "kd_tree", "ball_tree"])
@pytest.mark.parametrize(
    ("name", "options"), [("manhattan", {}), ("minkowski", {"p": 3}), ("canberra", {})]
)
def test_metric_objects(name, options, algorithm, problem):
    X, _, Q = problem
    metric = DistanceMetric.get_metric(name, **options)
    search = tonari.NearestNeighbors(metric=metric, algorithm=algorithm).fit(X)
    found = pickle.loads(pickle.dumps(search)).kneighbors(Q)[0]
    np.testing.assert_allclose(found, np.sort(metric.pairwise(Q, X))[:, :5])
    if algorithm != "auto":
        assert search.algorithm_ == (algorithm if name == "manhattan" else "brute")


@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("canberra", np.asarray),
        ("braycurtis", np.asarray),
        (lambda a, b: abs(a - b).max(), np.asarray),
        ("euclidean", scipy.sparse.csr_array),
    ],
)
def test_brute_force_stands_in_for_a_tree_that_scikit_learn_would_take(metric, form, problem):
    X, _, Q = problem
    search = tonari.NearestNeighbors(metric=metric, algorithm="ball_tree").fit(form(X))
    theirs = neighbors.NearestNeighbors(metric=metric, algorithm="ball_tree").fit(X)
    assert search.algorithm_ == "brute"
    np.testing.assert_array_equal(search.kneighbors(Q)[1], theirs.kneighbors(Q)[1])


def test_fitting_on_another_estimator_keeps_its_rows_and_their_names(problem):
    X, y, Q = (pd.DataFrame(each) for each in problem)
    X.columns = Q.columns = ["a", "b", "c"]
    model = tonari.KNeighborsRegressor().fit(tonari.NearestNeighbors().fit(X), y)
    np.testing.assert_array_equal(model.predict(Q), clone(model).fit(X, y).predict(Q))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(Q[["b", "a", "c"]])
    with pytest.raises(ValueError, match="keeps its rows private"):
        model.fit(neighbors.NearestNeighbors().fit(X), y)


@pytest.mark.parametrize("kind", [neighbors.KDTree, neighbors.BallTree])
def test_fitting_on_a_tree_needs_its_metric(kind, problem):
    X, _, Q = problem
    tree = kind(X, metric="manhattan")
    found = tonari.NearestNeighbors(p=1).fit(tree).kneighbors(Q, 4)
    np.testing.assert_allclose(found, tree.query(Q, 4))
    with pytest.raises(ValueError, match="Give the estimator the tree's metric"):
        tonari.NearestNeighbors().fit(tree)

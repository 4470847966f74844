"""`LearnedDistance`, as a scikit-learn user meets it."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tonari import KNeighborsClassifier, LearnedDistance


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 6)), columns=list("abcdef"))
    X["shop"] = rng.choice(["Kyoto", "Osaka", "Nara", None], 500)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 500), "D")
    X.loc[rng.random(500) < 0.2, "b"] = np.nan
    is_on = ((X["a"] > 0) ^ (X["shop"] == "Kyoto")) | X["b"].isna()
    return X, np.where(is_on, "on", "off")


@pytest.fixture(scope="module")
def fitted(table):
    X, y = table
    return LearnedDistance().fit(X[:300], y[:300])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Only scaled the columns")
def test_scikit_learns_checks():
    check_estimator(LearnedDistance(), on_skip=None)


def test_categories_and_missing_values_are_learned_from(table, fitted):
    (X, y), clf = table, KNeighborsClassifier()
    clf.fit(fitted.transform(X[:300]), y[:300])
    assert clf.score(fitted.transform(X[300:]), y[300:]) > 0.93


def test_columns_match_by_name_and_a_row_maps_alone(table, fitted):
    X = table[0]
    whole = fitted.transform(X)
    assert np.array_equal(fitted.transform(X[X.columns[::-1]]), whole)
    for row in range(12):
        assert np.array_equal(fitted.transform(X[row : row + 1])[0], whole[row])
    assert np.isfinite(fitted.transform(X[:1].assign(shop="Kobe", a=np.nan))).all()
    assert len(fitted.get_feature_names_out()) == whole.shape[1]
    with pytest.raises(ValueError, match="shop"):
        fitted.transform(X.drop(columns="shop"))


def test_a_pickle_names_no_inner_class(table, fitted):
    whole, stored = fitted.transform(table[0]), pickle.dumps(fitted, protocol=2)
    assert re.findall(rb"tonari[\w.]*", stored) == [b"tonari.estimators.learned_distance"]
    assert np.array_equal(pickle.loads(stored).transform(table[0]), whole)


def test_arrays_sparse_rows_and_frames_give_one_map(rng):
    X, y = rng.normal(size=(60, 3)).clip(0), np.arange(60) % 2
    forms = np.asarray, scipy.sparse.csr_array, pd.DataFrame
    first, *others = (LearnedDistance().fit_transform(form(X), y) for form in forms)
    assert all(np.array_equal(first, other) for other in others)


def test_a_nan_that_training_never_met_counts_as_the_median(rng):
    X = rng.normal(size=(61, 2))
    fitted = LearnedDistance().fit(X, X[:, 0] > 0)
    found, expected = fitted.transform([[np.nan, 1], [np.median(X[:, 0]), 1]])
    assert np.array_equal(found, expected)


def test_seed_groups_and_class_weights_reach_the_learner(rng):
    X, y, groups = rng.normal(size=(60, 2)), np.arange(60) % 3 == 0, list("abcdefghijkl" * 5)
    found = [
        LearnedDistance().fit_transform(X, y),
        LearnedDistance(1).fit_transform(X, y),
        LearnedDistance(class_weight="balanced").fit_transform(X, y),
        LearnedDistance(class_weight={True: 9}).fit_transform(X, y),
        LearnedDistance().fit_transform(X, y, groups=groups),
    ]
    assert len({each.tobytes() for each in found}) == len(found)


@pytest.mark.parametrize("columns", [2, 400])
def test_too_few_rows_are_only_scaled_with_a_warning(columns, rng):
    y = np.arange(20) % 2
    X = (rng.normal(size=(20, columns)) + 9 * y[:, None]) * np.geomspace(1, 1e6, columns)
    pipeline = make_pipeline(LearnedDistance(), KNeighborsClassifier(1))
    with pytest.warns(UserWarning, match="at least 50 rows, and there are 10"):
        assert pipeline.fit(X[:10], y[:10]).score(X[10:], y[10:]) == 1


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"random_state": -1}, {}, "random_state is -1"),
        ({"n_jobs": 0}, {}, "n_jobs is 0"),
        ({"class_weight": {1: 2}}, {}, "class_weight names 1"),
        ({}, {"groups": [1, 2]}, "groups has shape"),
        ({}, {"groups": [None] * 500}, "groups has no value at row 0"),
        ({}, {"y": np.linspace(0, 1, 500)}, "continuous"),
        ({}, {"X": np.full((500, 2), np.inf)}, "infinity"),
    ],
)
def test_bad_input_is_named_and_the_last_map_stays(options, given, message, table, fitted):
    (X, y), again = table, pickle.loads(pickle.dumps(fitted))
    with pytest.raises(ValueError, match=message):
        again.set_params(**options).fit(**{"X": X, "y": y} | given)
    assert np.array_equal(again.set_params(n_jobs=1).transform(X), fitted.transform(X))

"""The interface that both samplers share."""

import pickle

import imblearn.pipeline
import imblearn.under_sampling
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from reduction import plain
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tonari
from tonari.reduction.condensing import METHODS, CondensedNearestNeighbors
from tonari.reduction.editing import EditedNearestNeighbors


@pytest.fixture(params=[EditedNearestNeighbors, CondensedNearestNeighbors])
def sampler(request):
    return request.param()


@pytest.fixture
def data(rng):
    return plain.noisy_grid(rng, 150, side=1000)


@pytest.mark.filterwarnings("ignore:Editing dropped every row", "ignore:1-NN gets")
@parametrize_with_checks([EditedNearestNeighbors(), CondensedNearestNeighbors()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_frames_keep_their_index_columns_and_types(sampler, data):
    X = pd.DataFrame(data[0], columns=list("abc"), index=np.arange(150)[::-1] * 2)
    X = X.astype({"a": "int16", "b": "Int64"})
    y = pd.Series(pd.Categorical.from_codes(data[1], ["x", "y", "z"]), X.index, name="kind")
    X_kept, y_kept = sampler.fit_resample(X, y)
    kept = clone(sampler).fit(*data).sample_indices_
    pd.testing.assert_frame_equal(X_kept, X.iloc[kept])
    pd.testing.assert_series_equal(y_kept, y.iloc[kept])
    assert sampler.feature_names_in_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        (np.float32, np.ndarray),
        (np.ndarray.tolist, list),
        (scipy.sparse.csr_matrix, scipy.sparse.csr_matrix),
        (scipy.sparse.csc_array, scipy.sparse.csc_array),
        (scipy.sparse.coo_array, scipy.sparse.csr_array),
    ],
)
def test_returns_the_kind_of_table_given(sampler, data, given, returned):
    X, y = data
    X_kept, y_kept = sampler.fit_resample(given(X), y.tolist())
    assert type(X_kept) is returned
    dense = X_kept.toarray() if scipy.sparse.issparse(X_kept) else X_kept
    np.testing.assert_array_equal(dense, X[sampler.sample_indices_])
    assert y_kept == y[sampler.sample_indices_].tolist()


@pytest.mark.parametrize("given", [tuple, pd.Index, pd.Categorical, pa.array])
def test_returns_the_kind_of_labels_given(sampler, data, given):
    X, y = data
    _, y_kept = sampler.fit_resample(as_arrow(X), given(y))
    assert type(y_kept) is (list if given is tuple else type(given(y)))
    np.testing.assert_array_equal(np.asarray(y_kept), y[sampler.sample_indices_])


def as_arrow(table):
    return pa.table({str(at): column for at, column in enumerate(table.T)})


def test_input_is_unchanged_and_not_shared(sampler):
    X, y = np.array([[0.0], [1], [2], [3]]), np.zeros(4, int)
    X.flags.writeable = y.flags.writeable = False
    X_kept, y_kept = sampler.fit_resample(X, y)
    assert not np.shares_memory(X_kept, X)
    assert not np.shares_memory(y_kept, y)


@pytest.mark.parametrize("given", [np.asarray, np.ndarray.tolist, pd.DataFrame, as_arrow])
def test_precomputed_distances_come_back_square(sampler, data, given):
    D = plain.distance_matrix(data[0])
    D_kept, _ = sampler.set_params(metric="precomputed").fit_resample(given(D), data[1])
    kept = sampler.sample_indices_
    np.testing.assert_array_equal(D_kept, D[np.ix_(kept, kept)])


def test_the_recipe_in_a_pipeline_reduces_only_the_training_rows(data):
    X, y = data
    steps = EditedNearestNeighbors(), CondensedNearestNeighbors(), tonari.KNeighborsClassifier(1)
    pipeline = imblearn.pipeline.make_pipeline(StandardScaler(), *steps)
    grid = {"editednearestneighbors__n_neighbors": [3, 5]}
    best = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y).best_estimator_

    scaled = StandardScaler().fit_transform(X)
    kept = clone(best[2]).fit_resample(*clone(best[1]).fit_resample(scaled, y))
    assert best[-1].n_samples_fit_ == len(kept[1]) < len(y) / 3
    np.testing.assert_array_equal(best.predict(X), clone(best[3]).fit(*kept).predict(scaled))


def test_editing_agrees_with_imbalanced_learn_where_no_distances_or_votes_tie(rng):
    """It gives a tied vote to the smallest label."""
    X = rng.standard_normal((300, 2))
    peer = imblearn.under_sampling.EditedNearestNeighbours(kind_sel="mode", sampling_strategy="all")
    for classes in (2, 4):
        y = rng.integers(classes, size=300)
        peer.fit_resample(X, y)
        ours = EditedNearestNeighbors().fit(X, y)
        is_decided = tonari.KNeighborsClassifier(3).fit(X, y).predict_proba(None).max(axis=1) > 0.5
        assert is_decided.all() == (classes == 2)
        assert not is_decided[np.setxor1d(ours.sample_indices_, peer.sample_indices_)].any()


@pytest.mark.filterwarnings("ignore:Editing dropped every row", "ignore:1-NN gets")
@pytest.mark.parametrize(
    "sampler",
    [
        EditedNearestNeighbors(),
        EditedNearestNeighbors(2, None),
        EditedNearestNeighbors(4, 2, weights="distance"),
        EditedNearestNeighbors(4, weights="softmax"),
        *map(CondensedNearestNeighbors, METHODS),
    ],
    ids=repr,
)
@pytest.mark.parametrize("side", [4, 1000])
def test_no_class_gains_by_its_spelling(sampler, side, rng):
    X, y = rng.integers(side, size=(150, 3)), rng.integers(4, size=150)
    first = clone(sampler).fit(X, y)
    for spelling in ("dcba", "bcda", "cadb"):
        names = np.array(list(spelling))
        again = clone(sampler).fit(X, names[y])
        for attribute in (name for name in vars(first) if name.endswith("_")):
            expected = getattr(first, attribute)
            if attribute == "suggested_labels_":
                expected = names[expected]
            elif attribute == "lost_classes_":
                expected = np.sort(names[expected])
            np.testing.assert_array_equal(getattr(again, attribute), expected, err_msg=attribute)


def test_pickles_hold_only_parameters_and_arrays(sampler, data):
    state = vars(pickle.loads(pickle.dumps(sampler.fit(*data))))
    np.testing.assert_equal(state, vars(sampler))
    assert {type(value) for value in state.values()} <= {np.ndarray, int, float, str, type(None)}


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [[0], [1], [np.nan], [3]], [0] * 4, "NaN at row 2, column 0"),
        ({}, [[0]] * 4, [0] * 3, r"y has shape \(3,\), but X has 4 rows"),
        ({}, [[0]] * 4, None, "requires y"),
        ({}, [[0]] * 4, [0, 0, 0, np.nan], "no label .* at row 3"),
        ({}, [[0]] * 4, [0.5] * 4, "continuous"),
        ({}, [[0]] * 4, np.eye(4), r"one label a row.*argmax"),
        ({"metric": "precomputed"}, [[0]] * 4, [0] * 4, "must be square"),
        ({"metric": "near"}, [[0]] * 4, [0] * 4, "metric is 'near'"),
        ({"algorithm": "fast"}, [[0]] * 4, [0] * 4, "algorithm is 'fast'"),
        ({"n_jobs": 0}, [[0]] * 4, [0] * 4, "n_jobs is 0"),
        ({"device": "abacus"}, [[0]] * 4, [0] * 4, "device is 'abacus'"),
    ],
)
def test_a_refused_fit_leaves_the_last_one_whole(sampler, data, options, X, y, message):
    before = dict(vars(sampler.fit(*data).set_params(**options)))
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(X, y)
    np.testing.assert_equal(vars(sampler), before)

"""`KNNImputer`, against scikit-learn's and against its definition."""

import numpy as np
import pandas as pd
import pytest
import reference
from sklearn import impute

from tonari import KNNImputer
from tonari.estimators import imputer


def with_missing(rng, rows, fractions):
    return np.where(rng.random(rows.shape) < fractions, np.nan, rows)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("marker", [np.nan, -99])
@pytest.mark.parametrize("fractions", [0.1, 0.7, [0, 0.1, 0.9, 0.99, 1]], ids=str)
def test_same_values_as_scikit_learn(fractions, marker, weights, rng):
    X, Q = np.nan_to_num(with_missing(rng, rng.random((2, 200, 5)), fractions), nan=marker)
    options = {"missing_values": marker, "weights": weights, "add_indicator": True}
    ours, theirs = KNNImputer(**options).fit(X), impute.KNNImputer(**options).fit(X)
    np.testing.assert_allclose(ours.transform(Q), theirs.transform(Q), rtol=1e-6)
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    np.testing.assert_array_equal(ours.indicator_.features_, theirs.indicator_.features_)


def test_tied_donors_go_by_row_number_in_any_batch(rng, monkeypatch):
    X = with_missing(rng, rng.integers(3, size=(150, 4)), [0.1, 0.3, 0.5, 0.9])
    distances, expected = reference.distance_matrix(X, X, "nan_euclidean"), X.copy()
    for row, column in np.argwhere(np.isnan(X)):
        order = np.argsort(distances[row], kind="stable")
        donors = order[~np.isnan(X[order, column] + distances[row, order])][:3]
        expected[row, column] = (
            X[donors, column].mean() if len(donors) else np.nanmean(X[:, column])
        )
    np.testing.assert_allclose(found := KNNImputer(n_neighbors=3).fit_transform(X), expected)
    monkeypatch.setattr(imputer, "MAX_BATCH_NEIGHBORS", 100)
    np.testing.assert_array_equal(KNNImputer(n_neighbors=3).fit_transform(X), found)


@pytest.mark.parametrize("marker", [np.nan, -1])
def test_a_callable_sees_rows_as_they_were_given(marker, rng):
    def metric(a, b, missing_values):
        is_shared = (a != missing_values) & (b != missing_values) & ~np.isnan(a + b)
        return np.abs(a - b)[is_shared].sum()

    X = np.nan_to_num(with_missing(rng, rng.random((30, 3)), [0, 0.2, 0.7]), nan=marker)
    options = {"metric": metric, "missing_values": marker, "n_neighbors": 2}
    found = (kind(**options).fit_transform(X) for kind in (KNNImputer, impute.KNNImputer))
    np.testing.assert_allclose(*found)


def test_input_is_never_changed():
    X = np.array([[0, 1], [1, np.nan]])
    assert KNNImputer(copy=False).fit_transform(X).tolist() == [[0, 1], [1, 1]]
    assert np.isnan(X[1, 1])


@pytest.mark.parametrize("marker", [np.nan, None, pd.NA], ids=str)
def test_data_frames_keep_their_names_and_empty_columns(marker):
    X = pd.DataFrame({"a": [1, 2, 9], "b": [10, None, 90], "c": [None] * 3}, dtype="Int64")
    model = KNNImputer(missing_values=marker, n_neighbors=1, keep_empty_features=True)
    filled = model.set_output(transform="pandas").fit_transform(X)
    assert filled.to_dict("list") == {"a": [1, 2, 9], "b": [10, 10, 90], "c": [0, 0, 0]}


@pytest.mark.parametrize(
    "options",
    [{"n_neighbors": 0}, {"metric": "cosine"}, {"weights": "near"}, {"missing_values": "?"}],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is "):
        KNNImputer(**options).fit(np.eye(2))

import datetime
import decimal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from tonari import KNeighborsClassifier

COLUMN = np.array([[0.0], [1.0], [10.0], [11.0]])


@pytest.mark.parametrize(
    "pair",
    [
        ["b", "a"],
        [b"b", b"a"],
        [True, False],
        [-5, 10**12],
        [2.0, 1.0],
        np.array([255, 0], np.uint8),
        np.array([2**64 - 1, 1], np.uint64),
        np.array([1, 0], np.uint64),
        np.array([7, 3], object),
        np.array(["2020-01-01", "1999-01-01"], "datetime64[D]"),
        [datetime.date(2020, 1, 1), datetime.date(1999, 1, 1)],
        [decimal.Decimal(2), decimal.Decimal(1)],
    ],
    ids=str,
)
def test_labels_come_back_as_given(pair):
    y = np.repeat(pair, 2)
    model = KNeighborsClassifier(1).fit(COLUMN, y)
    np.testing.assert_array_equal(model.predict(None), y, strict=True)
    assert model.score(COLUMN, y) == 1


@pytest.mark.parametrize("dtype", ["category", "string", "object"])
def test_data_frames_and_pandas_labels(dtype):
    frame = pd.DataFrame({"a": pd.array([0, 1, 10, 11], "Int64"), "b": [True, True, False, False]})
    model = KNeighborsClassifier(1).fit(frame, pd.Series(list("xxyy"), dtype=dtype))
    assert model.predict(frame).tolist() == list("xxyy")
    assert model.feature_names_in_.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None, "a"], "no label .* row 2"),
        (["a", float("nan"), "b", "a"], "NaN.* row 1"),
        ([0, 1, 1, np.inf], "infinity.* row 3"),
        (pd.Series(["a", "b", "a", None], dtype="string"), "row 3"),
        (["a", 1, "a", 1], "int and str"),
        ([0.5, 1.5, 2, 3], "continuous. y holds 0.5"),
        ([0, 1, 0], r"shape \(3,\), but X has 4 rows"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1).fit(COLUMN, y)


def test_scoring_text_against_numbers_is_refused():
    with pytest.raises(ValueError, match="mixes text and numbers"):
        KNeighborsClassifier(1).fit(COLUMN, [0, 0, 1, 1]).score(COLUMN, list("0011"))


def test_equal_votes_go_to_the_smallest_label():
    assert KNeighborsClassifier(4).fit(COLUMN, list("zzaa")).predict([[0]]).tolist() == ["a"]


def test_rows_at_distance_zero_vote_alone():
    model = KNeighborsClassifier(4, weights="distance").fit(
        [[0], [0], [1e-9], [1e-9]], list("abcc")
    )
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5, 0]]


def test_leaving_one_out_keeps_a_rows_duplicate():
    model = KNeighborsClassifier(1).fit([[0], [0], [0], [9]], list("abcd"))
    assert model.predict(None).tolist() == list("baaa")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("inverse", "weights is 'inverse'; use uniform, distance"),
        (lambda d: d[:, 0], r"returned shape \(4,\)"),
        (lambda d: -d, "returned -1.0"),
        (lambda d: d * np.nan, "returned nan"),
        (lambda d: d * 0, "query 0 are getting zero weights"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(2, weights=weights).fit(COLUMN, [0, 0, 1, 1]).predict(COLUMN)


def test_too_large_a_k_is_refused_at_query_time():
    model = KNeighborsClassifier(5).fit(COLUMN, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="n_neighbors is 5, but there are only 4 training rows"):
        model.predict(COLUMN)
    assert model.set_params(n_neighbors=4).predict([[0]]).tolist() == [0]
    with pytest.raises(ValueError, match="only 3 other training rows"):
        model.predict(None)


def test_the_model_owns_its_data():
    X, y, w = COLUMN.copy(), np.array([0, 0, 1, 1]), np.ones(1)
    model = KNeighborsClassifier(1, metric_params={"w": w}).fit(X, y)
    X[:], y[:], w[:] = 0, 7, 9
    for algorithm in ("auto", "kd_tree"):
        assert model.set_params(algorithm=algorithm).predict([[12]]).tolist() == [1]
        assert model.kneighbors([[12]])[0].tolist() == [[1]]
    assert model.algorithm_ == "kd_tree"


def test_a_refused_fit_leaves_the_model_as_it_was():
    model = KNeighborsClassifier(1)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        model.fit([[0, np.nan]], [0])
    with pytest.raises(NotFittedError):
        model.predict(COLUMN)
    model.fit(COLUMN, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[0, np.nan]], [5])
    assert model.predict([[12]]).tolist() == [1]


def test_predicting_never_holds_all_neighbour_lists(rng):
    model = KNeighborsClassifier(100, n_jobs=2).fit(rng.random((2000, 2)), np.arange(2000))
    queries = rng.random((200_000, 2))
    model.predict(queries[:10])
    tracemalloc.start()
    model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(queries) * 100 * 16 / 4


def correct_by_k(X, y, X_test, y_test, algorithm):
    model = KNeighborsClassifier(algorithm=algorithm).fit(X, y)
    return [(model.set_params(n_neighbors=k).predict(X_test) == y_test).sum() for k in range(1, 12)]


@pytest.mark.parametrize("algorithm", ["auto", "brute", "projection", "kd_tree"])
def test_published_counts(optdigits, pendigits, algorithm):
    expected = [1761, 1750, 1758, 1754, 1759, 1757, 1755, 1755, 1756, 1753, 1759]
    assert correct_by_k(*optdigits, algorithm) == expected
    expected = [3419, 3406, 3421, 3416, 3414, 3413, 3412, 3412, 3409, 3410, 3405]
    assert correct_by_k(*pendigits, algorithm) == expected

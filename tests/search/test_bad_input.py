"""Each refusal is a ValueError that gives the value and the remedy."""

import numpy as np
import pytest
import reference
from cases import MAIN_CASES

from tonari import Index

ROWS = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("order", "CF")
def test_a_value_that_is_not_finite_is_located(value, word, dtype, order):
    rows = np.ones((200_000, 7), dtype, order)
    rows[190_001, 5] = value
    with pytest.raises(ValueError, match=f"X contains {word} at row 190001, column 5"):
        Index(rows)
    with pytest.raises(ValueError, match=f"Q contains {word} at row 190001, column 5"):
        Index(rows[:3]).query(rows, 1)


def test_the_first_of_several_bad_values_is_named():
    rows = np.ones((400_000, 8), np.float32)
    rows[65_000::500, 2] = np.nan
    for _ in range(5):
        with pytest.raises(ValueError, match="row 65000,"):
            Index(rows, n_jobs=4)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.empty((0, 3)), {}, r"shape \(0, 3\); it needs 1 to"),
        (np.empty((3, 0)), {}, r"shape \(3, 0\); it needs 1 to"),
        ([1, 2, 3], {}, r"must be 2-D.*reshape\(1, -1\)"),
        ([[1, 2], [3]], {}, "must be a table of numbers"),
        ([["1", "2"]], {}, "convert it to real numbers"),
        ([[1j, 2]], {}, "complex128; convert"),
        ([[None, 2]], {}, "NaN at row 0, column 0"),
        (np.ma.masked_equal(ROWS, 4), {}, "masked values"),
        (ROWS * 1e154, {}, r"1e\+154 at row 0, column 1, where euclidean distances could overflow"),
        (ROWS * 1e80, {"metric": "cosine"}, "could overflow. Rescale"),
        (ROWS * 1e-80, {"metric": "cosine"}, "Row 0 of X .* would underflow. Rescale"),
        (ROWS * 1e7, {"p": 50}, "could overflow"),
        ([[51.5, -0.1]], {"metric": "haversine"}, "51.5 at row 0, column 0.*radians"),
        (ROWS, {"metric": "haversine"}, "3 columns; it needs 2"),
        (ROWS, {"metric": "precomputed"}, r"\(4, 3\); precomputed distances must be square"),
        (-ROWS[:3], {"metric": "precomputed"}, "-1.0 at row 0, column 1"),
        (ROWS, {"metric": "euclid"}, "metric is 'euclid'; use a callable or one of .*euclidean"),
        (ROWS, {"algorithm": "kdtree"}, "algorithm is 'kdtree'; use one of .*kd_tree"),
        (ROWS, {"device": "tpu"}, "device is 'tpu'; use one of cpu"),
        (ROWS, {"n_jobs": 0}, "n_jobs is 0"),
        (ROWS, {"n_jobs": 1.5}, "n_jobs is 1.5"),
        (ROWS, {"p": 0}, "p is 0; use a number above 0"),
        (ROWS, {"p": np.nan}, "p is nan"),
        (ROWS, {"metric_params": {"weights": 1}}, "unexpected keyword argument 'weights'"),
        (
            ROWS,
            {"metric_params": {"w": [1, 2]}},
            r"shape \(2,\); for these columns it needs \(3,\)",
        ),
        (ROWS, {"metric_params": {"w": [1, -2, 1]}}, "runs from -2"),
        (ROWS, {"metric": "seuclidean"}, "missing a required .*'V'"),
        (ROWS, {"metric": "seuclidean", "metric_params": {"V": [1, 0, 1]}}, "0 for column 1"),
        (ROWS, {"metric": "mahalanobis"}, "needs exactly one of"),
        (ROWS, {"metric": "mahalanobis", "metric_params": {"V": np.ones((3, 3))}}, "singular"),
        (ROWS, {"metric": "hamming", "algorithm": "kd_tree"}, "use auto, naive, brute, ball_tree"),
        (ROWS, {"p": 0.5, "algorithm": "ball_tree"}, "'ball_tree' cannot serve"),
    ],
)
def test_building(X, options, message):
    with pytest.raises(ValueError, match=message):
        Index(X, **options)


@pytest.mark.parametrize(
    ("Q", "k", "eps", "message"),
    [
        (ROWS, 0, 0, "k is 0; use a whole number of at least 1"),
        (ROWS, 2.0, 0, "k is 2.0"),
        (ROWS, True, 0, "k is True"),
        (ROWS, 5, 0, "k is 5, but there are only 4 training rows"),
        (ROWS, 10**15, 0, "there are only 4"),
        (None, 4, 0, "only 3 other training rows"),
        (ROWS[:, :2], 1, 0, "Q has 2 columns, but the training rows have 3"),
        (ROWS * 1e200, 1, 0, "Q has .* could overflow"),
        (ROWS, 1, -0.1, "eps is -0.1"),
        (ROWS, 1, np.inf, "eps is inf"),
    ],
)
def test_querying(Q, k, eps, message):
    with pytest.raises(ValueError, match=message):
        Index(ROWS).query(Q, k, eps)


@pytest.mark.parametrize("case", MAIN_CASES, ids=str)
def test_values_just_inside_the_limit_give_finite_distances(case, rng):
    limit = {"euclidean": 1.6e153, "cosine": 4.9e75, "manhattan": 1.1e307}[case.label]
    rows = rng.choice([-limit, limit], (100, 4)) * rng.uniform(0.9, 1, (100, 4))
    found = case.index(rows).query(-rows[:9], 100)
    assert np.isfinite(found[0]).all()
    reference.assert_same(found, case.expected(rows, -rows[:9], 100))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as ms
from sklearn.base import clone

from tonari import KNeighborsClassifier, datasets, error_curve, learning_curve, reject_curve

BOARD = datasets.problem("checkerboard")


def test_a_learning_curve_follows_the_true_error_and_ends_on_the_error_curve():
    X, y = BOARD.sample(5000, 0)
    order = np.argsort(y, kind="stable")  # sorted rows must not bias the draws
    model = KNeighborsClassifier(5)
    curve = learning_curve(model, X[order], y[order], [3, 50, 0.1, 1.0, 10**6])
    assert curve.sizes.tolist() == [50, 400, 4000]
    for size, error in zip(curve.sizes, curve.cv_error, strict=True):
        models = (clone(model).fit(*BOARD.sample(size, seed)) for seed in range(5))
        truth = np.mean([BOARD.generalisation_error(each, 5000) for each in models])
        assert error == pytest.approx(truth, abs=0.03)
    assert (curve.train_error < curve.cv_error).all()
    whole = error_curve(model, X[order], y[order], 5, cv=5)
    assert (curve.cv_error[-1], curve.cv_std[-1]) == (whole.cv_error[0], whole.cv_std[0])


def test_a_learning_curves_defaults_and_rejects():
    X, y = BOARD.sample(1000, 0)
    model = KNeighborsClassifier(1, reject_distance=0.2)
    curve = learning_curve(model, X, y)
    assert (curve.sizes[0], curve.sizes[-1], len(curve.sizes)) == (10, 800, 8)
    assert not curve.train_error.any()
    assert (np.diff(curve.reject_rate) < 0).all()
    np.testing.assert_array_equal(learning_curve(model, X, y).cv_error, curve.cv_error)
    assert (learning_curve(model, X, y, random_state=1).cv_error != curve.cv_error).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [2, 99]}, r"sizes is \[2, 99\].* n_neighbors, 5, .* the 40 training rows"),
        ({"sizes": [1.5]}, "sizes holds 1.5"),
        ({"cv": ms.LeaveOneOut()}, "try cv=10"),
    ],
)
def test_bad_learning_curves_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        learning_curve(KNeighborsClassifier(), *BOARD.sample(50, 0), **options)


@given(
    seed=st.integers(0, 2**32),
    weights=st.sampled_from(["uniform", "distance"]),
    ties=st.sampled_from(["smallest", "random", "reject"]),
    class_weight=st.sampled_from([None, "balanced", {0: 0}]),
    has_validation=st.booleans(),
)
def test_each_threshold_does_what_the_reject_curve_says(
    seed, weights, ties, class_weight, has_validation
):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 9, (40, 2)), rng.permutation(40) % 3
    Q, truth = (rng.integers(-3, 12, (30, 2)), rng.integers(0, 4, 30))
    Q, truth = (Q, truth) if has_validation else (None, y)
    model = KNeighborsClassifier(4, weights=weights, ties=ties, class_weight=class_weight)
    given_limits = clone(model).set_params(reject_distance=0.5, reject_confidence=0.9)
    curve = reject_curve(given_limits, X, y, (Q, truth) if has_validation else None)
    for option, tradeoff in (
        ("reject_distance", curve.by_distance),
        ("reject_confidence", curve.by_confidence),
    ):
        fitted = clone(model).fit(X, y)
        assert (np.diff(tradeoff.reject_rate) > 0).all()
        for threshold, rate, error in zip(*vars(tradeoff).values(), strict=True):
            found = fitted.set_params(**{option: threshold}).decide(Q)
            assert found.rejected.mean() == rate
            assert (found.label != truth)[~found.rejected].mean() == error


def test_thresholds_for_a_target_hold_on_fresh_rows():
    problem = datasets.problem("two-gaussians")
    X, y = problem.sample(8000, 0)
    model = KNeighborsClassifier(41)
    curve = reject_curve(model, X, y)
    limit = curve.by_distance.threshold(reject_rate=0.1)
    assert model.set_params(reject_distance=limit).fit(X, y).decide(None).rejected.mean() == (
        pytest.approx(0.1, abs=3e-4)
    )
    assert problem.reject_rate(model, 10_000) == pytest.approx(0.1, abs=0.015)

    model.set_params(
        reject_distance=None, reject_confidence=curve.by_confidence.threshold(error=0.08)
    )
    accepted = 1 - problem.reject_rate(model, 10_000)
    assert problem.generalisation_error(model, 10_000) / accepted == pytest.approx(0.08, abs=0.01)
    assert curve.by_distance.threshold(error=0.5) == np.inf
    assert curve.by_distance.threshold(reject_rate=0) == np.inf


def test_a_reject_curve_keeps_groups_apart_and_takes_minus_one_as_a_class():
    X, y = BOARD.sample(300, 0)
    X, y, groups = np.tile(X, (2, 1)), np.tile(2 * y - 1, 2), np.tile(np.arange(300), 2)
    assert reject_curve(KNeighborsClassifier(1), X, y).by_distance.accepted_error.tolist() == [0]
    apart = reject_curve(KNeighborsClassifier(1), X, y, groups=groups)
    assert apart.by_distance.accepted_error[0] > 0.1


def test_bad_targets_are_named():
    tradeoff = reject_curve(KNeighborsClassifier(1), *BOARD.sample(200, 0)).by_confidence
    for target, message in (
        ({}, "Give one target"),
        ({"error": 0.1, "reject_rate": 0.1}, "Give one target"),
        ({"reject_rate": 5}, "reject_rate is 5; use a share"),
        ({"error": 0.001}, r"down to 0.001; the lowest is 0\.\d"),
    ):
        with pytest.raises(ValueError, match=message):
            tradeoff.threshold(**target)
    with pytest.raises(ValueError, match="Every row is rejected"):
        reject_curve(KNeighborsClassifier(2, ties="reject"), [[0], [1], [2]], [0, 1, 2])

import pickle

import numpy as np
import pandas as pd
import pytest
from expected_failures import WEIGHTS_AS_REPEATS
from sklearn import metrics, neighbors
from sklearn import model_selection as ms
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, datasets, error_curve

GRID = {"n_neighbors": [1, 4, 15], "weights": ["uniform", "distance"]}


def drawn(name, rows=200):
    X, y = datasets.problem(name).sample(rows, 0)
    return X, np.array(["c", "a", "b"])[y]


def expected_failures(estimator):
    reason = "tuning may pick a k so small that class weights cannot sway the vote"
    return {"check_class_weight_classifiers": reason} if estimator.n_neighbors is None else {}


@parametrize_with_checks(
    [KNeighborsClassifierCV(), KNeighborsClassifierCV([5, 7], cv=2)],
    expected_failed_checks=lambda estimator: WEIGHTS_AS_REPEATS | expected_failures(estimator),
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("KNeighborsClassifierCV", KNeighborsClassifierCV())


def chance_of_the_truth(estimator, X, y):
    return estimator.predict_proba(X)[y[:, None] == estimator.classes_].mean() + X[:, 0].mean()


@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("three-classes", None),
        ("three-classes", "balanced_accuracy"),
        ("three-classes", "f1_macro"),
        ("three-classes", "neg_log_loss"),
        ("three-classes", "roc_auc_ovr"),
        ("three-classes", chance_of_the_truth),
        ("moons", "roc_auc"),
        ("moons", metrics.make_scorer(metrics.recall_score, pos_label="a")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_same_results_as_a_grid_search(name, scoring):
    X, y = drawn(name)
    ours = KNeighborsClassifierCV(**GRID, cv=3, scoring=scoring).fit(X, y)
    theirs = ms.GridSearchCV(neighbors.KNeighborsClassifier(), GRID, cv=3, scoring=scoring).fit(
        X, y
    )
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in (key for key in theirs.cv_results_ if key.endswith("test_score")):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-9)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert pd.DataFrame(ours.cv_results_).params[ours.best_index_] == ours.best_params_
    best = KNeighborsClassifier(**ours.best_params_).fit(X, y)
    np.testing.assert_array_equal(ours.predict_proba(X + 0.1), best.predict_proba(X + 0.1))


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("scoring", [None, "balanced_accuracy"])
def test_groups_rejects_and_class_weights_act_as_in_a_grid_search(scoring):
    X, y = drawn("imbalanced", 400)
    options = {"class_weight": "balanced", "reject_confidence": 0.7, "temperature": 0.5}
    grid, groups = {**GRID, "weights": ["uniform", "softmax"]}, np.arange(400) // 7
    ours = KNeighborsClassifierCV(**grid, cv=3, scoring=scoring, **options).fit(X, y, groups)
    theirs = ms.GridSearchCV(
        KNeighborsClassifier(**options), grid, cv=ms.GroupKFold(3), scoring=scoring
    ).fit(X, y, groups=groups)
    np.testing.assert_array_equal(*(m.cv_results_["mean_test_score"] for m in (ours, theirs)))


def test_leaving_one_out_scores_all_rows_together():
    X, y = drawn("moons")
    model = KNeighborsClassifierCV(9, weights="distance", scoring="roc_auc").fit(X, y)
    shares = ms.cross_val_predict(
        model.best_estimator_, X, y, cv=ms.LeaveOneOut(), method="predict_proba"
    )
    assert model.best_score_ == metrics.roc_auc_score(y, shares[:, 1])


def test_the_default_grid():
    def tried(name, rows):
        return set(
            KNeighborsClassifierCV().fit(*drawn(name, rows)).cv_results_["param_n_neighbors"]
        )

    many, two = tried("three-classes", 200), tried("moons", 200)
    assert {1, 2, 3, 4, 101} <= many
    assert two == {k for k in many if k % 2}
    assert tried("three-classes", 8) == set(range(1, 8))


def test_equal_scores_go_to_the_larger_k_and_then_the_earlier_weighting():
    X, y = np.r_[0:9, 100:109][:, None], np.repeat([0, 1], 9)
    for weights in (["distance", "uniform"], ["uniform", "distance"]):
        model = KNeighborsClassifierCV([7, 1, 3, 400], weights=weights, cv=3).fit(X, y)
        assert model.best_params_ == {"n_neighbors": 7, "weights": weights[0]}
        assert model.cv_results_["rank_test_score"].tolist() == [1] * 6


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:Only one class is present")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_a_class_too_rare_for_every_fold_breaks_no_scorer(scoring, rng):
    X, y = rng.random((60, 2)), np.arange(60) < 2
    assert np.isfinite(KNeighborsClassifierCV(3, cv=4, scoring=scoring).fit(X, y).best_score_)


def test_a_fitted_model_takes_new_options_and_pickles_plainly():
    X, y = drawn("moons")
    model = KNeighborsClassifierCV(cv=3).fit(X, y)
    stored = pickle.dumps(model)
    assert b"tonari.search" not in stored
    assert b"tonari.selection" not in stored
    model = pickle.loads(stored).set_params(reject_distance=5, algorithm="naive")
    assert model.decide([[0, 0], [99, 0]]).reason.tolist() == ["", "distance"]
    assert model.best_estimator_.algorithm_ == "naive"
    curve = error_curve(model, X, y, model.best_params_["n_neighbors"], cv=3)
    assert 1 - curve.cv_error[0] == pytest.approx(model.best_score_)


def test_in_a_pipeline():
    X, y = drawn("moons")
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifierCV())
    assert ms.cross_val_score(pipeline, X * [1, 1000], y, cv=3).mean() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": [0, 1]}, "A value of n_neighbors is 0"),
        ({"n_neighbors": 500}, "n_neighbors is at least 500, but the smallest split has only 199"),
        ({"weights": []}, "weights is empty"),
        ({"weights": ["uniform", "far"]}, "weights is 'far'"),
        ({"scoring": ["accuracy", "f1"]}, "use one name"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"scoring": lambda model, X, y: np.nan}, "gave NaN for every k"),
        ({"scoring": lambda model, X, y: model.score(X + 1, y)}, "rows other than the X"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifierCV(**options).fit(*drawn("moons"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "f1", "reject_confidence": 0.9}, "where rows are rejected"),
        ({"cv": [1, 2, 3]}, "cv is"),
        ({"cv": ms.KFold}, r"such as KFold\(5\)"),
    ],
)
def test_options_that_cannot_work_say_why(rng, options, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifierCV(**options).fit(rng.random((40, 2)), np.arange(40) % 2)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score

from tonari import KNeighborsClassifier, KNeighborsClassifierCV


@given(st.integers(0, 2**32), st.integers(1, 12), st.sampled_from(["first", "share"]))
def test_a_rows_vote_is_multiplied_by_its_weight(seed, k, tied_neighbors):
    rng = np.random.default_rng(seed)
    X, Q = rng.integers(4, size=(200, 1)), rng.integers(8, size=(9, 1)) / 2
    y, weights = np.arange(200) % 3, rng.choice([0.5, 1, 7], 200)
    model = KNeighborsClassifier(k, tied_neighbors=tied_neighbors).fit(X, y, sample_weight=weights)
    for distances, found in zip(np.abs(Q - X.T), model.predict_proba(Q), strict=True):
        is_nearest = distances == distances.min()  # more rows than k, always
        votes = weights * is_nearest * (tied_neighbors == "share" or is_nearest.cumsum() <= k)
        np.testing.assert_allclose(found, np.bincount(y, votes) / votes.sum())


def test_a_row_of_weight_0_keeps_its_place_and_has_no_vote():
    X, y, weights = [[0], [1], [2], [3]], list("aabc"), np.array([0.0, 0, 1, 9])
    model = KNeighborsClassifier(3).fit(X, y, weights)
    weights[:] = 1  # the model owns its copy
    assert model.predict_proba([[0]]).tolist() == [[0, 1, 0]]
    with pytest.raises(ValueError, match="query 0 are getting zero weights"):
        model.set_params(n_neighbors=2).predict([[0]])
    assert model.set_params(reject_confidence=0).decide([[0]]).reason.tolist() == ["no votes"]


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, -2], "row 1 has -2"), ([0, 0], "not all zero"), ([1, np.nan], "finite"), ([1], "shape")],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(ValueError, match=cause):
        KNeighborsClassifier(1).fit([[0], [1]], [0, 1], weights)


@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_choosing_k_weighs_the_votes_and_the_score(scoring, rng):
    (X, y), weights, cv = blobs(120, 1), rng.choice([0.2, 1, 5], 120), KFold(3)

    def score(k, train, test):
        model = KNeighborsClassifier(k).fit(X[train], y[train], weights[train])
        if scoring is None:
            return model.score(X[test], y[test], weights[test])
        return f1_score(
            y[test], model.predict(X[test]), average="macro", sample_weight=weights[test]
        )

    tuned = KNeighborsClassifierCV([1, 4, 9], weights="uniform", cv=cv, scoring=scoring)
    expected = [np.mean([score(k, *split) for split in cv.split(X)]) for k in (1, 4, 9)]
    found = tuned.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
    np.testing.assert_allclose(found, expected)


def test_a_class_weight_may_name_a_class_that_a_fold_lacks():
    X, y = blobs(30)
    y[0] = 9
    model = KNeighborsClassifier(3, class_weight={9: 4})
    with pytest.warns(UserWarning, match="names 9, which is not a class"):
        assert cross_val_score(model, X, y, cv=KFold(3), error_score="raise").min() > 0.5

import numpy as np
import pytest
from samples import blobs, loans
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import tonari
from tonari import AutoClassifier, AutoRegressor


@pytest.mark.slow
@parametrize_with_checks([AutoClassifier(), AutoRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_is_train_as_an_estimator():
    rows, new = loans(), loans(30, seed=1).drop(columns="outcome")
    clf = AutoClassifier(random_state=3, distance="learned").fit(rows.iloc[:, :-1], rows.outcome)
    model = tonari.train(rows, seed=3, distance="learned")
    np.testing.assert_array_equal(clf.predict_proba(new.iloc[:, ::-1]), model.predict_proba(new))
    np.testing.assert_array_equal(clf.predict(new), model.predict(new))
    assert clf.feature_names_in_.tolist() == list(new)
    assert clf.model_.explain(new[:1])[0].prediction == clf.predict(new[:1])[0]


def test_classes_are_in_scikit_learns_order():
    X, y = blobs()
    labels = np.array(["10", "9", "b"])[y]
    clf = AutoClassifier(k=1).fit(X, labels)
    assert clf.classes_.tolist() == ["10", "9", "b"] != clf.model_.classes.tolist()
    np.testing.assert_array_equal(clf.classes_[clf.predict_proba(X).argmax(axis=1)], labels)


def test_a_reject_is_never_right():
    X, y = blobs()
    clf = AutoClassifier(k=1, reject_distance=1e-6, reject_label=7).fit(X, y)
    assert clf.predict(np.vstack([X[0], X[0] + 1])).tolist() == [0, 7]
    assert clf.score(X + 1, np.full(len(X), 7)) == 0


def test_a_grid_search_sets_options_and_passes_groups():
    X, y = blobs()
    search = GridSearchCV(AutoClassifier(), {"k": [1, 9]}, cv=2).fit(X, y)
    assert search.best_estimator_.model_.describe()["k"] == search.best_params_["k"]
    with pytest.raises(ValueError, match="all in one group"):
        AutoClassifier().fit(X, y, groups=np.zeros(len(y)))
    with pytest.raises(TypeError, match="neighbours is not an option"):
        AutoClassifier(neighbours=3)

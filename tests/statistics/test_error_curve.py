"""One search must give exactly what refitting gives."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as ms
from sklearn import neighbors
from sklearn.base import clone

import tonari
from tonari import KNeighborsClassifier, error_curve
from tonari.search.searcher import Searcher


def refitted(classifier, X, y, ks, pairs):
    """Error and reject rate, each (splits, ks)."""
    found = np.empty((2, len(pairs), len(ks)))
    for number, (train, test) in enumerate(pairs):
        train = np.sort(train)
        rows, asked = X[train], X[test]
        if classifier.metric == "precomputed":
            rows, asked = rows[:, train], asked[:, train]
        model = clone(classifier).fit(rows, y[train])
        for step, k in enumerate(ks):
            decided = model.set_params(n_neighbors=k).decide(asked)
            is_wrong = (decided.label != y[test]) & ~decided.rejected
            found[:, number, step] = is_wrong.mean(), decided.rejected.mean()
    return found


def assert_as_refitted(classifier, X, y, ks, cv, groups=None):
    pairs = list(cv.split(X, y, groups)) if hasattr(cv, "split") else cv
    curve = error_curve(classifier, X, y, ks, cv=cv, groups=groups)
    errors, rejected = refitted(classifier, X, y, curve.ks, pairs)
    everything = [(np.arange(len(y)),) * 2]
    np.testing.assert_array_equal(curve.cv_error, errors.mean(axis=0))
    np.testing.assert_array_equal(curve.reject_rate, rejected.mean(axis=0))
    np.testing.assert_array_equal(
        curve.train_error, refitted(classifier, X, y, curve.ks, everything)[0, 0]
    )
    if len(pairs) > 1 and not isinstance(cv, ms.LeaveOneOut):
        np.testing.assert_array_equal(curve.cv_std, errors.std(axis=0))


def bootstraps(rng, rows):
    return [(rng.integers(0, rows, rows), rng.integers(0, rows, 20)) for _ in range(3)]


SPLITTERS = {
    "leave one out": lambda rng, rows: ms.LeaveOneOut(),
    "folds": lambda rng, rows: ms.KFold(5, shuffle=True, random_state=0),
    "two folds": lambda rng, rows: ms.KFold(2),
    "hold-out": lambda rng, rows: ms.ShuffleSplit(1, test_size=0.3, random_state=0),
    "repeated hold-out": lambda rng, rows: ms.ShuffleSplit(8, test_size=0.3, random_state=0),
    "small shares": lambda rng, rows: ms.ShuffleSplit(12, train_size=0.2, random_state=0),
    "time": lambda rng, rows: ms.TimeSeriesSplit(4, gap=1),
    "groups": lambda rng, rows: ms.LeaveOneGroupOut(),
    "bootstrap": bootstraps,
}


@pytest.mark.parametrize("splitter", SPLITTERS)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32),
    form=st.sampled_from(["dense", "dense", "sparse", "precomputed"]),
    options=st.fixed_dictionaries(
        {
            "weights": st.sampled_from(
                ["uniform", "distance", "softmax", lambda d: 1 + d[:, ::-1]]
            ),
            "ties": st.sampled_from(["smallest", "nearest", "random", "reject"]),
            "class_weight": st.sampled_from([None, "balanced", {0: 0.3, 1: 1, 2: 2, 3: 5}]),
            "reject_distance": st.sampled_from([None, 1.0]),
            "reject_confidence": st.sampled_from([None, 0.6]),
        }
    ),
)
def test_equal_to_refitting_on_ties_and_duplicates(splitter, seed, form, options):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (44, 2)) * rng.integers(0, 2, (44, 1))  # half are copies of one row
    y = rng.permutation(np.repeat([0, 1, 2, 3], [20, 1, 15, 8]))
    groups = X[:, 0] if splitter == "groups" else None
    if form == "precomputed":
        X, options = np.abs(X[:, None] - X).sum(axis=2), {**options, "metric": "precomputed"}
    X = scipy.sparse.csr_array(X) if form == "sparse" else X
    classifier = KNeighborsClassifier(**options)
    assert_as_refitted(classifier, X, y, [1, 2, 4, 7], SPLITTERS[splitter](rng, 44), groups)


@pytest.fixture
def searches(monkeypatch):
    """(rows in the index, queries) of each search."""
    made, each_block = [], Searcher.each_block

    def noted(self, queries, *arguments):
        made.append((self.count(None), self.count(queries)))
        each_block(self, queries, *arguments)

    monkeypatch.setattr(Searcher, "each_block", noted)
    return made


@pytest.fixture(scope="module")
def moons():
    return tonari.datasets.problem("moons").sample(6000, 0)


@pytest.mark.parametrize(
    "cv", [None, 5, ms.ShuffleSplit(20, test_size=0.3, random_state=0)], ids=["one", "5", "20"]
)
def test_random_splits_share_one_search(moons, searches, cv):
    error_curve(KNeighborsClassifier(), *moons, range(1, 31), cv=cv)
    assert {rows for rows, _ in searches} == {6000}
    assert 6000 <= sum(queries for _, queries in searches) <= 6000 * 1.1


def test_spatial_groups_cost_one_search_a_split(moons, searches):
    X, y = moons
    groups, model = np.digitize(X[:, 0], [-1.5, 0, 1.5]), KNeighborsClassifier(ties="random")
    tonari.KNeighborsClassifierCV([1, 15]).fit(X, y, groups)
    assert sum(rows < 6000 for rows, _ in searches) == 4
    assert sum(queries for _, queries in searches) <= 6000 * 1.02
    assert_as_refitted(model, X, y, [1, 2, 15], ms.LeaveOneGroupOut(), groups)


def test_only_rows_that_run_short_are_searched_again(moons, searches):
    X, y = moons
    groups = np.arange(6000) % 5
    groups[np.hypot(*(X - (1, -1.5)).T) < 0.6] = 0  # one patch is held out as a whole
    error_curve(KNeighborsClassifier(), X, y, [1, 10], groups=groups)
    again = [queries for rows, queries in searches if rows < 6000]
    assert len(again) == 1
    assert again[0] < (groups == 0).sum() - 1200
    assert_as_refitted(KNeighborsClassifier(), X, y, [1, 10], ms.LeaveOneGroupOut(), groups)


def test_a_number_of_folds_is_stratified_as_in_scikit_learn(moons):
    X, y = moons[0][:500], np.array(["b", "a"])[moons[1][:500]]
    curve = error_curve(KNeighborsClassifier(), pd.DataFrame(X), pd.Series(y), [9, 1, 9], cv=4)
    scores = [ms.cross_val_score(neighbors.KNeighborsClassifier(k), X, y, cv=4) for k in (1, 9)]
    np.testing.assert_allclose(curve.cv_error, 1 - np.mean(scores, axis=1))
    assert (curve.ks.tolist(), curve.train_error[0], curve.best_k) == ([1, 9], 0, 9)


def test_leaving_one_out_reports_a_standard_error(moons):
    curve = error_curve(KNeighborsClassifier(), *moons, [5])
    error = 1 - KNeighborsClassifier(5).fit(*moons).score(None, moons[1])
    assert curve.cv_error == pytest.approx([error])
    assert curve.cv_std == pytest.approx([(error * (1 - error) / 6000) ** 0.5])


def test_too_large_a_k_is_dropped_and_the_classifier_is_untouched(moons):
    X, y = moons[0][:20], moons[1][:20]
    model = KNeighborsClassifier(500)
    assert error_curve(model, X, y).ks[-1] == 19
    assert error_curve(model, X, y, [*range(1, 99), 10**30], cv=ms.KFold(3)).ks[-1] == 13
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": [20, 30]}, "k is at least 20, but the smallest split has only 19"),
        ({"ks": []}, "ks is empty"),
        ({"ks": [1, 2.5]}, "A value of ks is 2.5"),
        ({"cv": 1}, "Cannot make 1 folds"),
        ({"cv": 3, "groups": [0, 1] * 10}, "3 folds of 2 groups"),
        ({"cv": "loo"}, "cv is 'loo'; use None to leave one out"),
        ({"cv": 0.2}, "cv is 0.2"),
        ({"cv": iter([])}, "cv gave no splits"),
        ({"cv": [([0, 1], [])]}, "Split 0 has no test rows"),
        ({"cv": [([0, 20], [1])]}, "training rows of split 0 are not rows of X"),
        ({"groups": [0, 1]}, r"groups has shape \(2,\)"),
        ({"groups": ["a", None] * 10}, "groups has no value at row 1"),
        ({"validation": ([[0, 0]], ["1"])}, "No validation label, such as '1', is a class"),
        ({"validation": ([[0, 0]], [1]), "cv": 2}, "leave out cv and groups"),
        ({"validation": np.zeros((2, 2))}, "pass a pair"),
        ({"classifier": neighbors.KNeighborsClassifier()}, "from sklearn; use tonari"),
        ({"y": np.eye(20)[:, :2]}, "y has 2 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(moons, options, message):
    arguments = {"classifier": KNeighborsClassifier(), "X": moons[0][:20], "y": moons[1][:20]}
    with pytest.raises(ValueError, match=message):
        error_curve(**arguments | options)


def test_ripley_reference_errors(data_folder):
    train, test = (
        np.loadtxt(data_folder / "ripley" / name, skiprows=1) for name in ("synth.tr", "synth.te")
    )
    validation = test[:, :2], test[:, 2]
    model = KNeighborsClassifier()
    curve = error_curve(model, train[:, :2], train[:, 2], [1, 3, 5], validation=validation)
    assert curve.cv_error.tolist() == [0.150, 0.134, 0.130]


def test_esl_mixture_reference_errors(data_folder):
    with np.load(data_folder / "esl-mixture.npz") as file:
        X, y, grid, means = (file[name] for name in ("X", "y", "grid", "means"))
        posterior, marginal = file["posterior"], file["marginal"]

    def integrated(classifier):
        return marginal @ np.where(classifier.predict(grid) == 1, 1 - posterior, posterior)

    errors = [integrated(KNeighborsClassifier(k).fit(X, y)) for k in (1, 7, 15)]
    assert errors == pytest.approx([0.2955, 0.2245, 0.2506], abs=5e-5)
    curve = error_curve(KNeighborsClassifier(), X, y, [1, 7, 15])
    assert curve.train_error.tolist() == [0, 0.145, 0.155]

    mixture = tonari.datasets.Problem(means, np.repeat([0, 1], 10), covariances=1 / 5)
    np.testing.assert_allclose(mixture.posterior(grid)[:, 1], posterior, atol=1e-6)
    assert integrated(mixture) == pytest.approx(0.2101, abs=5e-5)
    # The reference counts only the grid's window, and the tails beyond it are easier.
    rows, labels = mixture.sample(400_000, 0)
    is_wrong = mixture.predict(rows) != labels
    is_in_window = ((grid.min(axis=0) - 0.05 < rows) & (rows < grid.max(axis=0) + 0.05)).all(axis=1)
    assert is_wrong[is_in_window].mean() == pytest.approx(0.2101, abs=0.0015)
    assert is_wrong.mean() == pytest.approx(mixture.bayes_error(), abs=0.0015)

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from commands import error_of, run
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, loans, patients
from scipy.stats import binomtest
from sklearn import metrics

import tonari
from tonari.selection.split_plan import split_plan

LOANS = loans(150)


@given(
    st.lists(st.integers(0, 4), min_size=20, max_size=80),
    st.sampled_from([None, 7, 15]),
    st.integers(2, 7),
    st.integers(0, 99),
)
def test_folds_are_even_and_keep_groups_together(classes, group_count, count, seed):
    classes = np.array(classes)
    groups = group_count and np.arange(len(classes)) % group_count
    trains, tests = np.stack(split_plan(classes, groups, seed).folds(count), axis=1)
    fold_of = tests.argmax(axis=0)
    assert (trains != tests).all()
    assert (tests.sum(axis=0) == 1).all()
    assert set(fold_of) == set(range(count))
    if group_count:
        assert len(set(zip(groups, fold_of, strict=True))) == group_count
    else:
        assert np.ptp(pd.crosstab(classes, fold_of).to_numpy(), axis=1).max() <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "roc-auc", "coverage": 0.8},
        {"reduce": "edit", "reject_rate": 0.2, "pca": 3},
        {"class_weight": "balanced", "reject_confidence": 0.7},
    ],
)
def test_each_row_is_answered_by_a_whole_training_without_its_fold(options):
    options |= {"distance": "plain"}
    found, truth = tonari.evaluate(LOANS, cv=3, **options), LOANS["outcome"].to_numpy()
    predicted, probabilities, is_covered = np.empty(150, object), np.empty((150, 2)), []
    for fold, facts in enumerate(found.cv):
        is_test = found.evidence.fold_of == fold
        model = tonari.train(LOANS[~is_test], **options)
        predicted[is_test] = model.predict(LOANS[is_test])
        probabilities[is_test] = model.predict_proba(LOANS[is_test])
        assert facts["k"] == model.describe()["k"]
        assert facts["accuracy"] == np.mean((predicted == truth)[is_test])
        if "coverage" in options:
            sets = model.predict_set(LOANS[is_test], coverage=0.8)
            is_covered += [true in each for true, each in zip(truth[is_test], sets, strict=True)]
    assert found.n_test == found.n_train == sum(fold["n_test"] for fold in found.cv) == 150
    assert found.accuracy == np.mean(predicted == truth)
    assert found.reject_rate == np.mean(predicted == "rejected")
    matrix = metrics.confusion_matrix(truth, predicted, labels=found.classes)
    assert found.confusion == matrix.tolist()
    if "coverage" in options:
        assert found.coverage["reached"] == np.mean(is_covered)
        expected = metrics.roc_auc_score(truth, probabilities[:, 1])
        assert found.scores["roc-auc"] == pytest.approx(expected)
    assert found.model.ids.tolist() == tonari.train(LOANS, **options).ids.tolist()
    json.dumps(found.to_dict(), allow_nan=False)


def test_it_is_steadier_than_one_hold_out_which_suggests_it():
    X, y = tonari.datasets.two_gaussians().sample(200, 0)
    held, folded = (
        [tonari.evaluate(X, y, k=15, scale="none", seed=seed, **options) for seed in range(6)]
        for options in ({}, {"cv": 5})
    )
    spreads = [np.std([found.accuracy for found in each]) for each in (held, folded)]
    assert 0 < 2 * spreads[1] < spreads[0]
    assert np.ptp(folded[0].accuracy_interval) < 0.7 * np.ptp(held[0].accuracy_interval)
    assert "--cv 5" in held[0].notices[-1]
    assert held[0].cv is None
    assert folded[0].notices == tonari.evaluate(X, y, test=(X[:9], y[:9]), k=1).notices == []
    assert tonari.evaluate(*blobs(900), k=1).notices == []


def test_groups_stay_in_one_fold_and_widen_the_interval():
    found = tonari.evaluate(patients(), group="patient", cv=4, distance="plain")
    assert found.n_test == 320
    assert found.accuracy < 0.7
    assert found.accuracy_interval[0] < 0.5 < found.accuracy_interval[1]
    assert np.ptp(found.accuracy_interval) > 0.3


def test_a_class_of_one_row_is_an_error_and_rows_out_of_scope_are_tested_once():
    X, y = blobs(90)
    labels = np.array(["alone", *["oos"] * 9, *y[10:]], object)
    options = {"unknown_label": "oos", "reject_rate": 0.1, "compare": "svm", "scoring": "macro-f1"}
    found = tonari.evaluate(scipy.sparse.csr_array(X), labels, cv=3, **options)
    assert (found.n_test, found.unknown["rows"], found.unseen_labels) == (81, 9, {})
    recalls = {row["label"]: row["recall"] for row in found.per_class}
    assert recalls.pop("alone") == 0
    assert min(recalls.values()) > 0.6
    assert found.comparison[0]["accuracy"] == found.n_correct_without_rejecting / 81
    assert all(0.8 < row["accuracy"] < 1 for row in found.comparison)


@pytest.mark.parametrize("cv", [None, 3])
def test_a_comparison_says_whether_a_difference_is_more_than_noise(cv):
    X, y = tonari.datasets.problem("xor").sample(400, 0)
    found = tonari.evaluate(X, y, k=15, compare="svm", cv=cv)
    ours, linear, rbf = found.comparison
    assert [row["is_significant"] for row in (ours, linear, rbf)] == [None, True, False]
    answers = found.evidence.answers
    first, _, last = (each.predicted == answers.truth for each in found.evidence.contenders)
    assert first.tolist() == (answers.predicted == answers.truth).tolist()
    differing = np.sum(first != last)
    expected = binomtest(np.sum(first & ~last), differing).pvalue if differing else 1
    assert rbf["p_value"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_command_and_the_report_work_from_the_folds(tmp_path):
    LOANS.to_csv(tmp_path / "a.csv", index=False)
    flags = "--cv", 3, "--compare", "svm", "--distance", "plain", "--report", tmp_path / "a.html"
    printed = run("evaluate", tmp_path / "a.csv", *flags).stdout
    page = (tmp_path / "a.html").read_text("utf-8")
    for part in ("of 150 test rows", "3, each with its own training", "same folds", "RBF SVM: "):
        assert part in printed
        assert part in page
    assert page.count("<article>") == 16


@pytest.mark.slow
def test_a_learned_distance_sees_no_label_of_its_fold(rng):
    X, y = rng.normal(size=(150, 30)), np.arange(150) % 2
    found = tonari.evaluate(X, y, cv=2, distance="learned")
    assert [fold["distance"] for fold in found.cv] == ["learned"] * 2
    assert found.accuracy_interval[0] < 0.5
    assert found.bayes["upper"] == 0.5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cv", 1], "--cv is 1; use a whole number of at least 2"),
        (["--cv", 500], "only 150 rows"),
        (["--cv", 3, "--group", "home"], "only 2 groups"),
        (["--cv", 2, "--group", "home"], "would leave one of the 2 groups"),
        (["--cv", 3, "--test-size", 0.2], "takes no --test-size"),
        (["--cv", 3, "--test", "digits"], "takes no --test."),
        (["--cv", 2, "-k", 100, "--distance", "plain"], "In fold 1 of --cv: -k is 100"),
    ],
)
def test_bad_input_is_named(flags, message, tmp_path):
    LOANS.to_csv(tmp_path / "a.csv", index=False)
    assert message in error_of("evaluate", tmp_path / "a.csv", *flags)


def test_a_fold_needs_two_classes_to_train_on():
    with pytest.raises(ValueError, match="only '0' to train on"):
        tonari.evaluate(blobs(30)[0], [1] + [0] * 29, cv=3)

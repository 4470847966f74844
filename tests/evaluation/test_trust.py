"""The interval, the bracket and the warnings of `evaluate`, against problems of known truth."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import blobs, loans, patients

import tonari
from benchmarks import known_problems
from tonari.statistics import bayes_bounds
from tonari.training import spaces

QUICK = {"k": 1, "scale": "none"}


def leaks_of(found):
    return [text for text in found.warnings if text.startswith("Possible leak")]


def test_the_interval_holds_the_accuracy_on_new_patients():
    problem, groups, held = tonari.datasets.two_gaussians(), np.arange(800) // 20, []
    new_X, new_y = problem.sample(2000, 99)
    for seed in range(15):
        X, y = problem.sample(40, seed)
        noise = 1e-3 * np.random.default_rng(seed).normal(size=(800, 1))
        found = tonari.evaluate(X[groups] + noise, y[groups], group=groups, **QUICK)
        low, high = found.accuracy_interval
        held.append(low <= np.mean(found.model.predict(new_X) == new_y) <= high)
        assert low < 0.75  # even when all ten test patients are right
    assert sum(held) >= 14


def test_the_bracket_looks_beyond_the_models_own_space(rng):
    X, y, truth, _ = known_problems.low_variance_shift(rng, 30, 1500, shift=1.96)
    found = tonari.evaluate(X, y, **QUICK)
    assert found.bayes["lower"] <= truth <= found.bayes["upper"] < 0.08 < found.error
    assert found.bayes["space"] == "discriminant"


def test_a_model_that_beats_the_lower_end_is_warned_of():
    X, y = tonari.datasets.two_gaussians().sample(2000, 0)
    assert tonari.evaluate(X, y, k=25).bayes["warnings"] == []
    is_clear = np.abs(X[:, 0]) > 2
    found = tonari.evaluate(X, y, test=(X[is_clear] + 1e-3, y[is_clear]), k=25)
    assert found.error < found.bayes["lower"]
    assert "a model in this run beats it (k-NN" in found.bayes["warnings"][0]


@pytest.mark.slow
def test_the_bracket_uses_trainings_folds_and_learns_nothing_more(monkeypatch):
    calls, learn = [], spaces.learn
    for module in (spaces, bayes_bounds):
        monkeypatch.setattr(module, "learn", lambda *a, **k: calls.append(1) or learn(*a, **k))
    problem = tonari.datasets.problem("xor", noise_columns=10)
    found = tonari.evaluate(*problem.sample(1200, 0), distance="learned")
    assert (len(calls), found.bayes["space"]) == (1, "learned")
    assert found.bayes["lower"] <= problem.bayes_error() <= found.bayes["upper"]


@pytest.mark.parametrize(("count", "visits"), [(6, 100), (20, 30), (40, 20), (300, 10)])
def test_a_column_that_goes_with_the_group_is_no_leak(count, visits):
    frame = patients(count, visits)
    frame.insert(0, "age", np.random.default_rng(count).uniform(20, 90, count)[frame["patient"]])
    assert leaks_of(tonari.train(frame, group="patient", **QUICK)) == []
    assert "'age'" in leaks_of(tonari.train(frame, drop="patient", **QUICK))[0]


def test_a_true_leak_is_found_among_groups(rng):
    frame = patients(60)
    frame.insert(0, "bill", (np.arange(60) % 2 + 0.5 * rng.random(60))[frame["patient"]])
    assert "by column 'bill' alone" in leaks_of(tonari.train(frame, group="patient", **QUICK))[0]
    X, y = blobs(600, classes=2)
    X[:, 2] = y + 0.5 * rng.random(600)
    found = tonari.train(X, y, group=np.arange(600) // 150, **QUICK)
    assert "column '3'" in leaks_of(found)[0]


@pytest.mark.parametrize("cv", [None, 3])
def test_rows_that_differ_in_a_rare_category_are_no_duplicates(cv):
    frame = loans(600)[["customer", "home", "outcome"]]
    found = tonari.evaluate(frame, use="customer", cv=cv, **QUICK)
    assert leaks_of(found) == []
    assert not any("distance 0" in text for text in found.bayes["warnings"])
    copied = tonari.evaluate(pd.concat([frame] * 3), use="customer", cv=cv, **QUICK)
    assert "duplicate a training row" in leaks_of(copied)[0]
    assert copied.bayes["upper"] > 0.2  # no row's duplicates judge it


def test_columns_of_few_values_give_duplicates_by_chance(rng):
    X = rng.integers(0, 4, (1000, 4))
    found = tonari.evaluate(X, X.sum(axis=1) > 6, **QUICK)
    assert leaks_of(found) == []
    assert not any("distance 0" in text for text in found.bayes["warnings"])


def test_copies_are_found_among_large_sparse_rows():
    X = scipy.sparse.random_array((100, 30_000), density=1e-3, format="csr", rng=0)
    rows = np.arange(300) % 100
    assert "duplicate" in leaks_of(tonari.evaluate(X[rows], rows % 2, **QUICK))[0]

"""Confidences and prediction sets hold as often as they claim."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from samples import blobs, loans, passengers
from sklearn.metrics import log_loss

import tonari
from tonari.targets.classes.class_answers import calibration
from tonari.voting.prediction_sets import least_score

MOONS = tonari.datasets.problem("moons")


def checkerboard(rows, seed):
    """Squares so small that the nearest row is the best guide, and yet is often wrong."""
    X = np.random.default_rng(seed).random((rows, 2))
    return X, (X * 14).astype(int).sum(axis=1) % 2


def test_confidence_says_something_where_one_neighbor_is_most_accurate():
    X, y = checkerboard(1500, 0)
    tuned, single = (tonari.evaluate(X, y, test=checkerboard(4000, 1), k=k) for k in (None, 1))
    assert single.calibration["error"] > 0.15
    assert tuned.calibration["error"] < 0.04
    assert tuned.accuracy > single.accuracy - 0.01
    careful = tonari.evaluate(X, y, test=checkerboard(4000, 1), reject_confidence=0.9)
    assert careful.reject_rate > 0.2
    assert careful.error / (1 - careful.reject_rate) < 0.1


def test_probabilities_come_near_the_true_posterior():
    X, y = MOONS.sample(3000, random_state=0)
    Q, truth = MOONS.sample(3000, random_state=1)
    found = tonari.evaluate(X, y, test=(Q, truth))
    assert found.scores["log-loss"] == pytest.approx(log_loss(truth, found.model.predict_proba(Q)))
    assert found.scores["log-loss"] < log_loss(truth, MOONS.posterior(Q)) + 0.02


def test_an_explicit_k_and_weights_give_the_plain_vote(tmp_path):
    X, y = MOONS.sample(300, random_state=0)
    expected = tonari.KNeighborsClassifier(7).fit(X, y).predict_proba(X + 0.1)
    tuned = tonari.train(X, y, scale="none")
    tuned.save(tmp_path / "model")
    assert tuned.describe()["prior"] > 0
    for model in (
        tonari.train(X, y, k=7, weights="uniform", scale="none"),
        tonari.load(tmp_path / "model", k=7, weights="uniform"),
    ):
        np.testing.assert_array_equal(model.predict_proba(X + 0.1), expected)
    assert tonari.train(X, y, weights="softmax").describe()["temperature"] == 0.07


def test_asking_for_a_unanimous_vote_does_not_reject_everything():
    X, y = blobs(150, classes=2)
    assert not tonari.train(X + 20 * y[:, None], y, reject_confidence=1).decide(X[:1]).rejected[0]


def test_calibration_error_is_the_mean_gap_between_confidence_and_accuracy():
    confidence, is_right = np.repeat([0.6, 1.0], [100, 300]), np.arange(400) % 2 == 0
    found = calibration(confidence, is_right)
    assert [(b["rows"], b["accuracy"]) for b in found["bins"]] == [(100, 0.5), (300, 0.5)]
    assert found["error"] == pytest.approx(0.25 * 0.1 + 0.75 * 0.5)


@pytest.mark.parametrize("options", [{}, {"k": 3, "weights": "uniform"}], ids=str)
@pytest.mark.parametrize("classes", [2, 12])
def test_sets_hold_the_true_label_at_the_rate_asked(classes, options):
    model = tonari.train(*blobs(2500, 2, classes), **options)
    Q, truth = blobs(5000, 2, classes, seed=1)
    for coverage in (0.5, 0.9, 0.98):
        sets = model.predict_set(Q, coverage=coverage)
        reached = np.mean([true in members for true, members in zip(truth, sets, strict=True)])
        assert reached == pytest.approx(coverage, abs=3 * np.sqrt(coverage * (1 - coverage) / 1650))
    firsts = [
        (members[0], label)
        for members, label in zip(sets, model.predict(Q), strict=True)
        if members
    ]
    assert all(first == label for first, label in firsts)


def test_sets_hold_where_rows_repeat():
    rows = passengers()
    assert tonari.evaluate(rows, coverage=0.85, distance="plain").coverage["reached"] >= 0.83


def test_the_least_score_is_the_conformal_rank():
    scores = np.arange(1.0, 20)
    assert [least_score(scores, coverage) for coverage in (0.95, 0.9, 0.5, 1e-9)] == [1, 2, 10, 19]
    with pytest.raises(ValueError, match=r"at least 99 held-out rows.*had 19.*0\.95 or less"):
        least_score(scores, 0.99)


def test_evaluate_reports_the_coverage_of_the_sets_that_the_model_gives():
    new = loans(500, seed=1)
    found = tonari.evaluate(loans(600), test=new, coverage=0.95, distance="learned")
    sets = found.model.predict_set(new)
    is_held = pd.Series([true in members for true, members in zip(new.outcome, sets, strict=True)])
    assert found.coverage["reached"] == is_held.mean() == pytest.approx(0.95, abs=0.04)
    assert found.coverage["mean_size"] == np.mean(list(map(len, sets)))
    per_class = {row["label"]: row["reached"] for row in found.coverage["per_class"]}
    assert per_class == pytest.approx(is_held.groupby(new.outcome).mean().to_dict())


def test_the_commands_write_and_report_sets(tmp_path):
    table, model = tmp_path / "loans.csv", tmp_path / "model"
    loans().to_csv(table, index=False)
    run("train", table, "-o", model, "--distance", "plain")
    expected, flags = tonari.load(model).predict_set(table, 0.95), ("--coverage", 0.95)
    assert {len(members) for members in expected} == {1, 2}
    assert [
        json.loads(row["prediction_set"]) for row in table_of("predict", model, table, *flags)
    ] == expected
    assert [
        row["prediction_set"] for row in result_of("predict", model, table, *flags)["predictions"]
    ] == expected
    run("predict", model, table, *flags, "-o", tmp_path / "sets.parquet")
    assert (
        pd.read_parquet(tmp_path / "sets.parquet").prediction_set.map(json.loads).tolist()
        == expected
    )
    assert "prediction_set" not in table_of("predict", model, table)[0]
    printed = run("evaluate", table, "--distance", "plain", *flags).stdout
    assert "hold the true label (95% asked)" in printed
    assert "recall  coverage" in printed
    assert "prediction_set" in table_of("predict", model, table, *flags, "-k", 2)[0]
    assert "at least 999 held-out rows" in error_of("predict", model, table, "--coverage", 0.999)
    assert "--reduce" in error_of("evaluate", table, *flags, "--reduce", "edit")

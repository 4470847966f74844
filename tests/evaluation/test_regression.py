"""Predicting a number, from a file to a report."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from samples import houses
from sklearn import metrics

import tonari
from tonari.statistics.error_intervals import paired_p_value, ratio_interval

ROWS, NEW = houses(), houses(1500, seed=1)
PLAIN = {"distance": "plain"}


@pytest.fixture(scope="module")
def evaluation():
    return tonari.evaluate(ROWS, "price", test=NEW, coverage=0.9)


@pytest.fixture
def table(tmp_path):
    ROWS[:200].to_csv(tmp_path / "houses.csv", index=False)
    return tmp_path / "houses.csv"


def test_only_a_named_label_is_regressed_unasked(table):
    model = tonari.train(table, "price", **PLAIN)
    assert model.describe()["task"] == "regress"
    assert any("predicted as a number" in notice for notice in model.notices)
    assert "--task regress" in error_of("evaluate", table)
    assert (
        result_of("evaluate", table, "--task", "regress", "-k", 3, "--scale", "range")["rmse"] > 0
    )
    assert len(tonari.train(table, "price", task="classify", k=1, **PLAIN).classes) > 150
    whole = tonari.train(ROWS[["area", "rooms"]], "rooms", task="regress", k=9, **PLAIN)
    assert (whole.predict(ROWS[:50]) % 1).any()


def test_the_scores_are_scikit_learns_and_a_learned_distance_wins(evaluation):
    predicted, mean = evaluation.model.predict(NEW), ROWS.price.mean()
    assert evaluation.scores == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(NEW.price, predicted),
            "mae": metrics.mean_absolute_error(NEW.price, predicted),
            "r2": metrics.r2_score(NEW.price, predicted),
        }
    )
    assert evaluation.baseline == pytest.approx(np.sqrt(np.square(NEW.price - mean).mean()))
    for name, value in evaluation.scores.items():
        low, high = getattr(evaluation, f"{name}_interval")
        assert low < value < high < 1.2 * low
    trial = evaluation.distance_trial
    assert (evaluation.distance, evaluation.warnings) == ("learned", [])
    assert evaluation.rmse < 0.8 * trial["plain"]["score"]
    assert next(iter(evaluation.column_importance)) == "area"
    json.dumps(evaluation.to_dict(), allow_nan=False)


def test_intervals_hold_and_widen_where_neighbors_disagree(evaluation):
    lower, upper = evaluation.model.predict_interval(NEW).T
    reached = np.mean((lower <= NEW.price) & (NEW.price <= upper))
    assert reached == evaluation.coverage["reached"] == pytest.approx(0.9, abs=0.04)
    widths = upper - lower
    assert widths[NEW.area > 160].mean() > 1.5 * widths[NEW.area < 70].mean()


def test_the_explanation_is_the_mean_that_was_predicted(evaluation):
    for found in evaluation.model.explain(NEW[:5]):
        assert found.prediction == pytest.approx(sum(n.vote * n.label for n in found.neighbors))
        assert f"most similar rows is {found.prediction:.6g}" in found.summary
        assert found.neighbors[0].label == ROWS.price[found.neighbors[0].id - 1]


def test_a_saved_model_predicts_alike_and_takes_more_rows(evaluation, tmp_path):
    evaluation.model.save(tmp_path / "model")
    model = tonari.load(tmp_path / "model")
    np.testing.assert_array_equal(
        model.predict_interval(NEW), evaluation.model.predict_interval(NEW)
    )
    grown = tonari.load(tmp_path / "model", k=1).with_rows(NEW[:1].assign(price=12.25))
    assert (grown.predict(NEW[:1]).tolist(), len(grown.ids)) == ([12.25], len(ROWS) + 1)
    for asked in (model.predict_proba, model.predict_set):
        with pytest.raises(ValueError, match="this model predicts a number"):
            asked(NEW)
    with pytest.raises(ValueError, match="this model predicts classes"):
        tonari.train(ROWS[:30], "rooms").predict_interval(NEW)


def test_tied_rows_share_so_that_their_order_does_not_matter():
    rows = NEW[["town", "price"]].sort_values("price")
    means = rows.groupby("town").price.mean()
    for ordered in (rows, rows[::-1]):
        model = tonari.train(ordered, "price", **PLAIN)
        np.testing.assert_allclose(model.predict(pd.DataFrame({"town": means.index})), means)
    assert "rows are tied at distance 0" in model.explain({"town": "Nara"})[0].summary


def test_groups_and_folds_keep_near_copies_apart(rng):
    owners = np.repeat(np.arange(40), 5)
    X = rng.random((40, 3))[owners] + rng.normal(0, 1e-3, (200, 3))
    y = rng.standard_normal(40)[owners]
    assert tonari.evaluate(X, y, task="regress", cv=3).r2 > 0.8
    found = tonari.evaluate(X, y, task="regress", cv=3, group=owners, compare="svm", coverage=0.8)
    assert found.r2 < 0.2
    assert "not clearly better" in found.warnings[-1]
    assert (found.n_test, sum(fold["n_test"] for fold in found.cv)) == (200, 200)
    assert [row["model"] for row in found.comparison] == ["k-NN", "linear SVM", "RBF SVM"]
    assert found.comparison[0]["rmse"] == found.rmse


def test_far_rows_are_rejected_and_left_out_of_the_errors():
    found = tonari.evaluate(ROWS, "price", test=NEW, reject_rate=0.2, **PLAIN)
    predicted = found.model.predict(NEW)
    assert found.reject_rate == np.isnan(predicted).mean() == pytest.approx(0.2, abs=0.06)
    assert found.mae == pytest.approx(np.nanmean(np.abs(predicted - NEW.price)))


@pytest.mark.parametrize(
    "flags",
    [
        "--class-weight balanced",
        "--reduce edit",
        "--reject-confidence 0.5",
        "--ties nearest",
        "--scoring accuracy",
    ],
)
def test_an_option_of_classes_is_refused_by_name(flags, table):
    message = error_of("evaluate", table, "--label", "price", *flags.split())
    assert message.startswith(flags.split()[0])
    assert "is for classes" in message


def test_labels_are_read_as_such_a_column_is(write):
    rows = ROWS[:80].round(2)
    typed = rows.assign(price=[f"{price:.2f} €".replace(".", ",") for price in rows.price])
    typed.loc[[3, 5, 7], "price"] = ["", "NA", "inf"]
    path = write(typed.to_csv(sep=";", decimal=",", index=False))
    model, clean = tonari.train(path, "price", **PLAIN), rows.drop([3, 5, 7])
    expected = tonari.train(clean, "price", **PLAIN).predict(NEW[:20])
    np.testing.assert_allclose(model.predict(NEW[:20]), expected)
    assert any("2 rows with no number" in notice for notice in model.notices)
    with pytest.raises(ValueError, match=r"is in '\$', but was in '€'"):
        model.with_rows(rows[:2].assign(price=["1.5 $", "2.5 $"]))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(2.5, "nothing to predict"), ("high", "regression predicts a number"), (1e200, "overflow")],
)
def test_labels_that_cannot_be_regressed_are_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        tonari.train(ROWS.assign(price=labels), "price", task="regress")


def test_the_commands_write_numbers_with_an_empty_cell_for_a_reject(table, tmp_path):
    model, flags = tmp_path / "model", ("--label", "price", "--scale", "standard")
    assert "Tuning   RMSE" in run("train", table, *flags, "-o", model).stdout
    NEW[:2].assign(area=[100, 1e6]).to_csv(new := tmp_path / "new.csv", index=False)
    asked = "predict", model, new, "--coverage", 0.9, "--reject-distance", 50, "--explain"
    near, far = table_of(*asked)
    assert float(near["lower"]) < float(near["prediction"]) < float(near["upper"])
    assert (far["prediction"], far["lower"], far["rejected"]) == ("", "", "True")
    assert result_of(*asked)["predictions"][1]["prediction"] is None
    assert "Probabilities are for --task classify" in error_of("predict", model, new, "--proba")
    printed = run(
        "evaluate", table, *flags, "--cv", 2, "--coverage", 0.8, "--compare", "trees"
    ).stdout
    for part in ("RMSE ", "R² ", "answering the mean", "(80% asked)", "Boosted trees: RMSE"):
        assert part in printed


@pytest.mark.slow
def test_the_report_shows_errors_and_the_worst_misses(evaluation, tmp_path):
    evaluation.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    worst = np.abs(evaluation.model.predict(NEW) - NEW.price).argmax()
    for part in ("Predicted against true", "Residuals", "Error against k", "has learnt how much"):
        assert part in page
    assert page.partition("<article>")[2].split("<h3>")[1].startswith(f"Row {worst + 1} is ")


@pytest.mark.parametrize(("groups", "size"), [(40, 1), (25, 8)])
def test_the_interval_of_an_error_holds_the_truth(groups, size, rng):
    owners, held = np.repeat(np.arange(groups), size), 0
    for _ in range(200):
        errors = 0.8 * rng.standard_normal(groups)[owners] + 0.6 * rng.standard_normal(len(owners))
        low, high = ratio_interval(np.square(errors), np.ones(len(owners)), owners)
        held += low <= 1 <= high
    assert 185 <= held < 200


def test_a_difference_is_noise_unless_many_groups_show_it(rng):
    differences = np.repeat(rng.standard_normal(12), 50)
    differences += 0.3 - differences.mean()
    assert paired_p_value(differences, None) < 1e-6
    assert paired_p_value(differences, np.repeat(np.arange(12), 50)) > 0.1

"""Deciding by costs, and ranking by the positive class."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tonari
from tonari.options import cost_matrix
from tonari.statistics import ranking
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule

CALLS = {("no", "yes"): 5, ("yes", "yes"): -95}


@pytest.fixture(scope="module")
def sales():
    random = np.random.default_rng(0)
    x = random.normal(size=(2400, 2))
    is_sold = random.random(len(x)) < 0.4 / (1 + np.exp(3 - 2 * x[:, 0]))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "sold": np.where(is_sold, "yes", "no")})


@pytest.fixture(scope="module")
def result(sales):
    return tonari.evaluate(sales[:1600], "sold", test=sales[1600:], costs=CALLS, distance="plain")


def reloaded(model, folder, **options):
    model.save(folder / "model")
    return tonari.load(folder / "model", **options)


def test_the_answer_is_the_cheapest_and_the_probabilities_stay(sales, result, tmp_path):
    model, rows = reloaded(result.model, tmp_path), sales[1600:]
    plain = tonari.train(sales[:1600], "sold", scoring="log-loss", distance="plain")
    np.testing.assert_array_equal(chances := model.predict_proba(rows), plain.predict_proba(rows))
    answers = model.predict(rows)
    np.testing.assert_array_equal(answers == "yes", chances[:, 1] > 0.05)
    np.testing.assert_allclose(
        model.decide(rows).confidence, np.where(answers == "yes", *chances.T[::-1])
    )
    paid = [CALLS.get(pair, 0) for pair in zip(rows.sold, answers, strict=True)]
    assert result.cost == pytest.approx(np.mean(paid))
    assert result.baseline_cost == pytest.approx(min(0, 5 - 100 * np.mean(rows.sold == "yes")))
    assert result.cost < result.baseline_cost
    assert not result.warnings
    called = rows[(answers == "yes") & (chances[:, 1] < 0.4)]
    assert "has the least expected cost" in model.explain(called[:1])[0].summary


@pytest.mark.parametrize("seed", range(5))
def test_any_matrix_gives_the_least_expected_cost(seed):
    random = np.random.default_rng(seed)
    x, y, matrix = random.random((200, 2)), random.integers(4, size=200), random.normal(size=(4, 5))
    costs = pd.DataFrame(matrix, columns=[0, 1, 2, 3, "reject"])
    model = tonari.train(x, y, costs=costs, k=7, weights="distance")
    queries = random.random((100, 2))
    expected = (model.predict_proba(queries) @ matrix).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(queries), np.where(expected == 4, -1, expected))


def test_a_cost_of_rejecting_is_chows_rule(sales, tmp_path):
    model = tonari.train(sales, "sold", k=10, weights="uniform")
    found = reloaded(model, tmp_path, costs="reject=0.2").decide(sales)
    confidence = model.decide(sales).confidence
    assert (confidence == 0.8).any()
    np.testing.assert_array_equal(found.rejected, confidence < 0.8)
    assert set(found.reason) == {"", "cost"}
    assert set(found.label[found.rejected]) == {"rejected"}


@pytest.mark.parametrize(
    "text", [",no,yes\nno,0,5\nyes,0,-95\n", "true;yes;no\nyes;-95,0;\nno;5;0\n", None]
)
def test_every_form_gives_the_same_answers(sales, result, tmp_path, text):
    if text:
        (tmp_path / "costs.csv").write_text(text)
    costs = str(tmp_path / "costs.csv") if text else "no:yes=5, yes:yes=-95"
    plain = reloaded(result.model, tmp_path, costs="reject=1")
    assert (plain.predict(sales) != result.model.predict(sales)).any()
    found = reloaded(plain, tmp_path, costs=costs).predict(sales)
    np.testing.assert_array_equal(found, result.model.predict(sales))


def test_a_correction_beats_the_costs(sales, result):
    row = sales[result.model.predict(sales) == "yes"][:1].assign(b=0.123)
    model = result.model.with_corrections(row.drop(columns="sold"), ["no"])
    assert model.predict(row).tolist() == ["no"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"costs": "no:maybe=1"}, "names 'maybe'"),
        ({"costs": "0,1;5,0"}, "TRUE:PREDICTED=COST"),
        ({"costs": [[0, 1], [5, 0]]}, "TRUE:PREDICTED=COST"),
        ({"costs": "no=5"}, "has 'no'"),
        ({"costs": "no:yes=1,no:yes=2"}, "once"),
        ({"costs": {("no", "yes"): np.nan}}, "plain number"),
        ({"costs": CALLS, "class_weight": "balanced"}, "bends"),
        ({"positive": "maybe"}, "names 'maybe'"),
    ],
)
def test_bad_costs_are_refused(sales, options, cause):
    with pytest.raises(ValueError, match=cause):
        tonari.train(sales, "sold", k=1, **options)


def test_costs_that_settle_everything_get_a_notice(sales):
    model = tonari.train(sales, "sold", k=1, costs={("yes", "no"): 5})
    assert "idle-costs" in [notice.code for notice in model.notices]


@pytest.mark.parametrize("seed", range(5))
def test_ranking_scores_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    scores = random.integers(10 ** (1 + seed % 3), size=300) / 1000
    is_positive = random.random(300) < scores / scores.max()
    found = ranking.ranking_scores(scores, is_positive)
    assert found["roc-auc"] == pytest.approx(metrics.roc_auc_score(is_positive, scores))
    precision = metrics.average_precision_score(is_positive, scores)
    assert found["average-precision"] == pytest.approx(precision)


def test_lift_shares_ties():
    is_positive = np.arange(100) < 20
    assert ranking.ranking_scores(np.zeros(100), is_positive)["lift"] == pytest.approx(1)
    assert ranking.ranking_scores(-np.arange(100), is_positive)["lift"] == pytest.approx(5)


def test_a_model_that_ranks_well_is_not_called_a_baseline(sales, tmp_path):
    found = tonari.evaluate(sales, "sold", distance="plain")
    assert found.accuracy_interval[0] < found.baseline
    assert (found.positive, found.cost) == ("yes", None)
    assert found.scores["lift"] > 2.5
    assert found.warning_codes == ["poor-recall"]
    assert "costs" in found.warnings[0]
    found.save_report(tmp_path / "report.html")
    assert {"Gains", "Profit"} <= set(re.findall(r"\w+", (tmp_path / "report.html").read_text()))
    noise = sales.assign(sold=sales.sold.to_numpy()[::-1])
    assert "near-baseline" in tonari.evaluate(noise, "sold", distance="plain").warning_codes


@pytest.mark.parametrize("columns", [1, 6], ids=["sharp", "blurred"])
def test_a_rare_classs_likeliest_rows_keep_their_promise(columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(15_000, columns))
    y = (random.random(len(x)) < np.where(x[:, 0] > 1.3, 0.45, 0.05)).astype(int)
    model = tonari.train(x[:5000], y[:5000], distance="plain")
    chances = model.predict_proba(x[5000:])[:, 1]
    top = np.argsort(-chances)[:800]
    assert chances[top].sum() == pytest.approx(y[5000:][top].sum(), rel=0.2)


def test_a_curve_decides_as_its_probabilities_do():
    random, rule = np.random.default_rng(0), Rule(prior=0.1, curve=((-9, -14.5), (9, 12.5)))
    voters = tally.Voters(random.integers(2, size=50).astype(np.int32), 2)
    near = Neighbors(np.arange(200), np.ones((200, 10)), random.integers(50, size=(200, 10)))
    vote = 0.9 * voters.class_indices[near.indices].mean(axis=1) + 0.05
    expected = 1 / (1 + np.e * (1 / vote - 1) ** 1.5)
    np.testing.assert_allclose(tally.probabilities(rule, voters, near).T, [1 - expected, expected])
    winners, confidence, _ = tally.vote(rule, voters, near)
    np.testing.assert_array_equal(winners, expected > 0.5)
    np.testing.assert_allclose(confidence, np.maximum(expected, 1 - expected))


@pytest.mark.parametrize(
    "text",
    [
        ";no;yes\nno;0;1.500\nyes;0,5;-95\n",
        ";no;yes\nno;-;1.500,00 €\nyes;0,50 €;\u221295 €\n",
        ',no,yes\nno,$0.00,"$1,500"\nyes,$0.50,($95.00)\n',
        ",Costs,,\n,,,\n,,no,yes\n,no,0,1500\n,yes,0.5,-95\n",
    ],
)
def test_costs_are_read_as_a_spreadsheet_shows_them(tmp_path, text):
    (path := tmp_path / "costs.csv").write_text(text, "utf-8")
    assert [cost.amount for cost in cost_matrix.costs("--costs", path)] == [0, 1500, 0.5, -95]


def test_a_cost_of_two_readings_is_refused(tmp_path):
    (path := tmp_path / "costs.csv").write_text(";no;yes\nno;0;1.500\nyes;3;0\n")
    with pytest.raises(ValueError, match=r"may be 1\.5 or 1500"):
        cost_matrix.costs("--costs", path)


def test_a_frame_may_have_the_true_classes_as_its_first_column():
    frame = pd.DataFrame({"true": ["no", "yes"], "yes": [5, -95]})
    assert cost_matrix.costs("costs", frame) == cost_matrix.costs("costs", CALLS)


def test_a_new_class_is_no_free_answer():
    rows, labels = np.arange(8.0)[:, None], list("aababbbb")
    model = tonari.train(rows, labels, k=3, costs="a:b=1,b:a=5").with_rows([[99]], ["c"])
    assert "c" not in model.predict(rows)
    assert "idle-costs" in model.describe()["notice_codes"]


def test_the_positive_class_is_the_rarer_before_a_reduction():
    rows = np.array([0, 1, 100, 101, *range(40, 45)], float)[:, None]
    labels = ["rare"] * 4 + ["usual"] * 5
    model = tonari.train(rows, labels, reduce="condense")
    assert model.describe()["n_train"] == 3
    assert tonari.evaluate(rows, labels, model=model).positive == "rare"


def test_a_matrix_without_its_classes_at_the_left_is_refused(tmp_path):
    (tmp_path / "costs.csv").write_text("0,1\n0,5\n1,0\n")
    with pytest.raises(ValueError, match="same classes"):
        tonari.train([[0], [1], [2]], [0, 1, 1], k=1, costs=tmp_path / "costs.csv")

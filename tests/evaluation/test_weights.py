"""Rows that count unequally: by the user's weights, and by their age."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tonari

FEW = {"k": 5, "weights": "uniform", "scale": "none"}


def table(count, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": random.random(count), "w": random.integers(1, 9, count) / 2})
    rows["number"] = rows.x + random.normal(0, 0.3, count)
    return rows.assign(kind=np.where(rows.number > 0.7, "high", "low"))


ROWS, NEW = table(300, 0), table(200, 1)


@pytest.mark.parametrize("decimals", [9, 1], ids=["distinct", "tied"])
def test_a_vote_is_weighted_through_saving_and_changes(tmp_path, decimals):
    rows = ROWS.round({"x": decimals})
    first = tonari.train(rows[:250], "number", weight="w", drop="kind", **FEW)
    first.with_rows(rows[250:]).without_rows([1]).with_labels([2], [7.0]).save(tmp_path / "model")
    rows = rows.assign(number=rows.number.where(rows.index != 1, 7.0))[1:]
    gaps = np.abs(NEW.x.to_numpy()[:, None] - rows.x.to_numpy())
    weights = (gaps <= np.sort(gaps)[:, [4]]) * rows.w.to_numpy()
    found = tonari.load(tmp_path / "model").predict(NEW)
    np.testing.assert_allclose(found, weights @ rows.number / weights.sum(axis=1))


def test_classes_are_scored_by_weight():
    costs = {("high", "low"): 3, ("low", "high"): 1}
    found = tonari.evaluate(ROWS, "kind", test=NEW, weight="w", drop="number", costs=costs, **FEW)
    answers, chances = found.model.predict(NEW), found.model.predict_proba(NEW)
    near = ROWS.iloc[found.model.decide(NEW[:1]).indices[0]]
    assert chances[0, 0] == pytest.approx(np.average(near.kind == "high", weights=near.w))
    votes = [each.vote for each in found.model.explain(NEW[:1])[0].neighbors]
    assert votes == pytest.approx((near.w / near.w.sum()).tolist())
    weighted = {"sample_weight": NEW.w}
    expected = {
        "accuracy": metrics.accuracy_score(NEW.kind, answers, **weighted),
        "balanced-accuracy": metrics.balanced_accuracy_score(NEW.kind, answers, **weighted),
        "roc-auc": metrics.roc_auc_score(NEW.kind == "high", chances[:, 0], **weighted),
    }
    assert {name: found.scores[name] for name in expected} == pytest.approx(expected)
    assert found.accuracy_interval[0] < found.accuracy < found.accuracy_interval[1]
    paid = [costs.get(pair, 0) for pair in zip(NEW.kind, answers, strict=True)]
    assert found.cost == pytest.approx(np.average(paid, weights=NEW.w))
    assert tonari.evaluate(NEW, model=found.model).scores == found.scores


def test_numbers_are_scored_by_weight():
    found = tonari.evaluate(ROWS, "number", test=NEW, weight="w", drop="kind", compare="svm", **FEW)
    answers = found.model.predict(NEW)
    assert found.r2 == pytest.approx(metrics.r2_score(NEW.number, answers, sample_weight=NEW.w))
    assert found.baseline_label == pytest.approx(np.average(ROWS.number, weights=ROWS.w))
    assert found.r2_interval[0] < found.r2 < found.r2_interval[1]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_the_learner_follows_the_heavy_rows(task):
    random = np.random.default_rng(0)
    rows, is_heavy = (
        pd.DataFrame(random.normal(size=(1200, 2)), columns=["a", "b"]),
        np.arange(1200) < 400,
    )
    y = np.where(is_heavy, rows.a > 0, rows.b > 0).astype(int)
    model = tonari.train(rows, y, weight=1 + 49 * is_heavy, task=task, distance="learned")
    assert model.describe()["column_importance"]["a"] > 0.7


def test_every_spelling_of_weights_is_alike(tmp_path):
    rows = ROWS.drop(columns="number")
    rows.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    lines = (f"{x!r},{kind}" + f",{{{w}}}" * (w != 1) for x, w, kind in rows.values.tolist())
    head = "@relation r\n@attribute x real\n@attribute kind {high,low}\n@data\n% a note\n\n"
    (tmp_path / "a.arff").write_text(head + "\n".join(lines) + "\n")
    first, *others = (
        model.predict_proba(NEW)
        for model in (
            tonari.train(rows.drop(columns="w"), "kind", weight=rows.w, **FEW),
            tonari.train(tmp_path / "a.csv", "kind", weight="W", **FEW),
            tonari.train(tmp_path / "a.arff", "kind", **FEW),
        )
    )
    np.testing.assert_allclose(others, [first] * 2)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "heavy"])
def test_a_bad_weight_is_refused_with_its_row(weight):
    with pytest.raises(ValueError, match="Row 3 has the weight"):
        tonari.train(ROWS.assign(w=[1, 1, weight, *ROWS.w[3:]]), "kind", weight="w", **FEW)


def test_rows_of_no_weight_are_left_out_and_new_rows_get_the_median():
    model = tonari.train(ROWS.assign(w=ROWS.w * (ROWS.index > 9)), "kind", weight="w", **FEW)
    assert len(model.ids) == 290
    assert "get the median" in model.with_rows(NEW.drop(columns="w")).notices[0]


@pytest.mark.parametrize("slope", [0, 3])
def test_recent_rows_count_more_only_where_that_helps(tmp_path, slope):
    random, days = np.random.default_rng(0), np.arange(1500)
    rows = pd.DataFrame({"day": np.datetime64("2020-01-01") + days, "x": random.random(1500)})
    rows["y"] = rows.x + slope * days / 1500 + random.normal(0, 0.2, 1500)
    tonari.train(rows[:1400], "y", time="day", distance="plain").save(tmp_path / "model")
    model = tonari.load(tmp_path / "model")
    assert (
        (model.describe()["half_life"] or np.inf) < 200
        if slope
        else not model.describe()["half_life"]
    )
    assert np.abs(model.predict(rows[1400:]) - rows.y[1400:]).mean() < 0.6


def test_a_saved_model_takes_the_weights_that_are_given_for_new_rows():
    model = tonari.train(ROWS[["x", "kind"]], "kind", **FEW)
    right = np.average(model.predict(NEW) == NEW.kind, weights=NEW.w)
    assert tonari.evaluate(NEW, model=model, weight=NEW.w).accuracy == pytest.approx(right)
    with pytest.raises(ValueError, match="'mass' is not in"):
        tonari.evaluate(NEW, model=model, weight="mass")


@pytest.mark.parametrize(
    ("cells", "decimal"), [(["1.040,5", "1.200"], "."), (["1040.5", "1,200"], ",")]
)
def test_weights_may_show_their_own_decimal_mark(tmp_path, cells, decimal):
    rows = pd.DataFrame({"x": [0.5, 1.5], "w": cells, "y": ["a", "b"]})
    rows.to_csv(tmp_path / "rows.csv", sep=";", decimal=decimal, index=False)
    model = tonari.train(tmp_path / "rows.csv", "y", weight="w", task="classify", **FEW | {"k": 2})
    assert model.predict_proba({"x": 1})[0, 1] == pytest.approx(1200 / 2240.5)


def test_dates_are_no_weights():
    with pytest.raises(ValueError, match="Row 1 has the weight"):
        tonari.train(ROWS.assign(w="2020-01-01"), "kind", weight="w", **FEW)

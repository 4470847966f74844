"""Call lists, comparables, and a model in use, through the commands."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tonari
from tonari.cli import app
from tonari.encoding.schema import Values
from tonari.model import predictions
from tonari.model.stored_rows import StoredRows
from tonari.model.top_rows import Batch, top_rows


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


def houses(count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "ref": [f"h{seed}-{at}" for at in range(count)],
            "area": random.lognormal(7.3, 0.3, count).round(),
            "age": random.integers(80, size=count),
            "style": random.choice(["flat", "villa"], count),
            "zip": np.char.mod("0%d", 100 + random.geometric(0.3, count)),
        }
    )
    table["price"] = (200 * table.area * random.lognormal(-table.age / 200, 0.1)).round(2)
    return table.assign(dear=np.where(table.price > 3.5e5, "yes", "no"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, sold = tmp_path_factory.mktemp("houses"), houses(600, 0)
    options = {"id": "ref", "tag": "zip", "distance": "plain"}
    tonari.train(sold, "price", drop="dear", k=4, **options).save(folder / "price")
    tonari.train(sold, "dear", drop="price", k=9, weights="distance", **options).save(
        folder / "dear"
    )
    new = houses(200, 1)
    new.loc[0, "zip"], new.loc[1, "zip"] = "99999", None
    new.to_csv(folder / "new.csv", index=False)
    new.assign(area=new.area * 0.0929).to_csv(folder / "metric.csv", index=False)
    return folder


def predicted(folder, model, *flags, suffix="csv"):
    run(
        "predict",
        folder / model,
        folder / "new.csv",
        "-o",
        path := folder / f"out.{suffix}",
        *flags,
    )
    return (
        pd.read_csv(path, dtype={"neighbor_zip": str}) if suffix == "csv" else pd.read_parquet(path)
    )


def test_the_distance_comes_last(folder):
    table = predicted(folder, "dear", "--proba")
    assert list(table)[-3:] == ["proba_no", "proba_yes", "distance"]
    nearest = tonari.load(folder / "dear").decide(folder / "new.csv").distances[:, 0]
    np.testing.assert_allclose(table.distance, nearest)


@pytest.mark.parametrize(("model", "column"), [("dear", "proba_yes"), ("price", "prediction")])
def test_top_rows_are_the_head_of_the_sorted_table(folder, model, column):
    every = predicted(folder, model, "--keep", "ref", *["--proba"] * (model == "dear"))
    every = every.sort_values(column, ascending=False, kind="stable")[:15]
    top = predicted(folder, model, "--keep", "ref", "--top", 15)
    assert top.row.tolist() == (every.index + 1).tolist()
    assert top[["ref", column]].values.tolist() == every[["ref", column]].values.tolist()


def test_top_rows_across_batches():
    scores = np.random.default_rng(0).integers(20, size=100).astype(float)
    scores[::7] = np.nan
    batches = (
        Batch(StoredRows(Values.of_numbers(scores[rows, None]), rows), {"row": rows})
        for rows in np.split(np.arange(100), 10)
    )
    found = top_rows(batches, lambda queries: queries.values.numbers[:, 0], 12)
    assert found.kept["row"].tolist() == np.argsort(-scores, kind="stable")[:12].tolist()


@pytest.mark.parametrize(("count", "suffix"), [(2, "csv"), (6, "parquet")])
def test_neighbors_are_tidy_rows(folder, monkeypatch, count, suffix):
    monkeypatch.setattr(predictions, "STEP_VALUES", 20_000)
    table = predicted(folder, "price", "--neighbors", count, "--keep", "ref", suffix=suffix)
    assert table.row.tolist() == np.repeat(np.arange(1, 201), count).tolist()
    sold = houses(600, 0).set_index("ref").loc[table.neighbor_id]
    for name in ("area", "age", "style", "zip"):
        assert table[f"neighbor_{name}"].tolist() == sold[name].tolist()
    np.testing.assert_allclose(table.neighbor_label, sold.price)
    by_query = table.assign(part=table.neighbor_label * table.neighbor_vote).groupby("row")
    assert by_query.neighbor_distance.is_monotonic_increasing.all()
    if count > 4:
        np.testing.assert_allclose(by_query.part.sum(), by_query.prediction.first())


@pytest.mark.parametrize("name", ["price", "dear"])
@pytest.mark.parametrize("weights", ["uniform", "distance", "softmax"])
def test_same_is_where_with_each_rows_own_value(folder, name, weights):
    model = tonari.load(folder / name, weights=weights)
    rows = pd.read_csv(folder / "new.csv", dtype={"zip": str})
    found, known = model.decide(rows, same="zip"), set(houses(600, 0).zip)
    assert found.reason[:2].tolist() == ["no match"] * 2
    assert found.rejected.tolist() == (~rows.zip.isin(known)).tolist()
    assert (found.indices[~found.rejected] < 0).any()  # some postcodes have fewer than k
    summaries = np.array([each.summary for each in model.explain(rows, same="zip")])
    assert "no training row has the same 'zip'" in summaries[0]
    for value, own in rows[rows.zip.isin(known)].groupby("zip"):
        alone = model.explain(own, where={"zip": value})
        assert found.label[own.index].tolist() == pytest.approx([e.prediction for e in alone])
        assert summaries[own.index].tolist() == [each.summary for each in alone]
    assert model.predict(rows.iloc[5].to_dict(), same="zip")[0] == found.label[5]


def test_same_with_neighbors(folder):
    table = predicted(folder, "dear", "--same", "zip", "--neighbors", 12, suffix="parquet")
    zips = pd.read_csv(folder / "new.csv", dtype=str).zip[table.row - 1].to_numpy()
    assert table.row[:3].tolist() == [1, 2, 3]
    assert table.neighbor_id.isna().tolist() == table.rejected.tolist()
    assert ((table.neighbor_zip == zips) | table.rejected).all()


@pytest.mark.parametrize(("name", "key"), [("price", "rmse"), ("dear", "accuracy")])
def test_a_saved_model_is_scored(folder, name, key):
    new, model = houses(200, 1), tonari.load(folder / name)
    flags = folder / "new.csv", "--model", folder / name
    facts = json.loads(run("evaluate", *flags, "--json").stdout)
    answers = model.predict(new)
    true = (
        np.mean(answers == new.dear)
        if name == "dear"
        else np.mean((answers - new.price) ** 2) ** 0.5
    )
    assert facts[key] == pytest.approx(true)
    assert tonari.evaluate(new, model=model).scores == facts["scores"]
    assert facts["expected"] == model.describe()["validation"]
    assert (facts["drift"], facts["n_train"], facts["n_test"]) == (None, 600, 200)
    assert "Expected" in run("evaluate", *flags, "--report", folder / "report.html").stdout
    with pytest.raises(ValueError, match="not for --model"):
        tonari.evaluate(new, model=model, cv=3)


def test_other_units_are_named_as_drift(folder):
    found = tonari.evaluate(folder / "metric.csv", model=folder / "price")
    assert (found.drift["columns"], found.warning_codes[0]) == (["area"], "drift")
    assert "'area'" in run("predict", folder / "price", folder / "metric.csv").stderr
    assert "Drift" not in run("predict", folder / "price", folder / "new.csv").stderr


def test_true_rows_are_no_drift_and_far_ones_are(caplog):
    random = np.random.default_rng(0)
    line = random.random((3000, 1)) + random.normal(0, 0.01, (3000, 2))
    model = tonari.train(line[:1000], line[:1000, 0] > 0.5, distance="plain")
    with caplog.at_level(logging.INFO):
        for batch in np.split(line[1000:], 40):
            model.predict(batch)
        assert "Drift" not in caplog.text
        model.predict(random.random((200, 2)))  # each column alone is as it was
    assert "lie farther" in caplog.text


def test_info(folder):
    facts, sold = json.loads(run("info", folder / "price", "--json").stdout), houses(600, 0)
    area, _, style = facts["expects"]
    assert (area["kind"], area["range"]) == ("number", [sold.area.min(), sold.area.max()])
    assert set(style["categories"]) == {"flat", "villa"}
    assert (facts["written_by"], facts["n_train"]) == (tonari.__version__, 600)
    text = run("info", folder / "dear").stdout
    assert all(word in text for word in ("villa", "-k 9", "Held out", "'zip'", tonari.__version__))


def test_intervals_hold_within_each_tenth_of_the_prediction():
    x, noise = np.random.default_rng(0).normal(size=(2, 14_000, 1))
    y = (x + 0.05 * noise * np.exp(x))[:, 0]  # three neighbors say little of this spread
    options = {"k": 3, "weights": "uniform", "distance": "plain", "coverage": 0.9}
    found = tonari.evaluate(x[:4000], y[:4000], test=(x[4000:], y[4000:]), **options)
    tenths = [each["reached"] for each in found.coverage["by_tenth"]]
    assert tenths == pytest.approx([0.9] * 10, abs=0.05)


@pytest.mark.parametrize("distance", ["plain", pytest.param("learned", marks=pytest.mark.slow)])
def test_a_coverage_holds_under_same(distance):
    sold = houses(3500, 2).drop(columns="dear")
    sold["street"] = np.random.default_rng(0).integers(150, size=len(sold))
    model = tonari.train(sold[:1500], "price", id="ref", tag="street", distance=distance)
    new = sold[1500:]
    lower, upper = model.predict_interval(new, 0.9, same="street").T
    assert np.mean((lower <= new.price) & (new.price <= upper)) == pytest.approx(0.9, abs=0.04)
    assert np.nanmean(upper - lower) > 1.3 * np.diff(model.predict_interval(new, 0.9)).mean()


@pytest.mark.slow
def test_a_saved_model_of_numbers_alone_has_a_report(tmp_path):
    rows = houses(60, 0).set_index("ref")[["area", "age", "dear"]]
    model = tonari.train(rows.reset_index(), "dear", id="ref", k=3, scale="standard")
    new = houses(30, 1).assign(dear="yes")
    tonari.evaluate(new, model=model).save_report(tmp_path / "report.html")
    assert "h1-" in (tmp_path / "report.html").read_text("utf-8")


def test_a_saved_model_is_scored_alike_in_memory_and_from_its_file(tmp_path):
    rows, new = (houses(90, seed)[["area", "age", "dear"]] for seed in (0, 1))
    model = tonari.evaluate(rows, "dear", group="age", cv=2, k=3, scale="none").model
    model.save(tmp_path / "model")
    first, *others = (
        tonari.evaluate(new, model=each, **options).accuracy_interval
        for each, options in [
            (tmp_path / "model", {"group": "age"}),
            (tmp_path / "model", {}),
            (model, {}),
        ]
    )
    assert others == [first] * 2


def test_another_vote_has_no_expected_score(folder):
    assert tonari.evaluate(houses(30, 1), model=folder / "price", k=1).expected is None

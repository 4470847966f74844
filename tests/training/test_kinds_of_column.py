"""Dates, places, codes and words in a table, each found with no flag."""

import numpy as np
import pandas as pd
import pytest
from commands import table_of
from samples import messages

import tonari
from tonari.targets.numbers.number_labels import are_absurd
from tonari.training.telling_columns import is_telling

TRADES = ["carpenter", "electrician", "accountant", "programmer", "veterinarian", "librarian"]


def r2(model, rows, label):
    return 1 - np.mean(np.square(model.predict(rows) - rows[label])) / rows[label].var()


def saved_and_loaded(model, tmp_path):
    model.save(tmp_path / "model")
    return tonari.load(tmp_path / "model")


@pytest.mark.parametrize("distance", ["plain", "learned"])
def test_a_date_is_also_an_hour_and_a_weekday(distance, rng, tmp_path):
    when = pd.Series(
        pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(20_000, size=1100), "h")
    )
    rides = (
        10 * np.cos(when.dt.hour * np.pi / 12) + 8 * (when.dt.day_of_week > 4) + rng.random(1100)
    )
    rows = pd.DataFrame({"when": when, "rides": rides})
    model = saved_and_loaded(tonari.train(rows[:900], "rides", distance=distance), tmp_path)
    assert r2(model, rows[900:], "rides") > 0.85
    (difference,) = model.explain(rows[-1:])[0].neighbors[0].differences
    assert (difference["column"], difference["query"][:10]) == ("when", str(when.iloc[-1])[:10])
    assert np.isfinite(model.predict([{"when": None}, {"when": "1969-12-31"}])[1])


def test_a_place_has_no_seam_at_the_date_line(rng, tmp_path):
    east, north = rng.uniform(-2, 2, (2, 400))
    rows = pd.DataFrame(
        {"shopLat": north - 17, "shopLng": east % 360 - 180, "y": np.sin(2 * east) + north}
    )
    model = saved_and_loaded(tonari.train(rows, "y", distance="plain"), tmp_path)
    (explained,) = model.explain({"shopLat": -17, "shopLng": 179.999})
    assert {neighbor.values["shopLng"] > 0 for neighbor in explained.neighbors} == {True, False}
    assert explained.prediction == pytest.approx(0, abs=0.2)


def titles(rng, count):
    trade = rng.integers(len(TRADES), size=count)
    cut = (
        TRADES[at][:place] + TRADES[at][place + 1 :]
        for at, place in zip(trade, rng.integers(9, size=count), strict=True)
    )
    ranks = rng.choice(["senior", "junior", "chief", "acting"], count)
    return pd.DataFrame(
        {"title": list(map("{} {}".format, ranks, cut)), "age": rng.random(count), "y": trade % 3}
    )


@pytest.mark.parametrize("distance", ["plain", "auto"])
def test_an_unseen_spelling_is_near_those_like_it(distance, rng, tmp_path):
    model = saved_and_loaded(tonari.train(titles(rng, 500), distance=distance), tmp_path)
    asked = pd.DataFrame({"title": [f"Sr. {trade}s" for trade in TRADES], "age": 0.5})
    assert model.predict(asked).tolist() == [0, 1, 2, 0, 1, 2]
    assert np.array_equal(model.decide(asked[:1]).distances, model.decide(asked).distances[:1])


def test_free_text_beside_columns_is_used_where_it_helps_and_else_dropped(rng):
    rows = messages(300).assign(
        remark=messages(300, seed=1).text.sample(frac=1, random_state=0).to_numpy(),
        age=rng.random(300),
    )
    found = tonari.evaluate(rows.assign(height=rng.random(300)), "intent")
    assert (found.dropped_columns, found.columns) == (
        {"remark": "free text"},
        ["text", "age", "height"],
    )
    assert found.accuracy > 0.9
    assert "telling-column" in found.notice_codes


@pytest.mark.parametrize("seed", range(10))
def test_random_codes_and_words_never_tell_and_true_ones_do(seed):
    rng = np.random.default_rng(seed)
    codes, strata = rng.integers(150, size=600), (rng.random(600) < 0.15).astype(int)
    assert not is_telling(pd.Series(codes, dtype=float), strata)
    assert not is_telling(messages(600, seed).text.astype(object), strata)
    assert is_telling(
        pd.Series(codes, dtype=float), np.where(rng.random(600) < 0.5, strata, codes % 2)
    )


def test_a_named_category_is_no_quantity_and_keeps_its_spelling(write, tmp_path):
    path = write("zip,size,y\n" + "02134,1,a\n02135,2,b\n90210,3,c\n" * 3)
    model = tonari.train(path, category="zip", k=1, scale="none")
    (nearest,) = model.explain({"zip": 2133, "size": 3})[0].neighbors
    assert nearest.values == {"zip": "90210", "size": 3}
    assert model.explain({"zip": 2134, "size": 1})[0].neighbors[0].values["zip"] == "02134"
    model.save(tmp_path / "model")
    rows = table_of("predict", tmp_path / "model", write("zip,size\nK1A,3\n02135,2.6\n", "new.csv"))
    assert [row["prediction"] for row in rows] == ["c", "b"]


def test_an_absurd_label_is_named_and_does_not_spread(rng):
    X = rng.random((600, 2))
    y = 100 + 10 * X[:, 0] + rng.random(600)
    model = tonari.train(X, np.where(np.arange(600) == 41, 999_999_999, y))
    assert [warning.code for warning in model.warnings] == ["absurd-label"]
    assert "row 42 (999999999)" in model.warnings[0]
    np.testing.assert_allclose(model.predict(X), y, atol=1.5)
    with pytest.raises(ValueError, match="-99999 would spread"):
        model.with_labels([7], [-99_999])


def test_skewed_labels_and_rare_claims_are_not_absurd(rng):
    for size in (40, 600, 5000):
        assert not are_absurd(rng.lognormal(0, 1.5, size)).any()
        assert not are_absurd(rng.lognormal(8, 1, size) * (rng.random(size) < 0.02)).any()


def test_where_accuracies_are_level_the_log_loss_picks_the_distance(rng):
    """Nobody's chance reaches a half, so every distance answers "no" alike."""
    rows = pd.DataFrame(rng.standard_normal((1500, 12))).add_prefix("x")
    rows["y"] = np.where(rng.random(1500) < np.where(np.abs(rows.x0) > 1, 0.35, 0.02), "yes", "no")
    described = tonari.train(rows).describe()
    plain, learned = (described["distance_trial"][name] for name in ("plain", "learned"))
    assert learned["score"] == pytest.approx(plain["score"], abs=0.005)
    assert (described["distance"], learned["log_loss"] < plain["log_loss"]) == ("learned", True)


def test_sentences_do_not_give_way_to_a_date():
    random, topics = np.random.default_rng(0), np.array(["parcel", "invoice", "password"])
    label = random.choice(topics, 40)
    texts = [f"please look at my {topic} from ticket {at}" for at, topic in enumerate(label)]
    days = np.datetime64("2024-01-01") + random.integers(300, size=40)
    model = tonari.train(pd.DataFrame({"text": texts, "day": days}), label, distance="plain")
    assert model.describe()["text"] == ["text"]

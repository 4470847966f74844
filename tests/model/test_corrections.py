"""Rows that decide alone near themselves."""

import pickle

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import blobs, houses, loans, messages, passengers

import tonari

LOANS = loans().assign(shop=np.resize(["Kyoto", "Nara"], 240))
NEW = loans(12, seed=1).assign(shop="Kyoto")


@pytest.fixture(scope="module")
def model():
    return tonari.train(
        LOANS, "outcome", id="customer", tag="shop", k=31, weights="uniform", scale="standard"
    )


def contrary(model, rows):
    return rows.assign(outcome=np.where(model.predict(rows) == "bad", "good", "bad"))


@settings(max_examples=15)
@given(
    st.sampled_from(
        [
            {},
            {"metric": "cosine"},
            {"k": 15, "weights": "softmax", "class_weight": "balanced"},
            {"reject_confidence": 0.999, "reject_distance": 1e-3},
            {"k": 7, "task": "regress"},
        ]
    ),
    st.booleans(),
    st.integers(0, 99),
)
def test_a_corrected_row_gets_its_label_and_far_rows_get_the_vote(options, has_ties, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(5, 1.5, (300, 3)).round(0 if has_ties else 9)
    y = rng.integers(3, size=300) * (0.1 if "task" in options else 1)
    first = tonari.train(X[:200], y[:200], scale="none", **options)
    chosen = 200 + np.unique(X[200:220] / X[200:220, :1], axis=0, return_index=True)[1]
    model = first.with_corrections(X[chosen], y[chosen])
    for each in (model, pickle.loads(pickle.dumps(model)), model.without_rows([1, 2])):
        assert each.predict(X[chosen]).tolist() == y[chosen].tolist()
    found, ordinary = model.decide(X), first.with_rows(X[chosen], y[chosen]).decide(X)
    is_voted = (found.indices == ordinary.indices).all(axis=1)
    assert is_voted.mean() > 0.6
    np.testing.assert_equal(found.label[is_voted], ordinary.label[is_voted])
    np.testing.assert_equal(
        [model.predict(row[None])[0] for row in X[200:230]], found.label[200:230]
    )
    back = model.without_rows(model.describe()["corrections"])
    np.testing.assert_equal(back.predict(X), first.predict(X))


def test_the_radius_is_half_the_way_to_another_label():
    model = tonari.train(
        [[0], [1], [2], [10], [99]], list("aaaab"), k=5, weights="uniform", scale="none"
    )
    fixed = model.with_corrections([[6], [6.5]], ["c", "c"])
    assert "".join(fixed.predict([[3.9], [4], [6], [8.25]])) == "accc"
    assert fixed.with_rows([[5]], ["a"]).predict([[4]]) == ["a"]


def test_a_correction_outvotes_its_duplicates_and_the_newest_wins():
    model = tonari.train(passengers(), "y", distance="plain")
    rows = pd.DataFrame({"deck": ["A", "B"], "sex": "m"})
    first = model.with_corrections(rows[:1], ["saved"])
    assert first.predict(rows).tolist() == ["saved", "lost"]
    second = first.with_corrections(rows[:1], ["unknown"])
    assert second.predict(rows)[0] == "unknown"
    assert second.without_rows(second.ids[-1]).predict(rows)[0] == "saved"
    with pytest.raises(ValueError, match="Data row 1 cannot be a correction"):
        model.with_corrections(rows.iloc[[0, 0]], ["saved", "lost"])


def test_every_kind_of_answer_follows_and_explains(model):
    rows = contrary(model, NEW)
    fixed, labels = model.with_corrections(rows), rows["outcome"].tolist()
    assert (model.with_rows(rows).predict(rows) != labels).sum() > 6
    assert fixed.classes[fixed.predict_proba(rows).argmax(axis=1)].tolist() == labels
    assert fixed.predict_set(rows) == [[label] for label in labels]
    (reason,) = fixed.explain(rows[:1])
    assert reason.summary == f"Row C1-0000 is a correction to '{labels[0]}', and decides alone."
    assert [(each.id, each.vote, each.distance) for each in reason.neighbors] == [("C1-0000", 1, 0)]
    assert fixed.predict(rows, where={"shop": "Kyoto"}).tolist() == labels
    elsewhere = (each.predict(rows, where={"shop": "Nara"}) for each in (fixed, model))
    np.testing.assert_equal(*elsewhere)


def test_a_row_of_the_model_becomes_a_correction_under_its_own_id(model):
    rows = pd.concat([contrary(model, LOANS[LOANS["debt"].isna()]), contrary(model, NEW[:1])])
    fixed = model.with_corrections(rows)
    assert len(fixed.ids) == len(LOANS) + 1
    assert fixed.predict(rows).tolist() == rows["outcome"].tolist()
    with pytest.raises(ValueError, match="already has a row with the ID"):
        model.with_corrections(rows.assign(income=1))


def test_numbers_are_corrected_to_the_bit_and_texts_with_their_misspellings():
    rows = houses(3, seed=1)
    fixed = tonari.train(houses(200), "price", distance="plain").with_corrections(rows)
    assert fixed.predict(rows).tolist() == rows["price"].tolist()
    router = tonari.train(messages(), "intent", k=15)
    fixed = router.with_corrections({"text": "play the umbrella forecast"}, ["music"])
    asked = ["play the umbrella forecast", "Play the umbrella forecast please", "the forecast"]
    assert fixed.predict(asked).tolist() == ["music", "music", "weather"]


def test_what_has_no_place_cannot_be_corrected():
    X, y = blobs()
    with pytest.raises(ValueError, match="A correction needs a true distance"):
        tonari.train(X, y, metric="inner_product").with_corrections(X[:1], [1])
    with pytest.raises(ValueError, match="Data row 1 cannot be a correction"):
        tonari.train(X, y, metric="cosine", scale="none", k=5).with_corrections(X[:1] * 0, [7])


def test_the_command_says_what_it_did_not_mend_and_then_mends_it(model, write, tmp_path):
    model.save(saved := tmp_path / "model")
    rows = contrary(model, NEW)
    data, added = write(rows.to_csv(index=False)), tmp_path / "added"
    found = result_of("train", data, "--update", saved, "-o", added)
    count = (tonari.load(added).predict(rows) != rows["outcome"]).sum()
    assert found["notice_codes"] == ["answered-otherwise"]
    assert f"Of 12 added or relabelled rows, the vote still answers {count} " in found["notices"][0]
    assert "Made 12 corrections" in run("train", "--update", added, "--correct", data).stderr
    assert [row["prediction"] for row in table_of("predict", added, data)] == [*rows["outcome"]]
    found = result_of("train", "--update", added, "--remove", write("C1-0003\nC0-0001", "ids.csv"))
    assert found["corrections"] == rows["customer"].drop(3).tolist()
    assert "--update" in error_of("train", data, "--correct", data, "-o", added)

"""A coverage stays true as rows change and under a filter, or else is refused."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, loans, patients

import tonari
from tonari.model.predictions import Answering, Extras
from tonari.model.stored_rows import StoredRows

STORED = Path(__file__).parents[1] / "stored"


def table(rows, seed=0):
    """Four classes, whose labels in Nara are half noise. A number follows the class."""
    (X, y), rng = blobs(rows, 3, 4, seed), np.random.default_rng(seed)
    is_nara = rng.random(rows) < 0.3
    y = np.where(is_nara & (rng.random(rows) < 0.5), rng.integers(4, size=rows), y)
    shop = np.where(is_nara, "Nara", "Kyoto")
    return pd.DataFrame(X).assign(shop=shop, y=y, amount=y + rng.normal(0, 0.1, rows))


ROWS, NEW = table(1500), table(3000, seed=1)


def trained(rows=ROWS, label="y", **options):
    other = "amount" if label == "y" else "y"
    return tonari.train(rows, label, tag="shop", drop=other, **({"distance": "plain"} | options))


def reached(model, rows=NEW, label="y", **where):
    if label == "amount":
        lower, upper = model.predict_interval(rows, 0.9, **where).T
        return np.mean((lower <= rows[label]) & (rows[label] <= upper))
    sets = model.predict_set(rows, 0.9, **where)
    return np.mean([true in each for true, each in zip(rows[label], sets, strict=True)])


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("y", {}),
        ("y", {"class_weight": "balanced"}),
        ("y", {"distance": "learned"}),
        ("amount", {}),
    ],
)
def test_it_holds_after_each_kind_of_change_and_under_a_filter(label, options):
    is_late = ROWS["y"] == 3
    first = trained(ROWS[~is_late], label, **options)
    assert reached(first, NEW, label) < 0.8
    grown = pickle.loads(pickle.dumps(first.with_rows(ROWS[is_late])))
    assert reached(grown, NEW, label) == pytest.approx(0.9, abs=0.03)
    for shop in ("Kyoto", "Nara"):
        found = reached(grown, NEW[NEW["shop"] == shop], label, where={"shop": shop})
        assert found == pytest.approx(0.9, abs=0.05)
    fewer = grown.without_rows(np.delete(grown.ids, np.s_[::7]))
    assert reached(fewer, NEW, label) == pytest.approx(0.9, abs=0.07)


def test_it_follows_labels_that_change():
    model, rng = trained(coverage=0.9), np.random.default_rng(0)
    noisy = model.with_labels(model.ids, rng.integers(4, size=len(ROWS)))
    assert reached(noisy, NEW.assign(y=rng.integers(4, size=len(NEW)))) == pytest.approx(
        0.9, abs=0.03
    )


@pytest.mark.parametrize("group", ["patient", None])
def test_groups_and_duplicates_still_never_judge_themselves(group):
    rows = patients(400, 4)
    rows = rows if group else rows.groupby("patient").transform("first")
    model = tonari.train(rows[:400], "ill", k=5, scale="none", group=group)
    assert reached(model.with_rows(rows[400:800]), rows[800:], "ill") > 0.8
    assert len(model.with_rows(rows[800:].filter(regex="[0-4]|ill")).ids) == 1200


def test_what_cannot_be_measured_lasts_through_few_changes_and_is_then_refused():
    model = tonari.load(STORED / "learned-v2.tonari")
    rows = loans(60, seed=7)
    assert len(model.with_rows(rows[:2]).predict_set(rows)) == 60
    for changed in (model.with_rows(rows), model.with_rows(rows[:1].assign(outcome="new"))):
        assert "stale-coverage" in [notice.code for notice in changed.notices]
        assert len(changed.predict(rows)) == 60
        with pytest.raises(ValueError, match=r"--retrain, or model\.retrained\(\)"):
            changed.predict_set(rows)
    for at in range(10):
        model = model.with_rows(rows[at : at + 1])
    assert model.describe()["coverage"] is None
    assert model.retrained().describe()["coverage"] == 0.8


def test_a_filter_of_too_few_rows_has_answers_but_no_coverage(caplog):
    model = trained(ROWS[:200].assign(shop=["Uji"] * 7 + ["Nara"] * 193), coverage=0.9, k=3)
    with pytest.raises(ValueError, match=r"shop = 'Uji': .* at least 9 held-out rows.* had 7"):
        model.predict_set(NEW[:1], where={"shop": "Uji"})
    values = model._predictor.intake.values(NEW[:1])
    for shop, has_set in (("Uji", False), ("Nara", True)):
        answering = Answering(model._predictor, Extras(where={"shop": shop}))
        ((_, found, *_),) = answering.steps(StoredRows(values, np.zeros(1)))
        assert ("prediction_set" in found) == has_set
    assert "The coverage is left out" in caplog.text

"""The task and the vote rest on evidence: scores and codes, catalogues, and repeated rows."""

import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import passengers

import tonari

QUICK = {"k": 3, "weights": "uniform", "scale": "standard"}


def scores(top, noise=0.02, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((800, 3))
    ranks = pd.Series(X[:, 0] + X[:, 1] + rng.normal(0, noise, 800)).rank(pct=True)
    return pd.DataFrame(X).assign(y=(top * ranks).round().astype(int))


def codes(count, first=0, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(8 * count + 200) % count
    X = rng.normal(size=(count, 6))[y] + rng.normal(0, noise, (len(y), 6))
    return pd.DataFrame(X).assign(y=first + y)


def task_of(*rows, **options):
    return tonari.train(*rows, **QUICK, **options).describe()["task"]


@settings(max_examples=10)
@given(st.integers(12, 150), st.sampled_from([0.02, 0.3]), st.integers(0, 99))
def test_a_score_is_a_number_and_codes_are_classes(count, noise, seed):
    assert task_of(scores(count, noise, seed), "y") == "regress"
    assert task_of(codes(count, 0, 4 * noise, seed), "y") == "classify"


def test_the_choice_is_explained_and_may_be_overruled():
    rows = scores(100)
    result = tonari.evaluate(rows, **QUICK)
    assert result.r2 > 0.95
    assert any("is near in rows that are alike" in notice for notice in result.notices)
    assert task_of(rows.drop(columns="y").to_numpy(), rows["y"]) == "regress"
    assert task_of(rows.drop(columns="y").to_numpy(), scores(700)["y"]) == "regress"
    for options in ({"task": "classify"}, {"class_weight": "balanced"}):
        assert task_of(rows, "y", **options) == "classify"
    assert task_of(scores(5), "y") == "classify"
    numbered = tonari.train(codes(60, first=1001), "y", **QUICK)
    assert len(numbered.classes) == 60
    assert [notice.code for notice in numbered.notices] == ["numbers-as-classes"]


@pytest.mark.parametrize("copies", [[1] * 26, [4] * 26, [2] * 4 + [1] * 22])
def test_a_catalogue_answers_each_of_its_rows(copies, rng):
    rows = pd.DataFrame(rng.random((26, 4))).assign(y=list(string.ascii_lowercase))
    rows = rows.loc[rows.index.repeat(copies)]
    model = tonari.train(rows, "y", task="classify", distance="plain")
    assert (model.describe()["k"], model.describe()["validation"], model.warnings) == (1, None, [])
    assert model.predict(rows).tolist() == rows["y"].tolist()
    assert tonari.train(rows, "y", task="classify", k=3, scale="none").describe()["k"] == 3


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_duplicates_do_not_judge_a_row_but_do_answer_it(task, rng):
    rows = pd.DataFrame(rng.random((300, 4))).assign(y=np.arange(300) % 2)
    model = tonari.train(pd.concat([rows] * 3), "y", task=task, distance="plain")
    assert 0.4 < model.describe()["validation"]["score"] < 0.6  # accuracy and RMSE alike
    assert [notice.code for notice in model.notices] == ["repeated-rows"]
    assert model.predict(rows).tolist() == rows["y"].tolist()


def test_rows_that_are_equal_by_chance_judge_each_other():
    model = tonari.train(passengers(600), "y", distance="plain")
    assert (model.notices, model.describe()["validation"]["score"] > 0.75) == ([], True)

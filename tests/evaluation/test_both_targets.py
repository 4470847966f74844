"""Classes and numbers go through one evaluation, so each gets all that the other does."""

import pickle

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run
from samples import houses, loans
from sklearn.ensemble import RandomForestRegressor

import tonari
from tonari.evaluation.error_curves import learning_curve_of
from tonari.options.keywords import with_keywords

HOUSES = houses(240).drop(columns="town")
PLAIN = {"distance": "plain", "scale": "standard", "k": 5}


def test_a_cross_validated_comparison_of_numbers_pools_every_fold():
    rows = HOUSES[:101]
    found = tonari.evaluate(
        rows, "price", cv=2, compare="trees", jobs=1, **PLAIN | {"scale": "none"}
    )
    X, y, predicted = rows.to_numpy()[:, :-1], rows.price.to_numpy(), np.empty(len(rows))
    for is_test in (found.evidence.fold_of == fold for fold in range(2)):
        forest = RandomForestRegressor(200, random_state=0).fit(X[~is_test], y[~is_test])
        predicted[is_test] = forest.predict(X[is_test])
    ours, forest, _ = found.comparison
    assert forest["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(predicted - y))))
    assert ours["rmse"] == found.rmse
    assert ours["n_train"] == round(np.mean([fold["n_train"] for fold in found.cv]))


def test_numbers_are_warned_of_few_groups_and_of_the_baseline(rng):
    grouped = tonari.evaluate(HOUSES, "price", group=np.arange(240) % 8, **PLAIN)
    assert "few-groups" in grouped.warning_codes
    assert tonari.train(HOUSES, "price", **PLAIN).warnings == []
    noise = tonari.train(HOUSES.assign(price=rng.random(240)), "price", **PLAIN)
    assert [warning.code for warning in noise.warnings] == ["near-baseline"]
    assert pickle.loads(pickle.dumps(noise)).warnings[0].code == "near-baseline"


def test_the_learning_curve_of_a_number_falls_to_its_held_out_error():
    found = tonari.evaluate(houses(1200).iloc[:, 5:], "price", **PLAIN)
    curve = learning_curve_of(found.evidence.training)
    assert curve.cv_error[0] > 2 * curve.cv_error[-1]
    assert curve.cv_error[-1] == pytest.approx(np.sqrt(1 - found.r2), rel=0.2)


def test_mistyped_numbers_are_the_first_suspects_and_can_be_relabelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, wrong = houses(400).iloc[:, 5:], [11, 120, 333]
    rows.assign(price=np.where(rows.index.isin(wrong), 10, 1) * rows.price).to_csv(
        "a.csv", index=False
    )
    options = "--label", "price", "--distance", "plain"
    run("evaluate", "a.csv", *options, "--cv", 2, "--suspects", "suspects.csv")
    suspects = pd.read_csv("suspects.csv")[:3].sort_values("id")
    assert (suspects.id - 1).tolist() == wrong
    np.testing.assert_allclose(suspects.label, rows.price[wrong], rtol=0.25)
    run("train", "a.csv", *options, "-o", "old")
    run("train", "--update", "old", "--relabel", "suspects.csv", "-o", "new")
    assert tonari.load("new", k=1).predict(rows.iloc[wrong]).tolist() == pytest.approx(
        suspects.label
    )


def test_every_key_of_a_result_is_a_typed_attribute_and_each_notice_has_a_code():
    of_classes = tonari.evaluate(loans(), **PLAIN)
    of_number = tonari.evaluate(HOUSES, "price", **PLAIN)
    assert {*of_classes.to_dict(), *of_number.to_dict()} == set(tonari.Evaluation.__annotations__)
    assert (hasattr(of_classes, "rmse"), hasattr(of_number, "classes")) == (False, False)
    assert of_classes.notice_codes[1:] == ["unused-date", "small-test", "dropped-columns"]
    assert of_number.notice_codes == ["continuous-label", "small-test"]


def test_an_error_names_a_keyword_in_python_and_a_flag_in_a_command(tmp_path):
    loans().to_csv(path := tmp_path / "--k.csv", index=False)
    with pytest.raises(ValueError, match=r"^label='--drop' is not in .*/--k.csv"):
        tonari.train(path, "--drop")
    assert error_of("evaluate", path, "--label", "nope").startswith("--label 'nope' is not in")
    with pytest.raises(ValueError, match=r"^k is 500"):
        tonari.evaluate(path, k=500)
    assert result_of("evaluate", path, "-k", 1, "--distance", "plain")["k"] == 1


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("add --task classify.", "add task='classify'."),
        ("Try --reject-rate 0.05, or --pca N.", "Try reject_rate=0.05, or pca=N."),
        ("--deskew and --no-header are", "deskew=True and header=False are"),
        ("Name it with --label, or pass --test.", "Name it with label=, or pass test=."),
        ("--scoring macro-f1 isn't '--seed 1'", "scoring='macro-f1' isn't '--seed 1'"),
        ("run hf download a --revision b", "run hf download a --revision b"),
    ],
)
def test_flags_become_keywords(flags, keywords):
    assert with_keywords(flags) == keywords

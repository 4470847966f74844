"""Test rows, new rows and queries that were saved otherwise than the training rows."""

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from samples import blobs, text_of

import tonari

SPELLINGS = [
    (["False", "True"], ["0", "1"]),
    (["FALSE", "TRUE"], ["false", "true"]),
    (["01", "02"], ["1", "2"]),
    (["-1", "+1"], ["-1.0", "1.0"]),
]


@pytest.fixture
def model_of(write, tmp_path):
    def model_of(cells, *flags, separator="\t"):
        """A model in which each cell is a class of its own."""
        rows = [[cell, 0.5, f"class {at}"] for at, cell in enumerate(cells)] * 3
        path = write(text_of([["x", "same", "y"], *rows], separator), "train.csv")
        run("train", path, "-o", tmp_path / "model", "-k", 1, *flags)
        return tmp_path / "model"

    return model_of


def classes_of(model, path):
    return [int(row["prediction"][-1]) for row in table_of("predict", model, path)]


@pytest.mark.parametrize(("trained", "later"), SPELLINGS, ids=str)
def test_categories_match_by_value(model_of, write, trained, later):
    model = model_of(["other", "another", *trained])
    assert classes_of(model, write(text_of([["x"], *zip(later)]))) == [2, 3]


def test_a_column_of_strangers_gets_one_notice(model_of, write):
    done = run("predict", model_of(["Male", "Female"]), write("x\n" + "M\nF\n" * 9))
    assert done.stderr.count("'M', 'F'. Training saw 'Female', 'Male'") == 1
    assert "Skipped" not in done.stderr


@pytest.mark.parametrize(("trained", "later"), SPELLINGS, ids=str)
def test_labels_match_by_value(write, tmp_path, trained, later):
    X, y = blobs(40, classes=2)
    first, second = (
        write(text_of(np.column_stack([X, np.array(names)[y]])), f"{at}.csv")
        for at, names in enumerate([trained, later])
    )
    result = result_of("evaluate", first, "--test", second, "-k", 1)
    assert (result["n_correct"], result["classes"]) == (40, trained)
    run("train", first, "-o", tmp_path / "old")
    grown = result_of("train", second, "--update", tmp_path / "old", "-o", tmp_path / "new")
    assert grown["classes"] == trained


def test_labels_of_one_value_stay_apart_where_both_are_used():
    X, y = blobs(60)
    labels = np.array(["1", "01", "2"])[y]
    found = tonari.evaluate(X[y != 1], labels[y != 1], test=(X, labels))
    assert found.unseen_labels == {"01": 20}


def test_training_settles_what_a_small_file_leaves_open(model_of, write):
    model = model_of(["02/11/2023", "11/02/2023"], "--date-order", "mdy")
    assert classes_of(model, write("x\n2/11/2023\n")) == [0]
    model = model_of(["1,1", "1100,5", "7,5"], "--decimal", "comma", separator=";")
    assert classes_of(model, write("x;same\n1,100;2\n")) == [0]


def test_another_unit_is_never_taken_silently(model_of, write):
    model = model_of(["1.5 kg", "20 kg"])
    assert classes_of(model, write("x\n19 KG\n")) == classes_of(model, write("x\n19\n")) == [1]
    assert "in 'g', but was in 'kg'" in error_of("predict", model, write("x\n200 g\n"))
    assert "in % in training" in run("predict", model_of(["10%", "90%"]), write("x\n0.9\n")).stderr


def test_categories_that_start_like_numbers_have_no_unit(model_of, write):
    assert classes_of(model_of(["10th", "college", "none at all"]), write("x\n10th\n")) == [0]


def test_a_header_that_training_lacked_gets_a_notice(write, tmp_path):
    run("train", write(text_of(np.column_stack(blobs(30))), "rows.csv"), "-o", tmp_path / "model")
    done = run("predict", tmp_path / "model", write("a,b,c,d\n1,2,3,4\n"))
    assert "matched by position" in done.stderr


def test_new_rows_are_checked_as_training_rows_are():
    X, y = blobs(60)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = tonari.train(frame, y, unknown_label=2)
    assert model.with_rows(frame, y).classes.tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"'d' .* is one that the model predicts from"):
        model.with_rows(frame)
    with pytest.raises(ValueError, match="look continuous"):
        model.with_rows(frame.assign(e=X[:, 0]))


@pytest.mark.parametrize("typed", ["San\u00a0Jose", "\uff33an Jose", "SAN JOSE"])
def test_a_category_matches_with_a_no_break_space_or_in_full_width(typed):
    rows = pd.DataFrame({"town": ["Oslo", "San Jose"] * 4, "is_warm": ["no", "yes"] * 4})
    decided = tonari.train(rows, k=1).decide({"town": typed})
    assert (decided.label.tolist(), decided.distances.tolist()) == (["yes"], [[0]])

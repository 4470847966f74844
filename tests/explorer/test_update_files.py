"""Marks on each kind of data go through `train --update`, and change the rows that were meant."""

import base64
import functools
from pathlib import Path

import numpy as np
import pytest
from commands import run
from samples import blobs, houses, image_bytes, loans, messages
from sklearn.datasets import dump_svmlight_file

import tonari
from tonari.api.model import predictor_of
from tonari.explorer.questions import Question
from tonari.explorer.views.data import Data
from tonari.explorer.views.data.routes import FileQuestion, ListQuestion, MarkQuestion, RowQuestion

QUICK = {"k": 7, "distance": "plain", "scale": "standard", "weights": "uniform"}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def explored(path, test=None, **options):
    return Data(path, functools.partial(tonari.evaluate, path, test=test), QUICK | options)


def found(data, text=""):
    """The rows that a search lists; with no text, the mistakes."""
    listed = data.rows(ListQuestion(label=-1, verdict=-1, text=text))["listed"]
    return [data.row(RowQuestion(x=0, y=1, row=each["row"])) for each in listed[:4]]


def mark(data, row, action, label=None):
    label = row["label"] if label is None else label
    data.mark(MarkQuestion(row=int(row["rows"][0]), action=action, label=label))
    return row["lines"][0]["id"]


def updated(data, model):
    model.save("model")
    flags = []
    for each in data.marks(Question())["files"]:
        file = data.file(FileQuestion(flag=each["flag"]))
        Path(file["name"]).write_bytes(base64.b64decode(file["content"]))
        flags += f"--{each['flag']}", file["name"]
    run("train", "--update", "model", *flags)
    return tonari.load("model")


def labels_of(model):
    labels = predictor_of(model).contents.target.labels
    return dict(zip(map(str, model.ids), labels.tolist(), strict=True))


def office_table():
    frame = loans().replace({"rents": "=rents", "bad": "-bad, 'so'"})
    frame["debt"] = frame.debt.map("{:.1%}".format, na_action="ignore").str.replace(".", ",")
    frame.insert(0, "zip", np.resize(["02134", "00501"], len(frame)))
    frame.insert(0, "desk", np.resize(["a", "b", "c"], len(frame)))
    frame.insert(0, "size", np.resize([1.5, 2, 3], len(frame)))
    frame.insert(0, "house", np.arange(len(frame)) // 2)
    frame.to_csv("data.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    return "data.csv", {
        "id": "customer",
        "category": "zip",
        "tag": "desk",
        "weight": "size",
        "group": "house",
    }


def prices_with_a_decimal_comma():
    houses(300).round(3).to_csv("data.csv", sep=";", decimal=",", index=False)
    return "data.csv", {"label": "price"}


def no_header():
    np.savetxt("data.csv", np.column_stack(blobs(columns=2, classes=6)), "%.6g", ",")
    return "data.csv", {"cv": 2}


def texts():
    frame = messages()
    frame.loc[::7, "intent"] = "music"
    frame.assign(text="=" + frame.text).to_csv("data.csv", index=False)
    return "data.csv", {"scale": None}


def arrays():
    X, y = blobs(columns=2, classes=6)
    np.savez("data.npz", X=X.astype(np.float32), y=y, name=[f"+n{at}" for at in range(len(y))])
    return "data.npz", {"id": "name"}


def pictures():
    for at, pixels in enumerate(
        np.random.default_rng(0).integers(256, size=(60, 4, 4), dtype="u1")
    ):
        (folder := Path("data", "abc"[at % 3])).mkdir(parents=True, exist_ok=True)
        (folder / f"{at}.png").write_bytes(image_bytes(pixels))
    return "data", {}


def sparse_rows():
    dump_svmlight_file(*blobs(columns=2, classes=6), "data.svm")
    return "data.svm", {}


@pytest.mark.parametrize(
    "write",
    [office_table, prices_with_a_decimal_comma, no_header, texts, arrays, pictures, sparse_rows],
)
def test_each_mark_has_its_effect(write):
    path, options = write()
    data = explored(path, **options)
    before = tonari.train(path, **QUICK | {name: options[name] for name in options.keys() - {"cv"}})
    rows, ids, expected = found(data), list(map(str, before.ids)), labels_of(before)

    def another(row):
        names = data.overview(RowQuestion(x=0, y=1, row=0))["classes"]
        return next(n for n in names if n != row["label"]) if len(before.classes) else 1.234

    kind = type(next(iter(expected.values())))
    del expected[mark(data, rows[0], "remove")]
    expected[mark(data, rows[1], "relabel", another(rows[1]))] = kind(another(rows[1]))
    expected[mark(data, rows[2], "correct", another(rows[2]))] = kind(another(rows[2]))
    mark(data, rows[3], "correct")
    after = updated(data, before)

    assert {id: label for id, label in labels_of(after).items() if id in ids} == expected
    assert len(after.ids) == len(expected) + 2 * ("id" not in options)
    explanations = after.explain(path)
    for id in (row["lines"][0]["id"] for row in rows[2:]):
        (voter,) = explanations[ids.index(id)].neighbors
        assert (voter.label, voter.distance) == (expected[id], pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize(
    "options", [{"drop": "customer"}, {"id": "customer", "tag": "home"}], ids=str
)
def test_a_row_of_another_file_is_never_taken_for_the_one_with_its_id(options):
    loans().to_csv("data.csv", index=False)
    (test := loans(60, seed=1).assign(customer=loans().customer[:60])).to_csv(
        "test.csv", index=False
    )
    data, before = (
        explored("data.csv", "test.csv", **options),
        tonari.train("data.csv", **QUICK | options),
    )
    mistake = found(data)[0]
    for action in ("remove", "relabel"):
        with pytest.raises(ValueError, match="does not have these test rows"):
            mark(data, mistake, action)
    row = test.iloc[[mistake["rows"][0] - len(before.ids)]]
    mark(data, mistake, "correct")
    after = updated(data, before)
    assert before.predict(row)[0] != row.outcome.item() == after.predict(row)[0]
    assert labels_of(before).items() < labels_of(after).items()


def test_a_shared_id_is_not_offered_and_a_row_has_one_mark_under_cross_validation():
    loans().replace({"C0-0001": "C0-0002"}).to_csv("data.csv", index=False)
    data = explored("data.csv", id="customer", cv=2)
    with pytest.raises(ValueError, match="the same ID"):
        mark(data, found(data, "C0-0002")[0], "remove")
    tested, trained = found(data, "C0-0003")
    mark(data, tested, "correct")
    mark(data, trained, "remove")
    assert [each["action"] for each in data.marks(Question())["marks"]] == ["remove"]

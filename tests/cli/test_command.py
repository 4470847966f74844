import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from samples import blobs, loans, text_of

import tonari
from tonari.data import rows as row_sets
from tonari.model.table_writers import spreadsheet_safe

LOANS, NEW = loans(), loans(50, seed=1)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOANS.to_csv("loans.csv", index=False)
    NEW.drop(columns="outcome").to_csv("new.csv", index=False)


@pytest.fixture(scope="module")
def model_bytes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    LOANS.to_csv(folder / "loans.csv", index=False)
    flags = "--id", "customer", "--reject-rate", 0.2, "-k", 5
    run("train", folder / "loans.csv", "-o", folder / "model", *flags)
    return (folder / "model").read_bytes()


@pytest.fixture
def model(model_bytes, write):
    write(model_bytes, "model")
    return tonari.load("model")


def test_the_demo():
    result, shown = result_of("evaluate", "digits"), run("evaluate", "digits").stdout
    confusion = np.array(result["confusion"])
    assert result["n_train"] + result["n_test"] == 1797
    assert result["accuracy"] == confusion.trace() / result["n_test"] > 0.97
    for part in (f"{result['accuracy']:.2%}", f"k = {result['k']}", result["algorithm"]):
        assert part in shown
    assert shown.splitlines()[-1].split() == ["9", *map(str, confusion[9])]


def test_the_command_is_the_python_function():
    flags = "--seed 3 --drop opened --class-weight bad=2 --scale range --reject-confidence 0.6"
    done = run("evaluate", "loans.csv", *flags.split(), "--json")
    options = {"class_weight": {"bad": 2}, "scale": "range", "reject_confidence": 0.6}
    expected = tonari.evaluate(LOANS, seed=3, drop="opened", **options).to_dict()
    unlike = {"seconds": None, "notices": None}
    assert json.loads(done.stdout) | unlike == expected | unlike
    assert "its last column, 'outcome'" in done.stderr


def test_predictions_come_in_order_with_kept_columns(model, monkeypatch):
    monkeypatch.setattr(row_sets, "MAX_BATCH_ROWS", 7)
    found = pd.DataFrame(table_of("predict", "model", "new.csv", "--keep", "Customer", "--proba"))
    expected = model.decide(NEW)
    assert list(found)[:4] == ["customer", "prediction", "confidence", "rejected"]
    assert found["customer"].tolist() == NEW["customer"].tolist()
    assert found["prediction"].tolist() == expected.label.tolist()
    assert found["confidence"].astype(float).tolist() == expected.confidence.tolist()
    assert (found["rejected"] == "True").tolist() == expected.rejected.tolist()
    assert 0 < expected.rejected.sum() < 50
    shares = found[["proba_bad", "proba_good"]].astype(float)
    np.testing.assert_array_equal(shares, model.predict_proba(NEW))


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.csv", pd.read_csv),
        ("out.tsv.gz", lambda path: pd.read_csv(path, sep="\t")),
        ("out.parquet", pd.read_parquet),
        ("out.json", lambda path: pd.json_normalize(pd.read_json(path)["predictions"])),
    ],
)
def test_every_kind_of_output(model, name, load):
    counts = result_of("predict", "model", "new.csv", "-o", name, "--explain")
    found, expected = load(name), model.explain(NEW)
    assert (counts["rows"], counts["rejected"]) == (50, found["rejected"].sum())
    assert found["prediction"].tolist() == [each.prediction for each in expected]
    assert found["explanation"].tolist() == [each.summary for each in expected]
    assert all(neighbor.id in str(found["neighbors"][0]) for neighbor in expected[0].neighbors)


def test_an_update_adds_rows_and_keeps_the_settings(model):
    NEW.assign(outcome="fraud").to_csv("more.csv", index=False)
    grown = result_of("train", "more.csv", "--update", "model", "-o", "grown")
    assert (grown["n_train"], grown["classes"]) == (290, ["bad", "fraud", "good"])
    assert grown["reject_distance"] == model.describe()["reject_distance"]
    assert "-k cannot change" in error_of(
        "train", "more.csv", "--update", "model", "-o", "x", "-k3"
    )


def test_a_table_with_no_header_predicts_with_or_without_its_label(write):
    X, y = blobs(60)
    write(text_of(np.column_stack([X, y.astype(str)])), "rows.txt")
    write(text_of(X, " "), "bare.txt")
    np.save("bare.npy", X)
    run("train", "rows.txt", "-o", "model", "-k", 1)
    for name in ("rows.txt", "bare.txt", "bare.npy"):
        assert [row["prediction"] for row in table_of("predict", "model", name)] == [*map(str, y)]


def test_images_from_training_to_prediction():
    digits = tonari.datasets.noisy_digits(0.5)
    digits.save("digits.zip")
    run("train", "digits.zip", "-o", "model", "--deskew", "--denoise", "-k", 1)
    found = table_of("predict", "model", "digits.zip", "--explain")
    assert [row["prediction"] for row in found] == [*map(str, digits.y)]
    assert all(row["neighbors"].startswith(f"{row['file']}: ") for row in found)
    assert tonari.load("model").decide(digits.images).distances.max() == 0


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1e", "=="])
def test_formulas_get_an_apostrophe(text):
    assert spreadsheet_safe(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e-3", "-1,5", "-", "+", "a=b", "<=50K", ""])
def test_numbers_and_lone_signs_do_not(text):
    assert spreadsheet_safe(text) == text


@pytest.mark.slow
def test_users_text_stays_text():
    name, label = "=cmd'; DROP TABLE x; --", "=A1[/red]\x1b[2J"
    frame = LOANS.rename(columns={"customer": name}).replace({"bad": label})
    frame.assign(**{name: "@" + frame[name]}).to_csv("odd.csv", index=False)
    shown = run("evaluate", "odd.csv")
    assert r"=A1[/red]\x1b[2J" in shown.stdout
    assert "\x1b" not in shown.stdout + shown.stderr
    run("train", "odd.csv", "-o", "model", "--id", name)
    found = table_of("predict", "model", "odd.csv", "--keep", name, "--explain", "--proba")
    assert {row["prediction"] for row in found} == {f"'{label}", "good"}
    cells = [cell for row in found for cell in (*row, *row.values())]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_a_fault_in_a_late_row_leaves_no_partial_output(model, write, tmp_path, monkeypatch):
    monkeypatch.setattr(row_sets, "MAX_BATCH_ROWS", 7)
    write((tmp_path / "new.csv").read_text() + "C9,1\n", "new.csv")
    old, before = write("old", "old.csv"), set(tmp_path.iterdir())
    for output in ([], ["-o", "old.csv"], ["-o", "new.parquet"]):
        assert "line 52" in error_of("predict", "model", "new.csv", *output)
    assert (set(tmp_path.iterdir()), old.read_text()) == (before, "old")


@pytest.mark.parametrize(
    "command",
    [
        "train loans.csv -o loans.csv",
        "train loans.csv -o link.csv",
        "train loans.csv --update model -o loans.csv",
        "predict model new.csv -o ./new.csv",
        "predict model new.csv -o model",
        "evaluate loans.csv --report loans.csv",
        "evaluate loans.csv --test new.csv --report new.csv",
    ],
)
def test_an_input_is_never_overwritten(model, tmp_path, command):
    (tmp_path / "link.csv").symlink_to("loans.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "also an input" in error_of(*command.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate absent.csv", "absent.csv does not exist"),
        ("evaluate loans.csv --test digits", "has 64 columns"),
        ("evaluate loans.csv --test new.csv", "'outcome' is not in new.csv"),
        ("evaluate loans.csv --device abacus", "--device is 'abacus'"),
        ("evaluate loans.csv --encoding klingon", "--encoding is 'klingon'"),
        ("evaluate digits --label kind", "has labels of its own"),
        ("train loans.csv -o no/such/folder", "does not exist"),
        ("predict absent new.csv", "Cannot read absent"),
        ("predict new.csv model", "new.csv is not a Tonari model"),
        ("predict model new.csv --keep name", "'name' is not in new.csv"),
        ("predict model new.csv -o out.xlsx", "use .csv, .parquet or .json"),
        ("predict model new.csv --scheduler local", "name it with -o"),
        ("explore --label kind --port 0", "--label needs DATA"),
    ],
)
def test_a_mistake_gets_one_message(model, command, message):
    assert message in error_of(*command.split())


def test_values_that_would_overflow_are_named():
    LOANS.assign(income=LOANS["income"] * 1e290).to_csv("large.csv", index=False)
    assert "in column 'income', where distances could" in error_of("evaluate", "large.csv")


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_a_bad_value_in_a_late_batch_is_named_by_its_row(monkeypatch, value):
    monkeypatch.setattr(row_sets, "MAX_BATCH_ROWS", 7)
    X, y = blobs()
    tonari.train(X, y, pca=2).save("model")
    X[99, 2] = value
    np.save("rows.npy", X)
    assert f"Row 100 has {value:g} in column '3'" in error_of("predict", "model", "rows.npy")


@pytest.mark.slow
def test_many_classes_are_listed_as_confusions(write):
    rows = [[i // 4 % 39 + 0.5, f"class {i // 4}"] for i in range(160)]
    shown = run("evaluate", write(text_of(rows)), "-k", 1).stdout
    assert ["class", "39", "class", "0", "1"] in [line.split() for line in shown.splitlines()]


@pytest.mark.parametrize("command", ["", "evaluate", "train", "predict", "explore"])
def test_help_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "tonari", *command.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandas", "matplotlib", "numpy"}


@pytest.mark.slow
def test_standard_output_as_a_file_is_added_to(model, write):
    log, command = write("before\n", "log"), "-m tonari predict model new.csv -o /dev/stdout"
    with log.open("a") as file:
        subprocess.run([sys.executable, *command.split()], stdout=file, check=True)
    assert log.read_text().splitlines()[:2] == ["before", "prediction,confidence,rejected,distance"]

"""What `predict` writes, and what is left when writing fails or is stopped."""

import csv
import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from commands import error_of, run
from samples import loans

import tonari
from tonari._utils.atomic_files import new_folder
from tonari.cli.terminal import errors_as_messages
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.model import change_files
from tonari.model.table_writers import writer_for

LOANS, NEW = loans(), loans(50, seed=1)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NEW.to_csv("new.csv", index=False)
    model = tonari.train(LOANS, k=3, scale="standard", weights="uniform")
    model.save("model")
    return model


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.jsonl", lambda path: pd.read_json(path, lines=True)),
        ("out.NDJSON.gz", lambda path: pd.read_json(path, lines=True)),
        ("out.json.gz", lambda path: pd.json_normalize(pd.read_json(path)["predictions"])),
        ("out.feather", pd.read_feather),
    ],
)
def test_other_programs_and_tonari_read_the_output(model, name, load):
    run("predict", "model", "new.csv", "-o", name, "--keep", "customer")
    expected = model.predict(NEW).tolist()
    assert load(name)["prediction"].tolist() == expected
    own = read(name, Request(label="prediction"))
    assert own.labels.tolist() == expected
    assert own.features["customer"].tolist() == NEW["customer"].tolist()


@pytest.mark.parametrize(("name", "dialect"), [("out.csv", "excel"), ("out.tsv", "excel-tab")])
@pytest.mark.parametrize("label", ["b\rad", "b\r\nad", "b\nad", "b\tad", '5" b,ad', '"bad"'])
def test_any_label_is_quoted_as_spreadsheets_quote_it(name, dialect, label):
    model = tonari.train(LOANS.replace({"bad": label}), k=3, scale="standard", weights="uniform")
    model.save("model")
    run("predict", "model", "new.csv", "-o", name, "--proba")
    with Path(name).open(newline="") as file:
        found = list(csv.DictReader(file, dialect=dialect, strict=True))
    assert [row["prediction"] for row in found] == model.predict(NEW).tolist()
    assert f"proba_{label}" in found[0]
    assert not Path(name).read_bytes().endswith(b"\r\n")


@needs_posix
@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("predict model new.csv -o old.csv", "old.csv"),
        ("predict model new.csv -o out.parquet", "out.parquet"),
        ("predict model new.csv", "the temporary file"),
        ("train new.csv -k 3 -o other", "other"),
    ],
)
def test_a_failed_write_names_the_file_and_leaves_the_old_one(write, tmp_path, command, named):
    import resource

    run(*command.split())  # so that no kernel is compiled and cached under the limit
    old, before = write("old", "old.csv"), set(tmp_path.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        message = error_of(*command.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"Cannot write {named}" in message
    assert os.strerror(errno.EFBIG) in message
    assert (set(tmp_path.iterdir()), old.read_text()) == (before, "old")


def test_a_failed_save_is_still_a_system_error(model, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="Cannot write other: No space") as caught:
        model.save("other")
    assert caught.value.errno == errno.ENOSPC


STOPPED_WHILE_WRITING = """
import signal, sys, tonari.cli
from tonari._utils.atomic_files import replacing

number = signal.Signals[sys.argv[1]]
signal.signal(number, signal.Handlers[sys.argv[2]])

def command(prog_name):
    with replacing("out.csv") as draft:
        draft.write_text("new")
        signal.raise_signal(number)

tonari.cli.app = command
tonari.cli.main()
"""


@needs_posix
@pytest.mark.parametrize(
    ("name", "handler", "status", "content"),
    [
        ("SIGHUP", "SIG_DFL", 129, "old"),
        ("SIGTERM", "SIG_DFL", 143, "old"),
        ("SIGHUP", "SIG_IGN", 0, "new"),
    ],
    ids=["hang-up", "kill", "nohup"],
)
def test_a_signal_leaves_no_draft(write, tmp_path, name, handler, status, content):
    output, before = write("old", "out.csv"), set(tmp_path.iterdir())
    done = subprocess.run([sys.executable, "-c", STOPPED_WHILE_WRITING, name, handler])
    assert (done.returncode, output.read_text()) == (status, content)
    assert set(tmp_path.iterdir()) == before


def test_an_empty_folder_is_filled_under_the_rules_of_windows(tmp_path, monkeypatch):
    def rename(source, target, rename=os.rename):
        if Path(target).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename)
    monkeypatch.setattr(os, "replace", rename)
    (output := tmp_path / "out").mkdir()
    with new_folder(output, tmp_path / "input") as draft:
        (draft / "part").write_text("rows")
    assert (output / "part").read_text() == "rows"


def test_an_added_apostrophe_is_noticed_once():
    tonari.train(LOANS.replace({"bad": "-ve", "good": "+ve"}), k=3, scale="none").save("signs")
    said = run("predict", "signs", "new.csv", "--proba").stderr
    assert said.count("apostrophe") == 1
    assert "'+ve'" in said
    assert "Parquet, Feather and JSON" in said
    assert "apostrophe" not in run("predict", "signs", "new.csv", "-o", "out.json").stderr
    assert "apostrophe" not in run("predict", "model", "new.csv").stderr


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "json", "jsonl", "parquet", "feather"])
def test_our_own_table_of_labels_is_read_back_cell_for_cell(model, ending):
    awkward = ["-ve", "'-ve", "''=x", "=a,b", "'q'", "=1'", "Total", "NA", "007", "#1", "-a\nb"]
    path = Path(f"suspects.{ending}")
    for cells in ([], awkward, *([each] * 3 for each in awkward)):
        column = np.array(cells, object)
        table = dict.fromkeys(change_files.SUSPECTS, column) | {"confidence": np.ones(len(cells))}
        writer_for(path.name)([table], path)
        found = change_files.read_labels(path, ReadOptions(), model._contents)
        assert [each.tolist() for each in found] == [cells, cells]


@pytest.mark.parametrize(("fault", "shown"), [(MemoryError, "out of memory"), (OSError, "OSError")])
def test_a_fault_with_no_text_is_named_by_its_kind(fault, shown, capsys):
    with pytest.raises(typer.Exit), errors_as_messages():
        raise fault
    assert capsys.readouterr().err == f"Error: {shown}.\n"

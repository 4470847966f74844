import gzip
import json
import struct
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from tonari.cli import app

HEADER = ["height", "width", "kind"]
ROWS = [
    [f"{i % 7}.5", f"{(i * i) % 5 + 4 * (i % 3)}.25", ("01", "1", "NA")[i % 3]] for i in range(48)
]


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def result_of(*arguments):
    done = run(*arguments, "--json")
    assert done.exit_code == 0, done.stderr
    result = json.loads(done.stdout)
    assert result.pop("seconds") > 0
    return result


def error_of(*arguments):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (1, "")
    assert done.stderr.count("Error: ") >= 1
    return done.stderr


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = text_of([HEADER, *ROWS])


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def idx_bytes(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


@pytest.fixture
def idx_folder(write, tmp_path):
    for split, count in (("train", 30), ("t10k", 9)):
        labels = np.arange(count) % 3
        images = np.broadcast_to(100 * labels[:, None, None], (count, 4, 4))
        write(gzip.compress(idx_bytes(images)), f"{split}-images-idx3-ubyte.gz")
        write(idx_bytes(labels), f"{split}-labels.idx1-ubyte")
    return tmp_path


def test_digits():
    result = result_of("digits", "-k", 3)
    confusion = np.array(result["confusion"])
    assert (result["k"], result["n_train"] + result["n_test"]) == (3, 1797)
    assert result["accuracy"] == confusion.trace() / result["n_test"] > 0.97
    shown = run("digits", "-k", 3).stdout
    assert f"{result['accuracy']:.2%}" in shown
    assert result["algorithm"] in shown
    assert shown.splitlines()[-1].split() == ["9", *map(str, confusion[9])]


def test_published_results(data_folder):
    mnist = result_of(data_folder / "mnist", "-k", 1)
    assert (mnist["n_train"], mnist["n_test"], mnist["accuracy"]) == (60_000, 10_000, 0.9691)
    for name, correct in (("optdigits", 1761), ("pendigits", 3419)):
        train, test = (data_folder / name / f"{name}.{part}" for part in ("tra", "tes"))
        assert np.trace(result_of(train, "--test", test, "-k", 1)["confusion"]) == correct


def test_labels_stay_as_typed_and_the_split_is_stratified(write):
    result = result_of(write(CLEAN))
    assert result["classes"] == ["01", "1", "NA"]
    assert np.sum(result["confusion"], axis=1).tolist() == [4, 4, 4]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        text_of([HEADER, *ROWS], end="\r\n"),
        text_of([HEADER, *ROWS], end="\r"),
        text_of([HEADER, *ROWS], "\t"),
        text_of([HEADER, *ROWS], ";").replace(".", ","),
        text_of([HEADER, *ROWS], " , "),
        text_of([HEADER, *ROWS], end=",\n"),
        text_of([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]),
        text_of(ROWS),
        text_of([["", *HEADER], *([str(99 * i), *row] for i, row in enumerate(ROWS))]),
        "My measurements\n\n" + CLEAN,
        "My measurements,,\n,,\n" + CLEAN + ",,\n\n",
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "tabs",
        "decimal-commas",
        "padded",
        "trailing",
        "quoted",
        "no-header",
        "index",
        "title",
        "padded-title",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_result(write, content):
    assert result_of(write(content, "saved [1].csv")) == result_of(write(CLEAN))


def test_the_label_and_the_test_columns_are_found_by_name(write):
    clean, turned = (
        write(CLEAN),
        write(text_of([row[::-1] for row in [HEADER, *ROWS]]), "turned.csv"),
    )
    assert result_of(turned, "--label", "KIND") == result_of(clean)
    assert result_of(clean, "--test", turned) == result_of(clean, "--test", clean)


@pytest.mark.parametrize(("first", "is_header"), [("0,1,2,3", True), ("0,1,3,3", False)])
def test_a_first_row_of_numbers_is_dropped_only_with_a_notice(write, first, is_header):
    done = run(write(f"{first}\n" + "5,6,7,1\n5,1,1,3\n" * 4), "-k", 1, "--json")
    result = json.loads(done.stdout)
    assert result["n_train"] + result["n_test"] == 9 - is_header
    assert ("as column names" in done.stderr) == is_header


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN.replace("2.5,", "nan,", 1), [], "'nan' in data row 3, column 'height'"),
        (CLEAN.replace("2.5,", ",", 1), [], "'' in data row 3, column 'height'"),
        (CLEAN.replace(",NA\n", ",\n", 1), [], "no label in data row 3"),
        (CLEAN.replace("2.5,", "1e300,"), [], "could overflow"),
        (CLEAN + "1,2\n", [], "as many cells in every row"),
        (CLEAN + "1,2,3,4\n", [], "as many cells in every row"),
        (CLEAN.replace("kind", "größe").encode("latin-1"), [], "UTF-8"),
        ("a;b\n" + "1,234;x\n" * 9, [], "decimal comma or a thousands separator"),
        ("", [], "at least two rows"),
        (text_of([HEADER]), [], "at least two rows"),
        ("1,0.5\n2,0.6\n3,0.7\n", [], "All 3 labels differ"),
        (CLEAN, ["--label", "sort"], "They are: height, width, kind"),
        (CLEAN, ["-k", 0], "-k is 0; use 1 to 36"),
        (CLEAN, ["-k", 37], "-k is 37; use 1 to 36"),
        (CLEAN, ["--test", "digits"], "has 64 columns beside its label"),
        (CLEAN, ["--test", "absent.csv"], "absent.csv does not exist"),
        (CLEAN, ["--device", "abacus"], "device is 'abacus'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_tables_get_one_message(write, content, options, message):
    assert message in error_of(write(content), *options)


def test_test_labels_that_match_no_class_are_refused(write):
    dotted = write(CLEAN.replace("\n", ".\n").replace("kind.", "kind"), "test.csv")
    assert "No test label, such as '01.'" in error_of(write(CLEAN), "--test", dotted)


def test_labels_stay_text_in_the_terminal(write):
    shown = run(write(CLEAN.replace("NA", "[red]x[/blue]\x1b[2J"))).stdout
    assert r"[red]x[/blue]\x1b[2J" in shown


def test_many_classes_are_listed_as_confusions(write):
    rows = [[str(i // 4 % 39), f"class {i // 4}"] for i in range(160)]
    assert run(write(text_of(rows)), "-k", 1).stdout.split()[-5:] == [
        "class",
        "39",
        "class",
        "0",
        "1",
    ]


def test_an_idx_folder_uses_its_own_split(idx_folder):
    result = result_of(idx_folder)
    assert (result["n_train"], result["n_test"], result["accuracy"]) == (30, 9, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx_bytes(np.zeros(30))[:-1], "shorter than the 30 bytes"),
        (idx_bytes(np.zeros(30)) + b"!", "longer than the 30 bytes"),
        (idx_bytes(np.zeros(29)), "has 30 images"),
        (struct.pack(">HBB2I", 0, 8, 2, 2**31, 2**31), "its header claims"),
        (b"<html>Not found</html>", "does not start as an IDX file does"),
        (b"", "Cannot read"),
    ],
)
def test_broken_idx_files_are_named(idx_folder, write, content, message):
    write(content, "train-labels.idx1-ubyte")
    assert message in error_of(idx_folder)


def test_a_folder_that_lacks_a_file(idx_folder):
    (idx_folder / "t10k-labels.idx1-ubyte").unlink()
    assert "no t10k-labels-idx1-ubyte file" in error_of(idx_folder)


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", "--help"]])
def test_help_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tonari", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandas", "duckdb", "matplotlib", "numpy"}

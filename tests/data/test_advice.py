"""Each message's advice, when it is followed, gives the table."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from samples import text_of

from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request

ROWS = [[1234, "é"], [2500, "b"], [3125, "é"], [4000, "b"]]
BODY = text_of(ROWS)
CLEAN = "x,y\n" + BODY
ARFF_HEADER = "@relation r\n@attribute x real\n@attribute y string\n"


def reading(path, **options):
    found = read(path, Request(ReadOptions(**options)))
    return [[*row, y] for row, y in zip(np.asarray(found.features), found.labels, strict=True)]


def message_of(path, **options):
    with pytest.raises(ValueError, match=re.escape(path.name)) as caught:
        reading(path, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "advice", "options"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "--encoding .*cp1252", {"encoding": "cp1252"}),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding .*utf-16", {"encoding": "utf-16"}),
        ("a.csv", CLEAN.encode("gb18030"), "--encoding .*cp932.*gb18030", {"encoding": "gb18030"}),
        ("a.csv", CLEAN.replace(",", ":"), "--separator", {"separator": ":"}),
        (
            "a.csv",
            "x;y\n1,234;é\n2,500;b\n3,125;é\n4,000;b\n",
            "--decimal point",
            {"decimal": "point"},
        ),
        (
            "a.csv",
            pd.DataFrame(ROWS, columns=["x", "y"]).to_parquet(),
            "--format",
            {"format": "parquet"},
        ),
        ("a.xls", CLEAN, "--format csv", {"format": "csv"}),
        ("a.arff", BODY, "no ARFF header.*--format csv", {"format": "csv"}),
        ("a.arff", "% data\n@data\n" + BODY, "no ARFF header.*--format csv", {"format": "csv"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_the_flag_that_is_named_works(write, name, content, advice, options):
    path = write(content, name)
    assert re.search(advice, message_of(path))
    assert reading(path, **options) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "advice", "mend"),
    [
        ("a.arff", ARFF_HEADER + BODY, "Add one above its first row", ("1234", "@data\n1234")),
        ("a.csv", CLEAN.replace("2500", '"2500'), "Remove it", ('"', "")),
        ("a.csv", CLEAN.replace("2500", "2,500.0"), "Quote any cell", ("2,500.0", '"2,500.0"')),
    ],
    ids=["no-data-line", "stray-quote", "unquoted-separator"],
)
def test_the_edit_that_is_named_works(write, name, content, advice, mend):
    assert advice in message_of(write(content, name))
    assert reading(write(content.replace(*mend), name)) == ROWS


@pytest.mark.parametrize(
    "content",
    [CLEAN.replace("é", "、").encode("shift_jis"), CLEAN.encode("utf-32"), gzip.compress(b"x,y")],
    ids=["shift_jis", "utf-32", "not-text"],
)
def test_the_advice_on_encodings_ends(write, content):
    path = write(content)
    for encoding in re.search(r"save (\S+) or (\S+)\)", message_of(path)).groups():
        message = message_of(path, encoding=encoding)
        assert "save it again as UTF-8" in message
        assert "--encoding" not in message


@pytest.mark.parametrize("name", ["a.RData", "a.rda", "a.rds", ".RData"])
def test_r_data_is_named_and_its_export_reads(write, name):
    message = message_of(write(gzip.compress(b"RDX3\nX\n\0\0\0\3"), name))
    assert "an R data file" in message
    assert 'write.csv(table, "table.csv", row.names = FALSE)' in message
    assert reading(write('"x","y"\n' + "".join(f'{x},"{y}"\n' for x, y in ROWS))) == ROWS


@pytest.mark.parametrize("name", ["a.dta", "a.orc"])
def test_the_python_that_is_given_exports_the_table(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frame, path = pd.DataFrame(ROWS, columns=["x", "y"]), tmp_path / name
    frame.to_orc(path) if name == "a.orc" else frame.to_stata(path, write_index=False)
    code = message_of(path).partition("in Python: ")[2].removesuffix(".")
    exec(code, {"pandas": pd, "path": path})
    assert reading("table.csv") == ROWS


def test_the_python_that_is_given_for_arrays_works(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = message_of(write(b"\x89HDF\0", "a.h5")).partition("in Python: ")[2].removesuffix(".")
    exec(code, {"numpy": np, "rows": [row[:1] for row in ROWS], "labels": [y for _, y in ROWS]})
    assert reading("rows.npz") == ROWS


def test_a_text_table_with_another_format_s_extension_is_read(write):
    assert reading(write(CLEAN, "a.dta")) == ROWS

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import text_of

from tonari.data import limits
from tonari.data.options import ReadOptions
from tonari.data.reading import read, read_batches
from tonari.data.rows import Request

HEADER = ["height", "width", "colour", "kind"]
ROWS = [
    [f"{i % 7}.5", f"{i * i % 5 - 2}.25", ("red", "blue")[i % 2], ("01", "1", "NA")[i % 3]]
    for i in range(48)
]
TABLE = [HEADER, *ROWS]
CLEAN = text_of(TABLE)


def reading(path, label=None, **options):
    return read(path, Request(ReadOptions(**options), label=label))


def column_of(write, cells, separator="\t", **options):
    rows = [["x", "y"], *([cell, "ab"[at % 2]] for at, cell in enumerate(cells))]
    found = reading(write(text_of(rows, separator)), **options)
    return found.features["x"].tolist(), " ".join(found.notices)


def assert_holds_the_table(found):
    expected = [[float(row[0]), float(row[1]), row[2]] for row in ROWS]
    assert found.features.to_numpy().tolist() == expected
    assert found.labels.tolist() == [row[3] for row in ROWS]
    assert found.row_numbers.tolist() == list(range(1, 49))


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": text_of(TABLE, end="\r\n"),
    "cr": text_of(TABLE, end="\r"),
    "no-last-line-end": CLEAN.rstrip(),
    "tabs": text_of(TABLE, "\t"),
    "bars": text_of(TABLE, "|"),
    "aligned": text_of([[cell.rjust(9) for cell in row] for row in TABLE], ""),
    "decimal-commas": text_of(TABLE, ";").replace(".", ","),
    "padded": text_of(TABLE, " , "),
    "trailing-column": text_of(TABLE, end=",\n"),
    "leading-column": text_of([["", *row] for row in TABLE]),
    "quoted": text_of([[f'"{cell}"' for cell in row] for row in TABLE]),
    "blank-rows": text_of(TABLE, end="\n\n"),
    "title": "My measurements\n\n" + CLEAN,
    "title-with-commas": "Measured in May, by Ana\nSource: the lab\n" + CLEAN,
    "padded-title": "My measurements,,,\n,,,\n" + CLEAN + ",,,\n\n",
    "excel-hint": "sep=;\n" + text_of(TABLE, ";"),
    "comments": "# exported\n" + text_of(TABLE[:9]) + "# a note\n" + text_of(TABLE[9:]),
    "units": text_of([HEADER, ["cm", "cm", "", ""], *ROWS]),
    "joined": text_of([*TABLE[:20], HEADER, *TABLE[20:]]),
    "source": CLEAN + "\nSource: the lab, 2020\n",
    "total": CLEAN + "Total,170,3,\n",
    "pandas-index": text_of([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "r-row-names": text_of([HEADER, *([i + 1, *row] for i, row in enumerate(ROWS))], " "),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_holds_the_same_table(write, content):
    found = reading(write(content, "saved [1] 'x'.csv"))
    assert list(found.features) == HEADER[:3]
    assert_holds_the_table(found)


@pytest.mark.parametrize("name", ["title", "comments", "units", "joined", "source", "total"])
def test_no_row_is_skipped_without_a_notice(write, name):
    assert "Skipped line" in " ".join(reading(write(SAVED[name])).notices)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.TSV.GZ", "a.data.gz"])
def test_compressed_files(write, name):
    assert_holds_the_table(reading(write(gzip.compress(CLEAN.encode()), name)))


def test_no_header(write):
    found = reading(write(text_of(ROWS), "rows"))
    assert list(found.features) == ["1", "2", "3"]
    assert_holds_the_table(found)


@pytest.mark.parametrize(("first", "is_header"), [("0,1,2,3", True), ("0,1,3,3", False)])
def test_a_first_row_of_numbers_is_dropped_only_with_a_notice(write, first, is_header):
    path = write(f"{first}\n" + "5,6,7,1\n5,1,1,3\n" * 4)
    found = reading(path)
    assert len(found) == 9 - is_header
    assert ("as column names" in " ".join(found.notices)) == is_header
    assert len(reading(path, header=not is_header)) == 8 + is_header


@pytest.mark.parametrize("label", ["kind", "KIND", " Kind", "1"])
def test_the_label_is_found_by_name_or_number(write, label):
    found = reading(write(text_of([[row[3], *row[:3]] for row in TABLE])), label)
    assert_holds_the_table(found)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_are_not_guessed(write, encoding):
    path = write(CLEAN.replace("height", "größe").encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        reading(path)
    assert next(iter(reading(path, encoding=encoding).features)) == "größe"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "2,000"], [1234.5, 12, 2000]),
        (["1.234,5", "12", "0,5"], [1234.5, 12, 0.5]),
        (["1 234,5", "1\u00a0000", "0,5"], [1234.5, 1000, 0.5]),
        (["$3", "$4.50", "(2)"], [3, 4.5, -2]),
        (["−1.5", "+2", "1e3"], [-1.5, 2, 1000]),
        (["14:35", "0:00:01.5", "1 days 00:00:02"], [52_500, 1.5, 86_402]),
        (["40 kg", "41.5 kg", "39 kg"], [40, 41.5, 39]),
        (["1.5", "", "NA", "?", "n/a", "-", "inf"], [1.5, *[np.nan] * 6]),
    ],
)
def test_numbers_as_people_type_them(write, cells, expected):
    np.testing.assert_array_equal(column_of(write, cells)[0], expected)


def test_a_mark_that_could_be_either_needs_the_option(write):
    cells = ["1,234", "2,500", "3,125"]
    with pytest.raises(ValueError, match=r"line 2, has '1,234'.*--decimal"):
        column_of(write, cells, ";")
    assert column_of(write, cells, ";", decimal="comma")[0] == [1.234, 2.5, 3.125]
    assert column_of(write, cells, ";", decimal="point")[0] == [1234, 2500, 3125]


def test_a_stray_word_leaves_a_column_numeric_with_a_notice(write):
    values, notices = column_of(write, [*(f"{i}.5" for i in range(30)), "see notes"])
    assert np.isnan(values[-1])
    assert values[:2] == [0.5, 1.5]
    assert "line 32, has 'see notes'" in notices


def test_numbers_turn_into_categories_only_with_a_notice(write):
    values, notices = column_of(write, ["1", "2", "3", "many", "1", "few", "2", "3"])
    assert values[:4] == ["1", "2", "3", "many"]
    assert "read as text" in notices


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25"],
        ["01/02/2024", "25/03/2024"],
        ["2/1/2024", "3/25/2024"],
        ["01.02.2024", "25.03.24"],
        ["1 Feb 2024", "March 25, 2024"],
        ["2024-02-01T01:00+01:00", "2024-03-25 12:00 AM"],
    ],
)
def test_dates_as_people_type_them(write, cells):
    assert column_of(write, cells)[0] == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 25)]


def test_a_date_that_could_be_either_needs_the_option(write):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match="--date-order"):
        column_of(write, cells)
    assert column_of(write, cells, date_order="mdy")[0][0] == pd.Timestamp(2024, 1, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        (text_of([HEADER]), "no rows"),
        (CLEAN + "1,2\n", "line 50, has 2 cells"),
        (CLEAN + "\nso long,2\n1,2,red,a\n", "line 51, has 2 cells"),
        (CLEAN + "1,2,3,4,5\n", "line 50, has 5 cells"),
        (CLEAN.replace("red", '"red', 1), "line 2, opens a quote"),
        ("kind\na\nb\n", "no column to learn from"),
        ("x," * limits.COLUMNS + "y\n", "the limit is 100,000"),
        (bytes(range(256)), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 30 else "",
)
def test_a_bad_table_gets_its_cause(write, content, message):
    with pytest.raises(ValueError, match=message):
        reading(write(content))


def test_a_cut_archive_is_named(write):
    with pytest.raises(ValueError, match=r"Cannot read .*cut\.csv\.gz"):
        reading(write(gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz"))


def test_an_endless_line_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 characters"):
        reading(write(gzip.compress(b"1," * 10_000), "long.csv.gz"))


def test_columns_of_one_name_are_both_kept(write):
    found = reading(write(CLEAN.replace("width", "height")))
    assert list(found.features) == ["height", "height (2)", "colour"]


@pytest.mark.parametrize("rows", [1, 7, 48])
def test_batches_add_up_to_the_whole(write, rows):
    path = write(SAVED["decimal-commas"] + "Total;1;2;\n")
    whole = reading(path)
    parts = list(read_batches(path, Request(like=whole.layout, is_streamed=True, batch_rows=rows)))
    assert max(map(len, parts)) == rows
    assert pd.concat([part.features for part in parts], ignore_index=True).equals(whole.features)


WORDS = st.text("ab ,;\"'\t|é\n", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), WORDS, WORDS),
        min_size=5,
        max_size=20,
    ),
    st.sampled_from(",;\t"),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("written") / "table.csv"
    frame = pd.DataFrame(rows, columns=["number", "word", "label"])
    frame.to_csv(path, sep=separator, index=False)
    found = reading(path, separator=separator, decimal="point")
    assert [*zip(*found.features.T.to_numpy(), found.labels, strict=True)] == rows

"""Rows that are read to match training: each keeps its place, and no other row changes it."""

import dataclasses
import itertools
import json

import numpy as np
import pandas as pd
import pytest

from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request

GERMAN = "w;x;y\n5,2;1.040,5;a\n2,1;310,5;b\n"
ENGLISH = "w,x,y\n5.2,1040.5,a\n2.1,310.5,b\n"


@pytest.fixture
def later(write):
    def later(training, source, **changes):
        like = dataclasses.replace(read(write(training, "training.csv")).layout, **changes)
        source = write(source) if isinstance(source, str) else source
        return read(source, Request(is_labelled=False, like=like)).features

    return later


@pytest.mark.parametrize(
    "training", [GERMAN, 'w,x,y\n5.2,"1.040,5",a\n2.1,"310,5",b\n3.1,7,a\n4.1,8,b\n']
)
def test_a_cell_reads_alike_from_every_source(later, write, tmp_path, training):
    frame = pd.DataFrame({"w": [5], "x": ["2.500"]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    records = frame.to_dict("records")
    files = tmp_path / "a.parquet", tmp_path / "a.xlsx", write(json.dumps(records), "a.json")
    for source in ("w;x\n5;2.500\n", "w,x\n5,2.500\n", frame, records, *files):
        assert later(training, source)["x"].tolist() == [2500]
    mixed = [{"w": 1, "x": x} for x in (0.012, 2.125, "2.125")]
    assert later(training, mixed)["x"].tolist() == [0.012, 2.125, 2125]


def test_a_file_that_shows_another_mark_is_read_by_it(later):
    assert later(GERMAN, "w,x\n5.2,2.500\n4.1,3.125\n6.3,7\n")["x"].tolist() == [2.5, 3.125, 7]
    assert later(ENGLISH, "w;x\n5,2;2,500\n")["x"].tolist() == [2.5]
    with pytest.raises(ValueError, match=r"line 2, has '1,500'.*--decimal"):
        later(ENGLISH, 'w,x\n1,"1,500"\n2,"1,5"\n')


NUMBERS = [100, 2.125, "350 min", "1,500", "1,5", "2.500", "2.5", "12 kg", "$4", "45%", "x", None]
DATES = ["01/02/2024", "25/03/2024", "03/25/2024", "2024-05-06", "5 mai 2024", None]


@pytest.mark.parametrize(
    ("trained", "cells"),
    [
        (["5", "6.5"], NUMBERS),
        (["5,5 min", "6,5 min"], NUMBERS),
        (["5%", "60%"], NUMBERS),
        (["13/01/2024", "02/01/2024"], DATES),
        (["2024-01-13", "2024-01-02"], DATES),
    ],
)
def test_no_cell_changes_the_value_of_another(write, trained, cells):
    like = read(write("x\ty\n{}\ta\n{}\tb\n".format(*trained))).layout

    def first(*batch):
        try:
            rows = [{"x": cell} for cell in batch]
            return str(read(rows, Request(is_labelled=False, like=like)).features["x"][0])
        except ValueError:
            return None

    alone = {cell: first(cell) for cell in cells}
    assert len(set(alone.values())) > 3
    for cell, other in itertools.product(cells, repeat=2):
        assert first(cell, other, other, other) in (alone[cell], None), (cell, other)


@pytest.mark.parametrize("training", ["time,y\n5 min,a\n7 min,b\n", "minutes,y\n5,a\n7,b\n"])
def test_a_unit_is_that_of_training_or_is_refused(later, training):
    name = training.partition(",")[0]
    found = later(training, [{name: cell} for cell in ("350 min", 100, "2 minutes")])
    assert found[name].tolist() == [350, 100, 2]
    for source in ([{name: 100}, {name: "12 kg"}], f"{name}\n12 kg\n13 kg\n14 kg\n"):
        with pytest.raises(ValueError, match="has '12 kg', which is in 'kg'"):
            later(training, source)


def test_only_a_whole_file_may_bring_a_unit_that_training_lacked(later):
    assert later(ENGLISH, "w,x\n1,2 kg\n1,3 kg\n1,4 kg\n")["x"].tolist() == [2, 3, 4]
    with pytest.raises(ValueError, match="had no unit in training"):
        later(ENGLISH, {"w": 1, "x": "2 kg"})


@pytest.mark.parametrize(
    ("trained", "expected"), [("5%,a\n60%", 0.45), ("0.05,a\n0.6", 0.45), ("5,a\n60", 45)]
)
def test_a_percentage_takes_the_scale_of_training(later, trained, expected):
    training = f"x,y\n{trained},b\n"
    assert later(training, "x\n45%\n")["x"].tolist() == [expected]
    assert later(training, "x\n45%\n", edition=1, fractions={})["x"].tolist() == [45]


def test_a_bare_number_far_past_the_percentages_of_training_is_refused(later):
    assert later("x,y\n5%,a\n60%,b\n", {"x": 0.45})["x"].tolist() == [0.45]
    with pytest.raises(ValueError, match=r"would be 4500%\. Write 45% or 0\.45"):
        later("x,y\n5%,a\n60%,b\n", {"x": 45})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("w,x\n,\n1,2\n,\n\n3,4\n,\n\n\n", [np.nan, 2, np.nan, 4, np.nan]),
        ("w,x\n1,2\n,\n3,4\n,\n,\n,\n", [2, np.nan, 4]),
        (",\n1,2\n3,4\n", [np.nan, 2, 4]),
        ("w,x\n1,2\n3,4\n,\nSource: the lab\n,\n", [2, 4]),
        ("w,x\n" + ("1,2\n" * 40 + '"",""\n') * 2, ([2] * 40 + [np.nan]) * 2),
    ],
)
def test_a_row_of_empty_cells_keeps_its_place(later, content, expected):
    np.testing.assert_array_equal(later(ENGLISH, content)["x"], expected)


def test_in_one_column_a_blank_line_is_an_empty_cell(later):
    found = later("x,y\n1,a\n2,b\n", 'x\n1\n\n2\n""\n\n\n')
    np.testing.assert_array_equal(found["x"], [1, np.nan, 2, np.nan])


def test_an_empty_row_of_a_sheet_keeps_its_place(later, tmp_path):
    frame = pd.DataFrame({"w": [1, np.nan, 3], "x": [2, np.nan, 4]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    pd.testing.assert_frame_equal(later(ENGLISH, tmp_path / "a.xlsx"), frame)


@pytest.mark.parametrize("word", ["NA", "?", "N/A", "NULL"])
def test_a_label_is_missing_if_it_is_spelt_as_missing_numbers_are(write, word):
    def labels(number, **options):
        rows = f'"","x","y"\n"1",1.5,"EU"\n"2",{number},{word}\n"3",2.5,"{word}"\n"4",3,{word}\n'
        return read(write(rows), Request(ReadOptions(**options))).labels.tolist()

    assert labels(word) == ["EU", None, word, None]
    assert labels("") == labels(word, na_label="class") == ["EU", word, word, word]
    assert labels("", na_label="missing") == ["EU", None, None, None]


@pytest.mark.parametrize(("trained", "tested", "expected"), [("NA", 1, None), (1, "NA", "NA")])
def test_training_settles_a_later_file_s_na_labels(write, trained, tested, expected):
    like = read(write(f"x,y\n1,a\n2,b\n{trained},NA\n")).layout
    assert read(write(f"x,y\n1,a\n{tested},NA\n"), Request(like=like)).labels[1] == expected


def test_a_spreadsheet_s_errors_are_no_labels(write):
    labels = ["#N/A", "#DIV/0!", "#NV", "#ЗНАЧ!", "#1", "#yes!"]
    found = read(write("x,y\n" + "".join(f"1,{label}\n" for label in labels)))
    assert found.labels.tolist() == [None] * 4 + labels[4:]

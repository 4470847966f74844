import re
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from samples import loans, text_of

from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Layout, Request


def save(path, rows, merged=(), formats=None):
    formats = formats or {}
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("rows")
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if cell is not None:
                    sheet.write(number, column, cell, xlwt.easyxf("", formats.get(column)))
        for left, top, right, bottom in map(openpyxl.utils.range_boundaries, merged):
            sheet.merged_ranges.append((top - 1, bottom - 1, left - 1, right - 1))
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        for column, form in formats.items():
            for row in book.active.rows:
                row[column].number_format = form
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
@pytest.mark.parametrize(
    ("cells", "beside", "expected"),
    [
        (["1.000", "9,37", "12"], 1, [1000, 9.37, 12]),
        (["1.000", "2.500", "12"], "9,37", [1000, 2500, 12]),
        (["1,000", "9.37", "12"], 1, [1000, 9.37, 12]),
        ([1.234, "9,37", "1.000"], 1.234, [1.234, 9.37, 1000]),
        ([1.234, 2.125, 3], "9,37", [1.234, 2.125, 3]),
    ],
)
def test_text_has_its_own_decimal_mark_and_numbers_have_none(
    tmp_path, name, cells, beside, expected
):
    path = save(tmp_path / name, [["x", "z", "y"], *([cell, beside, 1.125] for cell in cells)])
    found = read(path)
    assert found.features["x"].tolist() == expected
    assert found.labels.tolist() == ["1.125"] * 3


def test_text_that_could_have_either_mark_gets_a_notice(tmp_path):
    path = save(tmp_path / "a.xlsx", [["x", "y"], ["1.000", "a"], ["2.500", "b"], [1.234, "b"]])
    found = read(path)
    assert found.features["x"].tolist() == [1, 2.5, 1.234]
    assert "'1.000', whose point is read as decimal; see --decimal" in found.notices[0]
    told = read(path, Request(ReadOptions(decimal="comma")))
    assert told.features["x"].tolist() == [1000, 2500, 1.234]


def test_strict_open_xml(tmp_path):
    usual, strict = tmp_path / "usual.xlsx", tmp_path / "strict.xlsx"
    loans(20).to_excel(usual, index=False)
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(strict, "w") as target:
        for name in source.namelist():
            content = source.read(name).decode()
            for part in ("spreadsheetml", "officeDocument", "drawingml"):
                old = f"http://schemas.openxmlformats.org/{part}/2006/"
                content = content.replace(old, f"http://purl.oclc.org/ooxml/{part}/")
            target.writestr(name, content)
    pd.testing.assert_frame_equal(read(strict).features, read(usual).features)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
def test_an_empty_workbook_gets_its_message_once(tmp_path, name):
    path = save(tmp_path / name, [])
    with pytest.raises(ValueError, match="no rows") as caught:
        read(path)
    assert str(caught.value) == f"{path} has no rows of data."


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
def test_percentages_are_those_of_the_same_sheet_as_text(tmp_path, write, name):
    shares = [0.45, 0.453, 1.2, 0.007]
    rows = [["x", "z", "y"], *([share, 7, "a"] for share in shares)]
    sheet = save(tmp_path / name, rows, formats={0: "0.0%", 1: '0"%"'})
    text = write("x,z,y\n" + "".join(f"{share:.1%},7,a\n" for share in shares))
    for source in (sheet, text):
        found = read(source)
        assert found.features.to_dict("list") == {"x": shares, "z": [7] * 4}
        assert found.layout.units == {"x": "%"}
    first = replace(found.layout, edition=1, fractions={})
    assert read(sheet, Request(like=first)).features["x"].tolist() == [45, 45.3, 120, 0.7]
    assert read(sheet, Request(like=replace(first, units={}))).features["x"].tolist() == shares


BODY = [[at + 0.5, at * at, 7 - at, at % 3, "ab"[at % 2]] for at in range(9)]
TIERS = {
    "two": (
        [["North", None, "South", None, "kind"], ["day", "night", "day", "night", None]],
        ["A1:B1", "C1:D1", "E1:E2"],
        ["North day", "North night", "South day", "South night", "kind"],
    ),
    "title-and-years": (
        [["Sales"], [], ["id", "North", None, "South", "kind"], [None, 2022, 2023, 2022, None]],
        ["A1:E1", "A3:A4", "B3:C3", "E3:E4"],
        ["id", "North 2022", "North 2023", "South 2022", "kind"],
    ),
    "lower-names": (
        [["North", None, "South", None, None], ["day", "night", "day", "night", "kind"]],
        ["A1:B1", "C1:D1"],
        ["North day", "North night", "South day", "South night", "kind"],
    ),
    "three": (
        [["Sold", None, None, None, "kind"], ["N", None, "S", None], ["a", "b", "a", "b"]],
        ["A1:D1", "A2:B2", "C2:D2", "E1:E3"],
        ["Sold N a", "Sold N b", "Sold S a", "Sold S b", "kind"],
    ),
    "only-a-title": ([["Sales"], list("vwxyz")], ["A1:E1"], list("vwxyz")),
    "only-tall": ([list("vwxyz"), []], [f"{c}1:{c}2" for c in "ABCDE"], list("vwxyz")),
}


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
@pytest.mark.parametrize(("header", "merged", "names"), TIERS.values(), ids=TIERS)
def test_a_header_of_several_rows(tmp_path, name, header, merged, names):
    found = read(save(tmp_path / name, [*header, *BODY], merged))
    assert list(found.layout.columns) == names
    assert found.features.to_numpy().tolist() == [row[:4] for row in BODY]


def test_a_header_of_two_rows_that_was_saved_as_text(write):
    header, _, names = TIERS["two"]
    rows = [[cell or "" for cell in row] for row in header]
    assert list(read(write(text_of([*rows, *BODY]))).layout.columns) == names


def test_a_header_of_two_rows_as_pandas_writes_it(write):
    names = pd.MultiIndex.from_product([["North", "South"], ["day", "night"]])
    text = pd.DataFrame([row[:4] for row in BODY], columns=names).to_csv(index=False)
    assert read(write(text)).layout.columns == tuple(map(" ".join, names))


def test_columns_may_be_asked_for_by_their_lower_names(tmp_path):
    rows = [["Sizes", None, None, "Other"], list("vwxyz"), *BODY]
    found = read(save(tmp_path / "a.xlsx", rows, ["A1:C1", "D1:E1"]), Request(label="z"))
    assert found.features.to_dict("list")["w"] == [row[1] for row in BODY]


def test_a_model_of_the_first_edition_finds_the_names_that_it_knew(tmp_path):
    header, merged, _ = TIERS["two"]
    like = Layout({"North": "number", "2": "number"}, ("North", "2", "South", "4", "kind"), "kind")
    found = read(save(tmp_path / "a.xlsx", [*header, *BODY], merged), Request(like=like))
    assert found.features.to_numpy().tolist() == [row[:2] for row in BODY]


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
def test_a_cell_merged_downwards_belongs_to_each_row(tmp_path, name):
    rows = [["x", "z", "y"], ["N", 1, "a"], [None, 2], [None, 3, "b"], [None, 4], ["S", 5, "b"]]
    found = read(save(tmp_path / name, rows, ["A2:A4", "C2:C3"]))
    assert found.features["x"].tolist() == ["N", "N", "N", None, "S"]
    assert found.labels.tolist() == ["a", "a", "b", None, "b"]


def with_results(path, cell):
    """A copy in which each formula's cell has this type and value, as other programs save them."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(path.with_stem("b"), "w") as target:
        for name in source.namelist():
            pattern = r"><f>(.*?)</f><v ?(/>|></v>)"
            target.writestr(name, re.sub(pattern, cell, source.read(name).decode()))
    return path.with_stem("b")


def test_a_formula_with_no_saved_value_is_refused_if_it_is_used(tmp_path):
    rows = [["x", "z", "y"], [1, 5, "a"], [2, "=A3*2", "b"], [3, 6, "a"]]
    path = save(tmp_path / "a.xlsx", rows)
    for source in (path, with_results(path, r"><f>\1</f><v>0</v>")):
        with pytest.raises(ValueError, match=r"'z' .*row 3, has a formula with no saved value"):
            read(source)
    assert len(read(path, Request(drop=("z",)))) == 3
    for cell, value in (
        (r"><f>\1</f><v>4</v>", 4),
        (r' t="str"><f>\1</f><v></v>', np.nan),
        (r' t="e"><f>\1</f><v>#N/A</v>', np.nan),
    ):
        np.testing.assert_array_equal(read(with_results(path, cell)).features["z"], [5, value, 6])

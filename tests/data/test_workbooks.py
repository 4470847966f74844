import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt
from samples import loans

from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request


def save(path, rows):
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("rows")
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                sheet.write(number, column, cell)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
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

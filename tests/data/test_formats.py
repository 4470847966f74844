"""Parquet, Excel, ARFF, LIBSVM, NumPy and IDX files."""

import gzip
import io
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
import xlwt
from samples import blobs, idx_bytes, loans
from sklearn.datasets import dump_svmlight_file

from tonari.data import limits
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request

LOANS = loans(40)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.features, expected.features)
    assert found.labels.tolist() == expected.labels.tolist()


def save_xls(frame, path):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = book.add_sheet("loans")
    for row, cells in enumerate([list(frame), *frame.to_numpy()]):
        for column, cell in enumerate(cells):
            if isinstance(cell, pd.Timestamp):
                sheet.write(row, column, cell.to_pydatetime(), day)
            elif not pd.isna(cell):
                sheet.write(row, column, cell)
    book.save(path)


def save_parts(frame, path):
    path.mkdir()
    for number in range(12):
        frame[4 * number : 4 * number + 4].to_parquet(path / f"part.{number}.parquet")
    (path / "_SUCCESS").touch()


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.set_axis(frame.index[::-1] ** 2).to_parquet(path),
    "indexed.parquet": lambda frame, path: frame.set_index("customer").to_parquet(path),
    "parts": save_parts,
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "moved.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=2),
    "a.xls": save_xls,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_holds_the_same_table(tmp_path, name):
    WRITERS[name](LOANS, tmp_path / name)
    assert_same(read(tmp_path / name), read(LOANS))


def test_the_format_option_overrides_the_extension(tmp_path):
    LOANS.to_parquet(tmp_path / "a.csv")
    assert_same(read(tmp_path / "a.csv", Request(ReadOptions(format="parquet"))), read(LOANS))


def test_a_parquet_column_of_lists_is_an_embedding(tmp_path):
    X, y = blobs(9)
    pd.DataFrame({"vector": list(X), "y": y}).to_parquet(tmp_path / "a.parquet")
    np.testing.assert_array_equal(read(tmp_path / "a.parquet").features, X)
    pd.DataFrame({"vector": [*X[:8], X[8, :2]], "y": y}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="row 9, has 2 numbers"):
        read(tmp_path / "a.parquet")


def test_a_cover_sheet_is_passed_over(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    for title, label in (("2023", "old"), ("2024", "new")):
        sheet = book.create_sheet(title)
        for row in (["x", "y"], [1.5, label], [2.5, "01"]):
            sheet.append(row)
    book.save(path)
    found = read(path)
    assert found.labels.tolist() == ["old", "01"]
    assert "--sheet" in found.notices[0]
    assert read(path, Request(ReadOptions(sheet="2024"))).labels[0] == "new"
    with pytest.raises(ValueError, match="It has: Sheet, 2023, 2024"):
        read(path, Request(ReadOptions(sheet="2025")))


ARFF = """% A comment
@RELATION weather
@attribute 'wind speed'\tINTEGER
@attribute grade {1, 2}
@attribute day date "yyyy-MM-dd"
@attribute play {yes, 'not today'}
@data
2.5,1,2024-01-31,yes
?,2,2024-02-01,'not today'
"""


def test_arff(write):
    found = read(write(ARFF, "a.arff"))
    assert found.layout.kinds == {"wind speed": "number", "grade": "text", "day": "date"}
    np.testing.assert_array_equal(found.features["wind speed"], [2.5, np.nan])
    assert found.labels.tolist() == ["yes", "not today"]
    with pytest.raises(ValueError, match="data row 3"):
        read(write(ARFF + "1,3,2024-01-01,yes\n", "a.arff"))


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("name", ["a.libsvm", "no-extension"])
def test_libsvm(tmp_path, name, zero_based):
    X = scipy.sparse.random(30, 8, 0.5, "csr", random_state=0).ceil()
    dump_svmlight_file(X, np.arange(30) % 2, str(tmp_path / name), zero_based=zero_based)
    found = read(tmp_path / name)
    np.testing.assert_array_equal(found.features.toarray(), X.toarray())
    assert found.labels.tolist() == ["0", "1"] * 15


def test_libsvm_rows_are_brought_to_the_training_width(write):
    like = read(write("+1 1:1 3:2\n-1 2:1\n", "train.svm")).layout
    found = read(write("+1 1:5\n-1 2:1 9:7\n", "test.svm"), Request(like=like))
    assert found.features.toarray().tolist() == [[5, 0, 0], [0, 1, 0]]
    assert found.labels.tolist() == ["+1", "-1"]
    assert "outside those of training" in found.notices[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 3:1 2:1", "line 3"), ("1 1:nan", "line 3"), ("1 999999999:1", "the limit is")],
)
def test_bad_libsvm_lines(write, line, message):
    with pytest.raises(ValueError, match=message):
        read(write(f"1 1:1\n2 2:1\n{line}\n", "a.svm"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda X: X.astype(">f8")])
def test_npz(tmp_path, save, layout):
    X, y = blobs(12)
    names = np.array(["a", "b", "é"])[y]
    ignored = np.array([{}], object)
    save(tmp_path / "a.npz", X=layout(X), y=names, X_test=X[:3], y_test=names[:3], notes=ignored)
    found = read(tmp_path / "a.npz")
    np.testing.assert_array_equal(found.features, X)
    np.testing.assert_array_equal(found.test.features, X[:3])
    assert found.labels.tolist() == names.tolist()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"rows": np.ones((2, 2))}, "has no array X. It has: rows"),
        ({"X": np.ones((2, 2))}, "has no y"),
        ({"X": np.ones((2, 2)), "y": np.ones(3)}, "each of 2 rows"),
        ({"X": np.ones((2, 2)), "y": np.array(["a", "b"], object)}, "could run code"),
        ({"X": np.ones((2, 2), complex), "y": np.ones(2)}, "real numbers"),
    ],
)
def test_bad_npz_files(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize(("rows", "message"), [(10**12, "the limit is"), (10**9, "shorter than")])
def test_a_header_that_claims_too_much_allocates_nothing(tmp_path, rows, message):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (rows, 4)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue() + bytes(64))
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.npz", Request(is_labelled=False))


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", X=np.zeros((1000, 100)), y=np.zeros(1000))
    monkeypatch.setattr(limits, "BYTES", 100_000)
    with pytest.raises(ValueError, match="bytes when unpacked"):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.xlsx", "a.xls", "a.parquet", "a.zip", "a.arff"])
def test_a_file_of_another_kind_is_named(write, name):
    with pytest.raises(ValueError, match=name):
        read(write("<html>Not found</html>", name))


@pytest.fixture
def idx_folder(write, tmp_path):
    for split, count in (("train", 30), ("t10k", 9)):
        labels = np.arange(count) % 3
        images = np.broadcast_to(100 * labels[:, None, None], (count, 4, 5))
        write(gzip.compress(idx_bytes(images)), f"{split}-images-idx3-ubyte.gz")
        write(idx_bytes(labels), f"{split}-labels.idx1-ubyte")
    return tmp_path


def test_an_idx_folder_has_its_own_split(idx_folder):
    found = read(idx_folder)
    assert (len(found), len(found.test), found.layout.image_shape) == (30, 9, (4, 5))
    np.testing.assert_array_equal(found.test.features[:, 7], 100 * found.test.labels)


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
    with pytest.raises(ValueError, match=message):
        read(idx_folder)


def test_an_idx_folder_that_lacks_a_file(idx_folder):
    (idx_folder / "t10k-labels.idx1-ubyte").unlink()
    with pytest.raises(ValueError, match="no t10k-labels-idx1-ubyte file"):
        read(idx_folder)

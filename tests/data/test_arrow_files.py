"""Parquet folders as other programs write them, Arrow's types, and Feather."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import loans

from tonari.data.reading import read
from tonari.data.rows import Request

LOANS = loans(40)


def folder_of(path, parts):
    for name, columns in parts.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path / name)
    return path


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["01", "1"], ["01", "1"]),
        (["1.0", "1.00"], ["1.0", "1.00"]),
        (["0x10", "16"], ["0x10", "16"]),
        (["-0", "0"], ["-0", "0"]),
        (["__HIVE_DEFAULT_PARTITION__", "a%20b"], [None, "a b"]),
        (["0", "10"], [0, 10]),
    ],
)
def test_labels_in_folder_names_keep_their_spelling(tmp_path, spellings, expected):
    parts = {f"year=2020/kind={each}/a.parquet": {"x": [at]} for at, each in enumerate(spellings)}
    found = read(folder_of(tmp_path, parts))
    assert found.labels[np.argsort(found.features["x"])].tolist() == expected
    assert found.features["year"].tolist() == [2020, 2020]


def test_keys_that_are_in_the_files_too(tmp_path):
    pl.DataFrame({"x": [0.5, 1.5], "kind": [1, 2]}).write_parquet(tmp_path, partition_by="kind")
    assert read(tmp_path).labels.tolist() == [1, 2]


def test_other_files_in_a_folder_are_skipped_and_damaged_parts_are_not(tmp_path, write):
    folder_of(tmp_path, {"a.parquet": {"x": [1], "y": ["a"]}, "000001_0": {"x": [2], "y": ["b"]}})
    write("Read me", "README.md")
    write("{}", "notes/schema.json")
    found = read(tmp_path)
    assert sorted(found.labels) == ["a", "b"]
    assert "not Parquet: README.md, schema.json" in found.notices[0]
    write("cut short", "b.parquet")
    with pytest.raises(ValueError, match=r"b\.parquet"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([[1], [2.5]], [[1], [2.5]]),
        ([pa.array([1], pa.int8()), [1000]], [[1], [1000]]),
        ([pa.array([0.5], pa.float32()), [0.1]], [[0.5], [0.1]]),
        ([[None], [1], [2.5]], [[np.nan], [1], [2.5]]),
        ([[1], ["2.5"]], [[1], [2.5]]),
        ([[[1, 2]], [[0.5, 3]]], [[1, 2], [0.5, 3]]),
    ],
)
def test_parts_whose_types_differ(tmp_path, parts, expected):
    files = {f"{at}.parquet": {"x": cells, "y": ["a"]} for at, cells in enumerate(parts)}
    np.testing.assert_array_equal(read(folder_of(tmp_path, files)).features, expected)


def test_old_timestamps_do_not_wrap_round(tmp_path):
    # Older versions of PyArrow write a time of day before 1970 wrongly.
    days = [datetime.datetime(9999, 12, 31, 12), datetime.datetime(1500, 1, 1)]
    table = pa.table({"end": days, "y": ["a", "b"]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    for source in (tmp_path / "a.parquet", tmp_path):
        assert read(source).features["end"].tolist() == days


def test_a_tensor_column_is_an_embedding(tmp_path):
    X = np.arange(24.0).reshape(4, 2, 3)
    table = pa.table({"t": pa.FixedShapeTensorArray.from_numpy_ndarray(X), "y": list("abab")})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=3)
    np.testing.assert_array_equal(read(tmp_path / "a.parquet").features, X.reshape(4, 6))
    np.testing.assert_array_equal(read(table.slice(1)).features, X.reshape(4, 6)[1:])


def save_stream(frame, path):
    table = pa.table(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write(table)


@pytest.mark.filterwarnings("ignore:Feather V1")
@pytest.mark.parametrize(
    "save",
    [
        pd.DataFrame.to_feather,
        lambda frame, path: frame.to_feather(path, version=1),
        lambda frame, path: pl.from_pandas(frame).write_ipc(path),
        save_stream,
    ],
    ids=["pandas", "first-version", "polars", "stream"],
)
def test_feather(tmp_path, save):
    save(LOANS, tmp_path / "a.feather")
    found = read(tmp_path / "a.feather", Request(label="home"))
    pd.testing.assert_frame_equal(found.features, read(LOANS, Request(label="home")).features)


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, write, log, kind):
    folder_of(tmp_path, {"sales/year=2020/a.parquet": {"x": [1], "y": ["a"]}})
    write("{}", f"sales/{log}")
    for source in (tmp_path, tmp_path / "sales", tmp_path / "sales/year=2020"):
        with pytest.raises(ValueError, match=f"sales is an? {kind} table.*Export its current rows"):
            read(source)


def test_no_part_is_skipped_silently(tmp_path, write):
    names = "a.parquet", "_b.parquet", "_temporary/c.parquet", ".d.parquet", "_metadata"
    folder_of(tmp_path, {name: {"x": [at], "y": ["a"]} for at, name in enumerate(names)})
    write("", "_SUCCESS")
    found = read(tmp_path)
    assert sorted(found.features["x"]) == [0, 1]
    assert found.notices[0].endswith(": .d.parquet, c.parquet.")


def test_a_column_that_later_parts_added(tmp_path):
    parts = {
        "k=1/1.parquet": {"x": [1], "y": ["a"]},
        "k=2/2.parquet": {"x": [2], "y": ["b"], "z": [5]},
    }
    found = read(folder_of(tmp_path, parts), Request(label="y"))
    np.testing.assert_array_equal(found.features[["x", "z", "k"]], [[1, np.nan, 1], [2, 5, 2]])
    assert found.notices[0].code == "column-in-some-parts"


def test_a_page_that_fails_its_checksum_is_refused(tmp_path):
    path, options = tmp_path / "a.parquet", {"compression": "none", "write_statistics": False}
    pq.write_table(
        pa.table({"x": [77, 5], "y": ["a", "b"]}), path, write_page_checksum=True, **options
    )
    assert read(path).features["x"].tolist() == [77, 5]
    path.write_bytes(path.read_bytes().replace(b"M" + bytes(7), b"M\0\1" + bytes(5), 1))
    for source in (path, tmp_path):
        with pytest.raises(ValueError, match=r"Cannot read .*a\.parquet.*checksum"):
            read(source)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(4)])
def test_binary_strings_are_text(tmp_path, kind):
    cells = pa.array([b"high", "été".encode()[1:], "éé".encode(), None], kind)
    pq.write_table(pa.table({"x": cells, "y": cells}), tmp_path / "a.parquet")
    found = read(tmp_path / "a.parquet")
    assert found.labels.tolist() == found.features["x"].tolist() == ["high", "\\xa9té", "éé", None]

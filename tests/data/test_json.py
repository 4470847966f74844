import gzip
import json

import numpy as np
import pandas as pd
import pytest
from samples import blobs, loans

from tonari.data.reading import read, read_batches
from tonari.data.rows import Request

LOANS = loans(40)


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.json", {"orient": "records"}),
        ("a.json", {"orient": "records", "indent": 2}),
        ("a.json", {"orient": "records", "lines": True}),
        ("a.jsonl", {"orient": "records", "lines": True}),
        ("a.ndjson.gz", {"orient": "records", "lines": True}),
        ("a.txt", {"orient": "records", "lines": True}),
        ("a", {"orient": "records", "indent": 2}),
        ("a.json", {"orient": "columns"}),
        ("a.json", {"orient": "index"}),
        ("a.json", {"orient": "split"}),
        ("a.json", {"orient": "table", "index": False}),
    ],
)
def test_what_pandas_writes_comes_back(write, name, options):
    content = LOANS.to_json(date_format="iso", **options).encode()
    found = read(write(gzip.compress(content) if name.endswith(".gz") else content, name))
    pd.testing.assert_frame_equal(found.features, read(LOANS).features)
    assert found.labels.tolist() == LOANS["outcome"].tolist()


def test_equally_long_lists_are_an_embedding(write):
    X, y = blobs(9)
    records = [{"v": v, "y": label} for v, label in zip(X.tolist(), y.tolist(), strict=True)]
    path = write(lines_of(records), "a.jsonl")
    whole = read(path)
    np.testing.assert_array_equal(whole.features, X)
    parts = read_batches(path, Request(like=whole.layout, is_streamed=True, batch_rows=4))
    np.testing.assert_array_equal(np.vstack([part.features for part in parts]), X)
    with pytest.raises(ValueError, match="row 10, has 2 numbers"):
        read(write(lines_of([*records, {"v": [1, 2], "y": 0}]), "a.jsonl"))


def test_records_may_differ_in_their_keys_and_types(write):
    records = [
        {"a": 1.234, "kind": "01"},
        {"a": "2,5", "size": {"w": 3}, "kind": 1},
        {"kind": True, "size": {"w": None}, "a": "1.000,5"},
    ]
    found = read(write(json.dumps({"count": 3, "rows": records}), "a.json"))
    assert found.layout.columns == ("a", "size.w", "kind")
    np.testing.assert_array_equal(found.features, [[1.234, np.nan], [2.5, 3], [1000.5, np.nan]])
    assert found.labels.tolist() == ["01", "1", "True"]


def test_a_cut_last_line_is_lost_with_a_notice(write):
    found = read(write(lines_of([{"a": 1, "y": "b"}] * 3)[:-5], "a.jsonl"))
    assert len(found) == 2
    assert "line 3, is skipped: the file looks cut short" in " ".join(found.notices)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("[]", "no rows"),
        ("[1, 2]", "row 1, is not a record"),
        ('[{"a": 1},\n{"a": }]', "line 2, column 7, is not valid JSON"),
        ('{"a": 1}\n{"a": 1}\n{"a\n{"a": 1}\n', "line 3, column 2, is not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        (f'[{{"a": {"9" * 5000}, "y": 1}}]', "too many digits"),
        (f'[{{"a": {"9" * 400}, "y": 1}}, {{"a": 0.5, "y": 1}}]', "column 'a' .* too large"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_gets_its_cause(write, content, message):
    with pytest.raises(ValueError, match=message):
        read(write(content, "a.json"))

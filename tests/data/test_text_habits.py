"""Quotes, joined and cut files, and Orange's headers; and that the quick ways change nothing."""

import csv
import datetime
import io
import random

import numpy as np
import pandas as pd
import pytest
from samples import text_of

from tonari.data.cells import as_texts, text_cells
from tonari.data.formats import delimited
from tonari.data.inference import columns, numerals
from tonari.data.reading import read, read_batches
from tonari.data.rows import Request

HEADER = ["width", "note", "kind"]
ROWS = [[i + 0.5, ("red", "dark blue")[i % 2], ("oak", "elm", "ash")[i % 3]] for i in range(80)]
CLEAN = text_of([HEADER, *ROWS])


def rows_of(found):
    return [[*row, label] for row, label in zip(found.features.values, found.labels, strict=True)]


def with_notes(*notes):
    return [[width, notes[at % len(notes)], kind] for at, (width, _, kind) in enumerate(ROWS)]


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("apostrophe", ["''", "\\'", "'"], ids=["doubled", "escaped", "bare"])
@pytest.mark.parametrize("wraps_numbers", [True, False])
def test_single_quotes(write, separator, apostrophe, wraps_numbers):
    def spelt(cell):
        is_bare = isinstance(cell, float) and not wraps_numbers
        return cell if is_bare else "'" + str(cell).replace("'", apostrophe) + "'"

    rows = with_notes("red", "dark, blue", "o'neil", "red")
    found = read(write(text_of([map(spelt, row) for row in [HEADER, *rows]], separator)))
    assert (list(found.layout.columns), rows_of(found)) == (HEADER, rows)


def test_apostrophes_are_not_quotes(write):
    rows = with_notes("'tis", "the '90s'", "dogs'", "say 'hi' now")
    assert rows_of(read(write(text_of([HEADER, *rows])))) == rows


NOTES = ['5" pipe', 'say "hi"', "a\tb", "two\nlines", "c:\\", "plain"]


def test_tabs_as_spreadsheets_write_them(write):
    rows = with_notes(*NOTES)
    assert rows_of(read(write(written([HEADER, *rows], dialect="excel-tab"), "a.tsv"))) == rows


def test_tabs_as_r_writes_them(write):
    def spelt(cell):  # write.table quotes all text, and puts a backslash before a quote
        return '"' + cell.replace('"', '\\"') + '"' if isinstance(cell, str) else cell

    rows = with_notes(*NOTES)
    named = [HEADER, *([str(number), *row] for number, row in enumerate(rows, 1))]
    assert rows_of(read(write(text_of([map(spelt, row) for row in named], "\t"), "a.tsv"))) == rows


@pytest.mark.parametrize("notes", [['5" pipe', "red"], ['"open', *["red"] * 79], ['"open', "red"]])
def test_tabs_with_no_quoting(write, notes):
    rows = with_notes(*notes)
    assert rows_of(read(write(text_of([HEADER, *rows], "\t"), "a.tsv"))) == rows


@pytest.mark.parametrize("note", ["see:\n1,x,y\n3,z,w\nend", "a,b\n1,x,y\nc,d", "x\n\nTotal,1,2\n"])
def test_a_cell_whose_lines_look_like_rows(write, note):
    rows = with_notes(note + "!", *["red"] * 39)
    assert rows_of(read(write(written([HEADER, *rows])))) == rows


def test_two_stray_quotes_that_join_rows_are_pointed_out(write):
    found = read(write(text_of([HEADER, *with_notes('"a', "b", 'c"', *["d"] * 77)])))
    assert "line 2, has a quoted cell whose lines look like rows" in " ".join(found.notices)


@pytest.mark.parametrize(
    "again",
    [" width , note , kind ", '"width", "note" ,kind', "WIDTH,Note,kind", "\ufeffwidth,note,kind,"],
)
def test_a_header_again_however_it_is_spelt(write, again):
    found = read(write(CLEAN + again + "\n" + text_of(ROWS)))
    assert rows_of(found) == ROWS + ROWS
    assert "line 82" in found.notices[-1]


def test_joined_tables_whose_columns_differ_in_order_are_refused(write):
    with pytest.raises(ValueError, match="line 82, is the header again, with its columns in"):
        read(write(CLEAN + text_of([row[::-1] for row in [HEADER, *ROWS]])))


@pytest.mark.parametrize(
    "end", ["4.1", "4.1,", "4.1,re", '"4.', '4.1,"dark b', '4.1,"two\nli', '4.1,red,"oa']
)
def test_a_cut_last_row_is_lost_with_a_notice(write, end):
    found = read(write(CLEAN + end))
    assert rows_of(found) == ROWS
    assert "line 82" in found.notices[-1]
    assert found.notices[-1].endswith("the file looks cut short.")


def test_a_stray_quote_is_no_cut(write):
    with pytest.raises(ValueError, match="line 2, opens a quote"):
        read(write(CLEAN.replace("red", '"red', 1).rstrip()))


@pytest.mark.parametrize(
    ("types", "roles"),
    [
        (["discrete", "string", "continuous", "discrete"], ["class", "meta", "", ""]),
        (["d", "s", "c", "d"], ["c", "i", "", ""]),
        (["oak elm ash", "string", "c", "red dark\\ blue"], ["class", "ignore"]),
    ],
)
def test_orange_declares_its_label_and_its_features(write, types, roles):
    rows = [[kind, f"tree {width}", width, note] for width, note, kind in ROWS]
    table = [["kind", "name", "width", "note"], types, roles, *rows]
    path = write(text_of(table, "\t"), "trees.tab")
    assert rows_of(read(path)) == ROWS
    assert read(path, Request(label="note")).labels.tolist() == [row[1] for row in ROWS]


def test_rows_of_single_letters_are_not_orange(write):
    rows = [["c", "d", "d"], ["c", "m", "i"], ["d", "c", "m"]] * 5
    assert rows_of(read(write(text_of([HEADER, *rows], "\t")))) == rows


def untidy_table(seed):
    """The text of a table with odd lines among its rows, and the rows that it holds."""
    rng = random.Random(seed)
    notes = ["red", "blue", *rng.sample([*NOTES, "a,b;c", "x\n\n y", "Total"], 3)]
    rows = [[rng.gauss(0, 9), rng.choice(notes), rng.choice(["01", "1"])] for _ in range(150)]
    lines = list(rows)
    for _ in range(rng.randrange(6)):
        odd = rng.choice([[], ["", "", ""], HEADER, ["# a note"], ["---", "---", "---"]])
        lines.insert(rng.randrange(1, len(lines)), odd)
    text = written(
        [["A title"], HEADER, *lines, ["Total", 1, ""]],
        delimiter=rng.choice(",;\t"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    return text, rows


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_line_numbers_do_not_depend_on_who_parses_them(write, monkeypatch, seed):
    text, rows = untidy_table(seed)
    path, notices = write(text.replace(repr(rows[99][0]), "unread")), set()
    rows[99][0] = np.nan
    for chunk, run in ((1 << 21, 1000), (1 << 21, 1), (300 + seed, 2)):
        monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", chunk)
        monkeypatch.setattr(delimited, "MIN_RUN_ROWS", run)
        found = read(path)
        np.testing.assert_equal(rows_of(found), rows)
        notices.add(found.notices)
    assert len(notices) == 1
    stray = int(found.notices[-1].partition(", line ")[2].partition(",")[0])
    assert "unread" in path.read_text().split("\n")[stray - 1]


def test_plain_rows_between_odd_lines_stay_in_arrow_and_make_full_batches(write, monkeypatch):
    split, numbers = delimited.Body.data, []

    def data(body, parts):
        parts = list(parts)
        numbers.extend(part[0] for part in parts if not isinstance(part, delimited.Block))
        return split(body, parts)

    monkeypatch.setattr(delimited.Body, "data", data)
    path = write(CLEAN + "\n" + CLEAN + written(with_notes("two\nlines")))
    batches = list(read_batches(path, Request(is_streamed=True, batch_rows=120)))
    assert numbers == [82, 83]
    assert [len(batch) for batch in batches] == [120, 120]


def numeral(rng, mark, unit):
    value = rng.choice([0, 0.05, 7, 1234]) * rng.random() * rng.choice([1, 1000])
    digits = format(value, rng.choice([".0f", ".2f", ".3f", ",.2f", ",.0f", ".1e"]))
    digits = digits.translate(str.maketrans(".,", mark + rng.choice([" ", "'", ",."[mark == ","]])))
    return rng.choice(["{}", "{}", "-{}", "+{}", "−{}", "({})", " {} "]).format(digits + unit)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("unit", ["", " kg", "%", " years", " m2", "\xa0€", " °C"])
def test_a_column_converts_as_its_cells_do_one_by_one(mark, unit):
    rng = random.Random(unit)
    cells = [numeral(rng, mark, unit) for _ in range(300)] + ["", "NA", "0:00:05", "١٢" + unit]
    texts = as_texts(text_cells(["cut off", *cells]))[1:]
    shapes = numerals.Distinct.of(numerals.shapes(texts))
    found = numerals.numbers_of(texts, shapes, list(map(numerals.parse_shape, shapes.texts)), mark)
    expected = [each.value(mark) if each else np.nan for each in map(numerals.parse_numeral, cells)]
    np.testing.assert_array_equal(found, expected)
    assert (found[-1], np.isnan(found).sum()) == (12, 2)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5 kg", "", "NA", "-2 kg"], [1.5, np.nan, np.nan, -2]),
        (["1,5 kg", "1.000,5 kg", "3kg"], [1.5, 1000.5, 3]),
        (["1,5 kg", "2 g", "3 kg"], ["1,5 kg", "2 g", "3 kg"]),
        (["1,5 kg", "2", "3 kg"], ["1,5 kg", "2", "3 kg"]),
    ],
)
def test_a_unit_is_dropped_only_if_every_number_has_it(write, cells, expected):
    rows = [["x", "z", "y"], *([cell, "0,5", "a"] for cell in cells)]
    np.testing.assert_equal(read(write(text_of(rows, ";"))).features["x"].tolist(), expected)


@pytest.mark.parametrize(
    "form",
    [
        "{0:%Y-%m-%d}",
        "{0:%Y-%m-%dT%H:%M:%S}+02:00",
        "{0:%d/%m/%Y %H:%M}",
        "{0.month}/{0.day}/{0.year} {0.hour}:{0:%M:%S}",
        "{0.day}.{0.month}.{0.year}",
    ],
)
def test_dates_convert_at_once_as_they_do_one_by_one(write, monkeypatch, rng, form):
    start = datetime.datetime(1999, 1, 1)
    times = [start + datetime.timedelta(seconds=int(s)) for s in rng.integers(10**9, size=250)]
    path = write(text_of([["day", "y"], ["NA", "a"], *([form.format(t), "b"] for t in times)]))
    with monkeypatch.context() as patch:
        patch.setattr(columns, "parse_date", None)  # so this cannot be the slow way
        quick = read(path)
    monkeypatch.setattr(columns, "plain_dates", lambda texts, order: None)
    slow = read(path)
    pd.testing.assert_frame_equal(quick.features, slow.features)
    assert quick.layout == slow.layout
    assert quick.layout.kinds == {"day": "date"}

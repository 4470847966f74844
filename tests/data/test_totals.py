"""Totals are found by their arithmetic, and true rows stay."""

import numpy as np
import pandas as pd
import pytest
from samples import text_of

from tonari.data.reading import read, read_batches
from tonari.data.rows import Request

HEADER = ["shop", "region", "staff", "rate", "profit", "sold"]


def shops(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        [
            f"S{at}",
            str(rng.choice(["north", "south"])),
            int(rng.integers(1, 90)),
            round(rng.random(), 2),
            round(rng.normal(0, 500), 2),
            round(rng.uniform(100, 400), 1),
        ]
        for at in range(count)
    ]


def total(rows, name="Insgesamt"):
    staff, rate, profit, sold = np.sum([row[2:] for row in rows], axis=0)
    return [name, "", int(staff), round(rate / len(rows), 2), round(profit, 2), round(sold, 1)]


def with_subtotals(rows, sizes):
    groups = [rows[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
    return [row for group in groups for row in (*group, total(group, "小計"))]


def assert_same(write, lines, rows, header=HEADER):
    found, clean = (read(write(text_of([header, *each]))) for each in (lines, rows))
    assert len(clean) == len(rows)
    pd.testing.assert_frame_equal(found.features, clean.features)
    assert found.labels.tolist() == clean.labels.tolist()
    assert found.row_numbers.tolist() == clean.row_numbers.tolist()
    assert found.layout == clean.layout
    assert {n.code for n in found.notices} - {n.code for n in clean.notices} == {"skipped-totals"}


@pytest.mark.parametrize("seed", range(15))
def test_totals_at_every_level(write, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 8)
    rows = shops(sizes.sum(), seed)
    assert_same(write, [*rows, total(rows)], rows)
    assert_same(write, [total(rows), *rows], rows)
    assert_same(write, with_subtotals(rows, sizes), rows)
    first, second = rows[: sizes[:4].sum()], rows[sizes[:4].sum() :]
    lines = [*with_subtotals(first, sizes[:4]), total(first, "East")]
    lines += [*with_subtotals(second, sizes[4:]), total(second, "West"), total(rows, "All")]
    assert_same(write, lines, rows)


def test_a_total_of_the_label_alone_with_its_name_among_numbers(write):
    rows = [[2000 + at % 5, row[1], f"${row[5]}"] for at, row in enumerate(shops(24))]
    lines = []
    for group in (rows[:6], rows[6:12], rows[12:18], rows[18:]):
        sold = sum(float(row[2][1:]) for row in group)
        lines += [*group, [f"Part {len(lines)}", "", f"${sold:.1f}"]]
    assert_same(write, lines, rows, ["year", "region", "sold"])


def test_a_total_of_one_column_of_small_numbers(write):
    rows = [[f"S{at}", 1 + at * 7 % 19] for at in range(24)]
    assert_same(write, [*rows, ["Yhteensä", sum(row[1] for row in rows)]], rows, ["shop", "sold"])


def test_a_total_that_was_summed_before_rounding(write):
    exact = np.random.default_rng(0).uniform(0, 5000, (40, 3))
    rows = [[f"S{at}", *row] for at, row in enumerate(exact.round(1))]
    assert_same(write, [*rows, ["Toplam", *exact.sum(axis=0).round(1)]], rows, list("abcd"))


@pytest.mark.parametrize("batch_rows", [25, 40, 1000])
def test_a_file_to_predict_loses_the_same_rows_in_any_batches(write, batch_rows):
    rows = shops(120)
    clean = read(write(text_of([HEADER, *rows])))
    request = Request(is_labelled=False, like=clean.layout, is_streamed=True, batch_rows=batch_rows)
    for lines in (rows, with_subtotals(rows, [12] * 10)):
        batches = read_batches(write(text_of([HEADER, *lines, total(rows)])), request)
        found = pd.concat([batch.features for batch in batches], ignore_index=True)
        pd.testing.assert_frame_equal(found, clean.features)


def test_a_sum_by_chance_within_a_group_stays(write):
    rows = shops(50)
    rows[22][2:] = [*total(rows[20:22])[2:4], 1.5, total(rows[20:22])[5]]
    assert_same(write, with_subtotals(rows, [10] * 5), rows)


def test_a_wrong_subtotal_does_not_hide_those_below_it(write):
    rows = shops(50)
    lines = with_subtotals(rows, [10] * 5)
    del lines[12]
    assert len(read(write(text_of([HEADER, *lines])))) == 49 + 1


def test_a_true_row_that_is_a_sum_stays(write):
    rows = shops(40)
    for at in (2, 5, 20):
        lines = [*rows[:at], ["S99", "north", *total(rows[:at])[2:]], *rows[at:]]
        assert len(read(write(text_of([HEADER, *lines])))) == 41


def test_a_true_row_called_total_stays(write):
    rows = shops(40)
    rows[-1][0] = "Total"
    assert len(read(write(text_of([HEADER, *rows])))) == 40


def series(step):
    values = [1, 1]
    while len(values) < 40:
        values.append(step(values))
    return values


@pytest.mark.parametrize(
    "values",
    [series(sum), series(lambda v: v[-1] + v[-2]), series(lambda v: 2 * v[-1]), [0] * 40, [7] * 40],
)
def test_a_series_has_no_totals(write, values):
    rows = [[value, 3 * value, "ab"[at % 2]] for at, value in enumerate(values)]
    assert len(read(write(text_of([["x", "z", "y"], *rows])))) == 40


def test_small_counts_are_often_sums_and_all_stay(write):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.integers(3, 30), rng.integers(2, 6)
        counts = rng.poisson(rng.choice([0.3, 2, 9]), shape) - rng.choice([0, 2])
        path = write(text_of([list("abcdef")[: shape[1]], *counts]))
        assert len(read(path)) == len(counts)


def test_a_data_frame_keeps_its_rows_and_a_file_of_it_does_not(tmp_path):
    frame = pd.DataFrame([*shops(30), total(shops(30))], columns=HEADER)
    found = read(frame)
    assert (len(found), found.notices[-1].code) == (31, "likely-totals")
    frame.to_parquet(tmp_path / "a.parquet")
    assert len(read(tmp_path / "a.parquet")) == 30

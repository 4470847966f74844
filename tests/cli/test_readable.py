"""Numbers and users' text, as people read them."""

import re

import numpy as np
import pandas as pd
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from samples import houses, loans

import tonari
from tonari._utils.number_text import amount, duration, percent, told_apart
from tonari.report import summary_lines

QUICK = "-k", 3, "--scale", "standard", "--weights", "uniform"
UNREADABLE = re.compile(r"\de[+-]\d|\.0*[1-9]\d{6}")


@pytest.mark.parametrize(
    ("write", "number", "text"),
    [
        (amount, 29_090.4, "29,090"),
        (amount, -607_727.28, "-607,727"),
        (amount, 999.96, "1,000"),
        (amount, 0.29094, "0.2909"),
        (amount, 0.000029094, "0.00002909"),
        (amount, -0.0, "0"),
        (amount, 2e30, "2e+30"),
        (percent, 0.9996, ">99.9%"),
        (percent, 0.0004, "<0.1%"),
        (percent, 1 - 1e-16, "100.0%"),
        (percent, 0, "0.0%"),
        (duration, 0.0000123, "12.3 µs"),
        (duration, 1234, "20.6 minutes"),
        (duration, 86_400, "1 day"),
    ],
)
def test_numbers_are_written_for_people(write, number, text):
    assert write(number) == text


@given(st.floats(-1e14, 1e14), st.floats(1e-12, 1))
def test_unequal_numbers_never_read_alike(number, gap):
    numbers = [number, number * (1 + gap)]
    texts = told_apart(numbers)
    assert len(set(texts)) == len(set(numbers))
    assert float(texts[0].replace(",", "")) == pytest.approx(number, rel=1e-3)


@pytest.mark.parametrize("unit", [1e4, 1e-7])
def test_no_price_has_an_exponent_or_all_its_digits(tmp_path, unit):
    rows = houses(80).eval(f"price = price * {unit}").filter(["area", "town", "price"])
    rows.to_csv(table := tmp_path / "a.csv", index=False)
    printed = run("evaluate", table, "--label", "price", "--coverage", 0.8, *QUICK).stdout
    assert "% of the true value" in printed
    (explanation,) = tonari.train(rows, "price", k=3, scale="standard").explain(rows[:1])
    assert "area: " in str(explanation)
    assert not UNREADABLE.search(printed + str(explanation))


@pytest.mark.slow
def test_a_huge_label_name_or_cell_is_cut_wherever_it_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    huge, rows = "x" * 20_000, loans(60).drop(columns="opened")
    rows = rows.replace({"bad": huge, "rents": huge, "C0-0001": huge}).assign(**{"c" + huge: 1})
    rows = rows.rename(columns={"debt": "d" + huge, "outcome": "o" + huge})
    rows.to_csv("a.csv", index=False)
    flags = "--label", "o" + huge, "--id", "customer", "--positive", huge, *QUICK
    for command in (
        ["evaluate", "a.csv", "--report", "a.html", *flags],
        ["train", "a.csv", "-o", "m", *flags],
    ):
        assert len(run(*command).output) < 5000
    assert "x" * 500 not in (tmp_path / "a.html").read_text("utf-8").replace("<wbr>", "")
    assert len(run("info", "m").output) < 5000
    assert max(len(str(each)) for each in tonari.load("m").explain(rows[:3])) < 15_000


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (pd.date_range("2020", periods=200, freq="7D"), r"\d days"),
        (pd.date_range("2020", periods=200, freq="min"), r"\d minutes"),
        ([f"{at} km" for at in range(200)], r"\d km"),
        (range(200), r"\d in the unit of 'when'"),
    ],
    ids=["days", "minutes", "written", "unknown"],
)
def test_a_half_life_has_its_unit(rng, times, unit):
    rows = pd.DataFrame({"when": times, "x": rng.random(200), "y": np.arange(200) / 7})
    facts = tonari.train(rows, "y", time="when", distance="plain").describe()
    assert re.search(f"half-life of .*{unit}$", dict(summary_lines.model_lines(facts))["Time"])
    assert "leaking-column" not in facts["warning_codes"]

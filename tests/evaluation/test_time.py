"""Rows in time are judged by earlier rows alone, with or without the flag."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import messages

import tonari
from tonari.selection.split_plan import split_plan

PLAIN = {"distance": "plain"}


def readings(rows=600, drift=1.0, seed=0):
    """A reading follows the load, and a level that wanders."""
    rng = np.random.default_rng(seed)
    load, level = rng.standard_normal(rows), 0.2 * rng.standard_normal(rows).cumsum()
    reading = load + drift * level + 0.1 * rng.standard_normal(rows)
    return pd.DataFrame({"day": pd.date_range("2021", periods=rows), "load": load, "y": reading})


@given(st.lists(st.integers(0, 30), min_size=60, max_size=120, unique=False), st.booleans())
def test_every_split_trains_on_earlier_rows_of_other_groups(times, has_groups):
    times = np.append(times, range(31))
    groups = times // 3 if has_groups else None
    plan = split_plan(np.zeros(len(times), int), groups, times=times)
    pairs = [
        plan.hold_out(0.25),
        *((each.training_rows(), each.test) for each in plan.tuning_splits()),
    ]
    pairs += [
        (plan.trainers_for(part), part) for part in plan.learner_parts(np.random.default_rng(0))
    ]
    for train, test in pairs:
        assert times[train].max() < times[test].min()
        assert not (has_groups and set(groups[train]) & set(groups[test]))


@pytest.mark.parametrize("step", [1, -1])
def test_drift_is_found_with_no_flag_and_the_latest_rows_are_tested(step):
    rows = readings()[::step]
    found, shuffled = (tonari.evaluate(rows, "y", time=time, **PLAIN) for time in (None, "none"))
    assert (found.time, shuffled.time) == ("day", None)
    assert "split-by-time" in found.notice_codes
    assert sorted(found.evidence.rows.features.day) == sorted(rows.day)[450:]
    assert found.rmse > 1.5 * shuffled.rmse
    assert tonari.train(rows, "y", **PLAIN).describe()["time"] == "day"


@pytest.mark.parametrize("seed", range(3))
def test_steady_rows_are_shuffled_and_a_date_that_they_do_not_follow_gets_a_notice(seed):
    steady = tonari.train(readings(drift=0, seed=seed), "y", k=5, **PLAIN)
    assert (steady.describe()["time"], steady.describe()["notice_codes"]) == (
        None,
        ["continuous-label"],
    )
    mixed = tonari.train(readings(seed=seed).sample(frac=1, random_state=0), "y", k=5, **PLAIN)
    assert (mixed.describe()["time"], "--time" in mixed.notices[-1]) == (None, True)


def test_folds_roll_forward_by_any_column_of_numbers():
    rows = readings(200).assign(day=np.arange(200) // 4).sample(frac=1, random_state=0)
    found = tonari.evaluate(rows.assign(y=rows.y > rows.y.median()), time="day", cv=4, **PLAIN)
    assert [(fold["n_train"], fold["n_test"]) for fold in found.cv] == [
        (n, 40) for n in (40, 80, 120, 160)
    ]
    assert (found.evidence.fold_of == found.evidence.rows.features.day // 10 - 1).all()


def test_later_labels_change_no_learned_map_but_by_stopping_it():
    """In the last stretch, the load's effect is reversed. A map that trained on it would know."""
    rows = readings(800, drift=0).assign(shift=np.arange(800) // 40 % 2, sign=np.arange(800) >= 660)
    rows["y"] *= np.where(rows.sign, -1, 1)
    described = tonari.train(rows, "y", time="day", distance="learned").describe()
    assert described["validation"]["rows"] == 160
    assert described["validation"]["score"] > rows.y.std()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"day": "Monday"}, "neither dates nor numbers"),
        ({"day": [np.nan, *range(49)]}, "Row 1 has no value for time="),
        ({"day": 3}, "no rows come after others"),
    ],
)
def test_a_time_that_orders_nothing_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        tonari.evaluate(readings(50).assign(**change), "y", time="day")


@pytest.mark.slow
def test_the_score_for_bike_rentals_holds_for_the_hours_that_follow(data_folder):
    rows = pd.read_csv(data_folder / "business/bike_sharing.csv.gz")
    found, later = tonari.evaluate(rows[:6000], "cnt"), rows[6000:8000]
    errors = tonari.train(rows[:6000], "cnt").predict(later) - later.cnt
    r2 = 1 - np.square(errors).mean() / later.cnt.var()
    assert (found.time, r2 > 0.75, abs(found.r2 - r2) < 0.1) == ("date", True, True)


@pytest.mark.parametrize("role", [{}, {"id": "hour"}, {"tag": "hour"}])
def test_a_counter_is_kept_as_the_time(role):
    rows = readings(300, drift=0).drop(columns="day").assign(hour=np.arange(300))
    model = tonari.train(rows.assign(y=rows.y + rows.hour / 30), "y", time="hour", **PLAIN, **role)
    assert model.describe()["half_life"] == model.retrained().describe()["half_life"] < 50


def test_the_time_cannot_be_dropped():
    with pytest.raises(ValueError, match="cannot be the label or be named by drop"):
        tonari.train(readings(), "y", time="day", drop="day")


def test_a_text_beside_its_time_is_free_text():
    rows = messages(60).assign(number=np.arange(60))
    model = tonari.train(rows, "intent", time="number", k=1, **PLAIN)
    assert model.describe()["text"] == ["text"]


def test_the_time_is_numbered_among_all_columns():
    rows = readings(40)[["y", "day", "load"]]
    assert tonari.train(rows, "y", time="2", k=1, **PLAIN).describe()["time"] == "day"

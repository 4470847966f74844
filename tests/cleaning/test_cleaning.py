"""Matches, duplicates and outliers: their promises, their commands and their figures."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from samples import image_bytes
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import pair_confusion_matrix

import tonari
from tonari.cleaning import duplicate_groups


def people(count=120, seed=0):
    rng = np.random.default_rng(seed)

    def words(length):
        return list(map("".join, rng.choice(list("abdeiklmnorstuvz"), (count, length))))

    columns = {"name": words(11), "street": words(9), "town": rng.choice(["Nara", "Kobe"], count)}
    return pd.DataFrame(columns | {"kg": rng.normal(70, 9, count).round(1)})


def mistyped(rows):
    return rows.assign(name=rows["name"].str.slice_replace(4, 5, "x").str.upper())


def pairs_of(found):
    return set(found.loc[found.is_match, ["left_id", "right_id"]].itertuples(False, None))


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("shared", [0, 10, 60])
def test_the_threshold_follows_how_many_rows_match(shared):
    right = people()
    found = tonari.find_matches(
        pd.concat([mistyped(right[:shared]), people(60 - shared, 1)]), right
    )
    assert list(found)[:5] == ["left_id", "right_id", "rank", "distance", "is_match"]
    assert pairs_of(found) == {(row, row) for row in range(1, shared + 1)}
    assert set(found.differs[:shared]) <= {"name"}


def test_fewer_neighbors_are_the_first_of_more_and_the_order_of_rows_changes_no_match():
    left, right = mistyped(people()[:40]).reset_index(), people().reset_index()
    many, one = (tonari.find_matches(left, right, k=k, id="index") for k in (12, 1))
    assert (many.groupby("left_id").distance.diff().dropna() >= 0).all()
    pd.testing.assert_frame_equal(many[many["rank"] == 1].reset_index(drop=True), one)
    assert pairs_of(tonari.find_matches(left[::-1], right[::-1], id="index")) == pairs_of(one)


def test_several_rows_of_either_table_may_be_one_thing():
    once = people(40)
    thrice = pd.concat([once, once, mistyped(once)])
    expected = {(row + 1, row % 40 + 1) for row in range(120)}
    assert pairs_of(tonari.find_matches(thrice, once)) == expected
    assert pairs_of(tonari.find_matches(once, thrice, k=4)) == {pair[::-1] for pair in expected}


def test_a_missing_value_lies_between_agreeing_and_differing_and_dates_are_near_as_dates():
    left = pd.DataFrame({"name": ["Ada Lovelace", None], "day": ["2020-01-31", None]})
    days = ["2009-07-15", None, "2020-01-31", "2020-02-01"]
    found = tonari.find_matches(left, pd.DataFrame({"name": "Ada Lovelace", "day": days}), k=4)
    order = found.right_id[:4].tolist()
    assert order[0] == 3
    assert order[-1] == 1
    assert found.set_index("right_id").differs[[2, 4]].tolist() == ["", "day"]


def test_missing_values_do_not_count_against_a_match():
    right = people()
    left = mistyped(right[:30]).assign(street=[*right.street[:20], *[None] * 10])
    assert pairs_of(tonari.find_matches(left, right, threshold=0.4)) == {
        (n, n) for n in range(1, 31)
    }
    blank, absent = (
        tonari.find_matches(left.assign(kg=None), right, **options)
        for options in ({}, {"drop": "kg"})
    )
    assert blank.distance.tolist() == absent.distance.tolist()


@pytest.mark.parametrize("columns", [["name", "street", "kg"], ["kg"]], ids=["records", "numbers"])
def test_exact_lists_just_the_rows_that_agree_at_the_same_distances(columns):
    left, right = people(30, 1), people(8).rename(columns={"town": "city"})
    left.loc[0, "town"] = "Oslo"
    every = tonari.find_matches(left, right, k=8, on=columns, keep=["town", "city"])
    found = tonari.find_matches(left, right, k=8, on=columns, exact="town=city")
    assert pd.isna(found.right_id[0])
    assert not found.is_match[0]
    expected = every[every.left_town == every.right_city]
    own, theirs = (
        each.set_index(["left_id", "right_id"]).distance for each in (found[1:], expected)
    )
    assert own.to_dict() == pytest.approx(theirs.to_dict(), abs=1e-12)


def test_known_pairs_weigh_the_columns_and_are_scored_held_out():
    right = people()
    left = mistyped(right).assign(street=np.roll(right.street, 1))  # the street misleads
    found = tonari.find_matches(left, right, pairs=[(row, row) for row in range(1, 41)])
    assert found.attrs["weights"]["street"] < found.attrs["weights"]["name"] / 3
    assert found.attrs["held_out"] == {"pairs": 40, "precision": 1, "recall": 1}
    assert len(pairs_of(found)) == 120
    wrong = [(row, row + 50) for row in range(1, 41)]
    assert tonari.find_matches(left, right, pairs=wrong).attrs["held_out"]["recall"] < 0.1


def test_each_group_keeps_its_fullest_row():
    rows = people()
    found = tonari.find_duplicates(pd.concat([rows[:20].assign(kg=None), mistyped(rows)]))
    assert found.group.tolist() == [*range(1, 21), *range(1, 121)]
    assert found.keep.tolist() == [False] * 20 + [True] * 120
    assert tonari.find_duplicates(rows).keep.all()
    assert tonari.find_duplicates(pd.concat([rows, mistyped(rows)]), threshold=0).keep.all()


def test_only_punctuation_that_means_nothing_is_ignored():
    texts = ["1.5 kg", "15 kg", "C++", "C#", "-5 C", "5 C", "212.555.0100", "(212) 555-0100"]
    found = tonari.find_duplicates(pd.DataFrame({"text": texts}), text="text", threshold=0)
    assert found.group.tolist() == [1, 2, 3, 4, 5, 6, 7, 7]


def test_groups_do_not_chain():
    words = people(300).name.tolist()
    chain = pd.DataFrame({"text": [" ".join(words[at : at + 12]) for at in range(200)]})
    assert 1 < tonari.find_duplicates(chain, threshold=0.3)["size"].max() < 12
    links = np.c_[np.arange(99), np.arange(1, 100)]
    assert np.bincount(duplicate_groups._merged(100, links, np.full(99, 0.1), 0.5)).max() == 2


def test_chance_makes_no_duplicates_in_two_dimensions(rng):
    assert tonari.find_duplicates(rng.normal(size=(400, 2))).keep.sum() >= 398


def test_duplicates_among_lines_of_text_and_among_images(rng):
    Path("a.txt").write_text('Hello, "world\nbuy milk\n\nhello world!\nsell, or hold, all\n')
    found = {row["id"]: row["group"] for row in table_of("duplicates", "a.txt")}
    assert found["1"] == found["4"] != found["2"] != found["5"]
    pixels = rng.integers(250, size=(9, 8, 8), dtype=np.uint8)
    Path("photos").mkdir()
    for at, each in enumerate([*pixels, pixels[2] + 3]):
        Path(f"photos/{at}.png").write_bytes(image_bytes(each))
    found = tonari.find_duplicates("photos")
    assert found.id[found["size"] > 1].tolist() == ["2.png", "9.png"]


def test_outliers_name_their_columns_among_mixed_and_missing_values(rng):
    rows = people(300).drop(columns=["name", "street"]).assign(cm=rng.normal(170, 8, 300))
    rows.loc[::9, "kg"] = None
    rows.loc[5, "kg"], rows.loc[7, "town"], rows.loc[8, "cm"] = 7e6, "Oslo", 17
    found = tonari.find_outliers(rows)
    assert list(found)[:4] == ["id", "score", "rank", "columns"]
    assert found["columns"][:3].to_dict() == {5: "kg", 7: "town", 8: "cm"}
    assert tonari.find_outliers(rows[::-1]).score.tolist() == pytest.approx(found.score.tolist())


def test_a_clump_of_duplicates_neither_hides_nor_moves_any_other_score(rng):
    X = np.vstack([rng.normal(size=(200, 3)), [[6, 6, 6]]])
    alone = tonari.find_outliers(X).sort_index().score
    clumped = tonari.find_outliers(X[[*range(201), *[200] * 150, *[0] * 150]]).sort_index().score
    assert clumped[:201].tolist() == alone.tolist()
    assert alone.argmax() == 200
    near = np.vstack([X, 6 + rng.normal(0, 0.01, (20, 3))])
    assert set(tonari.find_outliers(near).index[:21]) == set(range(200, 221))


def test_p_values_are_uniform_for_normal_rows_and_ignore_the_other_new_rows(rng):
    def rows(count):
        return pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"]).assign(unit="kg")

    normal, new = rows(1500), rows(600)
    new.loc[0, "unit"], new.loc[1, "a"] = "lb", 9
    found = tonari.find_outliers(new, reference=normal).sort_index()
    assert found["columns"][:2].tolist() == ["unit", "a"]
    assert found.p_value[:2].max() < 0.003
    assert np.quantile(found.p_value[2:], [0.1, 0.5]) == pytest.approx([0.1, 0.5], abs=0.06)
    few = tonari.find_outliers(new[:5], reference=normal).sort_index()
    assert few.p_value.tolist() == found.p_value[:5].tolist()


@pytest.mark.parametrize("command", ["match a.csv", "duplicates", "outliers"])
def test_commands_write_values_as_typed_and_as_privately_as_their_sources(command):
    rows = people(30).assign(key=[f"={at}x" for at in range(30)], zip="02134", note="n")
    rows.to_csv("a.csv", index=False)
    Path("a.csv").chmod(0o600)
    arguments = *command.split(), "a.csv", "--id", "key", "--drop", "note", "--keep", "note"
    table, results = table_of(*arguments), result_of(*arguments)["results"]
    assert len(table) == len(results) == 30
    assert next(iter(table[0].values())) == "'" + next(iter(results[0].values()))
    assert {"02134", "n"} <= set(table[0].values())
    for name in ("out.json", "out.parquet"):
        run(*arguments, "-o", name)
        assert os.name != "posix" or not Path(name).stat().st_mode & 0o077
    assert json.loads(Path("out.json").read_text())["results"] == results
    assert "is also an input" in error_of(*arguments, "-o", "a.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match a.csv b.csv", "Name one with --on LEFT=RIGHT"),
        ("match a.csv b.csv --on name=nom", "--on 'nom' is not in b.csv"),
        ("match a.csv a.csv -k 0", "-k"),
        ("match a.csv a.csv --pairs b.csv", "the ID 'p', which no row of a.csv has"),
        ("duplicates a.csv --drop nom", "--drop 'nom' is no column"),
        ("duplicates a.csv --threshold 2", "--threshold"),
        ("outliers b.csv", "take 3 rows"),
        ("outliers b.csv --reference a.csv", "lacks the training column"),
    ],
)
def test_bad_input_is_named(arguments, message):
    people(30).to_csv("a.csv", index=False)
    Path("b.csv").write_text("x,y\np,1\nq,2\n")
    assert message in error_of(*arguments.split())


@pytest.mark.parametrize("options", [{}, {"cv": 2}], ids=str)
def test_evaluate_warns_of_near_copies(options, rng):
    X, y = rng.normal(size=(200, 8)), rng.integers(2, size=200)
    twice = np.vstack([X, X + rng.normal(0, 0.01, X.shape)]), np.tile(y, 2)
    assert "near-copies" in tonari.evaluate(*twice, k=1, **options).warning_codes
    assert "near-copies" not in tonari.evaluate(X, y, k=1, **options).warning_codes


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(
    "options", [{"distance": "plain", "time": "day"}, {"distance": "learned"}], ids=str
)
def test_suspects_cover_every_row(task, options, monkeypatch, rng):
    monkeypatch.setattr("tonari.selection.split_plan.MAX_COVERED_ROWS", 100)
    monkeypatch.setattr("tonari.selection.split_plan.LARGE_PART_ROWS", 30)
    side, is_wrong = np.arange(400) % 2, np.arange(400) % 25 == 0
    rows = pd.DataFrame({"x": rng.normal(20 * side), "day": np.arange(400) / 7})
    found = tonari.evaluate(rows, 5 * (side ^ is_wrong), task=task, **options)
    found.save_suspects("suspects.csv")
    assert sorted(pd.read_csv("suspects.csv").id[:16] - 1) == np.flatnonzero(is_wrong).tolist()


@pytest.mark.parametrize(("name", "least"), [("fodors_zagats", 0.95), ("abt_buy", 0.93)])
def test_public_matches(name, least, data_folder):
    folder = data_folder / "matching" / name
    found = pairs_of(tonari.find_matches(folder / "left.csv.gz", folder / "right.csv.gz", id="id"))
    true = set(pd.read_csv(folder / "pairs.csv", dtype=str).itertuples(False, None))
    assert 2 * len(found & true) / (len(found) + len(true)) > least


def test_public_duplicates_and_outliers(data_folder):
    path = data_folder / "matching/febrl3.csv.gz"
    found = tonari.find_duplicates(path, drop="entity", keep="entity")
    (_, false), (missed, true) = pair_confusion_matrix(found.entity, found.group)
    assert 2 * true / (2 * true + false + missed) > 0.995
    each = (tonari.find_outliers(p, drop="y", keep="y") for p in data_folder.glob("outliers/*.gz"))
    assert np.mean([roc_auc_score(own.y.astype(float), own.score) for own in each]) > 0.88

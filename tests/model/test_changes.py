"""Changing a model by ID, and filtering it by tags."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from commands import error_of, result_of, run, table_of
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import blobs, image_bytes, loans

import tonari
from tonari._utils import spliced_rows
from tonari.model.predictor import Predictor

PLAIN = {"k": 5, "weights": "distance", "scale": "none"}
LOANS = loans().assign(shop=lambda rows: np.resize(["Kyoto", "Nara", "Uji", None], len(rows)))
QUERIES = loans(20, seed=1)


@pytest.fixture(scope="module")
def model():
    return tonari.train(LOANS, "outcome", id="customer", tag="shop", k=5, scale="standard")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "old.tonari")
    return tmp_path / "old.tonari"


def answers(model, rows, **options):
    found = model.decide(rows, **options)
    return vars(found) | {"indices": model.ids[found.indices]}


def grid(rng, count, first_id, task):
    """Few distinct rows, so that many are tied, with a tag and now and then a new class."""
    labels = rng.normal(9, 1, count).round(1) if task == "regress" else rng.zipf(2, count) % 9
    frame = pd.DataFrame(rng.integers(4, size=(count, 3)), columns=list("abc"))
    return frame.assign(id=first_id + np.arange(count), shop=rng.integers(2, size=count), y=labels)


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(["add", "remove", "relabel"]), min_size=1, max_size=6),
    st.sampled_from([{}, {"class_weight": "balanced"}, {"task": "regress"}]),
    st.integers(0, 99),
)
def test_after_any_changes_answers_are_those_of_a_fresh_fit(changes, options, seed):
    rng, task = np.random.default_rng(seed), options.get("task", "classify")
    options = PLAIN | options | {"task": task, "id": "id", "tag": "shop", "algorithm": "naive"}
    rows, queries = grid(rng, 80, 0, task), grid(rng, 15, 0, task)
    first = model = tonari.train(rows, "y", **options)
    expected = answers(first, queries)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spliced_rows, "MIN_PIECE_ROWS", 4)
        patch.setattr(spliced_rows, "SIZE_RATIO", 2)
        for step, change in enumerate(changes, 1):
            new = grid(rng, rng.integers(1, 9), 100 * step, task)
            some = rng.choice(rows["id"], len(new), replace=False)
            if change == "add":
                model, rows = model.with_rows(new), pd.concat([rows, new], ignore_index=True)
            elif change == "remove":
                model, rows = model.without_rows(some), rows[~rows["id"].isin(some)]
            else:
                model = model.with_labels(some, new["y"])
                labels = rows["y"].to_numpy(copy=True)
                labels[pd.Index(rows["id"]).get_indexer(some)] = new["y"]
                rows = rows.assign(y=labels)
    fresh = tonari.train(rows, "y", **options)
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(answers(each, queries), answers(fresh, queries))
        np.testing.assert_equal(each.classes, fresh.classes)
        where = {"where": {"shop": 1}}
        np.testing.assert_equal(answers(each, queries, **where), answers(fresh, queries, **where))
    assert list(map(str, model.explain(queries[:2]))) == list(map(str, fresh.explain(queries[:2])))
    np.testing.assert_equal(answers(first, queries), expected)


def test_a_change_neither_encodes_nor_copies_the_other_rows(monkeypatch):
    X, y = blobs(3000)
    first, sizes, encode = tonari.train(X, y, k=3, scale="none"), [], Predictor.encode
    monkeypatch.setattr(Predictor, "encode", lambda p, v: sizes.append(v.size) or encode(p, v))
    changed = first.with_rows(X[:1] + 9, [7]).without_rows([5]).with_labels([6], [7])
    assert changed.explain(X[:1] + 9)[0].neighbors[0].id == 3001
    assert sizes == [1, 1]
    for rows in (changed._contents.rows, changed._predictor.reference_set().searcher.spliced):
        assert "whole" not in vars(rows)
        assert (len(rows.pieces[0].source), rows.pieces[0].is_compact) == (3000, False)


def test_a_removed_row_is_gone_from_the_files_bytes(tmp_path):
    secret = {"customer": "Ichiro-99", "income": 54321.125, "home": "houseboat", "shop": "Ine"}
    rows = pd.concat([LOANS, LOANS[:1].assign(**secret, outcome="fraudster")])
    options = {"id": "customer", "tag": "shop", "class_weight": {"fraudster": 2}, "k": 3}
    model = tonari.train(rows, "outcome", scale="standard", **options)
    traces = b"Ichiro", b"houseboat", b"Ine", b"fraudster", np.float64(54321.125).tobytes()
    for each, is_there in ((model, True), (model.without_rows("Ichiro-99"), False)):
        each.save(tmp_path / "model")
        assert [trace in (tmp_path / "model").read_bytes() for trace in traces] == [is_there] * 5
        assert {m.compress_type for m in zipfile.ZipFile(tmp_path / "model").infolist()} == {0}
    np.testing.assert_equal(answers(each, rows), answers(tonari.load(tmp_path / "model"), rows))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.without_rows(["C0-0001", "nobody"]), "no row with the ID 'nobody'"),
        (lambda m: m.with_labels(["nobody"], ["bad"]), "no row with the ID 'nobody'"),
        (lambda m: m.without_rows("C0-0001").without_rows("C0-0001"), "ID 'C0-0001'"),
        (lambda m: m.without_rows(m.ids[3:]), "leave 3 of the 240 rows, and k is 5"),
        (lambda m: m.with_labels(m.ids[:2], ["bad"]), "2 IDs and 1 labels"),
        (lambda m: m.with_labels(m.ids[[0, 0]], ["bad", "good"]), "two different labels"),
        (lambda m: m.with_labels(m.ids[:1], [None]), "label of row 'C0-0000' is empty"),
        (lambda m: m.with_rows(LOANS[4:5]), "already has a row with the ID 'C0-0004'"),
        (lambda m: m.with_rows(LOANS[:2], id=["x", "x"]), "Several new rows have the ID 'x'"),
        (lambda m: m.with_rows(QUERIES), "'shop' is not in"),
        (lambda m: m.predict(QUERIES, where={"shop": "Osaka"}), "No training row has shop = 'Osa"),
        (lambda m: m.predict(QUERIES, where={"home": "owns"}), "no tag 'home'. Its tags are 'sh"),
        (lambda m: m.predict(QUERIES, where="shop=Uji"), "use a dict"),
    ],
)
def test_a_mistake_gets_its_cause_and_changes_nothing(model, change, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        change(model)
    assert pickle.dumps(model) == before


def test_arrays_take_ids_and_tags_of_their_own():
    X, y = blobs(30)
    first = tonari.train(X, y, id=np.arange(30) * 7, tag={"shop": y > 0}, **PLAIN)
    named = first.with_rows(X[:1] + 9, [1], id=["new"], tag={"shop": [False]})
    numbered = first.with_rows(X[:1] + 9, [1], tag={"shop": [False]})
    assert (named.ids[-2:].tolist(), numbered.ids[-1]) == (["203", "new"], 204)
    assert named.without_rows([203, "new"]).ids.tolist() == list(map(str, first.ids[:-1]))
    assert named.predict(X[:1] + 9, where={"shop": "false"}).tolist() == [1]
    with pytest.raises(ValueError, match="already has a row with the ID '14'"):
        first.with_rows(X[:1], [1], id=["14"], tag={"shop": [True]})


def test_every_row_of_a_shared_id_is_changed_and_007_may_be_spelt_7():
    model = tonari.train([[0], [1], [5], [6]], list("aabb"), id=["007", "007", "8", "9"], k=1)
    assert model.without_rows([7]).ids.tolist() == ["8", "9"]
    assert model.with_labels("007", "c").predict([[0], [1]]).tolist() == ["c", "c"]


def test_images_of_the_same_names_are_new_only_if_they_differ(write, tmp_path, rng):
    for folder in ("old", "new"):
        for name in ("a/1", "a/2", "b/1", "b/2"):
            write(image_bytes(rng.integers(256, size=(4, 4), dtype="u1")), f"{folder}/{name}.png")
    model = tonari.train(tmp_path / "old", k=1)
    assert model.with_rows(tmp_path / "new").ids[[0, 4]].tolist() == ["a/1.png", "new/a/1.png"]
    with pytest.raises(ValueError, match=r"already has a row with the ID 'a/1\.png'"):
        model.with_rows(tmp_path / "old")


@pytest.mark.parametrize("shops", [["Kyoto"], ["Uji", "Nara", None], [None]])
def test_a_filter_gives_a_model_of_the_allowed_rows(shops):
    rows = LOANS.drop(columns=["debt", "opened"])  # nothing that a removal would fit anew
    model = tonari.train(rows, "outcome", id="customer", tag="shop", **PLAIN)
    fewer = model.without_rows(
        LOANS["customer"][~LOANS["shop"].fillna("").isin([s or "" for s in shops])]
    )
    where = {"Shop": shops}
    np.testing.assert_equal(answers(model, QUERIES, where=where), answers(fewer, QUERIES))
    np.testing.assert_equal(model.predict_proba(QUERIES, where=where), fewer.predict_proba(QUERIES))
    assert str(model.explain(QUERIES, where=where)[0]) == str(fewer.explain(QUERIES)[0])


def test_all_the_allowed_rows_vote_if_they_are_fewer_than_k(caplog):
    X, y = blobs(30)
    model = tonari.train(X, y, tag={"part": np.arange(30) // 2}, **PLAIN)
    assert sorted(model.decide(X[:1], where={"part": 3}).indices[0]) == [6, 7]
    assert "k is 2, not 5: part = '3' allows 2 rows" in caplog.text


def test_a_tag_is_a_feature_only_if_it_is_also_used(model):
    assert model.describe()["dropped_columns"]["shop"] == "a tag"
    both = tonari.train(LOANS, "outcome", tag="shop", use="shop", k=5, scale="standard").describe()
    assert (both["tags"], both["columns"][-1]) == (["shop"], "shop")


def test_the_command_filters_as_python_does(model, saved, write):
    data = write(QUERIES.to_csv(index=False))
    found = table_of("predict", saved, data, "--where", "shop=Uji", "--where", "shop=Nara")
    expected = model.decide(QUERIES, where={"shop": ["Uji", "Nara"]})
    assert [float(row["confidence"]) for row in found] == expected.confidence.tolist()
    assert "COLUMN=VALUE" in error_of("predict", saved, data, "--where", "Uji")
    sets = table_of("predict", saved, data, "--where=shop=Uji", "--coverage=.9")
    expected = model.predict_set(QUERIES, where={"shop": "Uji"})
    assert [json.loads(row["prediction_set"]) for row in sets] == expected


@pytest.mark.parametrize(
    ("remove", "relabel"),
    [
        ("C0-0001\n", "C0-0002,odd\n"),
        ("id\r\nC0-0001\r\n\r\n", "\ufeffLabel;ID\r\nodd;C0-0002\r\n;C0-0003\r\n"),
        ("note,customer\ntypo,C0-0001", "customer,income,outcome\nC0-0002,1.5,odd\n"),
    ],
)
def test_files_of_corrections_may_be_saved_in_many_ways(remove, relabel, saved, write, tmp_path):
    files = "--remove", write(remove, "remove.txt"), "--relabel", write(relabel, "relabel.csv")
    again = write(LOANS[1:2].assign(outcome="back").to_csv(index=False))
    found = result_of("train", again, "--update", saved, *files, "-o", tmp_path / "new")
    assert (found["n_train"], found["classes"]) == (240, ["back", "bad", "good", "odd"])
    new = tonari.load(tmp_path / "new", k=1)
    assert new.predict(LOANS[1:4]).tolist() == ["back", "odd", LOANS["outcome"][3]]


def test_a_failed_update_writes_nothing(saved, write, tmp_path):
    update = "train", "-o", tmp_path / "new", "--update", saved
    assert "'nobody'" in error_of(*update, "--remove", write("C0-0001\nnobody\n"))
    assert "id and label" in error_of(*update, "--relabel", write("a,b,c\n1,2,3\n"))
    assert "nothing to change" in error_of(*update)
    assert "--update" in error_of(*update[:3], "--remove", write("C0-0001\n"))
    assert not (tmp_path / "new").exists()


def test_suspect_labels_can_be_handed_back(write, tmp_path):
    X, y = blobs(150)
    rows = pd.DataFrame(X + 20 * y[:, None]).assign(
        name=[f"=row {at}" for at in range(150)], y=np.array(["-a", "b", "c"])[y]
    )
    data = write(rows.assign(y=rows["y"].where(rows.index % 50 != 3, "?!")).to_csv(index=False))
    options, suspects = ("--id", "name", "-k", 1, "--scale", "none"), tmp_path / "suspects.csv"
    run("evaluate", data, *options, "--cv", 2, "--suspects", suspects)
    assert sorted(pd.read_csv(suspects)["id"]) == ["'=row 103", "'=row 3", "'=row 53"]
    run("train", data, *options, "-o", tmp_path / "old")
    run("train", "--update", tmp_path / "old", "--relabel", suspects, "-o", tmp_path / "new")
    assert tonari.load(tmp_path / "new").predict(rows).tolist() == rows["y"].tolist()


CELLS = {
    "income": [1, 2.5, None, np.nan, "3", "?", True, np.inf, 2**70],
    "home": ["owns", " OWNS ", "NA", "", None, 7, 7.0, True, "e\u0301"],
    "opened": ["2021-03-04", "2021-03-04T05:06:07", "2021-02-30", "4 May 2021", None],
}


def test_a_dict_is_read_as_the_table_reader_would(model):
    predictor, row, quick = model._predictor, {c: v[0] for c, v in CELLS.items()} | {"debt": 0}, 0
    for record in (row | {column: cell} for column, cells in CELLS.items() for cell in cells):
        quick += predictor.intake.plain_values(record) is not None
        values = predictor.intake.values
        np.testing.assert_equal(values(record), values(pd.DataFrame([record])))
    assert quick == 15


def test_a_tag_matches_however_a_number_is_written_but_codes_stay_apart():
    shops = ["1.0", "1", "1.00", "007", "7", "3.1", "3.10", "2.50"]
    model = tonari.train(np.arange(8)[:, None], [0, 1] * 4, tag={"shop": shops}, k=8, scale="none")

    def allowed(value):
        return sorted(model.decide([[0]], where={"shop": value}).indices[0])

    assert allowed(1) == allowed("1") == allowed(1.0) == allowed("1.0") == [0, 1, 2]
    assert [allowed(each) for each in ("007", 7, "3.1", "3.10", 2.5)] == [[3], [4], [5], [6], [7]]
    with pytest.raises(ValueError, match=r"may mean the tags '3\.1', '3\.10'"):
        allowed(3.1)


def test_section_3_10_is_neither_the_class_nor_the_id_3_1(write):
    rows = write("x,id,y\n0,1.1,3.1\n1,1.2,3.1\n8,1.3,3.2\n9,1.4,3.2\n")
    model = tonari.train(rows, "y", id="id", k=1, task="classify")
    more = model.with_rows(write("x,id,y\n5,1.5,3.10\n", "new.csv"))
    assert more.predict({"x": 5}).tolist() == ["3.10"]
    assert len(more.classes) == len(model.with_labels(["1.1"], ["3.10"]).classes) == 3
    assert len(more.with_labels(["1.5"], [3.2]).classes) == 2
    with pytest.raises(ValueError, match=r"no row with the ID '1\.10'"):
        model.without_rows(["1.10"])

"""Columns of many levels: what their labels teach a learned map, and what they may not."""

import numpy as np
import pandas as pd
import pytest

import tonari
from tonari.encoding.learned import ClassLoss, LearnedMap, learn
from tonari.encoding.learned.level_statistics import BUCKETS, LevelRows, row_buckets
from tonari.selection.split_plan import split_plan

PAIRS = np.array([[0, 0], [1, 1], [0, 1]])


def coded_rows(rng, rows):
    """Two features of levels, of which the first tells the class, and a number."""
    X = np.column_stack([rng.integers(0, rows // 6, (rows, 2)), rng.normal(size=rows)])
    return X, (X[:, 0].astype(int) % 2) ^ (rng.random(rows) < 0.05)


def learned(X, y, groups=None, **options):
    is_level = np.arange(3) < 2
    columns = {"owners": np.arange(3), "is_numeric": ~is_level, "is_level": is_level}
    return learn(X, ClassLoss(y, 2), split_plan(0 * y, groups), **columns, **options)


@pytest.fixture(scope="module")
def coded():
    X, y = coded_rows(np.random.default_rng(0), 240)
    return X, y, learned(X, y)


@pytest.fixture(scope="module")
def shops():
    """The label follows a shop's name and a postcode. Each has about seven training rows."""
    rng = np.random.default_rng(0)
    (names, codes), effects = rng.integers(0, 150, (2, 1400)), rng.normal(size=(2, 150))
    X = pd.DataFrame({"shop": [f"Shop {n}" for n in names], "postcode": 10_000 + 7 * codes})
    X["noise"], y = rng.normal(size=1400), effects[0, names] + effects[1, codes]
    return X, y, tonari.train(X[:1000], y[:1000], task="regress", id=np.arange(1000))


def test_a_row_is_described_by_the_rows_of_the_other_buckets(rng):
    X = np.column_stack([rng.integers(-1, 9, (400, 2)), rng.normal(size=400)])
    y, buckets, seen = X[:, 0] + X[:, 2], row_buckets(X), np.arange(300)
    assert len(set(buckets)) == BUCKETS
    rows = LevelRows(X, PAIRS, buckets)
    statistics = rows.statistics(seen, y[seen, None])
    found = statistics.inputs(X, buckets)
    assert found == pytest.approx(rows.inputs(seen, y[seen, None]), abs=1e-5)
    labels = (y[seen] - y[seen].mean()) / y[seen].std()
    for at, (pair, (prior, spread, _)) in enumerate(zip(PAIRS, statistics.scales, strict=True)):
        is_alike = ((X[:, None, pair] == X[seen][:, pair]) & (X[:, None, pair] >= 0)).all(axis=2)
        is_alike &= buckets[:, None] != buckets[seen]
        expected = is_alike @ labels / (is_alike.sum(axis=1) + prior) / spread
        assert found[:, 2 * at + 1] == pytest.approx(expected, abs=1e-5)


def test_a_folds_statistics_owe_nothing_to_its_labels(coded):
    X, y, before = coded
    fold = before.folds[3]
    after = learned(X, np.where(np.isin(np.arange(len(y)), fold.test), 1 - y, y), n_jobs=1)
    assert fold.map.levels is not None
    assert np.array_equal(fold.map.transform(X), after.folds[3].map.transform(X))
    assert not np.array_equal(before.map.transform(X), after.map.transform(X))


def test_a_row_has_the_same_bits_alone_and_after_storing(coded):
    X, found = np.vstack([coded[0], [[-1, 1e300, 0], [999, 0, -0.0]]]), coded[2].map
    whole, again = found.transform(X), LearnedMap.from_arrays(found.to_arrays(), 3)
    assert np.isfinite(whole).all()
    assert np.array_equal(np.vstack([again.transform(row[None]) for row in X]), whole)
    assert again.transform(X[:0]).shape == (0, found.width)


@pytest.mark.parametrize("name", ["level_pairs", "level_scales", "level_cells", "level_sums"])
def test_damaged_statistics_are_refused(name, coded):
    whole = coded[2].map.to_arrays()
    lacking = {key: whole[key] for key in whole if key != name}
    for arrays in (lacking, whole | {name: -1 - whole[name]}, whole | {name: whole[name][1:]}):
        with pytest.raises(ValueError, match="The learned distance's array"):
            LearnedMap.from_arrays(arrays, 3)


def test_a_level_that_only_names_the_group_is_not_used(coded):
    X, y, _ = coded
    assert learned(X, y, X[:, 0].astype(int), wants_folds=False).map.levels is None


def test_names_and_whole_numbers_are_learned_as_codes(shops, tmp_path):
    X, y, model = shops
    found = model.predict(X[1000:])
    assert np.mean((found - y[1000:]) ** 2) < 0.25 * y.var()
    model.save(tmp_path / "shops.tonari")
    shouted = X[1000:].assign(shop=X["shop"].str.upper())
    assert np.array_equal(tonari.load(tmp_path / "shops.tonari").predict(shouted), found)


def test_a_level_goes_with_its_last_row_and_the_others_stay(shops):
    X, y, model = shops
    is_own = (X["postcode"] == X["postcode"][0]).to_numpy()
    fewer, others = (
        model.without_rows(model.ids[is_own[:1000]]),
        1000 + np.flatnonzero(~is_own[1000:]),
    )
    old, new = (np.mean((each.predict(X.iloc[others]) - y[others]) ** 2) for each in (model, fewer))
    assert new < 1.1 * old
    encoder = fewer._contents.encoder
    rows = encoder.unprojected(model._contents.values.take([0]))
    unseen = np.where(rows == X["postcode"][0], -1, rows)
    assert np.array_equal(*map(encoder.learned.levels.over_all_buckets, (rows, unseen)))


def test_random_codes_give_no_gain_in_tuning_or_in_the_test(rng):
    X = pd.DataFrame(rng.integers(0, 300, (1500, 3)), columns=["a", "b", "c"])
    X["c"], y = X["c"].map("v{}".format), rng.normal(size=1500)
    model = tonari.train(X[:1000], y[:1000], task="regress", distance="learned")
    assert model.describe()["validation"]["score"] > 0.98 * y[:1000].std()
    error = np.sqrt(np.mean((model.predict(X[1000:]) - y[1000:]) ** 2))
    assert error == pytest.approx(y[1000:].std(), rel=0.04)

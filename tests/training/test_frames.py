"""Any data frame matches by name, and `evaluate` uses the columns that `train` does."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import blobs, loans

import tonari

LOANS, NEW = loans(), loans(50, seed=1)
QUICK = {"k": 3, "scale": "standard", "weights": "uniform"}
EAGER = {
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}
FRAMES = EAGER | {
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
}


def each(converters):
    return pytest.mark.parametrize("convert", converters.values(), ids=converters)


@each(FRAMES)
def test_columns_match_by_name(convert):
    expected = tonari.train(LOANS, **QUICK)
    model, reordered = tonari.train(convert(LOANS), **QUICK), convert(NEW[NEW.columns[::-1]])
    assert model.describe() == expected.describe()
    for trained in (model, expected):
        np.testing.assert_array_equal(
            trained.decide(reordered).distances, expected.decide(NEW).distances
        )
    found = tonari.evaluate(convert(LOANS), test=reordered, **QUICK)
    assert found.confusion == tonari.evaluate(LOANS, test=NEW, **QUICK).confusion
    with pytest.raises(ValueError, match="lacks the training column 'debt'"):
        model.predict(convert(NEW.rename(columns={"debt": "owed"})))


@each(EAGER)
def test_no_rows_and_missing_labels_are_as_in_pandas(convert):
    labels = pd.array([None, *np.arange(len(LOANS) - 1) % 3], "Int64")
    model = tonari.train(convert(LOANS.assign(outcome=labels)), **QUICK)
    assert model.classes.tolist() == [0, 1, 2]
    assert model.predict_proba(convert(NEW[:0])).shape == (0, 3)


@each(EAGER)
def test_an_estimator_refuses_reordered_columns_as_scikit_learn_does(convert):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    clf = tonari.KNeighborsClassifier(1).fit(convert(frame), y)
    assert clf.score(convert(frame), y) == clf.score(frame, y) == 1
    with pytest.raises(ValueError, match="same order"):
        clf.predict(convert(frame[list("dcba")]))


def test_a_frame_with_made_up_names_is_an_array():
    X, y = blobs()
    for rows in (X, pd.DataFrame(X), pd.DataFrame(X, columns=list("abcd"))):
        assert tonari.train(rows, y, k=1).predict(pl.from_numpy(X)).tolist() == y.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_evaluate_drops_the_columns_that_train_drops(seed):
    rng, count = np.random.default_rng(seed), 120
    lone = np.arange(count)[:, None] == np.arange(12)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=count),
            "ticket": rng.choice(200, count, replace=False),  # looks less like an ID in a part
            "street": [f"s{at // 2}" for at in rng.permutation(count)],  # and this looks more so
            **{f"flag{at}": lone[:, at] * 0.5 for at in range(12)},  # constant in some parts
            **{f"rare{at}": np.where(lone[:, at], 1.5, np.nan) for at in range(12)},
            **{f"note{at}": np.where(lone[:, at], "seen", None) for at in range(12)},
            "kind": np.arange(count) % 2,
        }
    )
    saved = tonari.train(frame, k=3).describe()
    judged = tonari.evaluate(frame, k=3, seed=seed, test_size=0.4)
    assert judged.dropped_columns == saved["dropped_columns"] == {"ticket": "ID-like"}
    assert judged.columns == saved["columns"]


def test_a_category_declared_as_na_is_a_value_in_a_saved_model(write, tmp_path):
    header = "@relation r\n@attribute region {EU, NA}\n@attribute kind {a, b, c}\n@data\n"
    path = write(header + "EU,a\nNA,b\n?,c\n" * 4, "regions.arff")
    tonari.train(path, k=1).save(tmp_path / "model")
    rows = pd.DataFrame({"region": ["EU", "NA", None]})
    assert tonari.load(tmp_path / "model").predict(rows).tolist() == ["a", "b", "c"]


def test_a_search_holds_a_model_s_features_and_no_copy_of_them():
    X, y = blobs()
    predictor = tonari.train(X[::-1], y[::-1], k=1, scale="none")._predictor
    assert np.shares_memory(
        predictor.reference_set().searcher.stored, predictor.contents.values.numbers
    )
    model, rows = tonari.train(X, y, k=1, scale="none"), X.copy()
    X[:] = 0
    assert model.predict(rows).tolist() == y.tolist()

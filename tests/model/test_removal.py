"""Nothing in a model's file gives a removed row back."""

import io
import itertools
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import TOPICS, blobs, loans, messages
from scipy.spatial.distance import pdist

import tonari
from tonari._utils.arrays import dense
from tonari.encoding.columns import REGISTRY, EmbeddedColumns
from tonari.model import storage
from tonari.model.predictor import Predictor

STORED = Path(__file__).parents[1] / "stored"
VOTE = {"k": 5, "weights": "distance"}
SECRET = {
    "income": 987_654.32,
    "lat": 80.123456,
    "shop": 7_654_321,
    "home": "boat",
    "job": "zyzzyva",
}
MAX_PAIRED = 2000


def staff(**first):
    """A column of every kind, of which the label needs the place. The first row may be replaced."""
    rng, rows = np.random.default_rng(0), loans(300).drop(columns="customer")
    words = " ".join(TOPICS.values()).split()
    jobs = [" ".join(rng.choice(words, 2)) for _ in range(60)]
    lat, shop = rng.uniform(30, 40, 300), rng.integers(40, size=300)
    rows = rows.assign(
        lat=lat,
        lon=rng.uniform(130, 140, 300),
        shop=1000 + 7 * shop,
        job=rng.choice(jobs, 300),
        note=messages(300)["text"],
        outcome=(lat > 35) + rng.normal(size=40)[shop] + rng.normal(0, 0.1, 300),
    )
    rows.loc[0, list(first)] = list(first.values())
    return rows


def members(model):
    with zipfile.ZipFile(io.BytesIO(model.__reduce__()[1][0])) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def leaks(model, numbers, secrets):
    """The arrays that hold a secret of a column of `numbers`: itself, in a mean, or as an end."""
    found, stored = set(), members(model)
    arrays = {name: np.load(io.BytesIO(stored[name])) for name in stored if name.endswith(".npy")}
    arrays = {name: each.ravel().astype(float) for name, each in arrays.items()}
    sums = {
        (a, b): arrays[a] + arrays[b]
        for a, b in itertools.combinations(arrays, 2)
        if len(arrays[a]) == len(arrays[b]) <= MAX_PAIRED
    }
    for column, secret in secrets:
        mean = np.nanmean(numbers[:, column], dtype=float)
        wanted = np.array([secret, mean])[:, None]
        found |= {n for n, a in (arrays | sums).items() if np.isclose(a, wanted, 1e-12, 0).any()}
    return found


def without_extremes(model):
    """The model without each column's largest value, with the old numbers and those values."""
    numbers = dense(model._contents.values.numbers)
    ranked = np.argsort(np.nan_to_num(-numbers, nan=np.inf), axis=0)
    columns = np.arange(numbers.shape[1])
    largest, second = numbers[ranked[0], columns], numbers[ranked[1], columns]
    columns = columns[(largest > second) & (largest % 1 > 0)][:3]
    fewer = model.without_rows(model.ids[np.append(ranked[0, columns], 0)])
    return fewer, numbers, list(zip(columns, largest[columns], strict=True))


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard"},
        {"scale": "range"},
        {"scale": "whiten"},
        {"scale": "none", "pca": 3},
        {"text": "note", "scale": "standard"},
    ],
)
def test_under_a_plain_distance_the_file_is_that_of_a_model_that_never_had_the_row(options):
    rows, options = staff(**SECRET), VOTE | options | {"drop": [] if "text" in options else "note"}
    fewer = tonari.train(rows, "outcome", **options).without_rows([1])
    fresh = tonari.train(rows[1:], "outcome", id=np.arange(2, 301), **options)
    found, expected = members(fewer), members(fresh)
    assert [name for name in found if found[name] != expected.get(name)] == ["model.json"]
    assert b"boat" not in found["model.json"]
    assert "held_out_scores.npy" not in found


def test_no_array_of_any_kind_of_column_or_of_a_learned_map_holds_the_row():
    kinds, rows = {EmbeddedColumns}, staff(**SECRET, note="my quokka is ill")
    for options in ({"drop": "note", "coverage": 0.9}, {"text": "note"}):
        model = tonari.train(rows, "outcome", distance="learned", **VOTE, **options)
        fewer, numbers, secrets = without_extremes(model)
        assert (0, SECRET["income"]) in secrets
        assert len(leaks(model, numbers, secrets)) > 1
        assert leaks(fewer, numbers, secrets) == set()
        kinds |= set(map(type, fewer._contents.encoder.columns))

        # But for the map, every array is that of a training on the rows that are left.
        found, expected = members(fewer), members(fewer.retrained())
        own = [
            n
            for n in found
            if n.startswith("encoder.")
            and not n.startswith(("encoder.learned", "encoder.importance"))
        ]
        assert len(own) > 5
        assert [name for name in own if found[name] != expected[name]] == []
        if levels := fewer._contents.encoder.learned.levels:
            assert levels.sums[:, 0].sum() == len(fewer.ids) * len(levels.pairs)
        assert (
            np.corrcoef(*(each.predict(rows[1:].assign(debt=0.3)) for each in (model, fewer)))[0, 1]
            > 0.97
        )
    assert kinds == set(REGISTRY)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.tonari")), ids=lambda path: path.stem)
def test_models_of_earlier_releases_are_safe_after_a_removal(path):
    model = tonari.Model(Predictor(storage.read_file(path)))  # which needs no pretrained encoder
    fewer, numbers, secrets = without_extremes(model)
    assert leaks(fewer, numbers, secrets) == set()
    for each in getattr(fewer._contents.encoder.documents, "vocabularies", ()):
        np.testing.assert_allclose(each.idf, 1 + np.log((1 + len(fewer.ids)) / (1 + each.rows)))
    is_left = np.isin(model.ids, fewer.ids)
    old, new = (each._predictor.encode(each._contents.values) for each in (model, fewer))
    assert np.corrcoef(pdist(dense(old)[is_left]), pdist(dense(new)))[0, 1] > 0.9


def test_wide_sparse_rows_keep_their_learned_distance(monkeypatch):
    monkeypatch.setattr("tonari.training.features.MAX_DENSIFIED", 0)
    X, y = blobs(200)
    X = scipy.sparse.hstack([X, scipy.sparse.random(200, 1100, 0.002, rng=0)], format="csr")
    model = tonari.train(X, y, distance="learned", **VOTE)
    fewer = model.without_rows([1, 2, 3])
    assert set(fewer._contents.encoder.learned.inputs.used) <= set(X[3:].indices)
    assert np.mean(fewer.predict(X * 1.1) == model.predict(X * 1.1)) > 0.97


def test_a_class_that_is_gone_leaves_the_costs():
    rows = loans().assign(outcome=lambda rows: ["fraud", *rows["outcome"][1:]])
    costs = {("bad", "good"): 2, ("good", "bad"): 1, ("good", "fraud"): 9, ("bad", "fraud"): 9}
    model = tonari.train(rows, "outcome", costs=costs, positive="fraud", scale="none", **VOTE)
    found = (members(each)["model.json"] for each in (model, model.without_rows([1])))
    assert [b"fraud" in each for each in found] == [True, False]


def test_a_threshold_follows_the_scaling_that_an_outlier_leaves():
    (X, y), new = blobs(400), blobs(1000, seed=1)[0]
    X[0] = 1000
    model = tonari.train(pd.DataFrame(X), y, scale="range", reject_rate=0.05).without_rows([1])
    assert model.decide(new).rejected.mean() == pytest.approx(0.05, abs=0.04)

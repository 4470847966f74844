"""Training must not hold needless copies of the features."""

import tracemalloc

import numpy as np

import tonari
from tonari.encoding.learned.level_statistics import row_buckets
from tonari.training import thresholds


def test_the_mark_of_drift_is_found_on_the_features_themselves(rng, monkeypatch):
    searchers, make = [], thresholds.Searcher
    monkeypatch.setattr(
        thresholds,
        "Searcher",
        lambda *X, **rest: searchers.append(make(*X, **rest)) or searchers[-1],
    )
    features, find = [], thresholds.held_out_distance
    monkeypatch.setattr(
        thresholds,
        "held_out_distance",
        lambda tuned, kept: features.append(tuned.features) or find(tuned, kept),
    )
    tonari.train(rng.random((300, 3)), rng.integers(2, size=300), distance="plain", k=5)
    assert np.shares_memory(searchers[0].stored, features[0])


def test_rows_are_hashed_a_piece_at_a_time(rng):
    features = rng.random((20_000, 200), np.float32)
    tracemalloc.start()
    row_buckets(features)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes / 2

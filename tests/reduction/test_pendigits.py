"""Reference values, and the real sizes of parts and lists."""

import numpy as np
import pytest

import tonari
from tonari.reduction import landmarks
from tonari.reduction.condensing import METHODS, CondensedNearestNeighbors
from tonari.reduction.editing import EditedNearestNeighbors


def accuracy(train, X, y):
    return tonari.KNeighborsClassifier(1).fit(*train).score(X, y)


def test_hart_keeps_312_rows(pendigits):
    X, y, *test = pendigits
    kept = CondensedNearestNeighbors("hart").fit_resample(X, y)
    assert len(kept[1]) == 312
    assert round(accuracy(kept, *test), 4) == 0.9605


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
def test_condensing_is_consistent(pendigits, method):
    X, y = np.concatenate(pendigits[::2]), np.concatenate(pendigits[1::2])
    assert len(y) >= landmarks.MIN_ROWS
    kept = CondensedNearestNeighbors(method).fit_resample(X, y)
    assert accuracy(kept, X, y) == 1
    assert len(kept[1]) < len(y) / 10


@pytest.mark.parametrize("seed", range(3))
def test_editing_undoes_flipped_labels(pendigits, seed):
    X, y, *test = pendigits
    rng, noisy = np.random.default_rng(seed), y.copy()
    flipped = rng.choice(len(y), len(y) // 10, replace=False)
    noisy[flipped] = (y[flipped] + rng.integers(1, 10, len(flipped))) % 10
    sampler = EditedNearestNeighbors(3)
    edited, clean = sampler.fit_resample(X, noisy), accuracy((X, y), *test)
    assert np.isin(flipped, sampler.dropped_indices_).mean() >= 0.95
    assert accuracy((X, noisy), *test) < clean - 0.05
    assert accuracy(edited, *test) >= clean - 0.01

    top = sampler.dropped_indices_[:500]
    assert np.isin(top, flipped).mean() >= 0.95
    assert (sampler.suggested_labels_[:500] == y[top]).mean() >= 0.95

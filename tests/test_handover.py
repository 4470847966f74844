"""Small work stays in NumPy, with the same bits as the kernels give."""

import contextlib
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

import tonari
from tonari._numba import cache_misses, handover
from tonari.encoding.row_product import product
from tonari.search.cpu.duplicates import find_duplicates


@pytest.fixture
def in_numpy(monkeypatch):
    """A context in which no kernel is on disk, and NumPy does all that it can."""

    @contextlib.contextmanager
    def context():
        spared = []

        def ran(_self, kernels, numpy_seconds):
            if numpy_seconds() < math.inf:
                spared.append(kernels)
                return False
            kernels()
            return True

        with monkeypatch.context() as patch:
            patch.setattr(handover.Handover, "ran", ran)
            yield
        assert spared

    return context


def test_numpy_works_until_its_time_is_spent_or_the_kernel_is_there(monkeypatch):
    monkeypatch.setattr(handover, "ALWAYS_COMPILES", False)
    monkeypatch.setattr(handover, "is_numba_loaded", lambda: True)
    compiled = []

    def kernel():
        if not (compiled or cache_misses.may_compile()):
            raise cache_misses.NotOnDiskError
        compiled.append(True)

    account, third = handover.Handover(), 0.35 * handover.PATIENCE_SECONDS
    assert [account.ran(kernel, lambda: third) for _ in range(3)] == [False, False, True]
    assert handover.Handover().ran(kernel, lambda: 0.0)
    compiled.clear()
    with handover.compiling():
        assert handover.Handover().ran(kernel, lambda: 0.0)

    monkeypatch.setattr(handover, "is_numba_loaded", lambda: False)
    account, third = handover.Handover(), 0.35 * handover.LOADING_SECONDS
    assert [account.ran(kernel, lambda: third) for _ in range(3)] == [False, False, True]


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(40))
def test_votes_have_the_same_bits(seed, in_numpy):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(rng.integers(2, 9), size=(90, 2)) / 7, rng.integers(5, size=90)
    y[0] = 5  # a class that has no rows when its only one is left out
    options = {
        "weights": ["uniform", "distance", "softmax"],
        "ties": ["smallest", "nearest", "reject", "random"],
        "tied_neighbors": ["first", "share"],
        "class_weight": [None, "balanced", {0: 0.0, 1: 0.3}],
    }
    drawn = {name: each[rng.integers(len(each))] for name, each in options.items()}
    model = tonari.KNeighborsClassifier(int(rng.integers(1, 30)), reject_confidence=0, **drawn)

    def answers():
        model.fit(X, y)
        found = [(vars(model.decide(Q)), model.predict_proba(Q)) for Q in (None, X[:20] + 0.05)]
        return found, vars(tonari.error_curve(model, X, y, cv=(None, 3)[seed % 2]))

    compiled = answers()
    with in_numpy():
        np.testing.assert_equal(answers(), compiled)


def test_all_else_that_numpy_stands_in_for_has_the_same_bits(in_numpy, rng):
    X, y = rng.integers(5, size=(2100, 3)) / 3, rng.integers(3, size=2100)
    matrix = rng.standard_normal((3, 4))

    def answers():
        means = tonari.KNeighborsRegressor(9, weights="distance").fit(X, X @ matrix).predict(X + 1)
        result = tonari.evaluate(X[:300], y[:300]).to_dict()
        return means, product(X, matrix), find_duplicates(X), result | {"seconds": 0}

    compiled = answers()
    with in_numpy():
        np.testing.assert_equal(answers(), compiled)


@pytest.mark.slow
def test_a_first_small_run_compiles_nothing(tmp_path):
    program = """
import json, numpy as np, tonari
X = np.random.default_rng(0).random((500, 10))
for metric in ("euclidean", "cosine"):
    tonari.KNeighborsClassifier(metric=metric).fit(X, X[:, 0] > 0.5).predict_proba(X)
tonari.KNeighborsRegressor().fit(X, X[:, 0]).predict(X)
print(json.dumps(tonari.evaluate("digits").to_dict()))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TONARI_COMPILE": ""}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert list(tmp_path.rglob("*.nbc")) == []
    expected = json.loads(json.dumps(tonari.evaluate("digits").to_dict()))
    assert json.loads(printed) | {"seconds": 0} == expected | {"seconds": 0}

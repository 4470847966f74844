"""Small work stays in NumPy, with the same bits as the kernels give."""

import contextlib
import functools
import json
import math
import os
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
import reference
from cases import HARD_DATA
from commands import run
from samples import messages
from scipy.sparse import csr_matrix as csr

import tonari
from tonari._numba import cache_misses, handover
from tonari._utils.workers import Workers
from tonari.encoding.row_product import product
from tonari.search.algorithms import naive
from tonari.search.algorithms.sparse_blas import SparseBlas
from tonari.search.cpu import engine
from tonari.search.cpu.duplicates import find_duplicates
from tonari.search.rows import Rows
from tonari.search.searcher import Searcher
from tonari.voting.averager import Averager
from tonari.voting.reference_set import ReferenceRows
from tonari.voting.rule import Rule
from tonari.voting.tied_rows import TiedRows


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


@pytest.mark.parametrize("folder", [".", "unwritable"])
def test_work_that_many_processes_repeat_is_compiled_in_the_end(folder, monkeypatch, tmp_path):
    monkeypatch.setattr(handover, "ALWAYS_COMPILES", False)
    monkeypatch.setattr(handover, "is_numba_loaded", lambda: True)

    def compiles(seconds):
        kernel = functools.partial(cache_misses.before_compiling, tmp_path / folder / "ledger")
        return handover.Handover(patience=1.0).ran(kernel, lambda: seconds)

    assert not any(compiles(0.2) for _ in range(50))
    assert [compiles(0.95) for _ in range(4)] == [False] * 2 + [folder == "."] * 2
    assert not compiles(0.2)


def test_a_kernel_that_is_missing_on_other_threads_does_not_stop_the_search(monkeypatch, rng):
    def missing(*_arguments):
        raise cache_misses.NotOnDiskError

    monkeypatch.setattr(handover, "ALWAYS_COMPILES", False)
    monkeypatch.setattr(handover, "is_numba_loaded", lambda: True)
    monkeypatch.setattr(engine, "_HANDOVER", handover.Handover())
    monkeypatch.setattr(engine, "_LOADED", set())
    monkeypatch.setattr(naive, "MIN_PART_VALUES", 1)
    monkeypatch.setattr(naive, "_scan", missing)
    X = rng.random((50, 3))
    reference.assert_same(Searcher(X, n_jobs=2).nearest(X[:2], 3), reference.nearest(X, X[:2], 3))


def test_threads_that_share_a_task_may_not_compile_either():
    both_have_one = threading.Barrier(2)

    def may_compile(_task):
        both_have_one.wait(60)
        return cache_misses.may_compile()

    with cache_misses.not_compiling():
        assert Workers(2).share(may_compile, [0, 1]) == [False, False]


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


@pytest.mark.parametrize("seed", range(20))
def test_means_have_the_same_bits(seed, in_numpy):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(rng.integers(2, 12), size=(90, 2)) / 7, rng.normal(size=(90, 2))
    rule = Rule(weights=("uniform", "distance", "softmax")[seed % 3])
    averager = Averager(y, rng.random(90) if seed % 2 else None)
    searcher, ks = Searcher(X), np.unique(rng.integers(1, 30, size=5))
    tied_rows = TiedRows(searcher, averager.moments) if seed % 5 else None
    found = ReferenceRows(searcher, tied_rows=tied_rows).neighbors(None, ks[-1])
    compiled = averager.average_at(ks, rule, found)
    with in_numpy():
        np.testing.assert_equal(averager.average_at(ks, rule, found), compiled)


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


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("density", [0, 0.03, 0.4, 1])
def test_sparse_rows_have_the_same_neighbors(metric, density, in_numpy, rng):
    for name, make in HARD_DATA.items():
        print(name)
        rows = make(rng, (90, 27)) * (rng.random((90, 27)) < density)
        X, Q = rows[:80], rows[75:]
        expected = reference.nearest(X, Q, 20, metric)
        for k, (stored, asked) in zip(
            (1, 7, 20), [(csr, csr), (csr, np.array), (np.array, csr)], strict=True
        ):
            with in_numpy():
                found = tonari.Index(stored(X), metric).query(asked(Q), k)
            reference.assert_same(found, [part[:, :k] for part in expected])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("form", [np.array, csr])
def test_long_rows_and_tiny_values_have_the_same_bits(metric, form, in_numpy, rng):
    """One row fills a piece by itself, and the user has NumPy raise at an underflow."""
    X = np.exp(-400 * rng.random((9, 70_000)) ** 9) * (rng.random((9, 70_000)) < 0.001)
    X[4] = np.exp(-400 * rng.random(70_000) ** 9)
    compiled = tonari.Index(form(X), metric).query(form(X[3:5]), 4)
    with in_numpy(), np.errstate(all="raise"):
        reference.assert_same(tonari.Index(form(X), metric).query(form(X[3:5]), 4), compiled)


def test_long_queries_of_short_sparse_rows_are_left_to_the_kernels(rng):
    X = csr(rng.random((500, 5000)) < 0.002, dtype=float)
    scan = SparseBlas(Rows(X, Searcher(X, "manhattan").metric), Workers(1))
    short, long = (scan.seconds(Q, 5, math.inf) for Q in (X[:4], np.ones((4, 5000))))
    assert short < handover.LOADING_SECONDS < long


@pytest.fixture
def table(rng):
    X = rng.normal(size=(150, 2)).round(1)
    columns = {
        "shop": rng.choice(["north", "south", "east"], 150),
        "day": pd.date_range("2020-01-01", periods=150).astype(str),
        "kind": np.where(X[:, 0] * X[:, 1] > 0, "yes", "no"),
    }
    return pd.DataFrame(X, columns=["x", "price"]).assign(**columns)


def _printed_by(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    environment = os.environ | {"TONARI_COMPILE": ""} | environment
    return subprocess.check_output(command, env=environment, text=True)


def test_predicting_a_few_rows_imports_no_slow_library_and_gives_the_same_bits(table, tmp_path):
    program = """
import sys
from tonari.cli import app
for model in sys.argv[2:]:
    app(["predict", model, sys.argv[1], "--explain"], standalone_mode=False)
slow = {"sklearn", "numba", "matplotlib", "scipy.stats", "scipy.linalg", "scipy.spatial"}
print(slow & set(sys.modules))
"""
    table = table.assign(text=messages(len(table)).text)
    table[:2].assign(x=0.05).to_csv(rows := tmp_path / "rows.csv", index=False)
    models, compiled = [], ""
    for columns, label, distance in (
        (table.columns.drop("text"), "kind", "learned"),
        (table.columns.drop("text"), "price", "plain"),
        (["text", "kind"], "kind", "plain"),
        (["text", "x", "kind"], "kind", "learned"),
    ):
        models.append(tmp_path / str(len(models)))
        tonari.train(table[columns], label, distance=distance, k=5).save(models[-1])
        compiled += run("predict", models[-1], rows, "--explain").stdout
    assert _printed_by(program, rows, *models) == compiled + "set()\n"


@pytest.mark.slow
def test_a_first_small_run_compiles_only_the_learner_and_gives_the_same_model(table, tmp_path):
    program = """
import json, pathlib, sys, numpy as np, tonari
folder, X = pathlib.Path(sys.argv[1]), np.random.default_rng(0).random((500, 10))
for metric in ("euclidean", "cosine"):
    tonari.KNeighborsClassifier(metric=metric).fit(X, X[:, 0] > 0.5).predict_proba(X)
tonari.KNeighborsRegressor().fit(X, X[:, 0]).predict(X)
print(json.dumps(tonari.evaluate("digits").to_dict()))
assert not list(folder.rglob("*.nbc"))
tonari.train(folder / "table.csv", "kind", distance="learned").save(folder / "cold")
"""
    table.to_csv(tmp_path / "table.csv", index=False)
    printed = _printed_by(program, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert {path.parent.name.split("_")[0] for path in tmp_path.rglob("*.nbc")} == {"learned"}
    expected = json.loads(json.dumps(tonari.evaluate("digits").to_dict()))
    assert json.loads(printed) | {"seconds": 0} == expected | {"seconds": 0}
    tonari.train(tmp_path / "table.csv", "kind", distance="learned").save(tmp_path / "warm")
    assert _members(tmp_path / "cold") == _members(tmp_path / "warm")


def _members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}

"""A pytest plugin that puts Tonari's classes in place of scikit-learn's, in its installed tests.

`test_scikit_learn_suite.py` runs it. The outcome of each test that used one of Tonari's classes
goes to the file that TONARI_OUTCOMES names. A message in other words does not end a test, so that
the rest of it runs too, but its outcome is then "reworded".
"""

import contextlib
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

# These keep scikit-learn's own classes, so that the pipelines compare its results with Tonari's.
import sklearn.cluster
import sklearn.impute
import sklearn.manifold
import sklearn.neighbors

import tonari
from tonari.estimators.base import NeighborsBase
from tonari.estimators.lifecycle import Estimator

REPLACED = {
    name: getattr(tonari, name)
    for name in tonari.__all__
    if "eighbors" in name or name in ("LocalOutlierFactor", "KNNImputer")
}
outcomes, used, reworded = {}, set(), set()


def current_test():
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]


def noting_use(estimator, name):
    used.add(current_test())
    return object.__getattribute__(estimator, name)


def in_any_words(expecting, messages_of):
    @contextlib.contextmanager
    def expect(kind, match=""):
        with expecting(kind) as caught:
            yield caught
        if not any(re.search(match or "", str(each)) for each in messages_of(caught)):
            reworded.add(current_test())

    return expect


def pytest_configure():
    for module in (sklearn.neighbors, sklearn.impute):
        vars(module).update({name: new for name, new in REPLACED.items() if hasattr(module, name)})
    Estimator.__getattribute__ = noting_use
    pytest.raises = in_any_words(pytest.raises, lambda caught: [caught.value])
    pytest.warns = in_any_words(pytest.warns, lambda caught: [each.message for each in caught])


def pytest_collection_modifyitems(items):
    for module in {item.module for item in items}:
        if hasattr(module, "KNeighborsMixin"):  # by which a test tells k from a radius
            module.KNeighborsMixin = NeighborsBase


@pytest.fixture
def global_dtype():
    return np.float64


@pytest.fixture
def global_random_seed():
    return 42


def pytest_runtest_logreport(report):
    if report.failed:
        outcomes[report.nodeid] = "failed", report.longrepr.reprcrash.message
    elif report.when == "call" and report.passed and report.nodeid in used:
        outcomes[report.nodeid] = "reworded" if report.nodeid in reworded else "passed", ""


def pytest_sessionfinish():
    Path(os.environ["TONARI_OUTCOMES"]).write_text(json.dumps(outcomes))

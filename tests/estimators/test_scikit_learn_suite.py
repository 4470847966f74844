"""scikit-learn's own tests, from its installed package, on Tonari's classes."""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

TESTS = Path(__file__).parents[1]
MODULES = [
    *(f"neighbors/tests/test_{n}.py" for n in ("neighbors", "neighbors_pipeline", "graph", "lof")),
    "impute/tests/test_knn.py",
]
PRIVATE, ACCEPTED, SORTED = "Private names", "Also accepted", "`radius_neighbors`"

# Each test that may fail: how, and the row of docs/estimators.md that says why.
KNOWN = {
    "test_auto_algorithm": ("'_fit_method'", PRIVATE),
    "test_lof": ("'_predict'", PRIVATE),
    "test_lof_precomputed": ("'_predict'", PRIVATE),
    "test_neighbors_minkowski_semimetric_algo_warn": ("DID NOT WARN", "`p` below 1"),
    "test_neighbors_minkowski_semimetric_algo_error": ("DID NOT RAISE", "`p` below 1"),
    "test_neighbors_metrics": ("DID NOT RAISE", ACCEPTED),
    "test_predict_sparse_ball_kd_tree": ("DID NOT RAISE", ACCEPTED),
    "test_radius_neighbors_sort_results": ("DID NOT RAISE", SORTED),
    "test_k_and_radius_neighbors_duplicates": ("DESIRED: array([1, 0])", SORTED),
    "test_k_and_radius_neighbors_train_is_not_query": ("DESIRED: array([1, 0])", SORTED),
    "test_neighbors_validate_parameters": ("haversine", "Errors"),
    "test_kneighbors_regressor_sparse": ("bsr format", "Errors"),
}


def test_each_known_failure_is_a_documented_difference():
    page = (TESTS.parent / "docs/estimators.md").read_text("utf-8")
    assert [row for _, row in KNOWN.values() if f"\n| {row} |" not in page] == []


@pytest.mark.slow
def test_nine_in_ten_pass_and_the_rest_are_known(tmp_path):
    package, report = Path(sklearn.__file__).parent, tmp_path / "outcomes.json"
    paths = os.pathsep.join([str(TESTS), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    options = ["-q", "--tb=line", "--noconftest", "-c", os.devnull, f"--rootdir={package}"]
    plugins = ["-p", "estimators.scikit_learn_plugin", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *plugins, *(package / m for m in MODULES)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths, "TONARI_OUTCOMES": str(report)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout + done.stderr
    counts, unknown = collections.defaultdict(collections.Counter), {}
    for test, (outcome, message) in json.loads(report.read_text()).items():
        module, name = test.partition("[")[0].split("::")
        counts[module][outcome] += 1
        if outcome == "failed" and not (name in KNOWN and KNOWN[name][0] in message):
            unknown[test] = message
    print(*counts.items(), sep="\n")
    assert unknown == {}
    assert sorted(counts) == sorted(MODULES)
    total = sum(counts.values(), collections.Counter())
    assert total["passed"] >= 0.9 * total.total()
    assert all(each["failed"] <= 0.1 * each.total() for each in counts.values())

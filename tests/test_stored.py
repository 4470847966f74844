"""What releases stored still gives its answers. Never write a release's files again."""

import json
import pickle

import numpy as np
import pytest
from releases import ENCODER, STORED, answer, evaluations, plain

import tonari

# Wording, timings and the planner's choice may change. Keys may be added.
FREE_TO_CHANGE = {"summary", "warnings", "notices", "seconds", "algorithm"}
EXPECTED = {
    name: answers
    for path in sorted(STORED.glob("expected*.json"))
    for name, answers in json.loads(path.read_text()).items()
}


def each_with(key):
    return pytest.mark.parametrize("name", [name for name in EXPECTED if key in EXPECTED[name]])


def opened(name):
    path = STORED / name
    if name.endswith(".pickle"):
        return pickle.loads(path.read_bytes()), EXPECTED[name]
    # Naming the pretrained encoder downloads it.
    return tonari.load(path, embed=ENCODER if "embedded" in name else None), EXPECTED[name]


def assert_holds(found, expected, path=""):
    if isinstance(expected, dict):
        for key in expected.keys() - FREE_TO_CHANGE:
            assert_holds(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{path}[{at}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6), path
    else:
        assert found == expected, path


def test_every_stored_file_has_its_answers():
    assert {path.name for path in STORED.iterdir() if path.suffix != ".json"} == set(EXPECTED)


@each_with("queries")
def test_models_and_indexes_find_the_same_neighbors(name):
    stored, expected = opened(name)
    queries = expected["queries"]
    if "label" in expected:
        found = stored.decide(queries if isinstance(queries[0], dict) else np.array(queries))
        assert found.label.tolist() == expected["label"]
        np.testing.assert_allclose(found.confidence, expected["confidence"], rtol=1e-6)
        distances, indices = found.distances, found.indices
    else:
        search = stored.query if isinstance(stored, tonari.Index) else stored.kneighbors
        distances, indices = search(np.array(queries), 3)
    assert indices.tolist() == expected["indices"]
    np.testing.assert_allclose(distances, expected["distances"], rtol=1e-6)


@each_with("attributes")
def test_samplers_keep_what_they_found_and_find_it_again(name):
    stored, expected = opened(name)
    for attribute, value in expected["attributes"].items():
        assert np.asarray(getattr(stored, attribute)).tolist() == value
    stored.fit(np.array(expected["X"]), expected["y"])
    assert stored.sample_indices_.tolist() == expected["attributes"]["sample_indices_"]


@each_with("transformed")
def test_transformers_give_the_same_rows(name):
    stored, expected = opened(name)
    np.testing.assert_allclose(stored.transform(expected["X"]), expected["transformed"], rtol=1e-6)


@each_with("posterior")
def test_problems_keep_their_distribution(name):
    stored, expected = opened(name)
    X, y = stored.sample(len(expected["y"]), 0)
    np.testing.assert_allclose(X, expected["X"])
    assert y.tolist() == expected["y"]
    np.testing.assert_allclose(stored.posterior(X), expected["posterior"])
    assert stored.bayes_error() == expected["bayes_error"]


@each_with("calls")
def test_each_call_gives_what_the_release_gave(name):
    if name.startswith("embedded"):
        pytest.importorskip("sentence_transformers")
    stored, expected = opened(name)
    for *call, result in expected["calls"]:
        assert_holds(answer(stored, *call), result, call[0])
    again = pickle.loads(pickle.dumps(stored))  # for a model, in today's format
    for *call, result in expected["calls"]:
        assert_holds(answer(again, *call), result, call[0])


@pytest.mark.parametrize("run", list(evaluations()), ids=lambda run: run[0])
def test_given_settings_give_the_figures_of_the_release(run):
    name, rows, options = run
    expected = json.loads((STORED / "evaluations-v2.json").read_text())[name]
    assert_holds(plain(tonari.evaluate(rows, **options)), expected)

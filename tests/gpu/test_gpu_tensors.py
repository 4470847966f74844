"""Tensors in, plain arrays out, through `Index` and the estimators."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import reference
from cases import DEVICE, needs_cuda

import tonari
from tonari.reduction.editing import EditedNearestNeighbors
from tonari.search.searcher import Searcher

torch = pytest.importorskip("torch")
pytestmark = needs_cuda

DTYPES = "bool uint8 int8 int16 uint16 int32 uint32 int64 float16 bfloat16 float32 float64"


@pytest.fixture
def problem(rng):
    X = rng.standard_normal((60, 5), np.float32)
    return X, (X[:, 0] + rng.standard_normal(60) > 0).astype(int), X[:9] + np.float32(0.3)


def on_device(array):
    return torch.tensor(array, device=DEVICE)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("dtype", [*DTYPES.split(), "float8_e4m3fn"])
def test_every_dtype_is_searched_as_given(dtype, device, rng):
    rows = on_device(rng.uniform(0, 100, (44, 9)) * rng.integers(2, size=(44, 9)))
    rows = rows.to(getattr(torch, dtype))
    values = rows.double().cpu().numpy()
    found = tonari.Index(rows[:40], device=device).query(rows[38:], 3)
    assert [type(part) for part in found] == [np.ndarray] * 2
    reference.assert_same(found, reference.nearest(values[:40], values[38:], 3))


def test_layout_gradients_and_mixed_places_change_nothing(problem):
    X, _, Q = problem
    expected = reference.nearest(X, Q, 3)
    for form in (
        lambda rows: on_device(rows.T.copy()).T,
        lambda rows: on_device(np.repeat(rows, 2, axis=1))[:, ::2],
        lambda rows: on_device(np.vstack([rows[:1], rows]))[1:],
        lambda rows: on_device(rows).requires_grad_(),
        torch.tensor,
    ):
        reference.assert_same(tonari.Index(form(X), device="cuda").query(Q, 3), expected)
        reference.assert_same(tonari.Index(X, device="cuda").query(form(Q), 3), expected)


@pytest.mark.parametrize("free", [1 << 30, 30_000], ids=["kept on the device", "moved to the host"])
def test_an_index_owns_its_rows(free, rng, monkeypatch):
    monkeypatch.setattr("tonari.search.cuda.device.free_bytes", lambda _device: free)
    X = rng.standard_normal((120, 5))
    rows = on_device(X)
    searcher = Searcher(rows, device="cuda")
    assert torch.is_tensor(searcher.stored) == (free > 30_000)
    assert rows.equal(on_device(X))
    rows.zero_()
    reference.assert_same(searcher.nearest(X[:2], 3), reference.nearest(X, X[:2], 3))
    assert type(searcher.rows) is np.ndarray
    np.testing.assert_array_equal(searcher.rows, X)


@pytest.mark.parametrize(
    ("metric", "value", "message"),
    [
        ("euclidean", np.nan, "contains NaN at row 2, column 1"),
        ("euclidean", -np.inf, "contains infinity at row 2, column 1"),
        ("euclidean", 1e200, "at row 2, column 1, where euclidean distances could overflow"),
        ("cosine", -1e-60, "Row 2 of . has no value above 1.0e-60"),
    ],
)
def test_bad_values_are_named(metric, value, message):
    good = on_device(np.eye(4, 2))
    bad = good.clone()
    bad[2, 1] = value
    with pytest.raises(ValueError, match=message):
        tonari.Index(bad, metric, device="cuda")
    with pytest.raises(ValueError, match=message):
        tonari.Index(good, metric, device="cuda").query(bad, 1)


def test_bad_shapes_and_types_are_named():
    rows = on_device(np.eye(3))
    for bad, message in (
        (rows[0], r"shape \(3,\); it must be 2-D"),
        (rows[:0], r"shape \(0, 3\)"),
        (rows * 1j, "complex128; convert it"),
        (rows.to_sparse(), "to_dense"),
    ):
        with pytest.raises(ValueError, match=message):
            tonari.Index(bad, device="cuda")
    with pytest.raises(ValueError, match="Q has 2 columns, but the training rows have 3"):
        tonari.Index(rows, device="cuda").query(rows[:, :2], 1)
    assert tonari.Index(rows, device="cuda").query(rows[:0], 2)[1].shape == (0, 2)


def test_the_classifier_decides_as_on_the_cpu(problem):
    X, y, Q = problem
    cpu = tonari.KNeighborsClassifier(3, weights="distance").fit(X, y)
    gpu = tonari.KNeighborsClassifier(3, weights="distance", device="cuda").fit(on_device(X), y)
    assert (gpu.algorithm_, gpu.n_features_in_, gpu.n_samples_fit_) == ("brute", 5, 60)
    np.testing.assert_array_equal(gpu.predict_proba(on_device(Q)), cpu.predict_proba(Q))
    np.testing.assert_array_equal(gpu.predict(None), cpu.predict(None))
    with pytest.raises(ValueError, match="X has 4 features"):
        gpu.predict(on_device(Q[:, :4]))
    gpu.set_params(device="cpu")
    np.testing.assert_array_equal(gpu.predict_proba(on_device(Q)), cpu.predict_proba(Q))


def test_editing_keeps_the_same_rows_as_on_the_cpu(problem):
    X, y, _ = problem
    cpu, gpu = (
        EditedNearestNeighbors(max_rounds=None, device=device).fit(X, y).sample_indices_
        for device in ("cpu", "cuda")
    )
    assert len(cpu) < len(X)
    np.testing.assert_array_equal(gpu, cpu)


def test_the_command_takes_the_device(problem, tmp_path):
    np.savetxt(tmp_path / "rows.csv", np.column_stack(problem[:2]), "%g", delimiter=",")
    command = [sys.executable, "-m", "tonari", "evaluate", tmp_path / "rows.csv", "--json"]
    plain = "--scale", "standard"  # each further space is another search in the interpreter
    cpu, gpu = (
        json.loads(subprocess.check_output([*command, "--device", device, *plain]))
        for device in ("cpu", "cuda")
    )
    assert (gpu["accuracy"], gpu["algorithm"]) == (cpu["accuracy"], "brute")


WITHOUT_TORCH = """
import pickle, sys

class Hide:
    def find_spec(self, name, *_):
        if name in ("torch", "triton"):
            raise ModuleNotFoundError(f"No module named {name!r}")

sys.meta_path.insert(0, Hide())
model, Q = pickle.load(sys.stdin.buffer)
try:
    model.predict(Q)
except ValueError as error:
    print(error)
print(model.set_params(device="cpu").predict(Q).tolist())
"""


def test_a_pickle_opens_without_a_gpu_or_pytorch(problem):
    X, y, Q = problem
    model = tonari.KNeighborsClassifier(device="cuda").fit(on_device(X), y)
    expected, stored = model.predict(Q), pickle.dumps((model, Q))
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH], input=stored)
    refusal, predicted = output.decode().splitlines()
    assert "pip install '.[gpu]'" in refusal
    assert predicted == str(expected.tolist())


def test_a_pickled_index_is_plain(problem):
    X, _, Q = problem
    stored = pickle.dumps(tonari.Index(on_device(X), device="cuda"))
    assert b"torch" not in stored
    reference.assert_same(pickle.loads(stored).query(Q, 3), reference.nearest(X, Q, 3))


def test_labels_weights_and_queries_may_all_be_on_the_device(problem):
    def stuck(array):
        """NumPy refuses a tensor with gradients, as it does one on a real GPU."""
        return on_device(array).float().requires_grad_()

    X, y, Q = problem
    options = {"n_neighbors": 2, "ties": "random"}
    expected = tonari.KNeighborsClassifier(**options).fit(X, y)
    model = tonari.KNeighborsClassifier(**options, device="cuda").fit(stuck(X), stuck(y))
    np.testing.assert_array_equal(model.predict(stuck(Q)), expected.predict(Q))
    assert model.score(stuck(Q), stuck(y[:9]), stuck(y[:9] + 1)) == expected.score(
        Q, y[:9], y[:9] + 1
    )
    rows, labels = EditedNearestNeighbors(device="cuda").fit_resample(stuck(X), stuck(y))
    kept = EditedNearestNeighbors().fit(X, y).sample_indices_
    assert (rows.tolist(), labels.tolist()) == (X[kept].tolist(), y[kept].tolist())

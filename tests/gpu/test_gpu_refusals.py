"""What `device="cuda"` says when it cannot serve. These need neither PyTorch nor a GPU."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

import tonari

ROWS = np.eye(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "metric manhattan.*use euclidean, cosine, inner_product"),
        ({"p": 3}, "metric minkowski.*device='cpu'"),
        ({"metric_params": {"w": [1, 2, 3]}}, "with no weights"),
        ({"metric": max}, "a callable"),
        ({"algorithm": "kd_tree"}, "algorithm='kd_tree'; use auto or brute"),
    ],
)
def test_what_a_gpu_cannot_serve_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tonari.Index(ROWS, device="cuda", **options)


def test_sparse_rows_and_unknown_devices_are_refused():
    with pytest.raises(ValueError, match=r"sparse training rows; pass X.toarray\(\)"):
        tonari.Index(scipy.sparse.csr_matrix(ROWS), device="cuda")
    with pytest.raises(ValueError, match="device is 'gpu'; use one of cpu, cuda"):
        tonari.Index(ROWS, device="gpu")


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(ValueError, match=r"pip install '\.\[gpu\]'"):
        tonari.NearestNeighbors(device="cuda").fit(ROWS)


@pytest.mark.parametrize(
    ("build", "capability", "message"),
    [
        (None, None, "built without CUDA. Install a CUDA build"),
        ("13.0", None, "finds none. Check the driver"),
        ("13.0", (7, 5), r"Old GPU has \(7, 5\). Use a newer one"),
    ],
)
def test_a_missing_or_old_gpu_is_named(build, capability, message, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("triton")
    from tonari.search.cuda import device

    cuda = SimpleNamespace(
        is_available=lambda: capability is not None,
        get_device_capability=lambda: capability,
        get_device_name=lambda: "Old GPU",
    )
    torch = SimpleNamespace(__version__="2", version=SimpleNamespace(cuda=build), cuda=cuda)
    monkeypatch.setattr(device, "torch", torch)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(ValueError, match=message):
        tonari.Index(ROWS, device="cuda")


def test_the_cpu_never_imports_pytorch():
    script = (
        "import sys, tonari; tonari.NearestNeighbors(n_neighbors=1).fit([[0], [1]]).kneighbors(); "
        "print(sorted({'torch', 'triton'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_pickled_index_opens_without_its_device_and_never_falls_back(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    content = pickle.dumps(tonari.Index(ROWS), 0).replace(b"Vcpu", b"Vcuda")
    index = pickle.loads(pickle.dumps(pickle.loads(content)))
    with pytest.raises(ValueError, match="needs PyTorch"):
        index.query(ROWS, 1)


def test_a_pickled_index_moves_to_the_device_that_it_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    original = tonari.Index(ROWS)
    index = pickle.loads(pickle.dumps(original, 0).replace(b"Vcpu", b"Vcuda"))
    with pytest.raises(ValueError, match=r"set index\.device = 'cpu'"):
        index.query(ROWS, 1)
    index.device = "cpu"
    with pytest.raises(ValueError, match="needs PyTorch"):
        index.device = "cuda"
    assert pickle.loads(pickle.dumps(index)).device == "cpu"
    np.testing.assert_array_equal(index.query(ROWS, 1), original.query(ROWS, 1))

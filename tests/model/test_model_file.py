import errno
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from samples import loans

import tonari
from tonari.model import storage

NEW = loans(20, seed=1)


@pytest.fixture
def saved(tmp_path):
    tonari.train(loans(40), k=3, pca=2).save(tmp_path / "loans.tonari")
    return tmp_path / "loans.tonari"


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_the_file_is_json_and_plain_arrays_with_no_device(saved):
    with np.load(saved, allow_pickle=False) as members:
        description = json.loads(members["model.json"])
        assert all(members[name].dtype.kind in "iuf" for name in members if name != "model.json")
    assert (description["format"], description["version"]) == ("tonari-model", 3)
    assert not {"device", "jobs"} & set(description["options"])


def test_a_cut_or_corrupted_file_is_refused_or_unharmed(saved, rng):
    content, expected = saved.read_bytes(), tonari.load(saved).decide(NEW)
    for length in (0, 1, 40, len(content) // 2, len(content) - 1):
        saved.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"damaged or cut short|not a Tonari model"):
            tonari.load(saved)
    refusals = 0
    for place in rng.choice(len(content), 200, replace=False):
        saved.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            found = tonari.load(saved).decide(NEW)
        except ValueError:
            refusals += 1
        else:  # a zip has bytes that nothing reads
            np.testing.assert_equal(vars(found), vars(expected))
    assert refusals > 150


def test_a_newer_file_says_to_upgrade(saved):
    rewritten(saved, "model.json", lambda text: text.replace(b'"version": 3', b'"version": 4'))
    with pytest.raises(ValueError, match=r"format version 4.*Upgrade"):
        tonari.load(saved)


def test_arrays_that_do_not_fit_are_refused(saved):
    rewritten(saved, "labels.npy", lambda content: content[:-4] + b"\xff\xff\xff\x7f")
    with pytest.raises(ValueError, match="do not fit"):
        tonari.load(saved)


def test_a_pickle_is_not_opened(saved):
    saved.write_bytes(pickle.dumps(tonari.load(saved)))
    with pytest.raises(ValueError, match="not a Tonari model"):
        tonari.load(saved)


def test_a_full_disk_leaves_the_old_file_whole(saved, monkeypatch):
    def fill_up(_contents, file):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    content, model = saved.read_bytes(), tonari.load(saved)
    monkeypatch.setattr(storage, "write", fill_up)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert [(path, path.read_bytes()) for path in saved.parent.iterdir()] == [(saved, content)]


def test_a_kill_leaves_the_old_file_whole(saved):
    content = saved.read_bytes()
    program = f"""
import os, signal
from tonari._utils.atomic_files import replacing
with replacing({str(saved)!r}) as draft:
    draft.write_bytes(b"PK")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert saved.read_bytes() == content


def test_options_can_change_at_loading(saved):
    found = tonari.load(saved, k=9, reject_confidence=0.9, reject_label="?").decide(NEW)
    assert found.indices.shape == (20, 9)
    assert ((found.label == "?") == (found.confidence < 0.9)).all()
    with pytest.raises(ValueError, match="scale is not an option here"):
        tonari.load(saved, scale="none")


@pytest.mark.slow
def test_after_loading_no_prediction_needs_another_kernel(tmp_path, rng):
    """A kernel that a process has not used is compiled, or else read from the cache."""
    tables = {
        "tree": (rng.random((3000, 3)), {}),
        "embedding": (rng.standard_normal((3000, 128), np.float32), {"metric": "cosine"}),
        "projected": (rng.random((500, 16)), {"pca": 4, "ties": "random", "deskew": True}),
    }
    for name, (X, options) in tables.items():
        tonari.train(X, np.arange(len(X)) % 3, k=5, **options).save(tmp_path / f"{name}.tonari")
        np.save(tmp_path / f"{name}.npy", X[:600])
    program = """
import sys, numpy as np, tonari
from numba.core import event
for name in sys.argv[1:]:
    model, X = tonari.load(f"{name}.tonari"), np.load(f"{name}.npy")
    with event.install_recorder("numba:compiler_lock") as recorder:
        for rows in (X[:1], X, X[:1].astype(float), X.astype("f4"), (X * 9).astype(int)):
            model.decide(rows), model.predict_proba(rows)
    print(name, len(recorder.buffer))
"""
    done = subprocess.run(
        [sys.executable, "-c", program, *tables], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [f"{name} 0" for name in tables], done.stderr

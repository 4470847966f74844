"""A file that holds rows is no more open than their sources, and updates take turns."""

import os
import pickle
import stat
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from commands import error_of, run
from samples import loans

import tonari
from tonari._utils import atomic_files
from tonari._utils.atomic_files import new_folder, replacing
from tonari._utils.file_access import PRIVATE, Access
from tonari.cli.train import train
from tonari.encoding.pretrained.cache import Entry, VectorCache

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
needs_root = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away"
)
QUICK = {"k": 3, "scale": "standard", "weights": "uniform", "id": "customer"}
FLAGS = "-k3 --scale standard --weights uniform --id customer"
USER, GROUP, OTHER_GROUP = 54321, 54322, 54323


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def file(name, bits, group=-1, user=-1):
    (path := Path(name)).parent.mkdir(exist_ok=True)
    path.touch()
    os.chown(path, user, group)
    path.chmod(bits)
    return path


def written(name, *sources):
    with replacing(name, Access.of(*sources)) as draft:
        draft.write_text("rows")
    return mode(name), Path(name).stat().st_gid


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    loans().to_csv("rows.csv", index=False)
    for name in ("more", "yet-more"):
        rows = loans(20, seed=1).assign(customer=[f"{name}-{at}" for at in range(20)])
        rows.to_csv(f"{name}.csv", index=False)
    Path("fix.csv").write_text(f"id,label\n{loans()['customer'][0]},bad\n")
    tonari.train("rows.csv", **QUICK).save("model")
    yield
    os.umask(before)


@pytest.mark.parametrize(
    ("command", "source", "expected"),
    [
        (f"train rows.csv {FLAGS} -o out", "rows.csv", 0o600),
        (f"train rows.csv {FLAGS} -o out", "more.csv", 0o644),
        ("train more.csv --update model -o out", "model", 0o600),
        ("train more.csv --update model -o out", "more.csv", 0o600),
        ("train --update model --correct more.csv -o out", "more.csv", 0o600),
        ("train --update model --retrain -o out", "model", 0o600),
        ("train --update model --relabel fix.csv -o out", "fix.csv", 0o600),
        (f"evaluate rows.csv {FLAGS} --suspects out", "rows.csv", 0o600),
        ("predict model more.csv --keep debt -o out", "more.csv", 0o600),
        ("predict model more.csv --keep debt -o out", "model", 0o644),
        ("predict model more.csv --explain -o out", "model", 0o600),
        ("predict model more.csv -o out", "more.csv", 0o644),
    ],
)
def test_an_output_is_private_if_it_holds_rows_of_a_private_file(command, source, expected):
    Path(source).chmod(0o600)
    run(*command.split())
    assert mode("out") == expected


@pytest.mark.slow
def test_a_report_is_as_private_as_its_test_rows():
    Path("more.csv").chmod(0o640)
    tonari.evaluate("rows.csv", test="more.csv", **QUICK).save_report("out")
    assert mode("out") == 0o640


def test_a_model_remembers_that_its_source_was_private():
    Path("model").chmod(0o600)
    model = tonari.load("model", k=1)
    Path("model").unlink()
    changed = model.with_rows(loans(5).assign(customer=list("abcde"))).without_rows(["a"])
    for at, each in enumerate(
        [changed.with_labels(["b"], ["x"]), pickle.loads(pickle.dumps(model))]
    ):
        each.save(f"{at}")
        assert mode(f"{at}") == 0o600


def test_the_narrower_of_the_source_and_the_replaced_file_wins(caplog):
    assert written(file("old", 0o600), file("open", 0o644))[0] == 0o600
    assert written(file("old", 0o664), "open")[0] == 0o664
    assert not caplog.text
    assert written("old", file("closed", 0o400))[0] == 0o600
    assert "Fewer users may read old" in caplog.text


@needs_root
def test_rows_that_one_group_may_read_reach_no_other_group():
    ours, theirs = file("ours", 0o640, GROUP), file("theirs", 0o640, OTHER_GROUP)
    assert written("a", ours) == (0o640, GROUP)
    assert written("b", ours, theirs)[0] == 0o600
    assert written(file("c", 0o640, OTHER_GROUP), ours) == (0o600, OTHER_GROUP)
    assert written(file("d", 0o660, GROUP, USER), ours) == (0o660, GROUP)
    assert Path("d").stat().st_uid == USER


@needs_root
def test_a_group_that_cannot_be_kept_loses_its_rights(monkeypatch):
    def refuse(*_):
        raise PermissionError

    ours, old = file("ours", 0o640, GROUP), file("old", 0o664, GROUP)
    monkeypatch.setattr(os, "chown", refuse)
    assert written("new", ours)[0] == 0o600
    assert written(old)[0] == 0o644


def test_an_acl_is_kept_and_its_mask_is_not_taken_for_the_groups_right():
    entries = (0x01, 6, -1), (0x02, 4, USER), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr("model", "system.posix_acl_access", acl)
    except (AttributeError, OSError):
        pytest.skip("this disk has no ACLs")
    assert mode("model") == 0o640
    assert written(file("other", 0o640), "model")[0] == 0o600
    written("copy", "model")
    run("train", "more.csv", "--update", "model")
    assert {os.getxattr(name, "system.posix_acl_access") for name in ("model", "copy")} == {acl}


def test_a_folder_is_as_private_as_its_most_private_file():
    file("photos/.hidden", 0o600), file("photos/a.png", 0o644)
    assert written("a", "photos")[0] == 0o644
    file("photos/b.png", 0o600)
    assert written("b", "photos")[0] == 0o600
    with new_folder(Path("out").resolve(), Path("photos"), Access.of("photos")) as draft:
        assert mode(draft) == 0o700
        (draft / "part").touch()
    assert mode("out/part") == 0o600


def test_a_closed_folder_around_the_source_counts_outside_it(monkeypatch):
    monkeypatch.setattr(Path, "parents", property(lambda path: [path.parent]))  # pytest's is closed
    source, _ = file("closed/rows", 0o644), file("open/other", 0o644)
    source.parent.chmod(0o700)
    assert written("open/model", source)[0] == 0o600
    assert written("closed/model", source)[0] == 0o644


def test_nobody_else_can_open_a_draft():
    with replacing("out", PRIVATE) as draft:
        assert mode(draft.parent) & 0o077 == 0


@pytest.mark.parametrize("is_there", [False, True])
def test_the_cache_of_vectors_is_its_owners_alone(monkeypatch, is_there):
    monkeypatch.setenv("TONARI_CACHE", "cache")
    file("cache/vectors.sqlite" if is_there else "cache/other", 0o644)
    VectorCache(is_on=True).put({b"key": Entry(np.ones(2), "")})
    assert mode("cache/vectors.sqlite") == 0o600


def test_an_update_replaces_the_model_or_leaves_it_whole():
    Path("model").chmod(0o640)
    Path("link").symlink_to("model")
    run("train", "more.csv", "--update", "link")
    run("train", "yet-more.csv", "--update", "model", "-o", "link")
    assert (len(tonari.load("model").ids), mode("model")) == (280, 0o640)
    before = Path("model").read_bytes(), set(Path().iterdir())
    assert "already has" in error_of("train", "more.csv", "--update", "model")
    assert "Cannot read lost" in error_of("train", "more.csv", "--update", "lost")
    assert "-o" in error_of("train", "more.csv")
    assert (Path("model").read_bytes(), set(Path().iterdir())) == before


def test_two_updates_at_once_lose_neithers_rows(monkeypatch):
    save, has_met = tonari.Model.save, threading.Event()
    both_have_read = threading.Barrier(2, has_met.set)

    def late_save(model, path):
        """The first to read waits for the other, which finds the lock taken or else reads too."""
        if not has_met.is_set():
            both_have_read.wait(60)
        save(model, path)

    def waiting(_seconds):
        if not has_met.is_set():
            both_have_read.wait(60)

    monkeypatch.setattr(tonari.Model, "save", late_save)
    monkeypatch.setattr(atomic_files, "time", type("time", (), {"sleep": waiting}))
    with ThreadPoolExecutor(2) as pool:
        updates = (
            pool.submit(train, data=name, update="model") for name in ("more.csv", "yet-more.csv")
        )
        for update in list(updates):
            update.result()
    assert len(tonari.load("model").ids) == 280

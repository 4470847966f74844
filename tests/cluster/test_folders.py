import socket

import pandas as pd
import psutil
import pytest
from commands import error_of, result_of, run
from samples import loans

import tonari
from tonari.dask import folders

NEW = loans(300, seed=1).assign(account=range(2**60, 2**60 + 300))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tonari.train(loans(), reject_rate=0.1).save("model")
    (tmp_path / "new").mkdir()
    for number, start in enumerate(range(0, 325, 25)):  # the last is empty
        NEW[start : start + 25].to_parquet(f"new/part.{number}.parquet", row_group_size=10)


def assert_as_on_one_machine(address):
    flags = "model", "new", "--keep", "account", "--proba", "-k", 9
    counts = result_of("predict", *flags, "-o", "out", "--scheduler", address)
    run("predict", *flags, "-o", "single.parquet")
    found = pd.read_parquet("out")
    pd.testing.assert_frame_equal(found, pd.read_parquet("single.parquet"))
    assert found["account"].tolist() == NEW["account"].tolist()
    assert (counts["rows"], counts["rejected"]) == (300, found["rejected"].sum())


def test_a_folder_is_predicted_in_parts_and_in_order(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "PART_ROWS", 20)
    assert_as_on_one_machine(cluster.scheduler_address)
    assert len(list((tmp_path / "out").iterdir())) == 24


@pytest.mark.slow
def test_local_workers_open_no_port_and_end_at_a_fault(monkeypatch, tmp_path):
    own, ports, as_completed = psutil.Process(), [], folders.as_completed
    before = set(own.net_connections("all")), set(own.children())

    def watched(futures):
        for future in as_completed(futures):
            workers = set(own.children()) - before[1]
            found = {each for one in (own, *workers) for each in one.net_connections("all")}
            ports.append([each for each in found - before[0] if each.status == "LISTEN"])
            yield future

    monkeypatch.setattr(folders, "as_completed", watched)
    assert_as_on_one_machine("local")
    assert ports == [[]] * 12
    monkeypatch.setattr(folders, "as_completed", as_completed)
    NEW[:5].assign(income=1e300).to_parquet("new/part.0.parquet")
    flags = "-o", "failed", "--scheduler", "local", "--jobs", 1
    assert "part.0.parquet" in error_of("predict", "model", "new", *flags)
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("failed")]


def test_a_bad_part_is_named_and_leaves_no_output(cluster, tmp_path):
    NEW[:5].assign(income=1e300).to_parquet("new/part.7.parquet")
    before, address = set(tmp_path.iterdir()), cluster.scheduler_address
    assert "part.7.parquet" in error_of(
        "predict", "model", "new", "-o", "out", "--scheduler", address
    )
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("is_listening", [False, True], ids=["closed", "silent"])
@pytest.mark.slow
def test_a_scheduler_that_does_not_answer(monkeypatch, tmp_path, is_listening):
    monkeypatch.setattr(folders, "CONNECT_SECONDS", 1)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if is_listening:
            own.listen()
        address = "tcp://{}:{}".format(*own.getsockname())
        message = error_of("predict", "model", "new", "-o", "out", "--scheduler", address)
    assert f"No Dask scheduler answers at {address}" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("output", "message"), [("new", "exists"), ("new/out", "input folder")])
def test_the_input_is_never_overwritten(output, message):
    assert message in error_of("predict", "model", "new", "-o", output, "--scheduler", "local")


def test_numbers_and_their_intervals_are_predicted_as_on_one_machine(cluster):
    tonari.train(loans(), "income", distance="learned").save("model")
    flags = "model", "new", "--coverage", 0.8
    run("predict", *flags, "-o", "out", "--scheduler", cluster.scheduler_address)
    run("predict", *flags, "-o", "single.parquet")
    found = pd.read_parquet("out")
    pd.testing.assert_frame_equal(found, pd.read_parquet("single.parquet"))
    assert (found.lower < found.prediction).all()

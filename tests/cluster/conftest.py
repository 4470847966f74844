import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

PATIENT = {
    "distributed.comm.timeouts.connect": "10 minutes",
    "distributed.comm.timeouts.tcp": "10 minutes",
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1 hour",
}
# The cluster outlives its own tests, and by default watches itself many times a second.
RESTFUL = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "5s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Two worker processes of one thread each, which all tests share."""
    with (
        dask.config.set(PATIENT | RESTFUL),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as started,
    ):
        yield started


@pytest.fixture(scope="module")
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected

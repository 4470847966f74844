import gc
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import other_x86
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("commands")
# A shell's background jobs ignore Ctrl-C, and pass that on to the servers that tests must stop.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Compiling makes millions of objects, which frequent collections would walk again and again.
gc.set_threshold(100_000)

# Small work would otherwise stay in NumPy, or not, by which kernels earlier tests had compiled.
# test_handover.py covers that path.
os.environ["TONARI_COMPILE"] = "1"

# Each starts a browser, a cluster or a server, which alone takes several seconds.
SLOW_FIXTURES = {"browser", "cluster", "explore"}


def pytest_addoption(parser):
    parser.addoption("--as-processor", choices=other_x86.PROCESSORS, help=other_x86.__doc__)


def pytest_configure(config):
    if processor := config.getoption("--as-processor"):
        other_x86.pretend_to_be(processor)


@pytest.hookimpl(tryfirst=True)  # before -m selects by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def _browser_path(name):
    if path := shutil.which(name):
        return path
    is_required = os.environ.get("TONARI_REQUIRE_BROWSER")
    (pytest.fail if is_required else pytest.skip)(f"{name} is not on PATH")


@pytest.fixture(scope="module")  # its event loop would get in the way of other modules' loops
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=_browser_path("chromium"))


@pytest.fixture(scope="module")
def firefox(playwright):
    """This channel drives an ordinary Firefox, where the default needs Playwright's own build."""
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=_browser_path("firefox")
    )


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("TONARI_DATA"):
        pytest.skip("TONARI_DATA does not name the folder of public data sets")
    return Path(os.environ["TONARI_DATA"]).resolve()


def _uci_split(folder):
    train, test = (
        np.loadtxt(folder / f"{folder.name}.{part}", delimiter=",", dtype=np.int64)
        for part in ("tra", "tes")
    )
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


@pytest.fixture(scope="session")
def optdigits(data_folder):
    """X, y, X_test, y_test."""
    return _uci_split(data_folder / "optdigits")


@pytest.fixture(scope="session")
def pendigits(data_folder):
    """X, y, X_test, y_test."""
    return _uci_split(data_folder / "pendigits")

import signal
import subprocess
import sys

import pytest
from samples import loans


@pytest.fixture(scope="session")
def markup():
    return "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def table(tmp_path_factory, markup):
    path = tmp_path_factory.mktemp("explored") / "loans.csv"
    frame = loans().replace({"bad": markup}).rename(columns={"income": f"income {markup}"})
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def explore():
    """Starts the real command, and returns its address. Ctrl-C must end it quietly."""
    servers = []

    def start(*arguments):
        command = [sys.executable, "-m", "tonari", "explore", "--port", "0", "--no-browser"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        servers.append(subprocess.Popen([*command, *map(str, arguments)], **pipes))
        return next(word for word in servers[-1].stdout.readline().split() if "://" in word)

    yield start
    for server in servers:
        server.send_signal(signal.SIGINT)
    for server in servers:
        assert "Traceback" not in server.communicate(timeout=60)[1]
        assert server.returncode == 0


@pytest.fixture(scope="session")
def address(explore, table):
    return explore(table, "--id", "customer")

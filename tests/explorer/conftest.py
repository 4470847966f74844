import signal
import subprocess
import sys

import pytest
from pages import PATIENCE_MILLISECONDS, Explorer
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


@pytest.fixture
def errors():
    return []


@pytest.fixture
def any_browser(request):
    return request.getfixturevalue(getattr(request, "param", "browser"))


@pytest.fixture
def explorer(any_browser, address, errors):
    is_chromium = any_browser.browser_type.name == "chromium"
    page = any_browser.new_page(viewport={"width": 1400, "height": 950}, has_touch=is_chromium)
    page.set_default_timeout(PATIENCE_MILLISECONDS)

    def check_address(asked):
        if not asked.url.startswith(("http://127.0.0.1:", "data:")):
            errors.append(asked.url)

    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    for kind in ("pageerror", "dialog"):
        page.on(kind, lambda event: errors.append(event))
    page.on("request", check_address)
    yield Explorer(page, address)
    page.close()
    assert errors == []

import functools
import signal
import subprocess
import sys
import threading

import pytest
import uvicorn
from pages import PATIENCE_MILLISECONDS, Explorer
from samples import loans

import tonari
from tonari._utils import web
from tonari.explorer.admission import Admission
from tonari.explorer.app import new_app
from tonari.explorer.views.data import Data

OWN_ADDRESSES = "http://127.0.0.1:", "data:"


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


@pytest.fixture(scope="module")
def serve():
    """Serves some data from this process, which spares the seconds of a command's start."""
    running = []

    def start(data, **options):
        own = Data("data", functools.partial(tonari.evaluate, data), options)
        app, listener = new_app(own, admission := Admission()), web.listen(0)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        running.append((server, threading.Thread(target=server.run, args=[[listener]])))
        running[-1][1].start()
        return f"{web.address(listener)}?token={admission.token}"

    yield start
    for server, _ in running:
        server.should_exit = True
    for _, thread in running:
        thread.join()


@pytest.fixture
def errors():
    return []


@pytest.fixture(scope="module")
def tabs():
    """One tab for each browser. A new one for each test would cost more than most tests do."""
    return {}


@pytest.fixture
def any_browser(request):
    return request.getfixturevalue(getattr(request, "param", "browser"))


@pytest.fixture
def explorer(any_browser, tabs, address, errors):
    if (name := any_browser.browser_type.name) not in tabs:
        tabs[name] = any_browser.new_page(has_touch=name == "chromium")
    page = tabs[name]
    page.set_viewport_size({"width": 1400, "height": 950})
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    listeners = {
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "pageerror": lambda error: errors.append(error),
        "dialog": lambda dialog: errors.append(dialog),
        "request": lambda asked: asked.url.startswith(OWN_ADDRESSES) or errors.append(asked.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield Explorer(page, address)
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.mouse.move(0, 0)
    assert errors == []

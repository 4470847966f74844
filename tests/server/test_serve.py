"""The real command, on a port of this machine's loopback that it chooses itself."""

import http.client
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import error_of, result_of
from samples import loans

import tonari
from tonari.server import predict_request

pytestmark = pytest.mark.slow
TOKEN = "a token for tests"
HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
ROWS = json.loads(loans(40, seed=1).astype({"opened": str}).to_json(orient="records"))


class Server:
    def __init__(self, folder):
        rows = loans().assign(shop=["Kyoto", "Nara"] * 120)
        self.model = tonari.train(rows, "outcome", id="customer", tag="shop", scale="standard")
        self.path, self.log = folder / "model.tonari", folder / "log"
        self.model.save(self.path)
        command = "-m", "tonari", "serve", self.path, "--port", "0", "--allow-explanations"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["env", "--default-signal=HUP", sys.executable, *command],  # even under nohup
                env=os.environ | {"TONARI_TOKEN": TOKEN},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.port = int(self.process.stdout.readline().split("127.0.0.1:")[1].partition("/")[0])

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def ask(self, path="/predict", body=None, **headers):
        connection = self.connect()
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, content, HEADERS | headers)
        response = connection.getresponse()
        return response.status, json.load(response)

    def health_once(self, is_reached):
        deadline = time.monotonic() + 120
        while not is_reached(health := self.ask("/health")[1]):
            assert time.monotonic() < deadline, health
            time.sleep(0.02)
        return health


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("served"))
    yield started
    started.process.kill()
    started.process.wait()


def check_answers(server, write):
    data = write(json.dumps(ROWS), "rows.json")
    for body, flags in [
        ({}, []),
        ({"proba": True, "coverage": 0.8}, ["--proba", "--coverage=0.8"]),
        ({"explain": True, "where": {"shop": "Nara"}}, ["--explain", "--where=shop=Nara"]),
    ]:
        expected = result_of("predict", server.path, data, *flags)
        assert server.ask(body={"rows": ROWS, **body}) == (200, expected)
    assert server.ask(body={"rows": []}) == (200, {"predictions": []})
    assert server.ask("/model")[1]["columns"] == server.model.describe()["columns"]
    document = server.ask("/openapi.json")[1]
    schemas = document["components"]["schemas"]
    assert schemas["Request"]["properties"]["rows"]["items"] == {"$ref": "#/components/schemas/Row"}
    assert schemas["Row"]["required"] == ["income", "debt", "home", "opened"]
    answer = server.ask(body={"rows": ROWS[:1], "coverage": 0.8})[1]["predictions"][0]
    assert (
        set(schemas["Prediction"]["required"])
        < set(answer)
        < set(schemas["Prediction"]["properties"])
    )
    assert set(document["paths"]) == {"/predict", "/health", "/model"}


def check_requests_that_come_together(server):
    expected = server.ask(body={"rows": ROWS})[1]["predictions"]
    rows = [row if at % 7 else row | {"income": 1e300} for at, row in enumerate(ROWS)]
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda row: server.ask(body={"rows": [row]}), rows))
    for at, (status, reply) in enumerate(replies):
        assert reply == {"predictions": [expected[at]]} if at % 7 else status == 422


def check_refusals(server):
    for status, cause, request in [
        (400, "Invalid JSON", {"body": b'{"rows": ['}),
        (400, "Host", {"path": "/health", "Host": "example.test"}),
        (401, "token", {"path": "/model", "Authorization": "Bearer wrong"}),
        (401, "token", {"body": {"rows": ROWS}, "Authorization": ""}),
        (404, "Not Found", {"path": "/model.tonari"}),
        (413, "8,388,608 bytes", {"body": b"", "Content-Length": str(1 << 40)}),
        (413, "10,000 rows", {"body": {"rows": [{}] * (predict_request.MAX_ROWS + 1)}}),
        (415, "application/json", {"body": b"{}", "Content-Type": "text/plain"}),
        (422, "lacks the column 'debt'", {"body": {"rows": [{"income": 1}]}}),
        (422, "flat list", {"body": {"rows": ROWS, "where": {"shop": {"Nara": False}}}}),
        (422, "flat list", {"body": {"rows": ROWS, "where": {"shop": ["Nara", ["Kyoto"]]}}}),
        (422, "x…: Extra", {"body": {"rows": ROWS, "x" * 100_000: 1}}),
        (422, "no tag 'xxx", {"body": {"rows": ROWS, "where": {"x" * 100_000: 1}}}),
        (422, "no tag 'town'", {"body": {"rows": ROWS, "where": {"town": 1}}}),
    ]:
        found, reply = server.ask(**request)
        assert found == status
        assert cause in reply["error"]
        assert len(reply["error"]) < 300


def check_replacing_the_file(server):
    new, is_done, answers = server.model.with_labels(server.model.ids, "new"), threading.Event(), []

    def keep_asking():
        while not is_done.wait(0.005):
            answers.append(server.ask(body={"rows": ROWS[:1]}))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            server.path.write_bytes(server.path.read_bytes()[:-50])
            health = server.health_once(lambda health: health["status"] == "stale")
            assert "damaged" in health["error"]
            new.save(server.path)
            assert server.health_once(lambda health: health["loads"] == 2)["status"] == "ok"
        finally:
            is_done.set()
        asking.result()
    assert {status for status, _ in answers} == {200}
    assert server.ask(body={"rows": ROWS[:1]})[1]["predictions"][0]["prediction"] == "new"
    assert "Still serving the old model" in server.log.read_text()


def check_stopping(server):
    body, connection = json.dumps({"rows": ROWS}).encode(), server.connect()
    connection.request("POST", "/predict", body[:9], HEADERS | {"Content-Length": len(body)})
    silent = server.connect()
    silent.request("POST", "/predict", body[:9], HEADERS | {"Content-Length": len(body)})
    server.ask("/health")  # by its answer, the other requests are in hand
    server.process.send_signal(signal.SIGHUP)
    time.sleep(0.3)
    connection.send(body[9:])
    assert len(json.load(connection.getresponse())["predictions"]) == len(ROWS)
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.log.read_text()
    assert "graceful shutdown exceeded" not in server.log.read_text()


def test_the_life_of_a_server(server, write):
    """One test, since the steps change the server, and starting another takes seconds."""
    check_answers(server, write)
    check_requests_that_come_together(server)
    check_refusals(server)
    check_replacing_the_file(server)
    check_stopping(server)


def test_it_does_not_start_without_a_model_or_on_another_host_without_a_token(write, monkeypatch):
    monkeypatch.delenv("TONARI_TOKEN", raising=False)
    assert "not a Tonari model" in error_of("serve", write("a,b"), "--port", 0)
    assert "TONARI_TOKEN" in error_of("serve", write("a,b"), "--port", 0, "--host", "localhost")

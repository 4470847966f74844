"""What one client can hold: connections, time and work. The server runs on a thread."""

import asyncio
import contextlib
import http.client
import json
import socket
import threading

import numpy as np
import pytest
from samples import messages
from starlette.exceptions import HTTPException

import tonari
from tonari._utils import connections, progress, web
from tonari.server import answerer, predict_request, web_app, work
from tonari.server.watched_model import WatchedModel

WAIT_SECONDS = 120  # only a failing test waits so long
JSON = {"Content-Type": "application/json"}
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
HALVES = b"", HEAD, HEAD + b"Content-Length: 99999\r\n\r\n{"
LONG, SHORT = {"rows": [{"text": "rain " * 20_000}]}, {"rows": [{"text": "rain"}]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rows = messages(60)
    rows = rows.set_axis(["text", "label"], axis=1)
    tonari.train(rows, k=3).save(path := tmp_path_factory.mktemp("limits") / "model")
    return WatchedModel(str(path), {})


@pytest.fixture
def serve(model, monkeypatch):
    """Starts a server with other limits, and returns a maker of connections to it."""
    with contextlib.ExitStack() as stack:

        def start(**limits):
            usual = {"PATIENCE_SECONDS": 10 * WAIT_SECONDS, "LAST_PATIENCE_SECONDS": 0}
            for name, value in (usual | {"SWEEP_SECONDS": 0.01} | limits).items():
                monkeypatch.setattr(connections, name, value)
            listener = stack.enter_context(web.listen(0))
            app = web_app.new_app(model, web.LOOPBACK, None, allows_explanations=False)
            server, port = connections.Server(app, WAIT_SECONDS), listener.getsockname()[1]
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)

            def connect(sent=b""):
                made = http.client.HTTPConnection(web.LOOPBACK, port, timeout=WAIT_SECONDS)
                stack.callback(made.close)
                if isinstance(sent, dict):
                    made.request("POST", "/predict", json.dumps(sent), JSON)
                else:
                    made.send(sent)
                return made

            return connect

        yield start


@pytest.fixture
def endless(monkeypatch):
    """Makes a request with a long text work until it is stopped, or until `may_end` is set."""
    begun, stopped, may_end = (threading.Event() for _ in range(3))
    values_of = answerer.values_of

    def slowly(predictor, rows):
        if rows == LONG["rows"]:
            begun.set()
            try:
                while not may_end.wait(0.005):
                    progress.reporter(1)(0)
            finally:
                stopped.set()
        return values_of(predictor, rows)

    monkeypatch.setattr(answerer, "values_of", slowly)
    yield begun, stopped, may_end
    may_end.set()


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        return connection.sock.recv(1) == b""
    return True


def health(connection):
    connection.request("GET", "/health")
    return json.load(connection.getresponse())["status"]


def test_a_silent_client_is_dropped_but_one_that_waits_for_its_answer_is_not(serve, endless):
    connect, (begun, _, may_end) = serve(PATIENCE_SECONDS=0.5), endless
    waiting = connect(LONG)
    assert begun.wait(WAIT_SECONDS)
    silent = list(map(connect, HALVES))
    assert all(map(is_closed, silent))
    may_end.set()
    assert waiting.getresponse().status == 200


def test_a_byte_now_and_then_keeps_no_connection_open(serve):
    dripping = serve(PATIENCE_SECONDS=0.1)(HALVES[2])
    dripping.sock.settimeout(0.02)
    for _ in range(5000):
        with contextlib.suppress(TimeoutError):
            with contextlib.suppress(ConnectionError):
                dripping.send(b" ")
            if is_closed(dripping):
                return
    pytest.fail("it is still open")


def test_a_client_that_does_not_read_its_reply_is_dropped(serve, monkeypatch):
    is_dropped, drop = threading.Event(), connections._Pool._drop
    monkeypatch.setattr(connections._Pool, "_drop", lambda *own: (drop(*own), is_dropped.set()))
    monkeypatch.setattr(answerer, "answer_alike", lambda *_: [["0" * (1 << 26)]])
    reply = serve(PATIENCE_SECONDS=0.5)(SHORT).getresponse()
    assert is_dropped.wait(WAIT_SECONDS)
    with pytest.raises((ConnectionError, http.client.IncompleteRead)):
        reply.read()


def test_the_longest_idle_give_way_to_new_clients(serve, caplog):
    connect = serve(MAX_CONNECTIONS=8)
    idle = [connect(HALVES[at % 3]) for at in range(60)]
    assert (health(connect()), connect(SHORT).getresponse().status) == ("ok", 200)
    assert all(map(is_closed, idle[:50]))
    assert not caplog.text


def test_half_sent_bodies_hold_bounded_memory(serve):
    connect = serve(MAX_HELD_BYTES=100_000)
    first, _ = (connect(HALVES[2] + b" " * 60_000) for _ in range(2))
    assert is_closed(first)


def test_a_busy_server_says_so_and_keeps_room_for_health(serve, endless):
    connect = serve(MAX_HELD_BYTES=120_000)
    connect(LONG)
    assert endless[0].wait(WAIT_SECONDS)
    refused = connect(SHORT).getresponse()
    assert (refused.status, refused.getheader("Retry-After")) == (503, "1")
    assert health(connect()) == "ok"


def test_large_work_holds_up_no_small_request_and_stops_when_its_client_leaves(serve, endless):
    connect, (begun, stopped, _) = serve(), endless
    leaving = connect(LONG)
    assert begun.wait(WAIT_SECONDS)
    assert connect(SHORT).getresponse().status == 200
    assert not stopped.is_set()
    leaving.sock.shutdown(socket.SHUT_RDWR)
    assert stopped.wait(WAIT_SECONDS)


def test_a_small_question_whose_client_has_left_is_not_answered(model, monkeypatch):
    async def ask_two():
        asker, predictor = answerer.Answerer(), model.served.predictor
        left, stayed = (
            asyncio.ensure_future(
                asker.ask(predictor, question(rows=[{"text": text}]), work.Work(0, 0))
            )
            for text in ("left", "stayed")
        )
        await asyncio.sleep(0)
        left.cancel()
        return await stayed

    monkeypatch.setattr(answerer, "answer_alike", lambda _, asked: [[len(asked)]] * len(asked))
    assert asyncio.run(ask_two()) == [1]


def question(**body):
    return predict_request.parse(json.dumps(body), allows_explanations=True)


def test_a_request_is_judged_by_its_work(monkeypatch):
    X = np.arange(2000.0)[:, None]
    predictor = tonari.train(X, np.arange(2000) // 2, k=1, scale="none", task="classify")._predictor
    work.checked_work(predictor, question(rows=[[0]] * 10_000), 50_000)
    with pytest.raises(HTTPException, match=r"413.*limit is 3,000,000.*at most 2,9\d\d such rows"):
        work.checked_work(predictor, question(rows=[[0]] * 10_000, proba=True), 50_000)
    work.checked_work(predictor, question(rows=[[0]] * 2_900, proba=True), 14_500)
    monkeypatch.setattr(answerer, "MAX_REPLY_BYTES", 50_000)
    with pytest.raises(HTTPException, match=r"413.*at most 2 such rows"):
        answerer.answer(predictor, question(rows=[[0]] * 3, proba=True))

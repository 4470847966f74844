import http.client
import json
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest
from commands import error_of
from starlette.requests import Request

import tonari
from tonari.explorer import truth
from tonari.explorer.admission import Admission

SCENE = {"problem": "moons", "overlap": 1, "n": 50, "seed": 0}
MAP = {"scene": SCENE, "rule": {}, "k": 3, "resolution": 40}
JSON = {"Content-Type": "application/json"}


def cookie_for(address):
    """What a visit to this address earns, if anything."""
    connection = http.client.HTTPConnection((parts := urlsplit(address)).netloc)
    connection.request("GET", f"/?{parts.query}")
    with connection.getresponse() as reply:
        return reply.getheader("Set-Cookie", "")


def ask(address, path, body=None, headers=JSON):
    headers = {"Cookie": cookie_for(address).partition(";")[0]} | headers
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, content, headers)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def test_it_listens_on_this_machine_alone(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert ask(address, "/_api/classify/regions", MAP)[0] == 200


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (MAP | {"k": 0}, 422, "must be at least 1"),
        (MAP | {"k": "3"}, 422, "“k”"),
        (MAP | {"resolution": 10**6}, 422, "“resolution”"),
        (MAP | {"scene": SCENE | {"n": 10**9}}, 422, "“n”"),
        (MAP | {"scene": SCENE | {"overlap": float("nan")}}, 422, "“overlap”"),
        (MAP | {"scene": SCENE | {"problem": "../x"}}, 422, "two-gaussians"),
        (MAP | {"scene": SCENE | {"added": [[0, 0, 9]]}}, 422, "classes are 0 to 1"),
        (MAP | {"scene": SCENE | {"added": [[0, 0, 0]] * 501}}, 422, "“added”"),
        (MAP | {"scene": SCENE | {"removed": list(range(48))}}, 422, "must stay"),
        (MAP | {"path": "loans.csv"}, 422, "“path”"),
        ("{", 422, "Invalid JSON"),
        (" " * 70_000, 413, "at most 65,536 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_request_gets_a_reason(address, body, status, reason):
    found = ask(address, "/_api/classify/regions", body)
    assert found[0] == status
    assert reason in found[1]


def test_rows_and_axes_are_bounded(address):
    assert ask(address, "/_api/data/row", {"x": 0, "y": 1, "row": 240})[0] == 422
    assert ask(address, "/_api/data/mark", {"row": 240, "action": "remove"})[0] == 422
    assert ask(address, "/_api/data/scatter", {"x": 0, "y": 99, "with_map": False})[0] == 422


def test_other_sites_are_refused(address):
    assert ask(address, "/", headers={"Host": "example.org"})[0] == 400
    assert ask(address, "/_api/data/overview", {}, JSON | {"Host": "example.org"})[0] == 400
    assert ask(address, "/_api/data/overview", {}, {"Content-Type": "text/plain"})[0] == 415


def test_the_data_needs_the_token_and_the_lessons_do_not(address):
    assert {"HttpOnly", "SameSite=strict"} < set(cookie_for(address).split("; "))
    bare, name = address.partition("?")[0], cookie_for(address).partition("=")[0]
    for other, headers in [
        (bare, JSON),
        (f"{bare}?token=", JSON),
        (f"{address}%C3%A9", JSON),
        (bare, JSON | {"Cookie": f"{name}=é"}),
    ]:
        for route in ("overview", "errors", "scatter", "row", "rows", "marks", "mark", "file"):
            assert ask(other, f"/_api/data/{route}", {}, headers)[0] == 403
    assert ask(address, "/_api/data/overview", {})[0] == 200
    assert ask(bare, "/_api/classify/regions", MAP)[0] == 200


def test_the_address_that_a_browser_is_started_with_works_once():
    def visit(token):
        scope = {"type": "http", "path": "/", "query_string": f"token={token}".encode()}
        return admission.welcome(Request(scope | {"headers": []})).headers.get("set-cookie", "")

    ticket = (admission := Admission()).ticket
    assert admission.token in visit(ticket)
    assert not visit(ticket)
    assert admission.token in visit(admission.token)


def test_no_path_in_a_request_is_read(address, table):
    assert ask(address, "/main.js")[0] == 200
    for path in ("/../app.py", "/%2e%2e/app.py", "/lib/../main.js", str(table), f"/{table}"):
        assert ask(address, path)[0] == 404


def test_a_busy_port_gets_a_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in error_of("explore", "--port", port, "--no-browser")


@pytest.mark.parametrize("options", [{}, {"ties": "reject", "reject_distance": 0.4}], ids=str)
def test_the_true_error_of_every_k_is_the_problems_own(options):
    problem, ks = tonari.datasets.problem("moons"), np.array([1, 4, 25])
    classifier = tonari.KNeighborsClassifier(**options).fit(*problem.sample(150, 0))
    found = truth.true_errors(problem, classifier, ks)[0]
    expected = [problem.generalisation_error(classifier.set_params(n_neighbors=k)) for k in ks]
    np.testing.assert_allclose(found, expected, atol=0.005)

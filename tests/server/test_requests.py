"""What a request may hold, with no server running."""

import json

import pytest
from samples import blobs, houses, loans
from starlette.exceptions import HTTPException

import tonari
from tonari.server import predict_request
from tonari.server.answerer import answer

ROW = {"income": 5e4, "debt": None, "home": "owns", "opened": "2021-01-02"}
OPTIONS = {"k": 3, "scale": "standard"}


@pytest.fixture(scope="module")
def model():
    return tonari.train(loans(), **OPTIONS)


def asked(model, rows, **more):
    question = predict_request.parse(json.dumps({"rows": rows, **more}), allows_explanations=False)
    return list(map(json.loads, answer(model._predictor, question)))


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def test_a_row_may_be_spelt_as_in_a_file(model):
    other = {"INCOME": "50,000.00", "debt": "NA", "home": " Owns", "opened": "2 Jan 2021", "x": [1]}
    assert asked(model, [other]) == asked(model, [ROW | {"x": nested(5)}])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROW | {"income": "much"}, "Row 2 has 'much' in column 'income', which takes a number"),
        (ROW | {"income": True}, "true or false in column 'income'"),
        (ROW | {"income": float("inf")}, "'inf' in column 'income'"),
        (ROW | {"income": 10**400}, "in column 'income'"),
        (ROW | {"home": ["owns"]}, "a list in column 'home', which takes text"),
        (ROW | {"opened": 5}, "column 'opened', which takes a date"),
        ({"income": 1}, "Row 2 lacks the column 'debt', 'home', 'opened'"),
        ("/etc/hostname", "Row 2 is '/etc/hostname'; send an object"),
    ],
)
def test_a_wrong_row_is_named(model, row, message):
    with pytest.raises(ValueError, match=message):
        asked(model, [ROW, row])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("[]", 422, "should be an object"),
        ('{"rows": "model.csv"}', 422, "rows: Input should be a valid"),
        ('{"rows": [], "probabilities": true}', 422, "probabilities: Extra"),
        ('{"rows": [], "coverage": 1}', 422, "coverage: Input should be less than 1"),
        ('{"rows": [], "explain": true}', 403, "--allow-explanations"),
        (json.dumps({"rows": [{"x": nested(6)}]}), 422, "8 levels"),
        ('{"rows": ' + "[" * 100_000, 422, "8 levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_body_gets_its_status_and_cause(body, status, cause):
    with pytest.raises(HTTPException) as refused:
        predict_request.parse(body, allows_explanations=False)
    assert refused.value.status_code == status
    assert cause in refused.value.detail


def test_a_model_of_arrays_takes_lists():
    X, y = blobs()
    model, first = tonari.train(X, y, **OPTIONS), X[0].tolist()
    found = asked(model, [first, {"vector": first}, dict(zip("abcd", first, strict=True))])
    assert [each["prediction"] for each in found] == model.predict(X[[0, 0, 0]]).tolist()
    for row, cause in (([1, 2], "has 2 values"), ([1, 2, "3", 4], "'3' as value 3")):
        with pytest.raises(ValueError, match=cause):
            asked(model, [row])


def test_a_number_comes_with_its_interval():
    model, row = tonari.train(houses(200), "price", **OPTIONS), houses(1).to_dict("records")
    (found,) = asked(model, row, coverage=0.8)
    assert [found["lower"], found["upper"]] == model.predict_interval(row, 0.8)[0].tolist()

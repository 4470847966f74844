"""The OpenAPI description of the routes, with the columns of the model that is being served."""

from typing import Any, TypeAlias

from tonari import __version__
from tonari.model.contents import Contents
from tonari.server.questions import MAX_BODY_BYTES, MAX_DEPTH, MAX_ROWS, Question

Json: TypeAlias = dict[str, Any]

_NUMBER = {"type": ["number", "null"]}
_LABEL = {"type": ["string", "number", "boolean", "null"]}
_CELLS = {
    "number": _NUMBER,
    "date": {"type": ["string", "null"], "examples": ["2024-05-31"]},
    "photo": {"type": "string", "contentEncoding": "base64"},
}
_REFUSALS = {
    400: "The body is not JSON, or the Host header is not this machine's.",
    403: "Explanations are not allowed.",
    413: f"The body has over {MAX_BODY_BYTES:,} bytes or {MAX_ROWS:,} rows.",
    415: "The Content-Type is not application/json.",
    422: f"A field, column or value is wrong, or the body is over {MAX_DEPTH} levels deep.",
}


def _object(required: Json, **optional: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": required | optional}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _row(contents: Contents) -> Json:
    schema = contents.encoder.schema
    if schema.width:
        return _list(_NUMBER) | {"minItems": schema.width, "maxItems": schema.width}
    return _object({column.name: _CELLS.get(column.kind, _LABEL) for column in schema.columns})


def _prediction(contents: Contents) -> Json:
    always = {"prediction": _LABEL, "rejected": {"type": "boolean"}}
    explained: Json = {"explanation": {"type": "string"}, "neighbors": _list({"type": "object"})}
    if contents.options.is_regression:
        return _object(always | {"spread": _NUMBER}, lower=_NUMBER, upper=_NUMBER, **explained)
    found = _object(always | {"confidence": _NUMBER}, prediction_set=_list(_LABEL), **explained)
    return found | {"patternProperties": {"^proba_": _NUMBER}}


def describe(contents: Contents, *, needs_token: bool) -> Json:
    """The document that /openapi.json gives."""
    error = _content(_object({"error": {"type": "string"}}))

    def operation(name: str, summary: str, answer: Json, refusals: dict[int, str]) -> Json:
        refusals = refusals | ({401: "The token is missing or wrong."} if needs_token else {})
        responses = {str(status): {"description": why, **error} for status, why in refusals.items()}
        responses["200"] = {"description": summary, **_content(answer)}
        return {"operationId": name, "summary": summary, "responses": responses}

    question = Question.model_json_schema()
    question["properties"]["rows"]["items"] = _row(contents)
    predictions = _object({"predictions": _list(_prediction(contents))})
    predict = operation("predict", "A prediction for each row, in order.", predictions, _REFUSALS)
    health = {
        "status": {"enum": ["ok", "stale"]},
        "error": {"type": ["string", "null"]},
        "loads": {"type": "integer"},
        "loaded_at": {"type": "string", "format": "date-time"},
    }
    readings = {
        "health": ("Whether the model is that of the file.", _object(health)),
        "model": ("The model's settings, columns and classes.", {"type": "object"}),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tonari", "version": __version__},
        "paths": {
            "/predict": {
                "post": predict | {"requestBody": {"required": True, **_content(question)}}
            },
            **{f"/{name}": {"get": operation(name, *each, {})} for name, each in readings.items()},
        },
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if needs_token else [],
    }

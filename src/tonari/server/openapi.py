"""The OpenAPI description of the routes, with the columns of the model that is being served."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from tonari import __version__
from tonari.encoding.schema import DATE, NUMBER, PHOTO, Schema
from tonari.model.contents import Contents
from tonari.server.predict_request import MAX_BODY_BYTES, MAX_DEPTH, MAX_ROWS, PredictRequest
from tonari.server.responses import Health, Refusal, predictions_model
from tonari.server.work import MAX_WORK

Json: TypeAlias = dict[str, Any]

_CELLS = {
    NUMBER: float | None,
    DATE: Annotated[str | None, Field(examples=["2024-05-31"])],
    PHOTO: Annotated[str, Field(json_schema_extra={"contentEncoding": "base64"})],
}
_REFUSALS = {
    400: "The body is not JSON, or the Host header is not this machine's.",
    403: "Explanations are not allowed.",
    413: f"Over {MAX_BODY_BYTES:,} bytes, {MAX_ROWS:,} rows or {MAX_WORK:,} units of work.",
    415: "The Content-Type is not application/json.",
    422: f"A field, column or value is wrong, or the body is over {MAX_DEPTH} levels deep.",
    503: "Too many requests are in hand. Try again.",
}


def _request_model(schema: Schema) -> type[BaseModel]:
    """The model of a request, with this model's columns."""
    columns: dict[str, Any] = {
        f"column_{at}": (_CELLS.get(kind, str | float | bool | None), Field(alias=name, title=name))
        for at, (name, kind) in enumerate(schema.columns)
    }
    vector = Annotated[list[float | None], Field(min_length=schema.width, max_length=schema.width)]
    row: Any = vector if schema.width else create_model("Row", **columns)
    rows = list[row], Field(max_length=MAX_ROWS)
    return create_model("Request", __base__=PredictRequest, rows=rows)


def describe(contents: Contents, *, needs_token: bool) -> Json:
    """The document that /openapi.json gives."""
    request, predictions = (
        _request_model(contents.encoder.schema),
        predictions_model(contents.target),
    )
    references, schemas = models_json_schema(
        [(model, "validation") for model in (request, predictions, Health, Refusal)],
        ref_template="#/components/schemas/{model}",
    )

    def content(model: type[BaseModel] | None) -> Json:
        schema = references[model, "validation"] if model else {"type": "object"}
        return {"content": {"application/json": {"schema": schema}}}

    def operation(
        name: str, summary: str, answer: type[BaseModel] | None, refusals: dict[int, str]
    ) -> Json:
        refusals = refusals | ({401: "The token is missing or wrong."} if needs_token else {})
        responses = {
            str(code): {"description": why, **content(Refusal)} for code, why in refusals.items()
        }
        responses["200"] = {"description": summary, **content(answer)}
        return {"operationId": name, "summary": summary, "responses": responses}

    predict = operation("predict", "A prediction for each row, in order.", predictions, _REFUSALS)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tonari", "version": __version__},
        "paths": {
            "/predict": {"post": predict | {"requestBody": {"required": True, **content(request)}}},
            "/health": {
                "get": operation("health", "Whether the model is that of the file.", Health, {})
            },
            "/model": {"get": operation("model", "Its settings, columns and classes.", None, {})},
        },
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if needs_token else [],
    }

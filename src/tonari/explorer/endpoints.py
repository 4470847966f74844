"""Turns a function from a question to an answer into a route that checks what it is sent."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tonari._utils import web
from tonari._utils.notices import shortened
from tonari.explorer.admission import REFUSAL, Admission
from tonari.explorer.questions import Question
from tonari.explorer.wire import Answer, plain

Answerer: TypeAlias = Callable[[Any], Answer]  # its one parameter is annotated with a Question

MAX_BODY_BYTES = 1 << 16
NOBODY_WAITS = 499
_FAULTS = {
    "greater_than": "It must be above {gt:,}.",
    "greater_than_equal": "It must be at least {ge:,}.",
    "less_than": "It must be below {lt:,}.",
    "less_than_equal": "It must be at most {le:,}.",
    "too_long": "There is room for {max_length:,}.",
}


def _parsed(kind: type[Question], body: bytes) -> Question:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        names = [part for part in fault["loc"] if isinstance(part, str)]
        if not names:
            raise HTTPException(422, web.faults_in_words(error)) from None
        why = fault["msg"].removeprefix("Value error, ") if fault["type"] == "value_error" else ""
        why = _FAULTS.get(fault["type"], "").format(**fault.get("ctx", {})) or why
        name = shortened(names[-1])
        message = f"The address sets “{name}” to something that this page cannot use. {why}"
        raise HTTPException(422, message.strip()) from None


def _reply(answer: Answerer, question: Question) -> Response:
    try:
        return JSONResponse(plain(answer(question)))
    except ValueError as error:  # the library's refusals name their cause
        raise HTTPException(422, str(error)) from None


def route(path: str, answer: Answerer, admission: Admission | None = None) -> Route:
    """Make a POST route that parses the `Question` that `answer` takes, and returns JSON."""
    (parameter,) = inspect.signature(answer).parameters.values()

    async def endpoint(request: Request) -> Response:
        if admission and not admission.admits(request):
            raise HTTPException(403, REFUSAL)
        try:
            question = _parsed(parameter.annotation, await web.json_body(request, MAX_BODY_BYTES))
            return await web.unless_abandoned(
                request, web.on_thread(lambda: _reply(answer, question))
            )
        except ClientDisconnect:
            return Response(status_code=NOBODY_WAITS)

    return Route(path, endpoint, methods=["POST"])

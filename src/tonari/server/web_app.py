"""The routes, and running them."""

import asyncio
import contextlib
import socket
import sys
from collections.abc import AsyncIterator
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tonari._utils import connections, web
from tonari.api.model import Model
from tonari.model.predictor import Predictor
from tonari.options.keywords import with_keywords
from tonari.server import openapi, predict_request
from tonari.server.answerer import Answerer
from tonari.server.guard import Guard, refusal
from tonari.server.responses import Health
from tonari.server.watched_model import WatchedModel
from tonari.server.work import Work, checked_work

MAX_BRIEF_BYTES = 1 << 16  # a longer body is parsed on a thread
GRACE_SECONDS = 60  # for the requests in hand at SIGTERM
SWITCH_SECONDS = 0.0005  # a small request takes the GIL many times, and waits this long for each


async def _refused(_request: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


def new_app(
    model: WatchedModel, host: str, token: str | None, *, allows_explanations: bool
) -> Starlette:
    """Make the web app, which watches the model's file while it runs."""
    answerer, parsing = Answerer(), asyncio.Lock()

    def judged(predictor: Predictor, body: bytes) -> tuple[predict_request.PredictRequest, Work]:
        question = predict_request.parse(body, allows_explanations=allows_explanations)
        return question, checked_work(predictor, question, len(body))

    async def records_for(predictor: Predictor, body: bytes) -> list[str]:
        if len(body) <= MAX_BRIEF_BYTES:
            return await answerer.ask(predictor, *judged(predictor, body))
        async with parsing:  # it holds the GIL, so more at once would only stall the loop
            question, work = await web.on_thread(lambda: judged(predictor, body))
        return await answerer.ask(predictor, question, work)

    async def predict(request: Request) -> Response:
        try:
            body = await web.json_body(request, predict_request.MAX_BODY_BYTES)
            records = await web.unless_abandoned(request, records_for(model.served.predictor, body))
        except ValueError as error:  # the library's refusals name their cause
            return refusal(422, with_keywords(str(error)))
        except ClientDisconnect:
            return refusal(400, "The request was cut short.")
        return Response(f'{{"predictions": [{", ".join(records)}]}}', media_type="application/json")

    async def health(_request: Request) -> Response:
        _, loads, loaded_at, error = model.served
        return JSONResponse(
            Health(
                status="stale" if error else "ok", error=error, loads=loads, loaded_at=loaded_at
            ).model_dump()
        )

    def describe(_request: Request) -> Response:
        return JSONResponse(Model(model.served.predictor).describe())

    def description(_request: Request) -> Response:
        contents = model.served.predictor.contents
        return JSONResponse(openapi.describe(contents, needs_token=token is not None))

    @contextlib.asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        watching = asyncio.create_task(model.watch())
        yield
        watching.cancel()

    return Starlette(
        routes=[
            Route("/predict", predict, methods=["POST"]),
            Route("/health", health),
            Route("/model", describe),
            Route("/openapi.json", description),
        ],
        middleware=[Middleware(Guard, host=host, token=token)],
        exception_handlers={HTTPException: _refused},
        lifespan=lifespan,
    )


def run(app: Starlette, listener: socket.socket) -> None:
    """Serve until a signal comes, and then finish the requests in hand."""
    sys.setswitchinterval(SWITCH_SECONDS)
    connections.Server(app, GRACE_SECONDS).run_until_stopped(listener)

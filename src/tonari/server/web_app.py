"""The routes, and running them."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tonari._utils import web
from tonari.model.model import Model
from tonari.options.keywords import with_keywords
from tonari.server import openapi, predict_request
from tonari.server.answerer import Answerer
from tonari.server.guard import Guard, refusal
from tonari.server.responses import Health
from tonari.server.watched_model import WatchedModel

MAX_BRIEF_BYTES = 1 << 16  # a longer body is parsed on a thread
GRACE_SECONDS = 60  # for the requests in hand at SIGTERM


async def _refused(_request: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


def new_app(
    model: WatchedModel, host: str, token: str | None, *, allows_explanations: bool
) -> Starlette:
    """Make the web app, which watches the model's file while it runs."""
    answerer = Answerer()
    parse = partial(predict_request.parse, allows_explanations=allows_explanations)

    async def predict(request: Request) -> Response:
        try:
            body = await web.json_body(request, predict_request.MAX_BODY_BYTES)
            is_brief = len(body) <= MAX_BRIEF_BYTES
            question = parse(body) if is_brief else await run_in_threadpool(parse, body)
            records = await answerer.ask(model.served.predictor, question)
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
        middleware=[Middleware(Guard, host, token)],
        exception_handlers={HTTPException: _refused},
        lifespan=lifespan,
    )


def run(app: Starlette, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests in hand."""
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    try:
        server.run([listener])
    except (KeyboardInterrupt, SystemExit):  # it raises the signal again, once it has finished
        if not server.should_exit:
            raise

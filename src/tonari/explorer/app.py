"""The routes, and the guards around them."""

import contextlib
import uuid
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tonari._utils.web import OWN_NAMES
from tonari.explorer import endpoints
from tonari.explorer.admission import REFUSAL, Admission
from tonari.explorer.compiler_status import Compiling
from tonari.explorer.views import classify, digits, distance, limits, search
from tonari.explorer.views.data import Data

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would leave old modules beside new ones
}


def _page_routes(admission: Admission) -> list[Route]:
    """One route for each file, listed once, so that no request's text ever becomes a path."""
    files = {f"/{path.relative_to(STATIC).as_posix()}": path for path in STATIC.rglob("*.*")}
    files["/"] = files.pop("/index.html")

    def serving(path: Path) -> Callable[[Request], Response]:
        def reply(request: Request) -> Response:
            if path == files["/"] and "token" in request.query_params:
                return admission.welcome(request)
            return Response(path.read_bytes(), 200, PAGE_HEADERS, MEDIA_TYPES[path.suffix])

        return reply

    return [Route(url, serving(path)) for url, path in files.items() if path.suffix in MEDIA_TYPES]


def new_app(data: Data | None, admission: Admission) -> Starlette:
    """Make the explorer's web app. With `data`, it has a view of that too, for those admitted."""
    own = (data.routes() if data else {}).items()
    routes = [endpoints.route(f"/_api/{name}", answer, admission) for name, answer in own]
    for view in (classify, distance, search, digits, limits):
        routes += (endpoints.route(f"/_api/{name}", answer) for name, answer in view.ROUTES.items())
    compiler, run = Compiling(), uuid.uuid4().hex  # by `run`, a page notices a restart

    async def status(request: Request) -> Response:
        has_data = data is not None and admission.admits(request)
        refusal = REFUSAL if data and not has_data else None
        return JSONResponse(
            compiler.status() | {"has_data": has_data, "refusal": refusal, "run": run}
        )

    @contextlib.asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        with compiler.watched():
            yield

    return Starlette(
        routes=[*routes, Route("/_api/status", status), *_page_routes(admission)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=OWN_NAMES)],
        lifespan=lifespan,
    )

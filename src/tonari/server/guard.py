"""Decides who may ask: this machine under its own name, or whoever has the token."""

import hashlib
import hmac
import os

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tonari._utils.notices import shortened
from tonari._utils.web import LOOPBACK, OWN_NAMES
from tonari.server.responses import Refusal

TOKEN_VARIABLE = "TONARI_TOKEN"
MAX_MESSAGE = 2000  # characters, whatever part of a request it repeats


def token_for(host: str) -> str | None:
    """The token in the environment, which any host but the loopback must have."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and host != LOOPBACK:
        raise ValueError(
            f"--host {host} needs a token, since other machines may reach it. Put a long, random "
            f"one in {TOKEN_VARIABLE}; clients then send it as 'Authorization: Bearer TOKEN'."
        )
    return token or None


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    printable = shortened(message, MAX_MESSAGE).encode(errors="backslashreplace").decode()
    return JSONResponse(Refusal(error=printable).model_dump(), status, headers)


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not show the token's."""
    return hashlib.sha256(token).digest()


class Guard:
    """Checks each request before any route sees it."""

    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._checks_host = app, host == LOOPBACK
        self._token = token and _digest(os.fsencode(token))

    def _refusal(self, headers: Headers) -> Response | None:
        name = headers.get("host", "").partition(":")[0].lower()
        if self._checks_host and name not in OWN_NAMES:
            return refusal(400, f"The Host header must be {' or '.join(OWN_NAMES)}.")
        if not self._token:
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(_digest(given.strip().encode("latin-1")), self._token)
        if is_right and scheme.lower() == "bearer":
            return None
        message = "Send this server's token, as 'Authorization: Bearer TOKEN'."
        return refusal(401, message, {"WWW-Authenticate": "Bearer"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

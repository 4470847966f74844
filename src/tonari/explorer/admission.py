"""Keeps DATA from other users of the machine: a token in the address earns a cookie."""

import hmac
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

COOKIE_SECONDS = 400 * 24 * 3600  # the most that browsers allow; the token ends with the server
REFUSAL = "To see your data, open the address that “tonari explore” printed."


def _is_same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _cookie_name(request: Request) -> str:
    """A browser shares cookies among a host's ports, and two explorers may run at once."""
    return f"tonari-{request.url.port}"


class Admission:
    """`token` is printed. `ticket` works once, since any user can list a browser's arguments."""

    def __init__(self) -> None:
        self.token, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    def admits(self, request: Request) -> bool:
        return _is_same(request.cookies.get(_cookie_name(request), ""), self.token)

    def welcome(self, request: Request) -> Response:
        """Trade the token for a cookie, and take it out of the address, which keeps its view."""
        given, reply = request.query_params["token"], RedirectResponse(".", 303)
        if _is_same(given, self.ticket):
            given, self.ticket = self.token, secrets.token_urlsafe(24)
        if _is_same(given, self.token):
            name = _cookie_name(request)
            reply.set_cookie(name, self.token, COOKIE_SECONDS, httponly=True, samesite="strict")
        return reply

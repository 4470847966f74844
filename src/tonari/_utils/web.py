"""What the explorer and the server both need: a port, and checks and threads for requests."""

import asyncio
import errno
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from tonari._utils import progress
from tonari._utils.notices import shortened

Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"
# Another name means that some site has pointed its own at this machine, to read the answers.
OWN_NAMES = LOOPBACK, "localhost"
SHOWN_FAULTS = 3


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    """Open the port, so that a client may connect before serving starts. 0 is any port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise OSError(f"Cannot listen on {host}: {error}. See --host.") from None
        is_busy = error.errno == errno.EADDRINUSE
        cause = "is in use, perhaps by another Tonari" if is_busy else f"is closed to you ({error})"
        raise OSError(
            f"Port {port} {cause}. Choose another with --port, or any free one with --port 0."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


async def json_body(request: Request, max_bytes: int) -> bytes:
    """The body of a request that says it is JSON. A long one is refused before it has all come."""
    # A page of another site can post a form here, but JSON only with this server's consent.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise HTTPException(415, "Send the request as application/json, in its Content-Type.")
    too_long = HTTPException(413, f"A request may hold at most {max_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_long
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise too_long
    return bytes(body)


async def unless_abandoned(request: Request, work: Awaitable[Result]) -> Result:
    """Await the work for a request whose body has been read, and cancel it if the client leaves."""
    task, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    hang_up.add_done_callback(lambda _: task.cancel())
    try:
        return await task
    except asyncio.CancelledError:
        if hang_up.done():
            raise ClientDisconnect from None
        raise
    finally:
        hang_up.cancel()


async def on_thread(work: Callable[[], Result]) -> Result:
    """Run work that, once this is cancelled, stops at its next report of progress."""
    is_cancelled = threading.Event()

    def stop_if_cancelled(_done: int, _total: int, _stage: str) -> None:
        if is_cancelled.is_set():
            raise ClientDisconnect

    with progress.watching(stop_if_cancelled):  # the task and its thread copy this context
        running = asyncio.ensure_future(run_in_threadpool(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        is_cancelled.set()
        await asyncio.gather(running, return_exceptions=True)  # it keeps its turn until it ends
        raise


def faults_in_words(error: ValidationError) -> str:
    """The first few faults of a request, each after the name of its field."""
    reasons = []
    for fault in error.errors(include_input=False)[:SHOWN_FAULTS]:
        names = [part for part in fault["loc"] if isinstance(part, str)] or ["The request"]
        reason = fault["msg"].removeprefix("Value error, ").removesuffix(".")
        reasons.append(f"{shortened(names[-1])}: {reason}.")
    return " ".join(reasons)

"""Runs a web app, and bounds what its clients can hold: time, connections and memory.

Uvicorn times out nothing before the first request is whole, and its own limit on connections would
let idle ones shut out the rest. So a connection that waits for its client has a deadline here, and
the one that has waited longest gives way to a new one.
"""

import asyncio
import signal
import socket
import sys
import time
from typing import Any

import uvicorn
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

PATIENCE_SECONDS, LAST_PATIENCE_SECONDS = 10.0, 2.0  # the second holds once the server is stopping
MIN_BYTES_A_SECOND = 1 << 13  # a client that keeps up this rate is waited for
MAX_CONNECTIONS, MAX_HELD_BYTES = 1000, 1 << 29  # the bytes are those of requests and replies
MAX_WORKING_SHARE = 0.75  # of each; the rest is room for /health
SWEEP_SECONDS = 0.25
ACCEPTED_AT_ONCE = 16
SPARE_FILES = 128  # for the program's own, and for connections that are not yet counted


def _max_connections() -> int:
    if sys.platform != "win32":
        import resource

        if (files := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) != resource.RLIM_INFINITY:
            return min(MAX_CONNECTIONS, max(files - SPARE_FILES, files // 4))
    return MAX_CONNECTIONS


class _Connection(asyncio.Protocol):
    """Stands before Uvicorn's protocol, and sees what comes and goes."""

    def __init__(self, pool: "_Pool", http: asyncio.Protocol) -> None:
        self._pool, self._http = pool, http
        self.deadline, self.received, self.unsent = 0.0, 0, 0

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.ends = tuple(
            (transport.get_extra_info(end) or ())[:2] for end in ("peername", "sockname")
        )
        self._http.connection_made(transport)
        self._pool.open[self.ends] = self
        self._pool.wait_for(self)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)
        self._pool.hold(self, self.received + len(data), self.unsent)

    def connection_lost(self, error: Exception | None) -> None:
        self._pool.forget(self)
        self._http.connection_lost(error)

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()


class _Pool:
    """The open connections. As a web app, it notes when the server is at work for each."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._most, self._bytes = app, _max_connections(), 0
        self.open: dict[object, _Connection] = {}
        self._waiting: dict[_Connection, None] = {}  # for their clients; the longest first
        self.patience = PATIENCE_SECONDS

    def _load(self, connections: int, held_bytes: int) -> float:
        return max(connections / self._most, held_bytes / MAX_HELD_BYTES)

    def _drop(self, connection: _Connection) -> None:
        self.forget(connection)
        connection.transport.abort()

    def forget(self, connection: _Connection) -> None:
        if self.open.get(connection.ends) is connection:
            del self.open[connection.ends]
            self._waiting.pop(connection, None)
            self._bytes -= connection.received + connection.unsent

    def hold(self, connection: _Connection, received: int, unsent: int) -> None:
        """Note the bytes of a request and of its reply. Those that moved earn the client time."""
        if self.open.get(connection.ends) is not connection:
            return
        moved = max(0, received - connection.received) + max(0, connection.unsent - unsent)
        connection.deadline += moved / MIN_BYTES_A_SECOND
        self._bytes += received + unsent - connection.received - connection.unsent
        connection.received, connection.unsent = received, unsent
        while self._waiting and self._load(len(self.open), self._bytes) > 1:
            self._drop(next(iter(self._waiting)))

    def wait_for(self, connection: _Connection) -> None:
        if self.open.get(connection.ends) is connection:
            self._waiting.pop(connection, None)
            self._waiting[connection] = None
            self.hold(connection, 0, connection.transport.get_write_buffer_size())
            connection.deadline = time.monotonic() + self.patience

    def _work_for(self, connection: _Connection) -> None:
        if self._load(len(self.open), self._bytes) > MAX_WORKING_SHARE:
            held = [each.received for each in self.open.values() if each not in self._waiting]
            if self._load(len(held), sum(held)) > MAX_WORKING_SHARE:
                raise HTTPException(503, "The server is busy. Try again.", {"Retry-After": "1"})
        self._waiting.pop(connection, None)

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            now = time.monotonic()
            for connection in list(self._waiting):
                self.hold(
                    connection, connection.received, connection.transport.get_write_buffer_size()
                )
                connection.deadline = min(connection.deadline, now + self.patience)
                if connection.deadline < now:
                    self._drop(connection)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (connection := self.open.get((scope.get("client"), scope.get("server")))):
            return await self._app(scope, receive, send)

        async def watched_receive() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                self._work_for(connection)
            return message

        async def watched_send(message: Message) -> None:
            self.wait_for(connection)
            await send(message)

        await self._app(scope, watched_receive, watched_send)


class Server(uvicorn.Server):
    """Serves until SIGTERM, SIGHUP or Ctrl-C, and then gives the requests in hand some seconds."""

    def __init__(self, app: ASGIApp, grace_seconds: int) -> None:
        self._pool = pool = _Pool(app)
        protocol: Any = lambda **settings: _Connection(pool, AutoHTTPProtocol(**settings))  # noqa: E731
        config = uvicorn.Config(
            pool,
            http=protocol,
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            backlog=ACCEPTED_AT_ONCE,
            timeout_graceful_shutdown=grace_seconds,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._sweeping = asyncio.create_task(self._pool.sweep())
        # asyncio has one number for both: how many it accepts at once, and how many may queue.
        for listener in sockets or ():
            listener.listen(socket.SOMAXCONN)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._pool.patience = LAST_PATIENCE_SECONDS
        await super().shutdown(sockets)

    def run_until_stopped(self, listener: socket.socket) -> None:
        # Windows has no SIGHUP, and nohup has set it to be ignored.
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: setattr(self, "should_exit", True))
        try:
            self.run([listener])
        except (KeyboardInterrupt, SystemExit):  # it raises the signal again, once it has finished
            if not self.should_exit:
                raise

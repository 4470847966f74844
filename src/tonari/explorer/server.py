"""Serves the explorer on this machine alone."""

import errno
import socket
import warnings

import uvicorn
from starlette.applications import Starlette

HOST = "127.0.0.1"
GRACE_SECONDS = 1  # for answers that are under way at Ctrl-C


def listen(port: int) -> socket.socket:
    """Open the port, so that a browser may connect before `serve` starts. 0 is any port."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        is_busy = error.errno == errno.EADDRINUSE
        cause = (
            "is in use, perhaps by another explorer" if is_busy else f"is closed to you ({error})"
        )
        raise OSError(
            f"Port {port} {cause}. Choose another with --port, or any free one with --port 0."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def serve(app: Starlette, listener: socket.socket) -> None:
    """Serve the app until Ctrl-C."""
    # The samplers warn of a lost class, which the page shows by itself.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"tonari\.explorer\.")
    config = uvicorn.Config(
        app, ws="none", log_level="error", timeout_graceful_shutdown=GRACE_SECONDS
    )
    uvicorn.Server(config).run([listener])

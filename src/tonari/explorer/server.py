"""Serves the explorer on this machine alone."""

import socket
import warnings

import uvicorn
from starlette.applications import Starlette

GRACE_SECONDS = 1  # for answers that are under way at Ctrl-C


def serve(app: Starlette, listener: socket.socket) -> None:
    """Serve the app until Ctrl-C."""
    # The samplers warn of a lost class, which the page shows by itself.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"tonari\.explorer\.")
    config = uvicorn.Config(
        app, ws="none", log_level="error", timeout_graceful_shutdown=GRACE_SECONDS
    )
    uvicorn.Server(config).run([listener])

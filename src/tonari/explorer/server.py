"""Serves the explorer on this machine alone."""

import socket
import warnings

from starlette.applications import Starlette

from tonari._utils import connections

GRACE_SECONDS = 1  # for answers that are under way at Ctrl-C


def serve(app: Starlette, listener: socket.socket) -> None:
    """Serve the app until Ctrl-C."""
    # The samplers warn of a lost class, which the page shows by itself.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"tonari\.explorer\.")
    connections.Server(app, GRACE_SECONDS).run_until_stopped(listener)

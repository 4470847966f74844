"""The `tonari explore` command."""

import functools
import threading
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer

import tonari
from tonari.cli import flags, terminal
from tonari.options.definitions import FOR_TRAINING

DEFAULT_PORT = 8707


@flags.with_flags(*FOR_TRAINING)
def explore(
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="Anything that evaluate reads.")
    ] = None,
    port: flags.Port = DEFAULT_PORT,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the address, and open nothing.")
    ] = False,
    test: Annotated[str | None, typer.Option(metavar="DATA", help="As for evaluate.")] = None,
    **options: Any,
) -> None:
    """See and play with k-NN in a browser, on made-up points or on your own data."""
    from tonari._utils import web
    from tonari.explorer import server

    with terminal.errors_as_messages(), web.listen(port) as listener:
        from tonari.explorer.admission import Admission
        from tonari.explorer.app import new_app
        from tonari.explorer.views.data import Data

        own = None
        if data is None:
            flags.refuse(options | ({"test": test} if test else {}), "needs DATA to apply to.")
        else:
            with terminal.activity():
                evaluate = functools.partial(tonari.evaluate, data, test=test)
                own = Data(Path(data).name or data, evaluate, options)
        app, address = new_app(own, admission := Admission()), web.address(listener)
        tokens = admission.token, admission.ticket
        printed, opened = (f"{address}?token={each}" if own else address for each in tokens)
        print(f"The explorer is at {printed} (Ctrl-C stops it)", flush=True)
        if not no_browser:
            # On a thread, since `open` waits for a text-mode browser to end.
            threading.Thread(target=webbrowser.open, args=[opened], daemon=True).start()
        server.serve(app, listener)

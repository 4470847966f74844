"""The `tonari serve` command."""

from typing import Annotated, Any

import typer

from tonari.cli import flags, terminal
from tonari.options.definitions import DECIDING, SEARCHING

DEFAULT_PORT = 8708


@flags.with_flags(DECIDING, SEARCHING, reads_data=False)
def serve(
    model: flags.ModelFile,
    port: flags.Port = DEFAULT_PORT,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Any other needs a token, in TONARI_TOKEN."),
    ] = "127.0.0.1",
    allow_explanations: Annotated[
        bool,
        typer.Option("--allow-explanations", help="Let requests see the nearest training rows."),
    ] = False,
    **options: Any,
) -> None:
    """Answer POST /predict over HTTP, and switch to the new model whenever the file is replaced."""
    with terminal.errors_as_messages():
        from tonari._utils import web
        from tonari.server import guard

        token = guard.token_for(host)
        with terminal.activity(work=None):
            from tonari.server import web_app
            from tonari.server.watched_model import WatchedModel

            watched = WatchedModel(model, options)
            routes = web_app.new_app(watched, host, token, allows_explanations=allow_explanations)
            with web.listen(port, host) as listener:
                print(f"Serving at {web.address(listener)} (Ctrl-C stops it)", flush=True)
                web_app.run(routes, listener)

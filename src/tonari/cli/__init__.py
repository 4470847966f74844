"""The `tonari` command. Heavy libraries load inside each command, so that --help is instant."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

import tonari
from tonari.cli.clean import duplicates, match, outliers
from tonari.cli.evaluate import evaluate
from tonari.cli.explore import explore
from tonari.cli.info import info
from tonari.cli.predict import predict
from tonari.cli.serve import serve
from tonari.cli.train import train

GC_THRESHOLD = 50_000  # new objects between collections

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(tonari.__version__)
        raise typer.Exit


@app.callback()
def _commands(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Fast, exact k-nearest-neighbour classification."""


for command in (evaluate, train, predict, info, serve, explore, match, duplicates, outliers):
    app.command()(command)


def main() -> None:
    # Imports and the compiler make objects by the million, which the collector would walk again and
    # again, and once more on the way out.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    # As an exception, so that drafts of output files are removed on the way out.
    for each in signal.Signals:
        # Windows has no SIGHUP, and nohup has set it to be ignored.
        if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, lambda number, _frame: sys.exit(128 + number))
    app(prog_name="tonari")

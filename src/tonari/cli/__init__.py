"""The `tonari` command. Heavy libraries load inside each command, so that --help is instant."""

import dataclasses
import json
from typing import Annotated

import typer

import tonari
from tonari.cli import terminal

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


@app.command()
def evaluate(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A numeric CSV, a folder of MNIST-style IDX files, or 'digits'."
        ),
    ],
    test: Annotated[
        str | None,
        typer.Option(
            metavar="DATA",
            help="Rows to test on. By default, a folder's t10k files or else a quarter of DATA.",
        ),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The label's column: its name or, with no header, its number from 1. "
            "By default, the last.",
        ),
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="K", help="How many neighbours vote.")] = 5,
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="Where to search.")] = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Fit a classifier, and report how it does on rows that it has not seen."""
    with terminal.errors_as_messages(), terminal.activity():
        from tonari.assessment import assess, hold_out
        from tonari.data.sources import read_sources

        train, held_out = read_sources(data, test, label)
        for notice in train.notices + (held_out.notices if held_out else ()):
            terminal.notify(notice)
        result = assess(*((train, held_out) if held_out else hold_out(train)), k, device)
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
    else:
        from tonari.cli.summary import print_summary

        print_summary(result)


def main() -> None:
    app(prog_name="tonari")

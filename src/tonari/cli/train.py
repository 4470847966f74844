"""The `tonari train` command."""

import json
from typing import Annotated, Any

import typer

import tonari
from tonari._utils.writing import check_output
from tonari.cli import flags, terminal
from tonari.model.options import FOR_TRAINING


def _updated(path: str, data: str, options: dict[str, Any]) -> "tonari.Model":
    label, reading = options.pop("label", None), flags.split_off_reading(options)
    running = {name: options.pop(name) for name in ("jobs", "device") if name in options}
    flags.refuse(options, "cannot change with --update, which keeps the model's settings.")
    return tonari.load(path, **running).with_rows(data, label, **reading)


@flags.with_flags(*FOR_TRAINING)
def train(
    data: flags.Data,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")
    ],
    update: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Add DATA to this model, and keep its settings."),
    ] = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Choose the distance and the vote, fit on all rows, and save the model."""
    with terminal.errors_as_messages():
        check_output(output, [data, update])
        with terminal.activity():
            model = (
                tonari.train(data, **options) if update is None else _updated(update, data, options)
            )
            described = model.describe()
            model.save(output)
        if as_json:
            print(json.dumps(described | {"output": output}))
        else:
            from tonari.cli.summary import print_training

            print_training(described, output)

"""The `tonari train` command."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import typer

import tonari
from tonari._utils.atomic_files import check_output, locked
from tonari._utils.file_access import Access
from tonari._utils.notices import counted
from tonari.cli import flags, terminal
from tonari.options.definitions import FOR_TRAINING


def _updated(
    path: str, data: str | None, remove: str | None, relabel: str | None, options: dict[str, Any]
) -> "tonari.Model":
    """Remove first and add last, so that a row can be replaced under its own ID."""
    from tonari.data.options import ReadOptions
    from tonari.model import change_files, storage
    from tonari.model.predictor import Predictor

    reading = flags.split_off_reading(options)
    adding = flags.split_off(options, ("label", "id"))
    running = flags.split_off(options, ("jobs", "device", "embed"))
    flags.refuse(options, "cannot change with --update, which keeps the model's settings.")
    if data is None:
        flags.refuse(adding, "needs DATA to apply to.")
        if remove is None and relabel is None:
            raise ValueError("--update has nothing to change; give DATA, --remove or --relabel.")
    contents = storage.read_file(path)
    contents = contents.changed(access=contents.access & Access.of(relabel))
    versions = [tonari.Model(Predictor(contents).with_options(running))]
    if remove is not None:
        ids = change_files.read_ids(remove, ReadOptions(**reading), contents)
        versions.append(versions[-1].without_rows(ids))
        terminal.notify(f"Removed {counted(len(contents.rows) - len(versions[-1].ids), 'row')}.")
    if relabel is not None:
        ids, labels = change_files.read_labels(relabel, ReadOptions(**reading), contents)
        versions.append(versions[-1].with_labels(ids, labels))
        terminal.notify(f"Relabelled {counted(len(set(ids)), 'row')}.")
    if data is not None:
        versions.append(versions[-1].with_rows(data, **adding, **reading))
    versions[-1].notices[:] = dict.fromkeys(each for model in versions for each in model.notices)
    return versions[-1]


@flags.with_flags(*FOR_TRAINING)
def train(
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="The file to write; by default that of --update.",
        ),
    ] = None,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=flags.DATA_HELP)] = None,
    update: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Change this model's rows, and keep its settings."),
    ] = None,
    remove: Annotated[
        str | None, typer.Option(metavar="FILE", help="With --update: the IDs of rows to remove.")
    ] = None,
    relabel: Annotated[
        str | None, typer.Option(metavar="FILE", help="With --update: a table of id and label.")
    ] = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Choose the distance and the vote, fit on all rows, and save the model."""
    with terminal.errors_as_messages():
        if (output := output or update) is None:
            raise ValueError("Name the model file to write with -o, or a model to --update.")
        is_in_place = update is not None and Path(update).resolve() == Path(output).resolve()
        check_output(output, [data, remove, relabel, None if is_in_place else update])
        takes_turns = is_in_place and Path(output).is_file()
        with terminal.activity(), locked(output) if takes_turns else contextlib.nullcontext():
            if update is not None:
                model = _updated(update, data, remove, relabel, options)
            elif remove is not None or relabel is not None:
                raise ValueError("--remove and --relabel change a model; name it with --update.")
            elif data is None:
                raise ValueError("Name the DATA to train on, or a model to --update.")
            else:
                model = tonari.train(data, **options)
            described = model.describe()
            model.save(output)
        if as_json:
            print(json.dumps(described | {"output": output}))
        else:
            from tonari.cli.summary import print_training

            print_training(described, output)

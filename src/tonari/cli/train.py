"""The `tonari train` command."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import tonari
from tonari._utils import progress
from tonari._utils.atomic_files import check_output, locked
from tonari._utils.file_access import Access
from tonari._utils.notices import Notices, counted, listed
from tonari.cli import flags, terminal
from tonari.options.definitions import FOR_TRAINING


class _Update(NamedTuple):
    """What `--update` is to do, in this order. So a row can be replaced under its own ID."""

    remove: str | None
    relabel: str | None
    data: str | None
    correct: str | None
    retrain: bool


def _updated(path: str, update: _Update, options: dict[str, Any]) -> "tonari.Model":
    import numpy as np

    from tonari.data.options import ReadOptions
    from tonari.model import change_files, changes, row_ids, storage
    from tonari.model.predictor import Predictor

    reading = flags.split_off_reading(options)
    adding = flags.split_off(options, ("label", "id", "weight"))
    running = flags.split_off(options, ("jobs", "device", "embed"))
    if not update.retrain:
        flags.refuse(options, "cannot change with --update, which keeps the model's settings.")
    if update.data is None and update.correct is None:
        flags.refuse(adding, "needs DATA to apply to.")
    if not any(update):
        raise ValueError(
            "--update has nothing to change; give DATA, --remove, --relabel, --correct or "
            "--retrain."
        )
    progress.begin("Updating the model")
    contents, notices, taught = storage.read_file(path), Notices(is_logged=not update.retrain), []
    contents = contents.changed(access=contents.access & Access.of(update.relabel))
    if update.retrain:  # the old k must not stand in the way of a large removal
        contents = contents.changed(options=contents.options.changed(k=1, coverage=None))
    predictor = Predictor(contents).with_options(running)
    if update.remove is not None:
        ids = change_files.read_ids(update.remove, ReadOptions(**reading), contents)
        predictor = changes.without_rows(predictor, ids, notices)
        terminal.notify(f"Removed {counted(len(contents.rows) - predictor.size, 'row')}.")
    if update.relabel is not None:
        ids, labels = change_files.read_labels(update.relabel, ReadOptions(**reading), contents)
        predictor = changes.with_labels(predictor, ids, labels, notices)
        taught += row_ids.rows_of(predictor.contents, ids)
        terminal.notify(f"Relabelled {counted(len(set(ids)), 'row')}.")
    label, given = adding.pop("label", None), adding | reading
    if update.data is not None:
        new = changes.read_rows(predictor.contents, update.data, label, given, notices)
        taught.append(predictor.size + np.arange(len(new)))
        predictor = changes.with_rows(predictor, new, notices)
    if update.correct is not None:
        new = changes.read_rows(predictor.contents, update.correct, label, given, notices)
        predictor = changes.with_corrections(predictor, new, notices)
        ids = predictor.contents.ids[predictor.contents.corrections[: len(new)][::-1]]
        terminal.notify(f"Made {counted(len(new), 'correction')}, with the ID {listed(ids)}.")
    if update.retrain:
        from tonari.api.functions import retrained

        earlier, notices = notices, Notices()
        notices.add(*(each for each in earlier if not each.code.startswith("stale-")))
        predictor = retrained(predictor, options, notices)
    if taught:
        changes.remark_on_answers(predictor, np.unique(np.concatenate(taught)), notices)
    return tonari.Model(predictor, notices)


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
    correct: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="With --update: rows that must get their own label."),
    ] = None,
    retrain: Annotated[
        bool,
        typer.Option("--retrain", help="With --update: then train anew from the model's rows."),
    ] = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Choose the distance and the vote, fit on all rows, and save the model."""
    with terminal.errors_as_messages():
        if (output := output or update) is None:
            raise ValueError("Name the model file to write with -o, or a model to --update.")
        is_in_place = update is not None and Path(update).resolve() == Path(output).resolve()
        check_output(output, [data, remove, relabel, correct, None if is_in_place else update])
        takes_turns = is_in_place and Path(output).is_file()
        with terminal.activity(), locked(output) if takes_turns else contextlib.nullcontext():
            if update is not None:
                model = _updated(update, _Update(remove, relabel, data, correct, retrain), options)
            elif remove or relabel or correct or retrain:
                raise ValueError(
                    "--remove, --relabel, --correct and --retrain change a model; name it with "
                    "--update."
                )
            elif data is None:
                raise ValueError("Name the DATA to train on, or a model to --update.")
            else:
                model = tonari.train(data, **options)
            progress.begin("Saving the model")
            described = model.describe()
            model.save(output)
        if as_json:
            print(json.dumps(described | {"output": output}))
        else:
            from tonari.cli.summary import print_training

            print_training(described, output)

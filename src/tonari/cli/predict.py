"""The `tonari predict` command."""

import json
from typing import Annotated, Any

import typer

from tonari._utils.atomic_files import check_output
from tonari.cli import flags, terminal
from tonari.options.definitions import DECIDING, SEARCHING


def _predict_here(
    path: str, data: str, output: str | None, as_json: bool, extras: Any, options: dict[str, Any]
) -> dict[str, int]:
    from tonari.data.options import ReadOptions
    from tonari.model import storage, table_writers
    from tonari.model.predictions import Answering
    from tonari.model.predictor import Predictor

    write = table_writers.writer_for(output or (".json" if as_json else ".csv"))
    reading = ReadOptions(**flags.split_off_reading(options))
    predictor = Predictor(storage.read_file(path)).with_options(options)
    answering = Answering(predictor, extras)
    batches = answering.predictions(data, reading)
    terminal.write_or_print(lambda to: write(batches, to), output, extras.access(path, data))
    return answering.counts


@flags.with_flags(DECIDING, SEARCHING)
def predict(
    model: flags.ModelFile,
    data: flags.Data,
    output: flags.Output = None,
    keep: flags.Keep = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the vote in words, and the neighbours.")
    ] = False,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE",
            help="Only training rows with this tag vote. Repeat it for more.",
        ),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Only training rows with each row's own tag vote."),
    ] = None,
    neighbors: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Write a line for each of the N nearest rows."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Write only the N likeliest rows, or the highest."),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS|local",
            help="Run on a Dask cluster. DATA and -o are then folders of Parquet files.",
        ),
    ] = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Write a prediction, its confidence and whether it was rejected, for each row."""
    with terminal.errors_as_messages():
        if output is not None and scheduler is None:
            check_output(output, [model, data])
        with terminal.activity(work=None):
            from tonari.model import tags
            from tonari.model.predictions import Extras

            extras = Extras(
                keep=keep or (),
                proba=proba,
                explain=explain,
                where=tags.from_flags(where or ()),
                coverage=options.get("coverage"),
                same=same or (),
                neighbors=neighbors,
                top=top,
            )
            if scheduler is None:
                counts = _predict_here(model, data, output, as_json, extras, options)
            else:
                from tonari.dask.folders import predict_folder

                if output is None:
                    raise ValueError(
                        "--scheduler writes a folder of Parquet files; name it with -o."
                    )
                refused = {"top": top} if top else flags.split_off_reading(options)
                flags.refuse(refused, "is not for --scheduler.")
                counts = predict_folder(model, data, output, scheduler, extras, options)
        if output is not None and as_json:
            print(json.dumps(counts | {"output": output}))
        elif output is not None:
            terminal.notify(
                "Wrote {rows:,} predictions, of which {rejected:,} are rejects.".format(**counts)
            )

"""The `tonari evaluate` command."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import tonari
from tonari._utils.atomic_files import check_output
from tonari._utils.checks import check_choice
from tonari._utils.notices import counted
from tonari.cli import flags, terminal
from tonari.options.definitions import FOR_TRAINING, REPORT_ROWS, TESTING


@flags.with_flags(*FOR_TRAINING, TESTING)
def evaluate(
    data: flags.Data,
    test: Annotated[
        str | None,
        typer.Option(
            metavar="DATA", help="Rows to test on. By default, DATA's own, or some of it."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="MODEL", help="Train nothing, and score this model on DATA."
        ),
    ] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE.html", help="Write a page of charts and examples.")
    ] = None,
    report_rows: Annotated[
        str | None,
        typer.Option(metavar="worst|none", help="With none, the report shows no one's row."),
    ] = None,
    suspects: Annotated[
        str | None,
        typer.Option(metavar="FILE.csv", help="Write the suspect labels, for train --relabel."),
    ] = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Train on some rows, and report how the model does on rows that it has not seen."""
    with terminal.errors_as_messages():
        if report_rows is not None:
            check_choice("--report-rows", report_rows, REPORT_ROWS)
            if report is None:
                raise ValueError("--report-rows needs a --report to apply to.")
        for output in (report, suspects):
            if output is not None:
                check_output(output, [data, test, model])
        with terminal.activity():
            found = tonari.evaluate(data, test=test, model=model, **options)
            if suspects is not None:
                count = counted(found.save_suspects(suspects), "suspect label")
                terminal.notify(f"Wrote {count} to {suspects}.")
            if report is not None:
                found.save_report(report, Path(data).name or data, rows=report_rows or "worst")
                terminal.notify(f"Wrote the report to {report}.")
        if as_json:
            print(json.dumps(found.to_dict()))
        else:
            from tonari.cli.summary import print_evaluation

            print_evaluation(found.to_dict())

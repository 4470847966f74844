"""The `tonari match`, `tonari duplicates` and `tonari outliers` commands."""

import json
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeAlias

import typer

import tonari
from tonari._utils.atomic_files import check_output
from tonari._utils.file_access import Access
from tonari._utils.notices import counted
from tonari.cli import flags, terminal
from tonari.options.definitions import FOR_CLEANING

_On: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="A column to compare; in match, also LEFT=RIGHT. Repeat it for more. By default, all.",
    ),
]
_Exact: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column in which rows must agree. Repeat it for more."),
]
_Threshold: TypeAlias = Annotated[
    float | None,
    typer.Option(
        metavar="RATIO", help="From 0, for equal rows alone, to 1. By default, the data sets it."
    ),
]


def _plain(cells: Any) -> Any:
    """A frame's column as an array, with None for missing text."""
    return cells.to_numpy() if cells.dtype.kind in "biuf" else cells.to_numpy(object, na_value=None)


def _write(
    find: Callable[[], Any], inputs: list[str | None], output: str | None, as_json: bool
) -> dict[str, Any]:
    """Write a function's table, and return its summary."""
    with terminal.errors_as_messages():
        from tonari.model import table_writers

        write = table_writers.writer_for(output or ".csv", "results")
        if output is not None:
            check_output(output, inputs)
        with terminal.activity(work="Searching"):
            frame = find()
            table = {name: _plain(cells) for name, cells in frame.items()}
            if output is not None or not as_json:
                terminal.write_or_print(partial(write, [table]), output, Access.of(*inputs))
        if as_json and output is None:
            records = map(json.loads, table_writers.json_records([table]))
            print(json.dumps(frame.attrs | {"results": list(records)}))
        elif as_json:
            print(json.dumps(frame.attrs | {"output": output}))
        return dict(frame.attrs)


@flags.with_flags(*FOR_CLEANING)
def match(
    left: Annotated[str, typer.Argument(metavar="LEFT", help="The rows to find matches for.")],
    right: Annotated[str, typer.Argument(metavar="RIGHT", help="The rows to look among.")],
    output: flags.Output = None,
    count: Annotated[
        int, typer.Option("-k", metavar="K", help="How many right rows to list for each.")
    ] = 1,
    on: _On = None,
    exact: _Exact = None,
    pairs: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Known matches, as left_id and right_id, to fit to."),
    ] = None,
    threshold: _Threshold = None,
    keep: flags.Keep = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Give each left row its nearest right rows, and say whether each is the same thing."""
    options |= {"on": on, "exact": exact, "pairs": pairs, "threshold": threshold, "keep": keep}
    found = _write(
        lambda: tonari.find_matches(left, right, k=count, **options),
        [left, right, pairs],
        output,
        as_json,
    )
    rows = counted(found["rows"], "left row")
    terminal.notify(
        f"Matched {found['matched']:,} of {rows}, at --threshold {found['threshold']:.2f}."
    )
    if held := found["held_out"]:
        precision = "undefined" if held["precision"] is None else f"{held['precision']:.1%}"
        terminal.notify(
            f"On {held['pairs']:,} known pairs, each held out: precision {precision}, recall "
            f"{held['recall']:.1%}. Rows that have no match are not tested."
        )


@flags.with_flags(*FOR_CLEANING)
def duplicates(
    data: flags.Data,
    output: flags.Output = None,
    on: _On = None,
    exact: _Exact = None,
    threshold: _Threshold = None,
    keep: flags.Keep = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Group the rows that are the same thing, and mark one of each group to keep."""
    options |= {"on": on, "exact": exact, "threshold": threshold, "keep": keep}
    found = _write(lambda: tonari.find_duplicates(data, **options), [data], output, as_json)
    groups, rows = counted(found["groups"], "group"), counted(found["rows"], "row")
    terminal.notify(
        f"Found {groups} of duplicates, at --threshold {found['threshold']:.2f}. "
        f"{found['duplicates']:,} of {rows} can go."
    )


@flags.with_flags(*FOR_CLEANING)
def outliers(
    data: flags.Data,
    output: flags.Output = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Normal rows to judge against. It adds a p-value."),
    ] = None,
    keep: flags.Keep = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Rank the rows by how odd they are, and name the columns that make each so."""
    options |= {"reference": reference, "keep": keep}
    found = _write(
        lambda: tonari.find_outliers(data, **options), [data, reference], output, as_json
    )
    terminal.notify(f"Ranked {counted(found['rows'], 'row')}, the oddest first.")

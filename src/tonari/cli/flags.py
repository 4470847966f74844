"""Makes the flags that commands share from the definitions of the options."""

import functools
import inspect
import typing
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeAlias

import typer

from tonari._utils.option_fields import Option, flag, options_of
from tonari.data.options import READING, ReadOptions
from tonari.options.definitions import COLUMNS, Options, names_in

DATA_HELP = (
    "A table (CSV, TSV, Parquet, Excel, ARFF), a LIBSVM or .npz file, a folder of IDX files, a "
    "folder or zip of images, 'digits' or 'noisy-digits'."
)
Data: TypeAlias = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelFile: TypeAlias = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file from tonari train.")
]
Port: TypeAlias = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="Where to listen; 0 takes any free port.")
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Output: TypeAlias = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .tsv, .parquet, .feather, .json or .jsonl file. "
        "By default, CSV goes to standard output.",
    ),
]
Keep: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column to carry through. Repeat it for more."),
]

# In Python it is an argument, and no option.
_LABEL = Option(
    COLUMNS, "COLUMN", "The column to predict, by name or number. By default, the last.", None, None
)


def _spelling(name: str) -> str:
    return "--header/--no-header" if name == "header" else flag(name)


def _parameter(name: str, annotation: Any, described: Option) -> inspect.Parameter:
    kind = next((t for t in (bool, int, float) if annotation in (t, t | None)), str)
    is_repeated = typing.get_origin(annotation) is tuple
    option = typer.Option(
        _spelling(name),
        metavar=described.metavar,
        help=described.help,
        rich_help_panel=described.group,
    )
    annotated = Annotated[(list[str] if is_repeated else kind) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotated
    )


def with_flags(
    *groups: str, reads_data: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the flags of these groups, and of reading. Those given arrive as `**options`."""
    every = {"label": _LABEL} | options_of(Options) | options_of(ReadOptions)
    types = Options.__annotations__ | ReadOptions.__annotations__
    shared = [
        _parameter(name, types.get(name, str), described)
        for name, described in every.items()
        if {name, described.group} & {*groups} or (reads_data and described.group == READING)
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _options = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if value is not None})

        run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return run

    return decorate


def split_off(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove any of these from `options`, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def split_off_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of reading files from `options`, and return them."""
    return split_off(options, names_in(READING))


def refuse(options: dict[str, Any], reason: str) -> None:
    """Raise for the first of `options`, if there is any."""
    if options:
        raise ValueError(f"{_spelling(next(iter(options)))} {reason}")

"""The flags that commands share. Each reaches the library under its own name, or not at all."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import typer


class Flag(NamedTuple):
    name: str
    kind: Any
    metavar: str | None
    help: str


Data: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, TSV, Parquet, Excel, ARFF), a LIBSVM or .npz file, a folder of IDX "
        "files, a folder or zip of images, 'digits' or 'noisy-digits'.",
    ),
]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

COLUMNS = (
    Flag("label", str, "COLUMN", "The column to predict, by name or number. By default, the last."),
    Flag("drop", list[str], "COLUMN", "A column not to use. Repeat it for more."),
    Flag("use", list[str], "COLUMN", "A column to use even if it looks like an ID or free text."),
    Flag("id", str, "COLUMN", "Names each row in explanations. It is not a feature."),
    Flag("group", str, "COLUMN", "Keeps each group on one side of every split."),
    Flag("as_classes", bool, None, "Take the labels as classes, even if they look continuous."),
    Flag("unknown_label", str, "NAME", "The label of rows that ought to be rejected."),
)
TRAINING = (
    Flag("scale", str, "auto|none|standard|range|whiten", "How numbers are scaled."),
    Flag("pca", int, "N", "Search among the first N principal components."),
    Flag("deskew", bool, None, "Centre images, and shear them upright."),
    Flag("denoise", bool, None, "Smooth images."),
    Flag("metric", str, "NAME", "euclidean (the default), cosine, manhattan and others."),
    Flag(
        "scoring",
        str,
        "NAME",
        "Tune for accuracy, balanced-accuracy, weighted-accuracy, macro-f1, roc-auc or log-loss.",
    ),
    Flag("reduce", str, "edit|condense|both", "Drop suspect rows, needless rows, or both."),
    Flag("reject_rate", float, "SHARE", "Find the --reject-distance that rejects this share."),
)
DECIDING = (
    Flag("k", int, "K", "How many neighbours vote. By default, training chooses."),
    Flag("weights", str, "uniform|distance|softmax", "By default, training chooses."),
    Flag("temperature", float, "T", "For softmax weights; 0.07 by default."),
    Flag("class_weight", str, "balanced|A=5,B=1", "Scales each class's votes."),
    Flag("ties", str, "smallest|nearest|random|reject", "Who gets a tied vote."),
    Flag("reject_distance", float, "D", "Reject a row whose nearest neighbour is this far."),
    Flag("reject_confidence", float, "SHARE", "Reject a row whose winner has less of the vote."),
    Flag("reject_label", str, "NAME", "The prediction for a rejected row."),
    Flag("seed", int, "N", "For splits, samples and random ties; 0 by default."),
)
SEARCHING = (
    Flag("algorithm", str, "NAME", "auto, brute, projection, kd_tree, ball_tree, sweep or naive."),
    Flag("eps", float, "E", "Allow neighbours up to 1 + E times as far as the true ones."),
    Flag("jobs", int, "N", "Threads. By default, every core."),
    Flag("device", str, "cpu|cuda", "Where to search."),
)
READING = (
    Flag(
        "format", str, "NAME", "csv, tsv, text, parquet, excel, arff, libsvm, idx, npz or images."
    ),
    Flag("encoding", str, "NAME", "Of text files; utf-8 by default."),
    Flag("separator", str, "CHARACTER", "Between cells; also 'tab' or 'space'."),
    Flag("decimal", str, "point|comma", "The decimal mark."),
    Flag("date_order", str, "dmy|mdy", "For dates such as 01/02/2024."),
    Flag("header", bool, None, "Whether the first row names the columns."),
    Flag("skip_rows", int, "N", "Rows to skip above the table."),
    Flag("sheet", str, "NAME", "Of an Excel workbook."),
    Flag("image_size", int, "PIXELS", "The longer side that images are brought to."),
)
_PANELS = {
    COLUMNS: "Columns",
    TRAINING: "Training",
    DECIDING: "Deciding",
    SEARCHING: "Searching",
    READING: "Reading files",
}
_SPELLINGS = {"k": "-k", "header": "--header/--no-header"}


def _parameter(flag: Flag, panel: str) -> inspect.Parameter:
    spelling = _SPELLINGS.get(flag.name, "--" + flag.name.replace("_", "-"))
    option = typer.Option(spelling, metavar=flag.metavar, help=flag.help, rich_help_panel=panel)
    annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(
        flag.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_flags(*groups: tuple[Flag, ...]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds flags to a command, which gets those that were given in its `**options`."""
    shared = [_parameter(flag, _PANELS[group]) for group in groups for flag in group]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _options = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if value is not None})

        run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return run

    return decorate


def split_off(options: dict[str, Any], group: tuple[Flag, ...]) -> dict[str, Any]:
    return {flag.name: options.pop(flag.name) for flag in group if flag.name in options}


def refuse(options: dict[str, Any], reason: str) -> None:
    for name in options:
        raise ValueError(f"{_SPELLINGS.get(name, '--' + name.replace('_', '-'))} {reason}")

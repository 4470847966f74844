"""The result of `tonari evaluate`, for people."""

import heapq

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tonari.assessment import Assessment
from tonari.cli.terminal import printable

MOST_MATRIX_CLASSES = 30
LISTED_CONFUSIONS = 15
UNBOUNDED_WIDTH = 10_000


def _matrix(names: list[Text], confusion: list[list[int]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("true", style="bold")
    for name in names:
        table.add_column(name, justify="right")
    for row, (name, counts) in enumerate(zip(names, confusion, strict=True)):
        styles = (
            "bold" if at == row else "" if count else "dim" for at, count in enumerate(counts)
        )
        table.add_row(name, *map(Text, map(str, counts), styles))
    return table


def _commonest_mistakes(names: list[Text], confusion: list[list[int]]) -> Table:
    table = Table("true", "predicted", "rows", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    mistakes = (
        (-count, true, predicted)
        for true, counts in enumerate(confusion)
        for predicted, count in enumerate(counts)
        if count and true != predicted
    )
    for count, true, predicted in heapq.nsmallest(LISTED_CONFUSIONS, mistakes):
        table.add_row(names[true], names[predicted], str(-count))
    return table


def print_summary(result: Assessment) -> None:
    print(f"Accuracy   {result.accuracy:.2%} of {result.n_test:,} test rows")
    print(f"Model      k = {result.k}, {result.n_train:,} training rows")
    print(f"Algorithm  {result.algorithm}")
    print(f"Time       {result.seconds:.3f} s to fit and predict\n")

    console = Console()
    if not console.is_terminal:
        console.width = UNBOUNDED_WIDTH
    names = [Text(printable(label)) for label in result.classes]
    if len(names) <= MOST_MATRIX_CLASSES:
        matrix = _matrix(names, result.confusion)
        unbounded = console.options.update_width(UNBOUNDED_WIDTH)
        if console.measure(matrix, options=unbounded).maximum <= console.width:
            print("Confusion matrix (columns are predictions)")
            console.print(matrix)
            return
    print("The commonest confusions (the matrix is too wide to show; --json has it)")
    console.print(_commonest_mistakes(names, result.confusion))

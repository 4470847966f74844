"""The results of `tonari evaluate`, `train` and `info`, for people."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tonari._utils.notices import listed, shortened
from tonari._utils.number_text import duration, percent
from tonari._utils.option_fields import flag
from tonari.cli.terminal import printable
from tonari.report import summary_lines
from tonari.targets.score_text import Facts, Line

MAX_FOLDED_COLUMNS = 6  # a table of more is left out where it is too wide
MAX_SETTING = 400  # characters; costs and class weights hold labels
UNBOUNDED_WIDTH = 10_000


class _Page:
    """Everything is printed as `Text`, which Rich does not read as markup."""

    def __init__(self) -> None:
        self.console = Console(highlight=False)
        if not self.console.is_terminal:
            self.console.width = UNBOUNDED_WIDTH

    def _print(self, table: Table) -> None:
        with self.console.capture() as captured:
            self.console.print(table)
        encoding = self.console.encoding
        for line in (
            captured.get().encode(encoding, "backslashreplace").decode(encoding).splitlines()
        ):
            print(line.rstrip())

    def lines(self, lines: Iterable[Line]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", no_wrap=True)
        grid.add_column(overflow="fold")
        for heading, text in lines:
            grid.add_row(Text(heading), Text(printable(text)))
        self._print(grid)

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> bool:
        """Prints nothing, and returns False, if the table is too wide."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, name in enumerate(header):
            table.add_column(
                Text(printable(name)), justify="right" if at else "left", overflow="fold"
            )
        for row in rows:
            table.add_row(*(Text(printable(str(cell)), "dim" if cell == 0 else "") for cell in row))
        unbounded = self.console.options.update_width(UNBOUNDED_WIDTH)
        if (
            len(header) > MAX_FOLDED_COLUMNS
            and self.console.measure(table, options=unbounded).maximum > self.console.width
        ):
            return False
        print(f"\n{title}")
        self._print(table)
        return True

    def warnings(self, warnings: Sequence[str]) -> None:
        if warnings:
            print()
            self.lines(("Warning", text) for text in warnings)


def print_evaluation(facts: Facts) -> None:
    page, summary = _Page(), summary_lines.summary_of(facts)
    timing = f"{facts['algorithm']}, {duration(facts['seconds'])} to index the rows and predict"
    page.lines(
        [
            *summary_lines.result_lines(facts),
            *summary_lines.model_lines(facts),
            ("Algorithm", timing),
        ]
    )
    for alternatives in summary.tables(facts):
        any(page.table(*table) for table in alternatives)
    if facts["comparison"]:
        title = f"On the same {'folds' if facts['cv'] else 'split'}, {summary.compared_rows}"
        page.table(
            title, summary_lines.comparison_header(facts), summary_lines.comparison_cells(facts)
        )
        print(*summary_lines.verdicts(facts), sep="\n")
    page.warnings(summary_lines.warnings_of(facts))


def print_training(facts: Facts, output: str) -> None:
    page, lines = _Page(), list(summary_lines.model_lines(facts))
    if trial := facts["validation"]:
        found = summary_lines.held_out_score(trial)
        lines.append(("Tuning", f"{found}; evaluate gives a fair test"))
    page.lines([*lines, ("Saved", f"{output}, which contains the training rows")])
    page.warnings(facts["warnings"])


def print_info(facts: Facts) -> None:
    page, lines = _Page(), list(summary_lines.model_lines(facts))
    if facts["classes"]:
        lines.append(("Classes", listed(facts["classes"], 20)))
    for heading, names in (("ID", [facts["id"]]), ("Tags", facts["tags"])):
        lines += [(heading, listed(names))] if any(names) else []
    if trial := facts["validation"]:
        lines.append(("Held out", summary_lines.held_out_score(trial)))
    settings = (
        f"{flag(name)} {shortened(text, MAX_SETTING)}" for name, text in facts["settings"].items()
    )
    lines += [("Settings", " ".join(settings)), ("Written by", f"Tonari {facts['written_by']}")]
    page.lines(line for line in lines if line[0] != "Columns")
    cells = [
        (shortened(c["name"]), c["kind"], percent(c["missing"]), c["values"])
        for c in facts["expects"]
    ]
    page.table("It expects", ("column", "kind", "missing", "values"), cells)
    page.warnings(facts["warnings"])

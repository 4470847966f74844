"""Rows of cells as people lay them out, in text or a spreadsheet, made into a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from tonari.data import limits
from tonari.data.blocks import MAX_LOOSE_CELLS, Block, Table, Wanted
from tonari.data.inference.body import Body, Line
from tonari.data.inference.heading import Heading, find_heading, is_rule, usual_width
from tonari.data.inference.orange import declared_by
from tonari.data.inference.tiers import Span, Tiers, find_tiers
from tonari.data.names import Finder, abridged, numbered, tidy, unique_names
from tonari.data.rows import Request

_MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 8, 1000
_MAX_SAMPLE_CELLS = 200_000


def take_sample(lines: Iterable[Line], name: str) -> list[Line]:
    """A table's first rows, with cells stripped, and one blank row for each run of them."""
    sample: list[Line] = []
    cells = 0
    for number, row in lines:
        limits.check(name, len(row), limits.COLUMNS, "columns")
        row = list(map(str.strip if "".join(row).isascii() else tidy, row))
        if any(row) or (sample and any(sample[-1][1])):
            sample.append((number, row))
            cells += len(row)
        if len(sample) >= (_MIN_SAMPLE_ROWS if cells > _MAX_SAMPLE_CELLS else _MAX_SAMPLE_ROWS):
            break
    if not sample:
        raise ValueError(f"{name} has no rows of data.")
    return sample


def _blocks(parts: Iterable[Line | Block], body: Body, wanted: Wanted) -> Iterator[Block]:
    """The wanted columns of the rows of data, with single lines gathered into blocks."""
    run: Any
    for is_block, run in groupby(body.data(parts), lambda part: isinstance(part, Block)):
        if is_block:
            for cells, lines in run:
                yield Block({at: cells[body.first + at] for at in wanted.columns}, lines)
        while not is_block:
            # Flat, since a list kept for each row sets off Python's collector again and again.
            numbers, flat = [], []
            for number, row in islice(run, 1 + MAX_LOOSE_CELLS // body.end):
                numbers.append(number)
                flat += row[: body.end]
            if not numbers:
                break
            texts, starts = pa.array(flat, pa.string()), np.arange(body.first, len(flat), body.end)
            yield Block({at: texts.take(starts + at) for at in wanted.columns}, np.array(numbers))


def _names(typed: list[str], below: list[list[str]]) -> list[str]:
    """A header's cells, aligned with the columns below it."""
    names, width = [typed[0].removeprefix("# "), *typed[1:]], usual_width(below)  # numpy.savetxt
    if names[0] == "#" and len(names) == width + 1:
        del names[0]
    if len(names) == width - 1 and any(row[-1] for row in below):
        names.insert(0, "")  # R does not name its row names
    return names


def _span(names: list[str] | None, rows: list[list[str]], request: Request) -> tuple[int, int]:
    """The columns that are left when empty ones with no name are cut from both sides."""
    width = usual_width(rows) if rows else len(names or ())
    rows = [row for row in rows if len(row) == width]
    if names:
        width = max(width, max(at for at, name in enumerate(names) if name) + 1)
        rows = [names, *rows]
    elif like := request.like:
        # Its last feature may just be missing from every row.
        count = len(like.columns) or (like.width or 0) + 1
        if width == count or (width == count - 1 and not request.is_labelled):
            return 0, width
    used = [at for at in range(width) if any(at < len(row) and row[at] for row in rows)]
    return (used[0], used[-1] + 1) if used else (0, width)


def _is_row_index(name: str, cells: list[str], request: Request) -> bool:
    """Whether a first column is the unnamed index that pandas and R write, and is not asked for."""
    like, asked = request.like, {request.label, *request.keep, *request.drop}
    if asked & {"1", name} or (like and "1" in like.kinds and like.has_header):
        return False
    return (
        name in ("", "Unnamed: 0") and len(set(cells)) == len(cells) and "." not in "".join(cells)
    )


def _tiers(sample: list[Line], merged: Sequence[Span], request: Request) -> Tiers | None:
    """The header of several rows, or just that row of it by whose names columns are asked for."""
    if request.options.header is False or not (tiers := find_tiers(sample, merged)):
        return None
    like, named = request.like, (request.label, *request.keep, *request.drop)
    asked = (
        like.sources if like and like.has_header else [n for n in named if n and not n.isdecimal()]
    )
    rows = [row for _, row in sample[tiers.top : tiers.top + tiers.height]]
    unmerged = (
        [cell if cell != above else "" for above, cell in zip(*pair, strict=False)]
        for pair in pairwise(rows)
    )
    for names in (tiers.names, rows[-1], rows[0], *unmerged):
        if None not in map(Finder(unique_names(names, "", [])).index, asked):
            return tiers._replace(names=names)
    return tiers


def _heading_below(tiers: Tiers, cells: list[list[str]], request: Request) -> Heading:
    """Find where the data starts, below any row of units."""
    end = tiers.top + tiers.height
    found = find_heading([tiers.names, *cells[end:]], request)
    return Heading(tiers.top, end + (found.start - 1 if found.header == 0 else 0))


def grid_table(
    blank: Table,
    sample: list[Line],
    parts: Callable[[Body], Iterable[Line | Block]],
    request: Request,
    merged: Sequence[Span] = (),
) -> Table:
    """Fill in the columns and rows of a `blank` table. `parts` gives all below `Body.start`."""
    name, row_word, notices = blank.name, blank.row_word, blank.notices
    cells = [row for _, row in sample]
    declared = None if request.options.header is False else declared_by(cells)
    tiers = None if declared else _tiers(sample, merged, request)
    if tiers:
        heading = _heading_below(tiers, cells, request)
    else:
        heading = Heading(0, 3) if declared else find_heading(cells, request)
    below = [row for row in cells[heading.start :] if any(row)]
    top = heading.start if heading.header is None else heading.header
    under = "Orange's types and roles" if declared else "units"
    for code, what, skipped in (
        ("skipped-title", "a title", sample[:top]),
        (
            "skipped-below-header",
            under,
            sample[top + (tiers.height if tiers else 1) : heading.start],
        ),
    ):
        if numbers := [number for number, row in skipped if any(row) and not is_rule("".join(row))]:
            lines = f"{row_word if len(numbers) == 1 else row_word + 's'} {abridged(numbers)}"
            blank.say(code, f"Skipped {lines} of {name}, as {what}; see --skip-rows and --header.")

    names = None if heading.header is None else _names(tiers.names if tiers else cells[top], below)
    if heading.is_doubtful:
        line = f"{row_word} {sample[top][0]}"
        blank.say("doubtful-header", f"Took {line} of {name} as column names; see --no-header.")
    elif not names and request.options.header is None:
        text = f"Found no header in {name}, so its columns are numbered; see --header."
        blank.say("no-header", text)
    first, end = _span(names, below, request)
    columns = numbered(end - first)
    if names:
        columns = (names + [""] * end)[first:end]
        leads = [row[first] for row in below if len(row) > first]
        if len(columns) > 2 and _is_row_index(columns[0], leads, request):
            text = f"Left out the first column of {name}, a row index with no name."
            blank.say("skipped-row-index", text)
            first, columns = first + 1, columns[1:]
        columns = unique_names(columns, name, notices)

    if not below:
        raise ValueError(f"{name} has no rows of data.")
    start = sample[heading.start][0] - 1 if heading.start else request.options.skip_rows or 0
    headers = [row for row in cells[top : heading.start] if any(row)]
    sure_names = frozenset(map(str.lower, columns) if names and not heading.is_doubtful else ())
    body = Body(
        name,
        row_word,
        notices,
        start,
        first,
        end,
        headers,
        sure_names,
        below,
        request.wants_every_row,
    )
    quoted = blank.are_quoted
    return replace(
        declared.applied_to(blank, first) if declared else blank,
        columns=columns,
        blocks=lambda wanted: _blocks(parts(body), body, wanted),
        has_header=names is not None,
        is_laid_out=True,
        percentages=frozenset(at - first for at in blank.percentages),
        are_quoted=quoted and (lambda lines, at: quoted(lines, first + at)),
    )

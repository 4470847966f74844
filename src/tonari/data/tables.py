"""From a table's cells, whatever its format, to the rows that the caller asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data import limits
from tonari.data.inference.columns import ColumnReader, as_typed
from tonari.data.inference.numerals import plain_numbers
from tonari.data.names import Finder, listed, names_by_position
from tonari.data.rows import Kept, Kind, Layout, Request, Rows

TEXT_CELLS = 1 << 20  # in a block; each is a Python object for a while


class Block(NamedTuple):
    """Some rows. A column holds numbers, truth values, datetimes, or objects that are all str."""

    cells: Mapping[int, Array]
    lines: Array  # where the user will find each row


class Wanted(NamedTuple):
    columns: Sequence[int]
    rows: int  # at most, in a block
    as_numbers: frozenset[int]  # columns whose text is not needed, where it is all numbers


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    blocks: Callable[[Wanted], Iterator[Block]]  # starts from the top at each call
    notices: list[str]  # grows as blocks are read
    has_header: bool = True
    categories: frozenset[int] = frozenset()  # columns that the format declares to be such
    decimal: str | None = "."
    place: str = "row"


@dataclass
class _Choice:
    """Which of a table's columns are for what."""

    names: Sequence[str]
    label: int | None = None
    kept: dict[str, int] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)

    @property
    def verbatim(self) -> set[int]:
        return {at for at in (*self.kept.values(), self.label) if at is not None}

    @property
    def needed(self) -> list[int]:
        return sorted({*self.features.values(), *self.verbatim})


def _names(table: Table, request: Request) -> Sequence[str]:
    """By position, where either this table or the training table has no header."""
    like = request.like
    if like is None or not like.kinds or (like.has_header and table.has_header):
        return table.columns
    if table.has_header and not set(like.kinds) - set(table.columns) and "0" not in table.columns:
        return table.columns
    finder = Finder(table.columns)
    extra = {finder.place(name) for name in request.keep} if table.has_header else set()
    if len(table.columns) - len(extra - {None}) < len(like.columns) - (not request.is_labelled):
        extra = set()
    width = len(table.columns) - len(extra - {None})
    matched = iter(names_by_position(width, like, request.is_labelled, table.name))
    if like.has_header or table.has_header:
        table.notices.append(f"The columns of {table.name} are matched by position.")
    return [name if at in extra else next(matched) for at, name in enumerate(table.columns)]


def _choose(table: Table, request: Request) -> _Choice:
    like, choice = request.like, _Choice(_names(table, request))
    own, finder = Finder(table.columns), Finder(choice.names)

    def find(name: str, option: str) -> int:
        at = own.place(name) if table.has_header else None
        return finder.named_by_user(name, option, table.name) if at is None else at

    choice.kept = {
        name: find(name, "Column")
        for name in request.keep
        if not request.may_lack_kept or finder.place(name) is not None
    }
    last = len(choice.names) - 1
    if request.is_labelled:
        label = like.label if like and like.kinds and request.label is None else request.label
        choice.label = last if label is None else find(label, "--label")
        if label is None:
            table.notices.append(
                f"The label of {table.name} is its last column, {choice.names[last]!r}; "
                "see --label."
            )

    if like and like.kinds:
        places = {name: finder.place(name) for name in like.kinds}
        if missing := [repr(name) for name, at in places.items() if at is None]:
            raise ValueError(
                f"{table.name} lacks the training column{'s' * (len(missing) > 1)} "
                f"{listed(missing)}. It has: {listed(choice.names)}."
            )
        choice.features = {name: at for name, at in places.items() if at is not None}
        if choice.label is not None and choice.label in choice.features.values():
            raise ValueError(
                f"Column {choice.names[choice.label]!r} of {table.name} is one that the model "
                "predicts from. Name the column of labels with --label."
            )
        return choice

    left_out = {choice.label, *(find(name, "--drop") for name in request.drop)}
    if like and len(choice.names) - len(left_out - {None}) != like.width:
        left_out |= set(choice.kept.values())
    choice.features = {name: at for at, name in enumerate(choice.names) if at not in left_out}
    if like and not request.is_labelled and len(choice.features) - 1 == like.width:
        name, _ = choice.features.popitem()
        table.notices.append(f"Left out the last column of {table.name}, {name!r}, as its label.")
    if like and len(choice.features) != like.width:
        raise ValueError(
            f"{table.name} has {len(choice.features)} columns of features, "
            f"but the training rows had {like.width}."
        )
    if not choice.features:
        raise ValueError(
            f"{table.name} has no column to learn from beside its label, "
            f"{choice.names[choice.label or 0]!r}."
            + " If it has several columns, name their --separator."
            * (table.place == "line")
        )
    return choice


def _readers(table: Table, choice: _Choice, request: Request) -> dict[str, ColumnReader]:
    def known_kind(name: str, at: int) -> Kind | None:
        if request.like:
            return request.like.kinds.get(name, "number")
        return "text" if at in table.categories else None

    return {
        name: ColumnReader(
            name,
            table.name,
            table.place,
            table.notices,
            known_kind(name, at),
            table.decimal,
            request.options.decimal is not None,
            request.options.date_order,
            request.like or Layout(),
            request.is_streamed,
        )
        for name, at in choice.features.items()
    }


def _whole(table: Table, wanted: Wanted) -> Iterator[Block]:
    """All rows as one block, in which plain numbers take 8 bytes and repeated texts are shared."""
    parts: dict[int, list[Array]] = {at: [] for at in wanted.columns}
    lines: list[Array] = []
    textual: set[int] = set()
    for block in table.blocks(wanted):
        for at, cells in block.cells.items():
            if cells.dtype == object:
                texts = cells.tolist()
                may_be_plain = at in wanted.as_numbers and at not in textual
                numbers = plain_numbers(texts, table.decimal) if may_be_plain else None
                if numbers is None:
                    textual.add(at)
                    cells = np.fromiter(map({}.setdefault, texts, texts), object, len(texts))
                else:
                    cells = numbers
            parts[at].append(cells)
        lines.append(block.lines)
        size = 8 * sum(map(len, lines)) * len(parts)
        limits.check(table.name, size, limits.BYTES, "bytes or more as an array")
    if any(part.dtype != object for at in textual & wanted.as_numbers for part in parts[at]):
        # A word came after a column's first cells had become numbers: 01 is needed as typed.
        parts.clear()
        yield from _whole(table, wanted._replace(as_numbers=wanted.as_numbers - textual))
    elif lines:
        yield Block({at: _joined(parts.pop(at)) for at in wanted.columns}, np.concatenate(lines))


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _frame(columns: dict[str, Array]) -> Any:
    """All numbers go in one pandas block, from which a wide table comes out again at no cost."""
    numeric = [name for name, values in columns.items() if values.dtype == np.float64]
    others = {
        name: pd.Series(values, dtype=values.dtype)
        for name, values in columns.items()
        if values.dtype != np.float64
    }
    order = list(columns)
    block = np.empty((len(numeric), len(columns[order[0]])))
    for row, name in zip(block, numeric, strict=True):
        row[:] = columns.pop(name)
    frame = pd.DataFrame(block.T, columns=numeric, copy=False)
    return pd.concat([frame, pd.DataFrame(others)], axis=1)[order] if others else frame


def table_rows(table: Table, request: Request) -> Iterator[Rows]:
    limits.check(table.name, len(table.columns), limits.COLUMNS, "columns")
    if not table.columns:
        raise ValueError(f"{table.name} has no columns.")
    choice = _choose(table, request)
    readers = _readers(table, choice, request)
    numeric = {choice.features[name] for name in readers if readers[name].kind in (None, "number")}
    wanted = Wanted(
        choice.needed,
        request.rows_at_once(len(table.columns), TEXT_CELLS),
        frozenset(numeric - choice.verbatim),
    )

    def finish(block: Block, done: int) -> Rows:
        labels = None if choice.label is None else as_typed(block.cells[choice.label])
        kept = {
            name: Kept(_kept_name(table, choice, at), as_typed(block.cells[at]))
            for name, at in choice.kept.items()
        }
        columns = {
            name: readers[name].read(block.cells[at], block.lines)
            for name, at in choice.features.items()
        }
        layout = request.like or Layout(
            kinds={name: reader.kind or "text" for name, reader in readers.items()},
            columns=tuple(choice.names),
            label=None if choice.label is None else choice.names[choice.label],
            has_header=table.has_header,
            units={name: reader.unit for name, reader in readers.items() if reader.unit},
            decimal=table.decimal,
            date_order=next((r.date_order for r in readers.values() if r.date_order), None),
        )
        features = _frame(columns) if layout.kinds else np.column_stack(list(columns.values()))
        return Rows(features, labels, done + 1 + np.arange(len(block.lines)), layout, kept)

    done = 0
    for block in table.blocks(wanted) if request.is_streamed else _whole(table, wanted):
        rows = finish(block, done)
        done += len(rows)
        yield replace(rows, notices=tuple(dict.fromkeys(table.notices)))
        table.notices.clear()
    if not done:
        raise ValueError(f"{table.name} has no rows of data.")


def _kept_name(table: Table, choice: _Choice, at: int) -> str:
    return table.columns[at] if table.has_header else choice.names[at]

"""Reads rows that have no label, with their IDs and their cells as typed."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, quoted
from tonari.data import files
from tonari.data.examples import Examples
from tonari.data.inference.numerals import value_of
from tonari.data.label_text import is_missing, plain
from tonari.data.names import Finder, abridged, find_column
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Layout, Request
from tonari.data.text import text_lines
from tonari.options.definitions import Options
from tonari.training.features import embedder_for

SAMPLE_LINES = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    name: str  # for messages
    rows: Examples  # their labels mean nothing
    cells: Any  # as read, with the columns that `rows` has set aside
    typed: Mapping[str, Array]  # each named column, as the source spelt it

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        """Those that may be compared. An array or a folder of images has none."""
        return [] if self.rows.layout.is_of_photos else list(self.rows.layout.kinds)

    def column(self, wanted: str, flag: str) -> str:
        return find_column(list(self.typed), wanted, flag, self.name)

    def own(self, names: Iterable[str]) -> list[str]:
        """This source's names for those of the columns that it has."""
        finder = Finder(list(self.typed))
        return [finder.names[at] for name in names if (at := finder.index(name)) is not None]


def _check_named(flag: str, names: Iterable[str], *sources: Source) -> None:
    """Refuse a column that none of the sources has."""
    for name in names:
        if not any(source.own([name]) for source in sources):
            columns = abridged(dict.fromkeys(each for source in sources for each in source.typed))
            known = f"The columns are: {columns}" if columns else "These rows are no table"
            raise ValueError(f"{flag} {quoted(name)} is no column. {known}.")


def _lines_as_table(data: Any, reading: ReadOptions, notices: Notices) -> Any:
    """A column of a .txt file's lines, unless they look like a table's; or else the data itself."""
    is_file = isinstance(data, str | os.PathLike) and Path(data).is_file()
    if not is_file or files.extension(Path(data)) != ".txt":
        return data
    if reading != ReadOptions(encoding=reading.encoding):
        return data
    with files.reading(Path(data)):
        lines = [line.strip() or None for line in text_lines(Path(data), reading.encoding)]
    sample = list(itertools.islice(filter(None, lines), SAMPLE_LINES))
    counts = ({line.count(mark) for line in sample} for mark in "\t,;|")
    if any(len(each) == 1 and 0 not in each for each in counts) or all(
        value_of(word) is not None for line in sample[1:] for word in line.split()
    ):
        return data
    notices.say("read-as-lines", f"Read each line of {data} as one text; see --format.")
    return pd.DataFrame({"text": pd.Series(lines, dtype=object)})


def read_source(
    data: Any,
    options: Options,
    notices: Notices,
    *,
    like: Layout | None = None,
    keep: Sequence[str] = (),
    name: str = "the data",
) -> Source:
    """Read every row. Without `--id`, rows go by their file's name or their number from 1."""
    name = str(data) if isinstance(data, str | os.PathLike) else name
    data, embedder = _lines_as_table(data, options.reading, notices), embedder_for(options)
    embed = embedder.of_photos if embedder else None
    is_named = isinstance(options.id, str | int)
    asked = (*keep, *[str(options.id)] * is_named)
    request = Request(options.reading, is_labelled=False, like=like, embed=embed)
    rows = read(data, request)
    notices.add(*rows.notices)
    if not rows.layout.is_of_photos:
        asked = *rows.layout.kinds, *asked
    # A second reading, since only now are the columns known.
    kept = read(data, dataclasses.replace(request, keep=asked)).kept if asked else {}
    id_column, ids = None, rows.row_numbers if rows.file_names is None else rows.file_names
    if is_named:
        id_column, ids = kept[str(options.id)]
    elif options.id is not None and (ids := np.array(options.id, object)).shape != (len(rows),):
        raise ValueError(f"--id takes a column's name, or a value for each of {len(rows):,} rows.")
    typed = dict(kept.values())
    if (is_lacking := is_missing(ids)).any():
        raise ValueError(f"Row {rows.row_numbers[is_lacking.argmax()]} of {name} has no --id.")
    if repeats := len(ids) - len(pd.unique(ids)):
        text = f"In {name}, the ID of {counted(repeats, 'row')} is that of an earlier one."
        notices.say("repeated-ids", text)
    examples = Examples(
        labels=np.zeros(len(rows)),
        ids=plain(ids),
        layout=rows.layout,
        features=rows.features,
        id_column=id_column,
    )
    return Source(name=name, rows=examples, cells=rows.features, typed=typed)


def _without_columns(source: Source, names: Iterable[str | None]) -> Source:
    rows, names = source.rows, set(names)
    if not source.columns:
        return source
    kinds = {name: kind for name, kind in rows.layout.kinds.items() if name not in names}
    if not kinds:
        raise ValueError(f"No column of {source.name} is left to compare rows by.")
    layout = dataclasses.replace(rows.layout, kinds=kinds)
    rows = dataclasses.replace(rows, layout=layout, features=rows.features[list(kinds)])
    return dataclasses.replace(source, rows=rows)


def read_sources(
    data: Sequence[Any],
    options: Options,
    keep: Sequence[str],
    notices: Notices,
    *,
    is_reference: bool = False,
) -> list[Source]:
    """Read one source, or two to compare. `--id` may be LEFT=RIGHT.

    Reference rows need not have the columns of `--id` and `--drop`.
    """
    ids: Sequence[Any] = [None if is_reference else options.id] * len(data)
    if len(data) == 2 and isinstance(options.id, str) and "=" in options.id:
        ids = options.id.split("=", 1)
    sources: list[Source] = []
    called = ["the left table", "the right table"] if len(data) == 2 else ["the data"]
    for own, id, name in zip(data, ids, called, strict=True):
        like = sources[0].rows.layout if sources and not sources[0].columns else None
        sources.append(read_source(own, options.changed(id=id), notices, like=like, name=name))
    if sources[0].columns and not sources[-1].columns:
        raise ValueError(f"{sources[0].name} has named columns, but {sources[-1].name} has none.")
    aside = (*options.drop, *[options.id] * isinstance(options.id, str))
    named = {"--drop": () if is_reference else options.drop, "--use": options.use, "--keep": keep}
    for flag, names in (named | {"--text": options.text, "--category": options.category}).items():
        _check_named(flag, names, *sources)
    return [_without_columns(own, [own.rows.id_column, *own.own(aside)]) for own in sources]

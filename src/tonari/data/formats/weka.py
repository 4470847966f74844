"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import arff
import numpy as np

from tonari.data.files import reading, text_lines
from tonari.data.inference.columns import as_text
from tonari.data.names import tidy, unique_names
from tonari.data.rows import Request
from tonari.data.tables import Block, Table, Wanted

_DECLARATION = re.compile(r"""\s*(@attribute)\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_FAULTS = (arff.ArffException, TypeError, IndexError)


def _as_the_library_takes(line: str) -> str:
    """It knows no dates, cuts 2.5 to 2 in an "integer" column, and wants spaces, not tabs."""
    if found := _DECLARATION.match(line):
        kind = found[3].lower()
        plain = "string" if kind.startswith("date") else "real" if kind[:1] in "inr" else found[3]
        return f"{found[1]} {found[2]} {plain}"
    return line.strip().replace("\t", " ", 1) if line.lstrip().startswith("@") else line


def open_table(path: Path, request: Request) -> Table:
    def load() -> Any:
        lines = text_lines(path, request.options.encoding, is_streamed=request.is_streamed)
        with reading(path, *_FAULTS):
            return arff.load(map(_as_the_library_takes, lines), return_type=arff.DENSE_GEN)

    def blocks(wanted: Wanted) -> Iterator[Block]:
        rows, done = load()["data"], 0
        while True:
            some: list[Any] = []
            try:
                some.extend(islice(rows, wanted.rows))
            except _FAULTS as error:
                cause = str(error).replace(" at line -1", "").replace(" in line -1", "")
                raise ValueError(f"{path}, data row {done + len(some) + 1}: {cause}") from None
            if not some:
                return
            cells = {
                at: np.array([as_text(row[at]) for row in some], object) for at in wanted.columns
            }
            yield Block(cells, done + 1 + np.arange(len(some)))
            done += len(some)

    attributes = load()["attributes"]
    notices: list[str] = []
    names = unique_names([tidy(name) for name, _ in attributes], str(path), notices)
    nominal = frozenset(at for at, (_, kind) in enumerate(attributes) if isinstance(kind, list))
    return Table(str(path), names, blocks, notices, categories=nominal)

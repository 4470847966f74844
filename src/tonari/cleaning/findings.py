"""The table that each cleaning function returns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, codes_of
from tonari.cleaning.points import NO_ROW
from tonari.cleaning.source import Source


def cells_at(cells: Array, rows: Array) -> Array:
    """Some cells, with None for `NO_ROW`."""
    is_absent = rows == NO_ROW
    return (
        np.where(is_absent, np.array(None), cells[rows].astype(object))
        if is_absent.any()
        else cells[rows]
    )


def shown(source: Source, names: Iterable[str], rows: Array, prefix: str = "") -> dict[str, Array]:
    """These columns of some rows as typed, in the source's order."""
    wanted = set(source.own(names))
    return {prefix + n: cells_at(own, rows) for n, own in source.typed.items() if n in wanted}


def as_frame(
    answers: dict[str, Any], values: Mapping[str, Array], notices: Notices, **summary: Any
) -> pd.DataFrame:
    """The answers, and then the rows' values. The `summary` becomes the frame's `attrs`."""
    columns = dict(answers)
    for name, cells in values.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = cells
    frame = pd.DataFrame(columns)
    frame.attrs = summary | {"notices": list(map(str, notices)), "notice_codes": codes_of(notices)}
    return frame

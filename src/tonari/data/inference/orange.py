"""The two rows, of types and of roles, that Orange writes below a table's names."""

import re
from dataclasses import replace
from typing import NamedTuple

from tonari.data.blocks import Table

_TYPES = ("continuous", "discrete", "string", "time", "text", "c", "d", "s", "t")
_ROLES = ("class", "meta", "ignore", "weight", "c", "m", "i", "w")
_WORD = re.compile(r"(?:\\.|\S)+")  # a backslash escapes a space


class Declared(NamedTuple):
    """What those rows say, by column index."""

    categories: dict[int, list[str]]
    label: int | None
    ignored: frozenset[int]

    def applied_to(self, table: Table, first: int) -> Table:
        """Declare the same of a table that starts at the column `first`."""
        return replace(
            table,
            categories={at - first: values for at, values in self.categories.items()},
            label=None if self.label is None or self.label < first else self.label - first,
            ignored=frozenset(at - first for at in self.ignored if at >= first),
        )


def declared_by(rows: list[list[str]]) -> Declared | None:
    """Read a table's second and third rows, or return None if they are not Orange's."""
    if len(rows) < 4 or not 2 <= len(rows[0]) >= max(len(rows[1]), len(rows[2])):
        return None
    types = rows[1]
    roles = [{word for word in _WORD.findall(cell) if "=" not in word} for cell in rows[2]]
    used = set().union(*roles)
    if not used <= set(_ROLES) or not all(
        not cell or cell in _TYPES or " " in cell for cell in types
    ):
        return None
    # Data can hold single letters too, but hardly a row of them above a row with empty cells.
    has_long_word = bool({*types} & {*_TYPES[:2]} or used & {*_ROLES[:4]})
    if not has_long_word and not (used and set() in roles and all(types) and {*types} & {*_TYPES}):
        return None
    labels = [at for at, words in enumerate(roles) if words & {"class", "c"}]
    categories = {
        at: [word.replace("\\ ", " ") for word in _WORD.findall(cell) if " " in cell]
        for at, cell in enumerate(types)
        if cell in ("discrete", "d") or " " in cell
    }
    ignored = frozenset(at for at, words in enumerate(roles) if words)
    return Declared(categories, labels[0] if labels else None, ignored)

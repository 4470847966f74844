"""Notices that tell the user what was assumed or left out, and helpers for their wording."""

import logging
from collections.abc import Collection, Iterable
from typing import Any

LOGGER = logging.getLogger("tonari")
MAX_LISTED = 10
MAX_QUOTED = 60


class Notice(str):
    """A notice or a warning. Its wording may change between versions, and its `code` never does."""

    code: str

    def __new__(cls, code: str, text: str) -> "Notice":
        notice = super().__new__(cls, text)
        notice.code = code
        return notice

    def __reduce__(self) -> tuple[Any, ...]:
        return Notice, (self.code, str(self))


class Remarks(dict[tuple[str, str], Notice]):
    """Notices about columns. Of many batches, only the first gives each column's."""

    def add(self, column: str, code: str, text: str) -> None:
        self.setdefault((column, code), Notice(code, text))


class Notices(list[Notice]):
    """Distinct notices. Each is logged when it is added, in case an error follows it."""

    def __init__(self, *, is_logged: bool = True) -> None:
        self._is_logged = is_logged

    def add(self, *notices: Notice) -> None:
        for notice in notices:
            if notice not in self:
                self.append(notice)
                if self._is_logged:
                    LOGGER.warning("%s", notice)

    def say(self, code: str, text: str) -> None:
        self.add(Notice(code, text))


def codes_of(notices: Iterable[Notice]) -> list[str]:
    return [notice.code for notice in notices]


def shortened(text: str, most: int = MAX_QUOTED) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(value: Any) -> str:
    """Quote a label, name or cell for a message, shortening a long one."""
    return repr(shortened(str(value)))


def joined(items: Iterable[str], most: int = MAX_LISTED) -> str:
    """Join the first `most` items with commas, and count the rest."""
    items = list(items)
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def listed(values: Collection[Any], most: int = MAX_LISTED) -> str:
    """Quote and join the first `most` values, and count the rest."""
    return joined(map(quoted, values), most)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"

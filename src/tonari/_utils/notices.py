"""What was assumed or left out. Each notice is logged at once, in case an error follows it."""

import logging
from collections.abc import Collection, Iterable
from typing import Any

LOGGER = logging.getLogger("tonari")
MAX_LISTED = 10
LONGEST_QUOTE = 60


class Notices(list[str]):
    def add(self, *messages: str) -> None:
        for message in messages:
            if message not in self:
                self.append(message)
                LOGGER.warning("%s", message)


def quoted(value: Any) -> str:
    """A label, name or cell, for a message."""
    text = str(value)
    return repr(text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…")


def joined(items: Iterable[str], most: int = MAX_LISTED) -> str:
    items = list(items)
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def listed(values: Collection[Any], most: int = MAX_LISTED) -> str:
    return joined(map(quoted, values), most)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"

"""The options of reading a file."""

import codecs
from dataclasses import dataclass

from tonari._utils.option_fields import Check, check_options, option
from tonari.data.formats import REGISTRY

READING = "Reading files"
FORMATS = tuple(REGISTRY)
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def _any_case_of(*choices: str, **spellings: str) -> Check:
    def check(flag: str, given: str) -> str:
        value = spellings.get(given.lower(), given.lower())
        if value not in choices:
            raise ValueError(f"{flag} is {given!r}; use one of {', '.join(map(repr, choices))}.")
        return value

    return check


def _at_least(least: int) -> Check:
    def check(flag: str, value: int) -> None:
        if value < least:
            raise ValueError(f"{flag} is {value}; use {least} or more.")

    return check


def _separator(flag: str, given: str) -> str:
    value = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(value) != 1 or value in '"\r\n':
        raise ValueError(f"{flag} is {value!r}; use one character, 'tab' or 'space'.")
    return value


def _encoding(flag: str, name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"{flag} is {name!r}; use a name such as utf-8, cp1252, cp932 or gb18030."
        ) from None


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file. None leaves it to the reader."""

    format: str | None = option(
        READING, "NAME", f"One of {', '.join(FORMATS)}.", check=_any_case_of(*FORMATS)
    )
    encoding: str = option(
        READING, "NAME", "Of text files; utf-8 by default.", default="utf-8", check=_encoding
    )
    # " " stands for any run of spaces and tabs.
    separator: str | None = option(
        READING, "CHARACTER", "Between cells; also 'tab' or 'space'.", check=_separator
    )
    header: bool | None = option(READING, None, "Whether the first row names the columns.")
    skip_rows: int | None = option(
        READING, "N", "Rows to skip above the table.", check=_at_least(0)
    )
    decimal: str | None = option(
        READING,
        "point|comma",
        "The decimal mark.",
        check=_any_case_of(".", ",", point=".", comma=","),
    )
    date_order: str | None = option(
        READING, "dmy|mdy", "For dates such as 01/02/2024.", check=_any_case_of("dmy", "mdy")
    )
    na_label: str | None = option(
        READING,
        "missing|class",
        "What a label such as NA is.",
        check=_any_case_of("missing", "class"),
    )
    sheet: str | None = option(READING, "NAME", "Of an Excel workbook.")
    image_size: int | None = option(
        READING, "PIXELS", "The longer side that images are brought to.", check=_at_least(1)
    )

    def __post_init__(self) -> None:
        check_options(self)

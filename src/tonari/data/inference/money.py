"""Amounts whose currency stands before them in letters: CHF 1'200.50, Rs. 17,84,500 and R 12.50.

Codes and names start alike, as E11.65 and Day 12 do, so one cell does not show that it is money.
"""

import re
import unicodedata
from collections.abc import Sequence

from tonari.data.inference import locales

MAX_CURRENCIES = 40

_AMOUNT = re.compile(
    r"(?P<lead>[-+(]?) *(?P<name>[^\W\d_]{1,4}[./]{0,2})(?P<gap> *)"
    r"(?P<amount>[-+(]?[0-9][0-9.,'\u2019 ]*[-–)]?|(?<= )-)"
)
_GROUPED = re.compile(r"[0-9][.,'\u2019 ][0-9]{3}(?![0-9])")
_CENTS = re.compile(r"[.,](?:[0-9]{2}\)?|[-–])$")


def _split(text: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip())


def looks_like_money(text: str) -> bool:
    """Whether letters come before a number that is written as only amounts are."""
    if not (found := _split(text)):
        return False
    name, is_spaced = found["name"], bool(found["gap"])
    if _GROUPED.search(found["amount"]) or (is_spaced and len(name) == 3 and name.isupper()):
        return True
    return (is_spaced or len(name) > 1) and bool(_CENTS.search(found["amount"]))


def with_currency_last(texts: Sequence[str], *, is_expected: bool) -> list[str]:
    """Move each currency behind its amount, where it reads as any unit does.

    Unless amounts are expected, a currency must stand in some cell that `looks_like_money`.
    """
    splits = list(map(_split, texts))
    names = {each["name"] for each in splits if each and (is_expected or looks_like_money(each[0]))}
    if len(names) > MAX_CURRENCIES and not is_expected:
        return list(texts)
    names = set(filter(locales.is_currency, names))
    return [
        "{lead}{amount} {name}".format_map(each.groupdict())
        if each and each["name"] in names
        else text
        for text, each in zip(texts, splits, strict=True)
    ]

"""The world's words for months, currencies and units, from Babel's copy of Unicode's CLDR.

Loading them takes a good part of a second, so it waits for a column that seems to need them.
"""

import functools
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tonari.data.typography import plain_text

# Han has no spaces, so each character is a word. Points within a word, as in ส.ค., do not count.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\d\u3400-\u9fff,،'\"()/:;-]+")
_QUOTED_OR_FIELD = re.compile(r"'([^']*)'|[A-Za-z{}]+")
_LETTERS = "[\u0590-\u0eff]*"  # from Hebrew to Lao, which join small words to a name
_WIDTHS = ("wide", "abbreviated")
_HALVES = {"am": "AM", "pm": "PM", "morning1": "AM", "morning2": "AM"} | dict.fromkeys(
    ("afternoon1", "afternoon2", "evening1", "evening2"), "PM"
)


class Language(NamedTuple):
    """The words of one language's dates, as `words_of` gives them."""

    months: dict[tuple[str, ...], int]
    others: set[str]  # weekdays, and what stands between a date's parts


class _Vocabulary(NamedTuple):
    languages: dict[str, Language]
    halves: dict[str, set[str]]  # for each name of a part of the day: AM, PM or, at worst, both
    currencies: set[str]


def words_of(text: str) -> tuple[str, ...]:
    """The words of a date, with no case, accents or points."""
    words = (word.replace(".", "") for word in _WORD.findall(plain_text(text).casefold()))
    return tuple(filter(None, words))


def _locales() -> Iterator[tuple[str, dict[str, Any]]]:
    """The language and own data of each locale that is official somewhere."""
    from babel import localedata
    from babel.core import get_global

    names = set()
    for territory, languages in get_global("territory_languages").items():
        for language, use in languages.items():
            if use["official_status"]:
                names |= {language, f"{language}_{territory}"}
    for name in sorted(names & set(localedata.locale_identifiers())):
        # Babel's own loader would keep them all in memory for good.
        with Path(localedata.resolve_locale_filename(name)).open("rb") as file:
            yield name.partition("_")[0], pickle.load(file)


def _names(data: dict[str, Any], key: str) -> Iterator[dict[Any, str]]:
    """Each list of a locale's names for months, days or the like."""
    for widths in data.get(key, {}).values():
        yield from (names for width in _WIDTHS if isinstance(names := widths.get(width), dict))


def _patterns(data: dict[str, Any], *keys: str) -> list[str]:
    forms = (form for key in keys for form in data.get(key, {}).values())
    return [text for form in forms if isinstance(text := getattr(form, "pattern", form), str)]


def _in_dates(data: dict[str, Any], key: str, field: str) -> Iterator[dict[Any, tuple[str, ...]]]:
    """Each list of names as words: alone, and with any letters that dates join to them."""
    joined = re.findall(
        f"({_LETTERS}){field}+({_LETTERS})", " ".join(_patterns(data, "date_formats"))
    )
    for names in _names(data, key):
        for before, after in sorted({("", ""), *joined}):
            yield {number: words_of(before + name + after) for number, name in names.items()}


def _add_dates(language: Language, data: dict[str, Any]) -> None:
    for months in _in_dates(data, "months", "MMM"):
        uses = Counter(word for words in months.values() for word in set(words))
        language.others.update(word for word, count in uses.items() if count > 3)  # de gener
        for number, words in months.items():
            if own := tuple(word for word in words if uses[word] <= 3):
                language.months.setdefault(own, number)
    for days in _in_dates(data, "days", "EEE"):
        language.others.update(*days.values())
    for pattern in _patterns(data, "date_formats", "time_formats", "datetime_formats"):
        language.others.update(words_of(_QUOTED_OR_FIELD.sub(r" \1 ", pattern)))


@functools.cache
def _vocabulary() -> _Vocabulary:
    found = _Vocabulary({}, defaultdict(set), set())
    for name, data in _locales():
        _add_dates(found.languages.setdefault(name, Language({}, set())), data)
        for names in _names(data, "day_periods"):
            for period in names.keys() & _HALVES.keys():
                found.halves["".join(words_of(names[period]))].add(_HALVES[period])
        symbols = data.get("currency_symbols", {}).values()
        found.currencies.update(symbol.rstrip(".").casefold() for symbol in symbols)
    return found


def languages() -> Mapping[str, Language]:
    return _vocabulary().languages


def half_of_day(name: str) -> str | None:
    """AM or PM, for a name such as 午後, or None for other words."""
    name = "".join(words_of(name))
    if name in ("am", "pm"):
        return name.upper()
    if name == "凌晨":  # the small hours, which CLDR lists with other languages' nights
        return "AM"
    halves = _vocabulary().halves.get(name, ()) if name else ()
    return min(halves) if len(halves) == 1 else None


@functools.cache
def is_currency(name: str) -> bool:
    """Whether letters are a currency's code, such as CHF, or its symbol somewhere, such as Rp."""
    from babel.core import get_global

    if len(name) == 3 and name.isascii() and name.isupper():
        return name in get_global("all_currencies")
    return name.rstrip(".").casefold() in _vocabulary().currencies


@functools.cache
def _unit_symbols() -> dict[str, str]:
    """For each English spelling of a unit, and for that in lower case, the unit's symbol."""
    from babel import localedata

    def spellings(forms: dict[str, str]) -> list[str]:
        return [forms[key].replace("{0}", "").strip() for key in ("one", "other") if key in forms]

    english: Any = localedata.load("en")
    units = list(localedata.LocaleDataDict(english)["unit_patterns"].values())
    symbols: dict[str, str] = {}
    for width in ("short", "long", "narrow"):  # a narrow m may be a minute, but is first a metre
        for widths in units:
            for symbol in spellings(widths.get("short", {}))[:1]:
                for spelling in spellings(widths.get(width, {})):
                    symbols.setdefault(spelling, symbol)
    return {spelling.lower(): symbol for spelling, symbol in symbols.items()} | symbols


def unit_symbol(unit: str) -> str | None:
    """The one symbol of a unit, so that mins and minutes are min. None for other words."""
    symbols, lower = _unit_symbols(), unit.lower()
    singular = lower.removesuffix("s") if len(lower) > 2 else lower
    return symbols.get(unit) or symbols.get(lower) or symbols.get(singular)

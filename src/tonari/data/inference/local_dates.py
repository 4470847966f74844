"""Dates in any language, such as 19 août 2023 and 2023年8月19日, respelt for `dates` to parse."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tonari.data.inference import clock, locales
from tonari.data.typography import plain_digits

MAX_CHARACTERS = 80
MAX_WORDS = 60  # in a column of dates: months, weekdays and what joins them
MAX_JOINING_LETTERS = 3  # of a word, such as "le" or "um", that need not be known
MIN_MONTHS = (
    3  # that show a column's language, so that its other months may be cut short in any way
)
_SAMPLE_TEXTS = 50

# CLDR's eras of other calendars are not in Babel. Each has the year before its first.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_ERA = re.compile(f"({'|'.join(_ERAS)}) ?([0-9]{{1,3}}|元)")
_BUDDHIST_YEARS = 543
_THAI = re.compile("[\u0e00-\u0e7f]")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|º|°|\.º)(?!\w)")
_SHORT_YEAR = re.compile(r"\d\d?\.?([-/ ])[^\W\d]\S{2,}\1\d\d|\d\d ?[年년].*")
_EITHER_ORDER = re.compile(r"(?<!\d)\d\d?([-/])\d\d?\1(?:\d{4}|\d\d)(?!\d)")
_AFTER_YEAR = re.compile(r"(?<=\d{4}):(?=\d\d:)")  # as SAS and web servers write
_DOTTED = re.compile(r"\d\d\. ?\d\d\. ?\d\d(?!\d)")


class _Parts(NamedTuple):
    """What a text holds, if it has the numbers of a date."""

    form: str  # the date with its time, and {} for a month that has a name
    words: tuple[str, ...]


class Respelt(NamedTuple):
    texts: list[str]
    languages: tuple[str, ...]  # those that fit most of the months' names
    unsure: list[bool]  # whether each text's month differs between the languages that fit


def _parts(text: str) -> _Parts | None:
    if len(text) > MAX_CHARACTERS or not re.search(r"\d\D+\d", text):
        return None
    text = _ORDINAL.sub("", plain_digits(text).strip())
    text = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text)
    text = _AFTER_YEAR.sub(" ", text)
    text, time = clock.split_time(text)
    numbers, words = re.findall("[0-9]+", text), locales.words_of(text.removesuffix("T"))
    sizes = "".join("y" if len(each) == 4 else "n" if len(each) < 3 else "?" for each in numbers)
    if time is None:
        return None
    if sizes in ("nny", "nnn") and (either := _EITHER_ORDER.search(text)):
        return _Parts(either[0] + time, words)
    if sizes in ("nn", "nnn") and (_SHORT_YEAR.fullmatch(text.strip(" ,")) or _DOTTED.match(text)):
        at = 0 if re.search("[年년]", text) else -1
        numbers[at] = str(int(numbers[at]) + (2000 if int(numbers[at]) < 69 else 1900))
        sizes = sizes[1:] + "y" if at else "y" + sizes[1:]
    # With dots or with words, the day comes first wherever the year does not.
    is_named = sizes in ("yn", "ny")
    if not (words if is_named else sizes == "ynn" or (sizes == "nny" and (words or "." in text))):
        return None
    year, *month, day = map(int, numbers if sizes[0] == "y" else numbers[::-1])
    year -= _BUDDHIST_YEARS * bool(year > 2400 and _THAI.search(text))
    if not (1000 < year < 3000 and 1 <= day <= 31 and max(month, default=1) <= 12):
        return None
    return _Parts(f"{year}-{month[0] if month else '{}'}-{day}{time}", words)


def looks_like_date(text: str) -> bool:
    return _parts(text) is not None


@functools.lru_cache(1 << 10)
def _months(words: tuple[str, ...]) -> dict[str, int]:
    """The month that these words name, in each of the languages that know most of them."""
    found: dict[int, dict[str, int]] = {}
    runs = [words[at : at + size] for size in (1, 2) for at in range(len(words) - size + 1)]
    for name, language in locales.languages().items():
        # The last, since a weekday comes first and may be spelt like a month: mar, 15 ago 2023.
        if month := next((run for run in reversed(runs) if run in language.months), None):
            unknown = set(words) - set(month) - language.others
            if all(len(word) <= MAX_JOINING_LETTERS for word in unknown):
                found.setdefault(len(unknown), {})[name] = language.months[month]
    return found[min(found)] if found else {}


def _shortened_months(words: tuple[str, ...], names: Collection[str]) -> set[int]:
    """The months of these languages that a lone word may be short for, as Mrz is for März."""
    if len(words) != 1 or len(words[0]) < 3:
        return set()
    letters, known = re.compile(".*".join(map(re.escape, words[0]))), locales.languages()
    months = (month for name in names if name in known for month in known[name].months.items())
    return {number for spelling, number in months if letters.match(spelling[0])}


@functools.lru_cache(1 << 10)
def _only_join(words: tuple[str, ...]) -> bool:
    """Whether these words may stand around a date that is whole without them."""
    return not words or any(
        set(words) <= language.others for language in locales.languages().values()
    )


def _languages(wordings: Collection[tuple[str, ...]]) -> tuple[set[str], int]:
    """The languages that know the most of these names of months, and how many that is."""
    counts = Counter(name for words in wordings for name in _months(words))
    most = max(counts.values(), default=0)
    return {name for name, count in counts.items() if count == most}, most


def respelt(
    texts: Sequence[str], trained: Collection[str], *, is_expected: bool, is_one_file: bool
) -> Respelt:
    """Respell the dates among some texts, and leave the others as they are.

    Where a name is another month in another language, as listopad is, the languages of training
    settle it, or the other months of the same file.
    """
    some = texts[:: 1 + len(texts) // _SAMPLE_TEXTS]
    is_likely = is_expected or 2 * sum(map(looks_like_date, some)) >= len(some)
    parts = [_parts(text) if is_likely else None for text in texts]
    words = {word for each in parts if each for word in each.words}
    if not is_expected and len(words) > MAX_WORDS:
        parts = [None] * len(parts)
    wordings = {each.words for each in parts if each and "{}" in each.form}
    own, shown = _languages(wordings) if is_one_file else (set(), 0)
    likely = own.intersection(trained) or own or set(trained)

    def months_of(words: tuple[str, ...]) -> set[int]:
        months = _months(words)
        if found := {months[name] for name in likely & months.keys()}:
            return found
        shortened = _shortened_months(words, likely if trained or shown >= MIN_MONTHS else ())
        return shortened if len(shortened) == 1 else set(months.values())

    named = {words: months_of(words) for words in wordings}
    spelt, unsure = list(texts), [False] * len(texts)
    for at, each in enumerate(parts):
        if each and "{}" in each.form:
            if months := named[each.words]:
                spelt[at], unsure[at] = each.form.format(min(months)), len(months) > 1
        elif each and _only_join(each.words):
            spelt[at] = each.form
    return Respelt(spelt, tuple(sorted(likely)), unsure)

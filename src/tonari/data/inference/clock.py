"""Times of day in their local forms, such as 03.00.00, 2:30 PM, 14h30 and 午後2時30分."""

import re
from collections.abc import Sequence

from tonari.data.inference import locales
from tonari.data.typography import plain_digits

# What may follow a time without naming a half of the day.
_O_CLOCK = r"(?:uhr|uur|hrs?|h|\u0447|น)\.?"
_MARKED = (
    r"(?P<hours>\d\d?)(?::| ?h ?|[時时點点]|시 ?)(?P<minutes>[0-5]\d)(?:[分분]| min)?"
    r"(?:(?::|(?<=[分분n]) ?)(?P<seconds>[0-5]\d(?:[.,]\d+)?)(?:[秒초]| s)?)?"
)
_DOTTED = r"(?P<hours>\d\d?)\.(?P<minutes>[0-5]\d)(?:\.(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
_BEFORE = r"(?:(?P<before>[上下午凌清早中傍晚][午前後晨上]|오[전후]|\b[AP]M) ?)?"
_AFTER = rf"(?: ?(?:{_O_CLOCK}|(?P<after>[ap]\.? ?m\.?|(?:[^\W\d_]\.?){{1,10}}?)))??"
_ZONE = r"(?: ?(?:Z|UTC|GMT)?(?P<offset> ?[-+]\d\d(?::?\d\d)?)?)"
_ALONE = [re.compile(_BEFORE + form + _AFTER, re.IGNORECASE) for form in (_MARKED, _DOTTED)]
_START = re.compile(rf"{_BEFORE}{_MARKED}(?: ?(?P<after>[ap]m))?,? (?=.*\d)", re.IGNORECASE)
# After a date. The year comes last in C's form, Sat Aug 19 14:00:00 2023.
_ENDINGS = [
    re.compile(rf"{start}{form}{_AFTER}{_ZONE}(?P<year> \d{{4}})?$", re.IGNORECASE)
    for start, form in ((rf"{_BEFORE}(?<![\d:+])", _MARKED), (r"(?<=[ T_-])(?P<before>)", _DOTTED))
]


def _plain(found: re.Match[str]) -> str | None:
    """A matched time on the 24-hour clock, with colons. None if it is no time after all."""
    hours, name = int(found["hours"]), found["before"] or found["after"]
    if name:
        if not (half := locales.half_of_day(name)):
            return None
        hours = hours if hours > 12 else hours % 12 + 12 * (half == "PM")
    seconds = (found["seconds"] or "00").replace(",", ".")
    return f"{hours:02}:{found['minutes']}:{seconds}" if hours < 24 else None


def _alone(text: str) -> re.Match[str] | None:
    text = plain_digits(text).strip()
    text = re.sub(r"(?i)^(\d\d?) ?(?=[ap]\.?m\.?$)", r"\1:00", text)  # 2 PM
    marked, dotted = (form.fullmatch(text) for form in _ALONE)
    if dotted and not dotted["seconds"]:  # 3.05 is a number, and 3.05 h is no time
        return dotted if re.search(r"(?i)[ap]\.?m\.?$|uhr$|uur$", text) else None
    return marked or dotted


def looks_like_time(text: str) -> bool:
    return bool(found := _alone(text)) and int(found["hours"]) < 24  # type: ignore[index]


def with_colons(texts: Sequence[str]) -> list[str]:
    """Respell each time of day as 14:30:00, and leave other texts as they are."""
    return [((found := _alone(text)) and _plain(found)) or text for text in texts]


def split_time(text: str) -> tuple[str, str | None]:
    """Cut the time from a date. It comes back as " 14:30:00+02:00", "" if none, or None if bad."""
    if found := _START.match(text):
        time = _plain(found)
        return text[found.end() :], time and f" {time}"
    for ending in _ENDINGS:
        found = ending.search(text)
        # 19. 8.23 ends like a time too, but has no whole date before that.
        if found and len(re.findall(r"\d+", text[: found.start()] + (found["year"] or ""))) > 1:
            time, offset = _plain(found), (found["offset"] or "").strip()
            return text[: found.start()] + (found["year"] or ""), time and f" {time}{offset}"
    return text, ""

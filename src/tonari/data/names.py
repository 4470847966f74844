"""Column names: made unique, and found however the user spells them."""

import unicodedata
from collections.abc import Iterable, Sequence

from tonari._utils.notices import Notice
from tonari.data.rows import Layout
from tonari.data.typography import plain_text


def tidy(text: str) -> str:
    """Strip padding, and put accents in one form: macOS stores é as two characters."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).strip()


def fold(name: str) -> str:
    """Normalise a name for comparison, ignoring case, typography and what joins its words."""
    plain = plain_text(name).casefold()
    return " ".join(plain.replace("_", " ").split())


def abridged(names: Iterable[object], limit: int = 20) -> str:
    """Join names for a message. Of many, both ends are shown, since a label is often last."""
    shown = [str(name) for name in names]
    if len(shown) > limit:
        shown = [*shown[: limit // 2], "…", *shown[-limit // 2 :]]
    return ", ".join(shown)


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def unique_names(given: Sequence[str], source: str, notices: list[Notice]) -> list[str]:
    """Name each unnamed column by its number, and add the number to each repeated name."""
    taken: set[str] = set()
    reserved = set(given)
    names, renamed = [], []
    for number, typed in enumerate(given, 1):
        name = typed or str(number)
        while name in taken or (name != typed and name in reserved):
            name = f"{name} ({number})"
        if name != typed:
            renamed.append(repr(name))
        taken.add(name)
        names.append(name)
    if renamed:
        text = (
            f"{source} has columns with no name, or the name of another. "
            f"They are called {abridged(renamed)}."
        )
        notices.append(Notice("renamed-columns", text))
    return names


class Finder:
    """Finds a column by its exact name, or by its folded one if only one column has that."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: at for at, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}

    def index(self, wanted: str) -> int | None:
        if wanted in self._exact:
            return self._exact[wanted]
        if not self._folded:
            for at, name in enumerate(self.names):
                self._folded[fold(name)] = None if fold(name) in self._folded else at
        return self._folded.get(fold(wanted))

    def named_by_user(self, wanted: str, option: str, source: str) -> int:
        """The index of the column that an option names, by name or by its number from 1."""
        found = self.index(wanted)
        if found is not None:
            return found
        if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        raise ValueError(
            f"{option} {wanted!r} is not in {source}. Its columns are: {abridged(self.names)}."
        )


def find_column(
    names: Sequence[str], wanted: str, option: str = "--label", source: str = "the data"
) -> str:
    """The column that a user means: by its name in any letter case, or its number from 1."""
    return names[Finder(names).named_by_user(wanted, option, source)]


def names_by_position(width: int, like: Layout, is_labelled: bool, source: str) -> list[str]:
    """The training columns that a table with no names of its own must hold, given its width."""
    everything = list(like.columns or like.sources)
    if like.label is not None and like.label not in everything:
        everything.append(like.label)
    used = [name for name in everything if name in like.sources or name == like.label]
    choices = [everything, used]
    if not is_labelled:
        choices = [[name for name in names if name != like.label] for names in choices]
        choices = [everything, *choices]
    for names in choices:
        if len(names) == width:
            return names
    expected = " or ".join(str(count) for count in dict.fromkeys(map(len, choices)))
    raise ValueError(
        f"{source} has {width} columns, and must be matched by position, which takes {expected}. "
        f"The training columns were: {abridged(everything)}."
    )

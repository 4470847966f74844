"""Users' names and values, as the page shows them."""

import re

from markupsafe import Markup

from tonari._utils.notices import shortened
from tonari.data.cells import as_text

MAX_UNBROKEN = 24
# A browser breaks lines at spaces and hyphens, but knows no words in snake_case or camelCase.
_BREAK = re.compile(r"(?<=_)(?=[^\W_])|(?<=[a-z])(?=[A-Z][a-z])|(?<=\w[./\\])(?=[^\W\d_]{2})")
_PIECE = re.compile(rf".*?\S{{{MAX_UNBROKEN}}}(?=\S)|.+", re.DOTALL)
_FLAG = re.compile(r"((?<![\w-])--[a-z][a-z-]{1,20})")


def whole_flags(text: str) -> Markup:
    """Escape some sentences, and keep a line from breaking at a flag's hyphens."""
    pieces = enumerate(_FLAG.split(text))
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if at % 2 else piece for at, piece in pieces
    )


def named(value: object) -> str:
    """A label or a column's name, within a sentence."""
    return f"“{shortened(as_text(value))}”"


def breakable(text: object) -> Markup:
    """Escape a cell, and let a line break between its words, or within one that is very long."""
    pieces = (piece for word in _BREAK.split(str(text)) for piece in _PIECE.findall(word))
    return Markup("<wbr>").join(pieces)

"""Differences of typing that change no meaning: accents, and kinds of quote and dash."""

import ast
import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tonari._utils.arrays import Array

_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bb\u02bc\u00b4\u2032`", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u2033", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00a0\u202f", " ")
    # Soft hyphens, spaces of no width and marks of direction cannot be seen.
    | dict.fromkeys("\u00ad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u2060", "")
)
# Unicode does not take these apart into a letter and an accent.
_LETTERS = str.maketrans(
    dict(zip("øØłŁđĐħĦ\u0131", "oOlLdDhHi", strict=True))
    | {"œ": "oe", "Œ": "OE", "æ": "ae", "Æ": "AE"}
)
# The marks that people leave out: those of Latin and Greek, the dots of ё, and the vowels of
# Hebrew and Arabic. Elsewhere, as in й, が and Hindi, a mark makes another letter.
_ACCENTS = re.compile(
    "(?<=[A-Za-z\u0370-\u03ff])[\u0300-\u036f]+|(?<=[\u0415\u0435])\u0308|[\u05b0-\u05bd\u064b-\u0652]"
)
_BYTES = re.compile(r"""b(['"])(?:\\.|(?!\1)[^\\])*\1""")


def plain_punctuation(text: str) -> str:
    """The text with the apostrophes, quotes, dashes and spaces of a plain keyboard."""
    return text.replace("`", "'") if text.isascii() else text.translate(_PUNCTUATION)


def plain_digits(text: str) -> str:
    """The text with plain punctuation, no difference of width, and the digits 0 to 9."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", plain_punctuation(text))
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def plain_text(text: str) -> str:
    """The text with plain punctuation, no accents and no difference of width."""
    if (text := plain_punctuation(text)).isascii():
        return text
    parts = unicodedata.normalize("NFKD", text).translate(_LETTERS)
    return unicodedata.normalize("NFC", _ACCENTS.sub("", parts))


def without_bytes_prefix(text: str) -> str:
    """The text of b'high', which is how models of the first edition spell binary strings."""
    if _BYTES.fullmatch(text):
        with contextlib.suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(text).decode(errors="backslashreplace"))
    return text


def are_typed_alike(text: str, other: str) -> bool:
    """Whether two texts differ only in punctuation, or in that one leaves out all the accents."""
    own, theirs = (plain_punctuation(without_bytes_prefix(each)) for each in (text, other))
    return own == theirs or plain_text(own) == theirs or own == plain_text(theirs)


def with_one_punctuation(texts: Sequence[str | None], indices: Array) -> Sequence[str | None]:
    """Respell texts that differ only in punctuation as the one that most `indices` point to.

    Accents stay: a table that has both côte and cote may mean two things.
    """
    fancy = (text for text in texts if text and not text.isascii())
    plain = {text: spelt for text in fancy if (spelt := plain_punctuation(text)) != text}
    if len(set(plain.values())) == len(plain) and set(plain.values()).isdisjoint(texts):
        return texts
    plain |= {text: text for text in set(plain.values()).intersection(texts)}
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(indices).tolist(), strict=True):
        if text in plain:
            counts[text] += count
    commonest = {plain[text]: text for text in sorted(plain, key=lambda t: (counts[t], t))}
    return [commonest[plain[text]] if text in plain else text for text in texts]

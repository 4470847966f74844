"""Decoding a text file, in whole lines and within the limits."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tonari.data import limits
from tonari.data.files import open_bytes

_BOM = "\ufeff"


def _encoding_error(path: Path, encoding: str) -> ValueError:
    """Only the first failure suggests encodings, so that the advice cannot go in a circle."""
    advice = "Open it in the program that made it, and save it again as UTF-8 text"
    if codecs.lookup(encoding).name == "utf-8":
        advice += (
            ", or name its --encoding (Windows programs often save Japanese as cp932, Chinese as "
            "gb18030, Korean as cp949 and Russian as cp1251, and otherwise save cp1252 or utf-16)"
        )
    return ValueError(
        f"{path} is not {encoding.upper()} text. {advice}. If it is not text, name its --format."
    )


@contextmanager
def open_text(path: Path, encoding: str, is_streamed: bool) -> Iterator[Callable[[int], str]]:
    """Yield `read(size)`, which returns so many characters and the rest of their last line.

    `read(0)` is thus one line. Every line end becomes a line feed.
    """
    total = 0

    def read(size: int) -> str:
        nonlocal total
        try:
            text = file.read(size) + file.readline(limits.LINE_CHARACTERS + 1)
        except UnicodeError:
            raise _encoding_error(path, encoding) from None
        if not total and "\0" in text.partition("\n")[0]:
            raise _encoding_error(path, encoding)
        if len(text) - text.rfind("\n", 0, -1) - 1 > limits.LINE_CHARACTERS:
            limit = f"{limits.LINE_CHARACTERS:,} characters"
            raise ValueError(f"{path} has a line past the limit of {limit}.")
        total += len(text)
        if total > limits.BYTES and not is_streamed:
            raise ValueError(f"{path} is past the limit of {limits.BYTES:,} characters.")
        if _BOM in text:  # files that were joined have one at each start
            text = text.removeprefix(_BOM).replace("\n" + _BOM, "\n")
        return text

    with open_bytes(path) as content, io.TextIOWrapper(content, encoding) as file:
        yield read


def text_lines(path: Path, encoding: str, *, is_streamed: bool = False) -> Iterator[str]:
    """Each line of a file, with its line feed."""
    with open_text(path, encoding, is_streamed) as read:
        while text := read(1 << 16):
            yield from io.StringIO(text)

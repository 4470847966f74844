"""Whether cells of a text table were in quotes, which its parsers do not tell."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.formats.dialect import Dialect
from tonari.data.inference.numerals import MISSING
from tonari.data.text import text_lines

_SEEN = "\x1e"


def quoted_cells(path: Path, encoding: str, dialect: Dialect, lines: Array, column: int) -> Array:
    """For the rows that start on these lines, whether their NA in this column is in quotes."""
    quote, spellings = dialect.quote, "|".join(map(re.escape, MISSING - {""}))
    quoted = re.compile(f"(?<={quote})(?= *(?:{spellings}) *{quote})", re.IGNORECASE)
    is_quoted = dict.fromkeys(lines.tolist(), False)
    numbered = enumerate(text_lines(path, encoding, is_streamed=True), 1)
    for number, line in numbered:
        if number in is_quoted and quote in line:
            own = chain([line], (more for _, more in numbered))  # a row may have several lines
            row = next(dialect.reader(quoted.sub(_SEEN, dialect.unescaped(each)) for each in own))
            is_quoted[number] = _SEEN in row[column]
    return np.array(list(is_quoted.values()), bool)

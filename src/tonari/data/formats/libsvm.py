"""LIBSVM's sparse text format: a label, then index:value pairs."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tonari._utils.notices import Notice
from tonari.data import limits
from tonari.data.formats.matrices import as_trained, check_options
from tonari.data.names import tidy
from tonari.data.rows import MAX_BATCH_ROWS, Layout, Request, Rows
from tonari.data.text import text_lines

_PAIR = re.compile(r"(?:\d+|qid):[-+.\w]+")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_BATCH_CHARACTERS = 1 << 24


def _lines(path: Path, encoding: str, is_streamed: bool) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text_lines(path, encoding, is_streamed=is_streamed), 1):
        if content := line.partition("#")[0].strip():
            yield number, content


def is_libsvm(path: Path, encoding: str) -> bool:
    """Whether a file's first lines are nearly all a label and then index:value pairs."""
    head = [line[:2000].split()[:20] for _, line in islice(_lines(path, encoding, True), 50)]
    words = [word for row in head for word in row[not _PAIR.fullmatch(row[0]) :]]
    pairs = [word for word in words if _PAIR.fullmatch(word)]
    is_table_with_times = (
        all(map(_TIME_OF_DAY.fullmatch, pairs)) and max(map(len, head), default=0) < 3
    )
    return len(pairs) > 0.8 * len(words) and not is_table_with_times


def _load(pairs: list[str]) -> Any:
    from sklearn.datasets import load_svmlight_file

    # Labels are kept apart, since scikit-learn would make +1 a float, and refuse a word.
    content = "".join(f"0 {line}\n" for line in pairs).encode()
    return load_svmlight_file(io.BytesIO(content), zero_based=True)[0]


def _parse(pairs: list[str], numbers: list[int], path: Path) -> Any:
    """Parse lines of pairs as a CSR matrix. An error names the first bad line's number."""
    try:
        return _load(pairs)
    except (ValueError, OverflowError) as error:
        if len(pairs) == 1:
            cause = str(error).rstrip(".")
            if isinstance(error, OverflowError):
                cause = f"an index is past the limit of {limits.ARRAY_COLUMNS:,}"
            raise ValueError(
                f"{path}, line {numbers[0]}, is not a label and index:value pairs in rising "
                f"order, as LIBSVM's format has it: {cause}."
            ) from None
    half = len(pairs) // 2  # to find the line
    _parse(pairs[:half], numbers[:half], path)
    return _parse(pairs[half:], numbers[half:], path)


def _blocks(path: Path, request: Request) -> Iterator[tuple[Any, list[str | None]]]:
    """Matrices whose column numbers are the file's indices, and their labels."""
    lines = _lines(path, request.options.encoding, request.is_streamed)
    while True:
        numbers, labels, pairs, size = [], [], [], 0
        for number, line in islice(lines, request.batch_rows or MAX_BATCH_ROWS):
            label, *rest = line.split(None, 1)
            has_label = not _PAIR.fullmatch(label)
            numbers.append(number)
            labels.append(tidy(label) if has_label else None)
            pairs.append("".join(rest) if has_label else line)
            if (size := size + len(line)) > _BATCH_CHARACTERS:
                break
        if not numbers:
            return
        X = _parse(pairs, numbers, path)
        limits.check(path, X.shape[1] - 1, limits.ARRAY_COLUMNS, "columns")
        if not (is_finite := np.isfinite(X.data)).all():
            row = np.searchsorted(X.indptr, is_finite.argmin(), side="right") - 1
            raise ValueError(f"{path}, line {numbers[row]}, has a value that is not finite.")
        yield X, labels


def _whole(blocks: list[tuple[Any, list[str | None]]]) -> list[tuple[Any, list[str | None]]]:
    """Stack blocks of differing widths into one."""
    from scipy import sparse

    if len(blocks) < 2:
        return blocks
    width = max(X.shape[1] for X, _ in blocks)
    for X, _ in blocks:
        X.resize(X.shape[0], width)
    labels = [label for _, some in blocks for label in some]
    return [(sparse.vstack([X for X, _ in blocks], format="csr"), labels)]


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a LIBSVM file as sparse rows."""
    check_options(path, request)
    if set(request.keep) - set(request.may_lack):
        raise ValueError(f"{path} has no named columns, so no {request.keep[0]!r} to keep.")
    blocks = _blocks(path, request)
    done, has_warned = 0, False
    for X, labels in blocks if request.is_streamed else _whole(list(blocks)):
        layout = request.like
        if layout is None:
            first = int(not (X.indices == 0).any())
            layout = Layout(has_header=False, width=X.shape[1] - first, first_index=first)
        width = layout.width or len(layout.columns) - (layout.label is not None)
        if width < 1:
            raise ValueError(f"{path} has labels, but no index:value pairs.")
        stop, stored = layout.first_index + width, X.nnz
        X.resize(X.shape[0], stop)
        X = X[:, layout.first_index :]
        notices = []
        if X.nnz < stored and not has_warned:
            has_warned = True
            remark = (
                f"{path} has indices outside those of training, {layout.first_index} to "
                f"{stop - 1}. Their values are left out."
            )
            notices.append(Notice("unseen-indices", remark))
        yield Rows(
            as_trained(str(path), X, request.like),
            np.array(labels, object) if request.is_labelled else None,
            done + 1 + np.arange(len(labels)),
            layout,
            notices=tuple(notices),
        )
        done += len(labels)
    if not done:
        raise ValueError(f"{path} has no rows of data.")

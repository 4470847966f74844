"""Estimates a request's work before any is done. A unit is about that of one number in an answer.

The weights are from timings on one core, where a unit took about 3 µs.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from tonari.model.predictor import Predictor
from tonari.server.predict_request import PredictRequest

MAX_WORK = 3_000_000
MAX_REPLY_BYTES = 1 << 27  # the texts of neighbors, say, are not known beforehand
ROW, NEIGHBOR_SHOWN, OWN_FILTER, PHOTO = 10, 20, 280, 30_000
BYTE, CLASS_IN_SET, PRODUCT = 0.1, 0.1, 1 / 200_000
TEXT, CHARACTER, MAX_CHARACTERS = 500, 25, 1500  # under a pretrained encoder, which cuts the rest
SPARSE_WIDTH = 100  # about so many terms of a row are not zero


class Work(NamedTuple):
    own: float  # reading the rows, and writing their answers
    search: float  # this costs less where requests share it


def _texts(cells: Iterable[Any]) -> Iterator[str]:
    for cell in cells:
        if type(cell) is str:
            yield cell
        elif type(cell) in (dict, list):
            yield from _texts(cell.values() if type(cell) is dict else cell)


def _of_encoder(predictor: Predictor, rows: list[Any]) -> float:
    contents = predictor.contents
    if not contents.encoder.checkpoint:
        return 0
    if contents.layout.is_of_photos:
        return PHOTO * len(rows)
    characters = sum(min(len(text), MAX_CHARACTERS) for text in _texts(rows))
    return TEXT * len(rows) * len(contents.encoder.schema.documents) + CHARACTER * characters


def checked_work(predictor: Predictor, question: PredictRequest, body_bytes: int) -> Work:
    """The work of a request. One that asks for too much is refused, with how many rows would do."""
    contents, k, rows = predictor.contents, predictor.k, len(question.rows)
    encoder, classes = contents.encoder, len(contents.target.classes)
    columns = encoder.schema.width or len(encoder.schema.columns)
    has_sets = bool(question.coverage or contents.options.coverage)
    each = ROW + k + classes * (question.proba + CLASS_IN_SET * has_sets)
    each += question.explain * k * (NEIGHBOR_SHOWN + columns)
    each += bool(question.same) * OWN_FILTER
    # An explanation reads the row again for each neighbor, to find the words that they share.
    reading = BYTE * body_bytes * (1 + question.explain * k / 5)
    features = (
        SPARSE_WIDTH if encoder.is_sparse or encoder.schema.is_sparse else len(encoder.owners)
    )
    work = Work(
        own=rows * each + reading + _of_encoder(predictor, question.rows),
        search=rows * predictor.size * features * PRODUCT,
    )
    if (total := sum(work)) > MAX_WORK:
        fitting = int(rows * MAX_WORK / total)
        remedy = f"at most {fitting:,} such rows at a time" if fitting else "a shorter row"
        raise HTTPException(
            413,
            f"This request takes {total:,.0f} units of work, and the limit is {MAX_WORK:,}. "
            f"Send {remedy}, or ask for less about each.",
        )
    return work

"""A model's answers for a source of any size, a batch at a time, as the columns of a table."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari._utils.workers import spans
from tonari.data.reading import read_batches
from tonari.data.rows import ReadOptions, Request, Rows
from tonari.encoding.schema import Values
from tonari.model.model import Model
from tonari.voting import ACCEPTED

STEP_VALUES = 1 << 22  # of features, neighbours and shares together, at once


class Extras(NamedTuple):
    """What is wanted beside `prediction`, `confidence` and `rejected`."""

    keep: Sequence[str] = ()
    proba: bool = False
    explain: bool = False


def _answers(model: Model, values: Values, extras: Extras) -> dict[str, Array]:
    poll = model._poll(model._encoded(values))
    columns = {
        "prediction": model._labels(poll.votes),
        "confidence": poll.votes.confidence,
        "rejected": poll.votes.reasons != ACCEPTED,
    }
    if extras.proba:
        names = (f"proba_{label}" for label in model.classes.tolist())
        columns |= dict(zip(names, model._shares(poll).T, strict=True))
    if extras.explain:
        found = model._explained(values, poll)
        columns["explanation"] = np.array([each.summary for each in found], object)
        columns["neighbors"] = np.fromiter((each.neighbors for each in found), object)
    return columns


def beside(kept: dict[str, Any], answers: dict[str, Any]) -> dict[str, Any]:
    """Kept columns come first. One with the name of an answer gives way."""
    columns = {}
    for name, cells in kept.items():
        while name in answers or name in columns:
            name = f"input_{name}"
        columns[name] = cells
    return columns | answers


def answered(
    model: Model, rows: Rows, extras: Extras, strangers: dict[str, str]
) -> Iterator[tuple[slice, dict[str, Array]]]:
    """`strangers` gathers one notice for each column of unseen categories, over all batches."""
    encoder, k = model._contents.encoder, model._contents.options.k or 1
    width = 1 if encoder.schema.is_sparse and not extras.explain else len(encoder.owners)
    each = width + k * (2 + extras.explain * (100 + 10 * width)) + extras.proba * len(model.classes)
    values = model._checked(rows.features, rows.row_numbers)
    for column, notice in encoder.strangers(values).items():
        strangers.setdefault(column, notice)
    for span in spans(len(rows), max(1, STEP_VALUES // each)):
        yield span, _answers(model, values.take(span), extras)


def predictions(
    model: Model, source: Any, reading: ReadOptions, extras: Extras
) -> Iterator[dict[str, Array]]:
    like, notices = model._contents.layout, Notices()
    strangers: dict[str, str] = {}
    request = Request(
        reading, is_labelled=False, keep=tuple(extras.keep), like=like, is_streamed=True
    )
    for rows in read_batches(source, request):
        notices.add(*rows.notices)
        kept = {} if rows.file_names is None else {"file": rows.file_names}
        kept |= dict(rows.kept.values())
        for span, answers in answered(model, rows, extras, strangers):
            notices.add(*strangers.values())
            yield beside({name: cells[span] for name, cells in kept.items()}, answers)

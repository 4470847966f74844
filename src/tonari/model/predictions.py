"""A model's answers for a source of any size, a batch at a time, as the columns of a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.file_access import Access
from tonari._utils.notices import Notices, Remarks
from tonari._utils.workers import spans
from tonari.data.options import ReadOptions
from tonari.data.reading import read_batches
from tonari.data.rows import Rows
from tonari.encoding.schema import Values
from tonari.model.empty_columns import EmptyColumns
from tonari.model.filtered_predictor import among
from tonari.model.predictor import Predictor

STEP_VALUES = 1 << 22  # of features, neighbors and probabilities together, at once


class Extras(NamedTuple):
    """What is wanted beside `prediction`, `confidence` and `rejected`."""

    keep: Sequence[str] = ()
    proba: bool = False
    explain: bool = False
    where: Mapping[str, Any] | None = None
    coverage: float | None = None  # in place of the model's own

    def access(self, model: str, data: str) -> Access:
        """That of the files whose rows the output holds."""
        return Access.of(*([model, data] if self.explain else [data] if self.keep else []))


def _answers(predictor: Predictor, values: Values, extras: Extras) -> dict[str, Array]:
    neighbors = predictor.neighbors(values, features := predictor.encode(values))
    columns = predictor.vote.columns(features, neighbors, predictor.asked_coverage(extras.coverage))
    if extras.proba:
        names = (f"proba_{label}" for label in predictor.contents.target.classes.tolist())
        columns |= dict(zip(names, predictor.vote.probabilities(neighbors).T, strict=True))
    if extras.explain:
        found = predictor.explain(values, neighbors)
        columns["explanation"] = np.array([each.summary for each in found], object)
        columns["neighbors"] = np.fromiter((each.neighbors for each in found), object)
    return columns


def beside(kept: dict[str, Any], answers: dict[str, Any]) -> dict[str, Any]:
    """Put kept columns before the answers. One with the name of an answer is renamed."""
    columns = {}
    for name, cells in kept.items():
        while name in answers or name in columns:
            name = f"input_{name}"
        columns[name] = cells
    return columns | answers


def answers_in_steps(
    predictor: Predictor, values: Values, extras: Extras
) -> Iterator[tuple[slice, dict[str, Array]]]:
    """Answer as many rows at a time as bounded memory allows."""
    predictor = among(predictor, extras.where)
    encoder, k = predictor.contents.encoder, predictor.k
    width = len(encoder.table_part.owners if encoder.is_sparse else encoder.owners)
    width = 1 if encoder.schema.is_sparse and not extras.explain else width
    each = (
        width
        + k * (2 + extras.explain * (100 + 10 * width))
        + extras.proba * len(predictor.contents.target.classes)
    )
    for span in spans(values.size, max(1, STEP_VALUES // each)):
        yield span, _answers(predictor, values.take(span), extras)


def answered(
    predictor: Predictor, rows: Rows, extras: Extras, remarks: Remarks, empty: EmptyColumns
) -> Iterator[tuple[slice, dict[str, Array]]]:
    """Answer a batch in steps."""
    values = predictor.intake.checked_values(rows.features, rows.row_numbers, remarks)
    empty.add(values)
    return answers_in_steps(predictor, values, extras)


def predictions(
    predictor: Predictor, source: Any, reading: ReadOptions, extras: Extras
) -> Iterator[dict[str, Array]]:
    notices, remarks, empty = Notices(), Remarks(), EmptyColumns(predictor.contents)
    request = predictor.intake.request(options=reading, keep=tuple(extras.keep), is_streamed=True)
    for rows in read_batches(source, request):
        notices.add(*rows.notices)
        kept = {} if rows.file_names is None else {"file": rows.file_names}
        kept |= dict(rows.kept.values())
        for span, answers in answered(predictor, rows, extras, remarks, empty):
            notices.add(*remarks.values())
            yield beside({name: cells[span] for name, cells in kept.items()}, answers)
    empty.check()

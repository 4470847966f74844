"""A model's answers for a source of any size, a batch at a time, as the columns of a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.file_access import Access
from tonari._utils.notices import Notice, Notices, Remarks
from tonari._utils.workers import spans
from tonari.data.options import ReadOptions
from tonari.data.reading import read_batches
from tonari.data.rows import Request, Rows
from tonari.model.comparables import Comparables
from tonari.model.drift import DriftWatch
from tonari.model.empty_columns import EmptyColumns
from tonari.model.matching_predictor import restricted
from tonari.model.predictor import Predictor
from tonari.model.stored_rows import StoredRows
from tonari.model.tags import as_tags, own_names
from tonari.model.top_rows import Batch, top_rows

STEP_VALUES = 1 << 22  # of features, neighbors and probabilities together, at once


class Extras(NamedTuple):
    """What is wanted beside `prediction`, `confidence`, `rejected` and `distance`."""

    keep: Sequence[str] = ()
    proba: bool = False
    explain: bool = False
    where: Mapping[str, Any] | None = None
    coverage: float | None = None  # in place of the model's own
    same: Sequence[str] = ()
    neighbors: int | None = None
    top: int | None = None

    def access(self, model: str, data: str) -> Access:
        """That of the files whose rows the output holds."""
        shows_training = self.explain or self.neighbors
        return Access.of(*([model, data] if shows_training else [data] if self.keep else []))


class Step(NamedTuple):
    """The answers for some queries."""

    places: slice
    columns: dict[str, Array]  # with an entry for each query
    lines: Array | None = None  # with --neighbors, each line's query, counted within the step
    of_lines: Mapping[str, Array] = {}

    def table(self, kept: Mapping[str, Any]) -> dict[str, Any]:
        """Put these queries' kept columns first. One with the name of an answer is renamed."""
        columns: dict[str, Any] = {}
        for name, cells in kept.items():
            while name in self.columns or name in self.of_lines or name in columns:
                name = f"input_{name}"
            columns[name] = cells
        columns |= self.columns
        if self.lines is None:
            return columns
        return {name: cells.take(self.lines) for name, cells in columns.items()} | {**self.of_lines}


def _step_size(predictor: Predictor, extras: Extras) -> int:
    encoder = predictor.contents.encoder
    width = len(encoder.table_part.owners if encoder.is_sparse else encoder.owners)
    width = 1 if encoder.schema.is_sparse and not extras.explain else width
    each = width + predictor.k * (2 + extras.explain * (100 + 10 * width))
    each += extras.proba * len(predictor.contents.target.classes)
    each += (extras.neighbors or 0) * 10 * (10 + len(encoder.schema.columns))
    return max(1, STEP_VALUES // each)


class Answering:
    """Answers one table, in steps of bounded memory, and remarks on it as a whole."""

    def __init__(self, predictor: Predictor, extras: Extras) -> None:
        self._whole, self._extras, self.remarks = predictor, extras, Remarks()
        self._same = own_names(extras.same, predictor.contents.tag_names)
        self._comparables = Comparables(predictor, extras.neighbors) if extras.neighbors else None
        self._empty, self._watch = (
            EmptyColumns(predictor.contents),
            DriftWatch(predictor.usual_rows),
        )
        self.counts = {"rows": 0, "rejected": 0}

    def request(self, keep: Sequence[str] = (), **fields: Any) -> Request:
        return self._whole.intake.request(keep=(*keep, *self._same), is_streamed=True, **fields)

    def queries(self, rows: Rows) -> StoredRows:
        """A reader's batch, with row numbers as IDs."""
        values = self._whole.intake.checked_values(rows.features, rows.row_numbers, self.remarks)
        self._empty.add(values)
        tags = {name: as_tags(rows.kept[name].values) for name in self._same}
        return StoredRows(values, rows.row_numbers, tags)

    def _in_steps(self, queries: StoredRows) -> Iterator[tuple[slice, StoredRows, Predictor]]:
        for span in spans(len(queries), _step_size(self._whole, self._extras)):
            some = queries.take(span)
            yield span, some, restricted(self._whole, self._extras.where, some.tags)

    def watch(self, queries: StoredRows, nearest: Array) -> None:
        """Look for drift. Under a filter, rows are bound to lie farther."""
        is_filtered = self._extras.where or self._same
        self._watch.add(queries.values, nearest * np.nan if is_filtered else nearest)

    def scores(self, queries: StoredRows) -> Array:
        """What `--top` ranks by, or NaN for a reject."""
        found = []
        for _, some, predictor in self._in_steps(queries):
            neighbors = predictor.neighbors(some.values)
            self.watch(some, neighbors.distances[:, 0])
            is_rejected = predictor.vote.decide(neighbors).rejected
            found.append(np.where(is_rejected, np.nan, predictor.vote.ranking(neighbors)[1]))
        return np.concatenate(found or [np.empty(0)])

    def steps(self, queries: StoredRows) -> Iterator[Step]:
        for span, some, predictor in self._in_steps(queries):
            step = self._step(span, some, predictor)
            self.counts["rows"] += len(some)
            self.counts["rejected"] += int(step.columns["rejected"].sum())
            yield step

    def _step(self, span: slice, queries: StoredRows, predictor: Predictor) -> Step:
        extras, vote, values = self._extras, predictor.vote, queries.values
        neighbors = predictor.neighbors(values, features := predictor.encode(values))
        columns = vote.columns(features, neighbors, predictor.asked_coverage(extras.coverage))
        if extras.proba:
            names = (f"proba_{label}" for label in predictor.contents.target.classes.tolist())
            columns |= dict(zip(names, vote.probabilities(neighbors).T, strict=True))
        if extras.top:
            columns.setdefault(*vote.ranking(neighbors))
        if extras.explain:
            found = predictor.explain(values, neighbors)
            columns["explanation"] = np.array([each.summary for each in found], object)
            columns["neighbors"] = np.fromiter((each.neighbors for each in found), object)
        columns["distance"] = neighbors.distances[:, 0].copy()
        if not (comparables := self._comparables):
            return Step(span, columns)
        deeper = comparables.deeper and restricted(comparables.deeper, extras.where, queries.tags)
        listed = deeper.neighbors(values, features) if deeper else neighbors
        return Step(span, columns, *comparables.table(neighbors, listed))

    def watched_steps(self, queries: StoredRows) -> Iterator[Step]:
        for step in self.steps(queries):
            self.watch(queries.take(step.places), step.columns["distance"])
            yield step

    def finish(self) -> list[Notice]:
        """Refuse the table, or remark on it, now that it has ended."""
        self._empty.check()
        return [*self.remarks.values(), *self._watch.notices()]

    def predictions(self, source: Any, reading: ReadOptions) -> Iterator[dict[str, Array]]:
        extras, notices = self._extras, Notices()
        batches: Iterator[Batch] = self._batches(source, reading, notices)
        if extras.top:
            batches = iter([top_rows(batches, self.scores, extras.top)])
        for queries, kept in batches:
            for step in (self.steps if extras.top else self.watched_steps)(queries):
                notices.add(*self.remarks.values())
                yield step.table({name: cells[step.places] for name, cells in kept.items()})
        notices.add(*self.finish())

    def _batches(self, source: Any, reading: ReadOptions, notices: Notices) -> Iterator[Batch]:
        extras = self._extras
        for rows in read_batches(source, self.request(extras.keep, options=reading)):
            notices.add(*rows.notices)
            kept = {} if rows.file_names is None else {"file": rows.file_names}
            kept |= dict(rows.kept[name] for name in extras.keep)
            if extras.top or extras.neighbors:  # lines are then not in step with the input's
                kept = {"input_row" if "row" in kept else "row": rows.row_numbers} | kept
            yield Batch(self.queries(rows), kept)

"""Each query's nearest training rows as a tidy table, with one line for each neighbor."""

import functools
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.encoding.schema import NUMBER, PHOTO
from tonari.model.predictor import Predictor
from tonari.voting.neighbors import Neighbors

MAX_WHOLE = 2**53


def _with_gaps(cells: Array, is_gap: Array) -> Array:
    """The cells in a form that has one type in every batch."""
    if cells.dtype.kind in "Of":
        return np.where(is_gap, np.array(None if cells.dtype == object else np.nan), cells)
    return np.ma.array(cells, mask=is_gap)


class Comparables:
    """Lists `count` neighbors. Those beyond k are shown too, with no part of the vote."""

    def __init__(self, predictor: Predictor, count: int) -> None:
        self._contents, self._vote = predictor.contents, predictor.vote
        self.count, self.deeper = min(count, predictor.size), None
        if self.count > predictor.k:
            options = self._contents.options.changed(k=self.count, tied_neighbors="first")
            self.deeper = Predictor(
                self._contents.changed(options=options), searcher=predictor.reference_set().searcher
            )

    @functools.cached_property
    def _is_whole(self) -> Array:
        numbers = np.nan_to_num(self._contents.values.numbers)
        return np.asarray(((numbers % 1 == 0) & (np.abs(numbers) < MAX_WHOLE)).all(axis=0))

    def _values(self, rows: Array, is_gap: Array) -> dict[str, Array]:
        """The original values and the tags of these training rows."""
        encoder, schema = self._contents.encoder, self._contents.encoder.schema
        distinct, places = np.unique(rows, return_inverse=True)
        stored, found = self._contents.rows.take(distinct), {}

        def numbers(at: int) -> Array:
            cells = stored.values.numbers[places, at]
            whole = np.nan_to_num(cells).astype(np.int64) if self._is_whole[at] else cells
            return _with_gaps(whole, is_gap | np.isnan(cells))

        if schema.width and schema.has_readable_columns:
            found = {schema.name_of(at): numbers(at) for at in range(schema.width)}
        shown = [encoder.shown(stored.values, at) for at in range(len(stored)) if schema.columns]
        for column in schema.columns:
            if column.kind == NUMBER:
                found[column.name] = numbers(schema.numeric.index(column))
            elif column.kind != PHOTO:
                cells = np.array([row[column.name] for row in shown], object)
                found[column.name] = _with_gaps(cells[places], is_gap)
        return {name: _with_gaps(c[places], is_gap) for name, c in stored.tags.items()} | found

    def _parts(self, voting: Neighbors, listed: Neighbors) -> Array:
        """A row beyond k has a part only if it is tied with the k-th."""
        parts, k = self._vote.parts(voting)[0], voting.indices.shape[1]
        if voting.is_corrected is not None:
            parts[voting.is_corrected] = np.arange(k) == 0
        is_tied = (listed.distances[:, k:] == voting.distances[:, -1:]) & (voting.tied is not None)
        last, beyond = map(self._vote.factors, (voting.indices[:, -1:], listed.indices[:, k:]))
        return np.hstack([parts, is_tied * parts[:, -1:] * beyond / np.where(last > 0, last, 1)])

    def table(self, voting: Neighbors, listed: Neighbors) -> tuple[Array, dict[str, Any]]:
        """Each line's query, and the columns. A query with no neighbors has one empty line."""
        is_listed = listed.indices[:, : self.count] >= 0
        if listed.is_corrected is not None:
            is_listed[listed.is_corrected] = False
        is_listed[:, 0] = True
        queries, ranks = at = np.nonzero(is_listed)
        rows, is_gap = listed.indices[at].clip(min=0), listed.indices[at] < 0
        own = {
            "rank": ranks + 1,
            "id": self._contents.rows.take(rows).ids,
            "label": self._contents.target.take(rows).labels,
            "distance": listed.distances[at],
            "vote": self._parts(voting, listed)[at],
        }
        columns = {name: _with_gaps(cells, is_gap) for name, cells in own.items()}
        for name, cells in self._values(rows, is_gap).items():
            while name in columns:
                name = f"input_{name}"
            columns[name] = cells
        return queries, {f"neighbor_{name}": cells for name, cells in columns.items()}

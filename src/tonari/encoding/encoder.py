"""From original values to features. A row's features never depend on the rows beside it."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils.arrays import Array, Table, dense, is_zero_row, side_by_side
from tonari._utils.workers import Workers, thread_count
from tonari.encoding.columns import REGISTRY
from tonari.encoding.columns.column_encoder import (
    Batch,
    ColumnEncoder,
    Stored,
    Use,
    check_fit,
)
from tonari.encoding.columns.document_columns import DocumentColumns
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.pretrained.checkpoints import Checkpoint
from tonari.encoding.row_product import product
from tonari.encoding.schema import Schema, Values

_STORED_STEPS = ("denoise", "deskew", "scale", "dtype", "axes", "origin", "importance")
_LEARNED = "learned."  # before each name of `LearnedMap.to_arrays`


@dataclass(frozen=True, eq=False)
class Encoder:
    """Cleans any images, encodes each kind of column, and then projects or maps the features."""

    schema: Schema
    columns: tuple[ColumnEncoder, ...]
    denoise: bool = False
    deskew: bool = False
    scale: str = "none"  # the name of the columns' scaling, or "whiten"
    dtype: str = "float64"  # of features that are computed, and not just passed on
    axes: Array | None = None  # (features, components)
    origin: Array | None = None  # (components,)
    learned: LearnedMap | None = None
    importance: Array | None = None  # (columns,): each one's part of the learned distance

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> "Encoder":
        """An encoder that does not scale yet. It needs no label."""
        found = (kind.fit(schema, batch) for kind in REGISTRY if kind.use == Use.ALWAYS)
        return cls(schema, tuple(filter(None, found)))

    def extended(self, values: Values, use: Use) -> "Encoder":
        """The encoder with the kinds of column of this `use` too, fitted to the training rows."""
        own, batch = (
            {type(each): each for each in self.columns},
            Batch(values, np.arange(values.size)),
        )
        found = (
            kind.fit(self.schema, batch) if kind.use == use else own.get(kind) for kind in REGISTRY
        )
        return dataclasses.replace(self, columns=tuple(filter(None, found)))

    @functools.cached_property
    def owners(self) -> Array:
        """For each feature before projection, the position of its column in the schema."""
        return np.concatenate([np.empty(0, np.int64), *(each.owners for each in self.columns)])

    @property
    def aspects(self) -> Array:
        """As `owners`, but a date's hour, weekday and season, say, have a number each."""
        found, start = [], self.owners.max() + 1
        for each in self.columns:
            found.append(each.owners if each.aspects is None else start + each.aspects)
            start = max(start, found[-1].max() + 1)
        return np.concatenate(found)

    @property
    def keys(self) -> Array:
        """The columns' `keys`, kept apart by their kinds."""
        kinds = ((REGISTRY.index(type(each)), each.keys) for each in self.columns)
        return np.concatenate([keys.astype(np.int64) * len(REGISTRY) + at for at, keys in kinds])

    @property
    def is_numeric(self) -> Array:
        return np.concatenate([each.is_numeric for each in self.columns])

    @property
    def is_level(self) -> Array:
        return np.concatenate([each.is_level for each in self.columns])

    @functools.cached_property
    def is_sparse(self) -> bool:
        """Whether the features are, before any projection."""
        return any(each.is_sparse for each in self.columns)

    @functools.cached_property
    def documents(self) -> DocumentColumns | None:
        return next((each for each in self.columns if isinstance(each, DocumentColumns)), None)

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The pretrained encoder that makes the documents' vectors."""
        return getattr(self.documents, "checkpoint", None)

    @functools.cached_property
    def table_part(self) -> "Encoder":
        """The encoder of the columns that hold no documents, with no projection or map."""
        plain = (each for each in self.columns if each.use != Use.LEARNED)
        return Encoder(self.schema, tuple(each for each in plain if each is not self.documents))

    def with_each(self, change: Callable[[ColumnEncoder], ColumnEncoder]) -> "Encoder":
        """The same steps, after changed encoders of the columns."""
        columns = tuple(map(change, self.columns))
        return self if columns == self.columns else dataclasses.replace(self, columns=columns)

    def with_documents(self, **fields: Any) -> "Encoder":
        """The same, with these fields of the documents' encoder replaced."""
        return self.with_each(
            lambda each: dataclasses.replace(each, **fields) if each is self.documents else each
        )

    def without_column(self, name: str) -> "Encoder":
        """The encoder with a numeric column's own feature at 0. What is derived from it stays."""
        positions = [at for at, column in enumerate(self.schema.numeric) if column.name == name]
        return self.with_each(lambda each: each.muted(positions))

    def accept(self, batch: Batch) -> Values:
        """Check new rows, and give their values with any documents' vectors."""
        for each in self.columns:
            each.accept(batch)
        return batch.values

    def shown(self, values: Values, row: int) -> Any:
        """One row for people: a dict of plain values by column name, or an array's row."""
        if self.schema.width:
            return dense(values.numbers[row]).ravel().copy()
        found = {name: v for each in self.columns for name, v in each.shown(values, row).items()}
        return {column.name: found[column.name] for column in self.schema.columns}

    def shared_words(
        self, query: Mapping[str, Any], row: Mapping[str, Any]
    ) -> dict[str, list[str]]:
        """The words that two `shown` rows share, in the columns where words are compared."""
        return {k: v for each in self.columns for k, v in each.shared_words(query, row).items()}

    def encode(self, values: Values, n_jobs: int | None = None) -> Table:
        return self.features(self.cleaned(values, n_jobs), n_jobs)

    def cleaned(self, values: Values, n_jobs: int | None = None) -> Values:
        """The values with their images denoised and deskewed. These steps fit nothing."""
        if not ((self.denoise or self.deskew) and values.size):
            return values
        from tonari import images

        pixels = values.numbers
        for step, is_on in ((images.Denoise, self.denoise), (images.Deskew, self.deskew)):
            if is_on:
                pixels = step(self.schema.image_shape, n_jobs=n_jobs).transform(pixels)
        return values._replace(numbers=pixels)

    def features(self, cleaned: Values, n_jobs: int | None = None) -> Table:
        """The features of rows that are `cleaned` already. A blank row's are all zero."""
        return self.mapped(cleaned, self.plain_features(cleaned, n_jobs), n_jobs)

    def mapped(self, cleaned: Values, features: Table, n_jobs: int | None = None) -> Table:
        """The `features` of rows whose `plain_features` are at hand."""
        if self.learned is not None:
            features = self.learned.transform(features, n_jobs)
        if self.schema.is_all_text and features is not cleaned.vectors:
            features[is_zero_row(cleaned.vectors)] = 0
        return features

    def plain_features(self, cleaned: Values, n_jobs: int | None = None) -> Table:
        """The features before any learned map."""
        is_alone = self.axes is None and len(self.columns) == 1
        if is_alone and (given := self.columns[0].as_given(cleaned)) is not None:
            return given
        if self.is_sparse:
            rows = self.unprojected(cleaned)
            return rows if self.axes is None else np.asarray(rows @ self.axes) - self.origin
        if cleaned.size == 1 and self.axes is None and self.dtype == "float64":
            return self.unprojected(cleaned)
        inner = len(self.owners)
        width = inner if self.axes is None else self.axes.shape[1]
        features = np.empty((cleaned.size, width), self.dtype)

        def work(span: slice) -> None:
            rows = self.unprojected(cleaned.take(span))
            with np.errstate(over="ignore"):  # the search refuses what is then infinite
                features[span] = (
                    rows if self.axes is None else product(rows, self.axes) - self.origin
                )

        Workers(thread_count(n_jobs)).each_piece(work, cleaned.size, inner)
        return features

    def unprojected(self, cleaned: Values) -> Table:
        """The features of each kind of column side by side, in float64."""
        blocks = [each.encode(cleaned) for each in self.columns]
        return blocks[0] if len(blocks) == 1 else side_by_side(blocks)

    def stored(self) -> Stored:
        """All but the schema, as arrays and plain values."""
        found = {name: getattr(self, name) for name in _STORED_STEPS}
        for each in self.columns:
            found |= each.stored()
        learned = {} if self.learned is None else self.learned.to_arrays()
        found |= {_LEARNED + name: array for name, array in learned.items()}
        return {key: value for key, value in found.items() if value is not None}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> "Encoder":
        """The reverse of `stored`. Raises ValueError if the arrays do not fit each other."""
        columns = tuple(filter(None, (kind.restored(schema, stored) for kind in REGISTRY)))
        found = cls(schema, columns, **{key: stored[key] for key in _STORED_STEPS if key in stored})
        width, count = len(found.owners), len(schema.columns) or schema.width
        check_fit(
            (found.axes is None) == (found.origin is None),
            found.axes is None or found.axes.shape == (width, *np.shape(stored["origin"])),
            found.importance is None or found.importance.shape == (count,),
        )
        own = {
            key.removeprefix(_LEARNED): stored[key] for key in stored if key.startswith(_LEARNED)
        }
        return dataclasses.replace(
            found, learned=LearnedMap.from_arrays(own, width) if own else None
        )


def from_format_2(columns: list[tuple[str, str, Any]]) -> tuple[list[tuple[str, str]], Stored]:
    """Split the columns of older files, which held their categories and called them "text"."""
    renamed = [(name, "categorical" if kind == "text" else kind) for name, kind, _ in columns]
    return renamed, {"categories": [own for _, kind, own in columns if kind == "text"]}

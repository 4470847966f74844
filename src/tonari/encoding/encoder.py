"""From original values to features. A row's features never depend on the rows beside it."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, is_zero_row, side_by_side
from tonari._utils.notices import Remarks, listed, quoted
from tonari._utils.workers import Workers, thread_count
from tonari.encoding.categories import Categories
from tonari.encoding.columns import FREE_TEXT, MAX_CATEGORIES
from tonari.encoding.documents.encoder import DocumentEncoder
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.product import product
from tonari.encoding.schema import Schema, Values

LARGEST_VALUE = 1e140
MANY_UNSEEN, MIN_UNSEEN = 0.25, 3


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns values into features by the steps below, in order. One with no arrays is skipped.

    Before any projection, the features are the numbers, then a missing indicator for each number
    that was ever missing, then a 0 or 1 for each category, and then the documents' vector.
    """

    schema: Schema
    fill: Array | None = None  # (numbers,): takes the place of a missing one
    indicated: Array | None = None  # the numbers that have a missing indicator
    indicator_sizes: Array | None = None  # the value of each indicator, before scaling
    image_shape: tuple[int, ...] | None = None
    denoise: bool = False
    deskew: bool = False
    scale: str = "none"  # the name of what the remaining steps do
    centre: Array | None = None  # (numbers,)
    spread: Array | None = None  # (numbers,)
    axes: Array | None = None  # (features, components)
    origin: Array | None = None  # (components,)
    dtype: str = "float64"  # of features that are computed, and not just passed on
    learned: LearnedMap | None = None  # takes the features of the steps above
    importance: Array | None = None  # (columns,): each one's part of the learned distance
    documents: DocumentEncoder | None = None  # makes the `vectors` of values

    @property
    def is_sparse(self) -> bool:
        """Whether the features are, before any projection."""
        return self.schema.is_sparse or bool(self.documents and self.documents.vocabularies)

    @property
    def can_be_blank(self) -> bool:
        """Whether a row may have nothing to go by: no text, or none that is known."""
        return self.schema.is_all_documents and self.schema.columns[0].kind == FREE_TEXT

    @property
    def _indicated(self) -> Array:
        return np.empty(0, np.int64) if self.indicated is None else self.indicated

    @functools.cached_property
    def owners(self) -> Array:
        """For each feature before projection, the place of its column; see `Schema.name_of`."""
        count = self.schema.number_count
        sizes = [len(column.categories) for column in self.schema.textual]
        if self.documents:
            sizes += self.documents.widths(len(self.schema.documents)).tolist()
        texts = np.repeat(count + np.arange(len(sizes)), sizes)
        return np.concatenate([np.arange(count), self._indicated, texts]).astype(np.int64)

    @property
    def is_numeric(self) -> Array:
        """For each feature before projection, whether it is neither an indicator nor a category."""
        places, of_documents = np.arange(len(self.owners)), self.documents and self.documents.width
        return (places < self.schema.number_count) | (places >= len(places) - (of_documents or 0))

    @functools.cached_property
    def table_part(self) -> "Encoder":
        """The first steps, for the columns that are no documents."""
        nothing: Any = dict.fromkeys(("documents", "learned", "importance", "axes", "origin"))
        return dataclasses.replace(self, **nothing)

    @functools.cached_property
    def categories(self) -> Categories:
        return Categories([column.categories for column in self.schema.textual])

    def check(self, values: Values, names: Array, *, is_learning: bool = False) -> None:
        """Refuse a value that no search can take, by its row's name and its own column."""
        numbers = values.numbers
        if self.schema.is_sparse or numbers.dtype.kind != "f" or not numbers.size:
            return
        allows_missing = self.fill is not None or (is_learning and not self.image_shape)
        lowest, highest = (np.fmin, np.fmax) if allows_missing else (np.minimum, np.maximum)
        peak = float(highest(-lowest.reduce(numbers, None), highest.reduce(numbers, None)))
        if peak <= LARGEST_VALUE or (allows_missing and np.isnan(peak)):
            return
        is_large = np.abs(numbers) > np.float64(LARGEST_VALUE)
        is_bad = is_large if is_large.any() else np.isnan(numbers)
        row, place = np.unravel_index(is_bad.argmax(), numbers.shape)
        remedy = (
            f"where distances could overflow. Correct it, or rescale to within ±{LARGEST_VALUE:g}"
            if is_large.any()
            else "but only tables, and arrays that had missing values in training, may have any"
        )
        column = self.schema.name_of(int(place))
        raise ValueError(
            f"Row {names[row]} has {numbers[row, place]:g} in column {column!r}, {remedy}."
        )

    def unseen_categories(self, values: Values) -> Remarks:
        """A notice for each column in which many cells are categories that training did not see."""
        found: Remarks = {}
        if values.size < MIN_UNSEEN:
            return found
        is_unseen = self.categories.places(values.texts) < 0
        for at, (name, _, categories) in enumerate(self.schema.textual):
            if len(categories) >= MAX_CATEGORIES or not is_unseen[:, at].any():
                continue
            cells = values.texts[:, at]
            unseen = cells[is_unseen[:, at] & pd.notna(cells)]
            if len(unseen) >= max(MIN_UNSEEN, MANY_UNSEEN * len(cells)):
                found[name, "unseen"] = (
                    f"Many cells of column {quoted(name)} hold values that training did not see, "
                    f"and so say nothing: {listed(pd.unique(unseen), 5)}. Training saw "
                    f"{listed([each for each in categories if each], 5)}."
                )
        return found

    def with_words_of(self, values: Values, sign: int) -> "Encoder":
        """An encoder that knows the words of these rows too (1), or has forgotten them (-1)."""
        if not (self.documents and self.documents.vocabularies) or values.documents is None:
            return self
        return dataclasses.replace(self, documents=self.documents.recounted(values.documents, sign))

    def encode(self, values: Values, n_jobs: int | None = None) -> Table:
        return self.features(self.cleaned(values, n_jobs), n_jobs)

    def cleaned(self, values: Values, n_jobs: int | None = None) -> Values:
        """Denoise and deskew images. These steps learn nothing."""
        if not ((self.denoise or self.deskew) and values.size):
            return values
        from tonari import images

        pixels = values.numbers
        for step, is_on in ((images.Denoise, self.denoise), (images.Deskew, self.deskew)):
            if is_on:
                pixels = step(self.image_shape, n_jobs=n_jobs).transform(pixels)
        return values._replace(numbers=pixels)

    def features(self, cleaned: Values, n_jobs: int | None = None) -> Table:
        """The features of rows that are `cleaned` already. A blank row's are all zero."""
        features = self.plain_features(cleaned, n_jobs)
        if self.learned is not None:
            features = self.learned.transform(features, n_jobs)
        if self.can_be_blank and features is not cleaned.vectors:
            features[is_zero_row(cleaned.vectors)] = 0
        return features

    def plain_features(self, cleaned: Values, n_jobs: int | None = None) -> Table:
        """The features before any learned map."""
        if self.schema.is_all_documents and self.axes is None:
            centre = self.documents.centre if self.documents else None
            return cleaned.vectors if centre is None else cleaned.vectors - centre
        if self.is_sparse:
            rows = self.unprojected(cleaned)
            return rows if self.axes is None else np.asarray(rows @ self.axes) - self.origin
        steps = self.fill, self.spread, self.axes
        if all(step is None for step in (*steps, self.documents)) and not self.schema.textual:
            return cleaned.numbers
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
        """The features before any projection: filled, scaled and one-hot, in float64."""
        if self.documents:
            assert cleaned.vectors is not None
            table = self.table_part.unprojected(cleaned)
            return side_by_side([table, self.documents.weight * cleaned.vectors])
        if self.schema.is_sparse:
            rows = cleaned.numbers.astype(np.float64)
            if self.spread is not None:
                rows.data /= self.spread[rows.indices]
            return scipy.sparse.csr_matrix(rows)
        features = np.zeros((cleaned.size, len(self.owners)))
        start = self.schema.number_count
        numbers = features[:, :start]
        numbers[:] = cleaned.numbers
        if self.fill is not None:
            is_missing = np.isnan(numbers)
            np.copyto(numbers, self.fill, where=is_missing)
            if self.indicated is not None and self.indicator_sizes is not None:
                sizes = self.indicator_sizes / (
                    1 if self.spread is None else self.spread[self.indicated]
                )
                features[:, start : start + len(sizes)] = is_missing[:, self.indicated] * sizes
                start += len(sizes)
        with np.errstate(over="ignore"):
            if self.centre is not None:
                numbers -= self.centre
            if self.spread is not None:
                numbers /= self.spread
        if self.schema.textual:
            places = self.categories.places(cleaned.texts)
            rows, columns = np.nonzero(places >= 0)
            features[rows, start + self.categories.starts[columns] + places[rows, columns]] = 1
        return features

"""Categories that are words, such as job titles or comments, are near by their characters."""

import functools
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.encoding.columns.column_encoder import (
    Batch,
    ColumnEncoder,
    Stored,
    Use,
    check_fit,
)
from tonari.encoding.schema import Schema, Values
from tonari.encoding.text.topics import Topics
from tonari.encoding.text.vocabulary import Vocabulary
from tonari.encoding.text.words import are_words

MIN_CATEGORIES = 30  # fewer are seldom spellings of one another, and each has rows enough
MAX_REMEMBERED = 100_000


@dataclass(frozen=True, eq=False)
class SpellingColumns(ColumnEncoder):
    topics: dict[int, Topics]  # by the position among the categorical columns

    use: ClassVar[Use] = Use.DERIVED

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        topics = {}
        for at, cells in enumerate(batch.values.categories.T):
            distinct = np.sort(pd.unique(cells[pd.notna(cells)]))
            if (
                len(distinct) > MIN_CATEGORIES
                and are_words(distinct)
                and (own := Topics.of(distinct))
            ):
                topics[at] = own
        return cls(schema, topics) if topics else None

    @property
    def aspects(self) -> Array:
        return np.repeat(list(self.topics), [each.axes.shape[1] for each in self.topics.values()])

    @functools.cached_property
    def owners(self) -> Array:
        return self.schema.number_count + self.aspects

    @property
    def is_numeric(self) -> Array:
        return np.zeros(len(self.owners), bool)  # they share a scale, as a category's 0s and 1s do

    @functools.cached_property
    def _remembered(self) -> dict[int, dict[str | None, Array]]:
        """Training encodes its rows once for each fold, and splitting texts takes long."""
        return {at: {} for at in self.topics}

    def _features(self, at: int, cells: Array) -> Array:
        numbers, distinct = pd.factorize(cells)
        texts, known = [*distinct, None], self._remembered[at]
        lacking = [text for text in texts if text not in known]
        new = (
            dict(zip(lacking, self.topics[at].features(np.array(lacking, object)), strict=True))
            if lacking
            else {}
        )
        if len(known) < MAX_REMEMBERED:
            known |= new
        return np.asarray(
            np.array([new[text] if text in new else known[text] for text in texts])[numbers]
        )

    def encode(self, values: Values) -> Array:
        blocks = [self._features(at, values.categories[:, at]) for at in self.topics]
        return np.hstack(blocks, dtype=np.float64)

    def stored(self) -> Stored:
        return {"spelling": list(self.topics)} | {
            f"spelling.{at}.{key}": value
            for at, (vocabulary, axes) in self.topics.items()
            for key, value in (*vocabulary._asdict().items(), ("axes", axes))
        }

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        topics = {}
        for at in stored.get("spelling", ()):
            vocabulary = Vocabulary(*(stored[f"spelling.{at}.{key}"] for key in Vocabulary._fields))
            topics[at] = Topics(vocabulary, axes := stored[f"spelling.{at}.axes"])
            check_fit(
                0 <= at < len(schema.categorical),
                vocabulary.is_sound(),
                axes.shape[:-1] == (vocabulary.trained_terms,),
            )
        return cls(schema, topics) if topics else None

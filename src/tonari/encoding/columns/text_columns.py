"""Free text, matched by its words and runs of characters under TF-IDF."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import quoted
from tonari.encoding.columns.column_encoder import Batch, Stored, check_fit
from tonari.encoding.columns.document_columns import DocumentColumns, one_vector
from tonari.encoding.schema import Schema, Values
from tonari.encoding.text import words
from tonari.encoding.text.terms import term_counts
from tonari.encoding.text.vocabulary import Vocabulary


def _vocabularies(batch: Batch, *, keeps_accents: bool) -> tuple[Vocabulary, ...]:
    """Fit one to each column of texts, and add their vectors to the batch."""
    counts = [term_counts(texts, keeps_accents) for texts in np.asarray(batch.values.documents).T]
    found = tuple(Vocabulary.of(own)._replace(keeps_accents=keeps_accents) for own in counts)
    vectors = [each.vectors(own)[0] for each, own in zip(found, counts, strict=True)]
    batch.values = batch.values._replace(vectors=one_vector(vectors))
    return found


@dataclass(frozen=True, eq=False)
class TextColumns(DocumentColumns):
    vocabularies: tuple[Vocabulary, ...]  # one for each column

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        if batch.values.documents is None or batch.embedder:
            return None
        return cls(schema, _vocabularies(batch, keeps_accents=False))

    def refitted(self, batch: Batch) -> Self:
        vocabularies = _vocabularies(batch, keeps_accents=self.vocabularies[0].keeps_accents)
        return dataclasses.replace(self, vocabularies=vocabularies)

    @property
    def keys(self) -> Array:
        """A term's is made of its column and its hash."""
        keys, start = self.owners << 32, 0
        for each in self.vocabularies:
            is_own = each.features < each.trained_terms
            keys[start + each.features[is_own]] += 1 + each.hashes[is_own].astype(np.int64)
            start += each.width
        return keys

    @property
    def widths(self) -> list[int]:
        return [vocabulary.width for vocabulary in self.vocabularies]

    @property
    def is_sparse(self) -> bool:
        return True

    def accept(self, batch: Batch) -> None:
        by_column, columns = [], np.asarray(batch.values.documents).T
        for (name, _), vocabulary, texts in zip(
            self.schema.documents, self.vocabularies, columns, strict=True
        ):
            vectors, has_word = vocabulary.vectors(term_counts(texts, vocabulary.keeps_accents))
            by_column.append(vectors)
            if len(unknown := texts[~has_word & pd.notna(texts)]):
                batch.remarks.add(
                    name,
                    "unknown-words",
                    f"Some texts in column {quoted(name)}, such as {quoted(unknown[0])}, have no "
                    "known word. They are matched by their spelling, if that is familiar.",
                )
        batch.values = batch.values._replace(vectors=one_vector(by_column))

    def _recounted(self, values: Values, sign: int) -> Self:
        pairs = zip(self.vocabularies, np.asarray(values.documents).T, strict=True)
        changed = (
            own.recounted(term_counts(texts, own.keeps_accents), sign) for own, texts in pairs
        )
        return dataclasses.replace(self, vocabularies=tuple(changed))

    def with_rows(self, added: Values) -> Self:
        return self._recounted(added, 1)

    def without_rows(self, dropped: Values) -> Self:
        return self._recounted(dropped, -1)

    def shared_words(
        self, query: Mapping[str, Any], row: Mapping[str, Any]
    ) -> dict[str, list[str]]:
        names = (column.name for column in self.schema.documents)
        return {name: words.shared_words(row[name] or "", query[name] or "") for name in names}

    def stored(self) -> Stored:
        return {"weight": self.weight} | {
            f"vocabulary.{at}.{key}": value
            for at, vocabulary in enumerate(self.vocabularies)
            for key, value in vocabulary._asdict().items()
        }

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        if not schema.documents or stored.get("embed"):
            return None
        vocabularies = tuple(
            Vocabulary(*(stored[f"vocabulary.{at}.{key}"] for key in Vocabulary._fields))
            for at in range(len(schema.documents))
        )
        check_fit(0 < stored["weight"] < np.inf, *(each.is_sound() for each in vocabularies))
        return cls(schema, vocabularies, weight=stored["weight"])

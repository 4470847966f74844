"""Free text, matched by its words and runs of characters under TF-IDF."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tonari._utils.notices import quoted
from tonari.encoding.columns.column_encoder import Batch, Remaining, Stored, check_fit
from tonari.encoding.columns.document_columns import DocumentColumns, one_vector
from tonari.encoding.schema import Schema, Values
from tonari.encoding.text import words
from tonari.encoding.text.vocabulary import Vocabulary, term_counts


@dataclass(frozen=True, eq=False)
class TextColumns(DocumentColumns):
    vocabularies: tuple[Vocabulary, ...]  # one for each column

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        if batch.values.documents is None or batch.embedder:
            return None
        counts = list(map(term_counts, batch.values.documents.T))
        vocabularies = tuple(map(Vocabulary.of, counts))
        vectors = [each.vectors(own)[0] for each, own in zip(vocabularies, counts, strict=True)]
        batch.values = batch.values._replace(vectors=one_vector(vectors))
        return cls(schema, vocabularies)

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

    def without_rows(self, removed: Values, remaining: Remaining) -> Self:
        return self._recounted(removed, -1)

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

"""Turns a row's documents into one vector."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, Table, side_by_side
from tonari._utils.notices import Remarks, quoted
from tonari.encoding.columns import PHOTO, Column
from tonari.encoding.documents.vocabulary import Vocabulary, term_counts
from tonari.encoding.pretrained.checkpoints import Checkpoint
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.schema import Values


def _joined(by_column: Sequence[Table]) -> Table:
    """Columns count alike, and together have length 1."""
    return by_column[0] if len(by_column) == 1 else side_by_side(by_column) / len(by_column) ** 0.5


def embedded(
    columns: Sequence[Column], values: Values, embedder: Embedder, names: Array, remarks: Remarks
) -> Values:
    """Add a pretrained encoder's vectors. Photos that came as base64 become thumbnails."""
    assert values.documents is not None
    if values.vectors is not None:
        return values
    if columns[0].kind == PHOTO:
        photos = embedder.of_base64(values.documents[:, 0], names)
        return Values.of_photos(photos)
    by_column = []
    for column, texts in zip(columns, values.documents.T, strict=True):
        vectors, is_cut = embedder.of_texts(texts)
        by_column.append(vectors)
        if is_cut.any():
            remarks.setdefault(
                (column.name, "cut"),
                f"Some texts in column {quoted(column.name)}, such as that of row "
                f"{names[is_cut.argmax()]}, are longer than the encoder takes. Their ends are cut.",
            )
    return values._replace(vectors=_joined(by_column))


@dataclass(frozen=True, eq=False)
class DocumentEncoder:
    """Has a vocabulary for each column, or else names a pretrained encoder."""

    width: int
    vocabularies: tuple[Vocabulary, ...] = ()
    checkpoint: Checkpoint | None = None
    weight: float = 1.0  # of the vectors, beside a table's other features
    centre: Array | None = None  # (width,): taken from the vectors, where they stand alone

    @classmethod
    def with_tfidf(cls, values: Values) -> tuple["DocumentEncoder", Values]:
        """Learn the vocabularies of some training rows, and add their vectors."""
        assert values.documents is not None
        counts = list(map(term_counts, values.documents.T))
        vocabularies = tuple(map(Vocabulary.of, counts))
        vectors = _joined([v.vectors(c)[0] for v, c in zip(vocabularies, counts, strict=True)])
        return cls(vectors.shape[1], vocabularies), values._replace(vectors=vectors)

    def tfidf(self, columns: Sequence[Column], documents: Array, remarks: Remarks) -> Table:
        """The vectors of some rows' texts."""
        by_column = []
        for column, vocabulary, texts in zip(columns, self.vocabularies, documents.T, strict=True):
            vectors, has_word = vocabulary.vectors(term_counts(texts))
            by_column.append(vectors)
            if len(strange := texts[~has_word & pd.notna(texts)]):
                remarks.setdefault(
                    (column.name, "unknown"),
                    f"Some texts in column {quoted(column.name)}, such as {quoted(strange[0])}, "
                    "have no known word. They are matched by their spelling, if that is familiar.",
                )
        return _joined(by_column)

    def recounted(self, documents: Array, sign: int) -> "DocumentEncoder":
        """With the words of some rows learnt (1) or forgotten (-1)."""
        pairs = zip(self.vocabularies, documents.T, strict=False)
        changed = (vocabulary.recounted(term_counts(texts), sign) for vocabulary, texts in pairs)
        return dataclasses.replace(self, vocabularies=tuple(changed))

    def widths(self, columns: int) -> Array:
        """How many features each of the columns has."""
        return np.array([v.width for v in self.vocabularies] or [self.width // columns] * columns)

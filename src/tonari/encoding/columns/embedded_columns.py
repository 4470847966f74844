"""Free text or photos, as the vectors of a pretrained encoder."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from tonari._utils.arrays import Array, Table, is_zero_row
from tonari._utils.notices import quoted
from tonari.encoding import scales
from tonari.encoding.columns.column_encoder import Batch, Stored, check_fit
from tonari.encoding.columns.document_columns import DocumentColumns, one_vector
from tonari.encoding.pretrained.checkpoints import Checkpoint
from tonari.encoding.schema import PHOTO, Schema, Values


def _embed(schema: Schema, batch: Batch) -> Array:
    """Add the vectors to a batch, and return them. Photos that came as base64 become thumbnails."""
    embedder, documents = batch.embedder, np.asarray(batch.values.documents)
    if batch.values.vectors is None and embedder and schema.documents[0].kind == PHOTO:
        batch.values = Values.of_photos(embedder.of_base64(documents[:, 0], batch.names))
    elif batch.values.vectors is None and embedder:
        vectors, are_cut = zip(*map(embedder.of_texts, documents.T), strict=True)
        batch.values = batch.values._replace(vectors=one_vector(vectors))
        for (name, _), is_cut in zip(schema.documents, are_cut, strict=True):
            if is_cut.any():
                batch.remarks.add(
                    name,
                    "long-texts",
                    f"Some texts in column {quoted(name)}, such as that of row "
                    f"{batch.names[is_cut.argmax()]}, are longer than the encoder takes. Their "
                    "ends are cut.",
                )
    return np.asarray(batch.values.vectors)


@dataclass(frozen=True, eq=False)
class EmbeddedColumns(DocumentColumns):
    checkpoint: Checkpoint
    width: int  # of all the columns' vectors together
    centre: Array | None = None  # subtracted from them

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        if not (schema.documents and batch.embedder):
            return None
        return cls(schema, batch.embedder.checkpoint, _embed(schema, batch).shape[1])

    @property
    def widths(self) -> list[int]:
        return [self.width // len(self.schema.documents)] * len(self.schema.documents)

    def accept(self, batch: Batch) -> None:
        check_fit(_embed(self.schema, batch).shape == (batch.values.size, self.width))

    def scaled(self, values: Values, scale: str) -> Self:
        """Vectors often share a large part, and the rows nearest to it are everyone's neighbors."""
        if scale != scales.CENTRED:
            return self
        vectors = np.asarray(values.vectors)
        centre = scales.standard(vectors[~is_zero_row(vectors)])[0].astype(np.float32)
        return dataclasses.replace(self, centre=centre)

    def refitted(self, batch: Batch) -> Self:
        return dataclasses.replace(self, centre=None)

    def as_given(self, values: Values) -> Table:
        return values.vectors if self.centre is None else values.vectors - self.centre

    def stored(self) -> Stored:
        return {
            "weight": self.weight,
            "embed": self.checkpoint._asdict(),
            "vector_width": self.width,
            "vector_centre": self.centre,
        }

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        if not stored.get("embed"):
            return None
        width, centre, weight = (
            stored["vector_width"],
            stored.get("vector_centre"),
            stored["weight"],
        )
        check_fit(
            0 < weight < np.inf,
            width % len(schema.documents) == 0,
            centre is None or centre.shape == (width,),
        )
        return cls(schema, Checkpoint(**stored["embed"]), width, centre, weight=weight)

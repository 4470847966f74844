"""The part of a model file that says how documents become vectors."""

from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Remarks
from tonari.encoding.documents.encoder import DocumentEncoder
from tonari.encoding.documents.vocabulary import Vocabulary
from tonari.encoding.pretrained.checkpoints import Checkpoint
from tonari.encoding.schema import Schema, Values

# These are keys of the file, which must never change.
_ARRAYS = ("hashes", "features", "idf", "rows")
_SIZES = ("trained_terms", "trained_texts")
_CHECKPOINT = ("name", "revision", "fingerprint")


def description_of(documents: DocumentEncoder | None) -> dict[str, Any] | None:
    if documents is None:
        return None
    checkpoint = documents.checkpoint
    return {
        "weight": documents.weight,
        "embed": checkpoint and dict(zip(_CHECKPOINT, checkpoint, strict=True)),
        "vocabularies": [
            dict(zip(_SIZES, each[len(_ARRAYS) :], strict=True)) for each in documents.vocabularies
        ],
    }


def arrays_of(documents: DocumentEncoder | None, values: Values) -> dict[str, Any]:
    """TF-IDF vectors are left out, since they are large and can be made again to the bit."""
    if documents is None:
        return {}
    if documents.checkpoint:
        return {"vectors": values.vectors, "vectors.centre": documents.centre}
    return {
        f"vocabulary.{at}.{key}": array
        for at, vocabulary in enumerate(documents.vocabularies)
        for key, array in zip(_ARRAYS, vocabulary, strict=False)
    }


def restored(
    described: dict[str, Any], arrays: dict[str, Array], schema: Schema, cells: Array
) -> tuple[DocumentEncoder, Any]:
    """The encoder, and the vectors of the stored documents. Raises ValueError if they clash."""
    columns, weight = schema.documents, float(described["weight"])
    if cells.shape != (len(arrays["labels"]), len(columns)) or not 0 < weight < np.inf:
        raise ValueError("its documents do not fit its columns")
    if described["embed"]:
        vectors, record = arrays["vectors"], described["embed"]
        if vectors.ndim != 2 or len(vectors) != len(cells) or vectors.shape[1] % len(columns):
            raise ValueError("its vectors do not fit its documents")
        centre = arrays.get("vectors.centre")
        if centre is not None and centre.shape != vectors.shape[1:]:
            raise ValueError("its centre does not fit its vectors")
        checkpoint = Checkpoint(*(record[key] for key in _CHECKPOINT))
        return DocumentEncoder(vectors.shape[1], (), checkpoint, weight, centre), vectors
    vocabularies = tuple(
        Vocabulary(
            *(arrays[f"vocabulary.{at}.{key}"] for key in _ARRAYS),  # type: ignore[arg-type]
            *(int(sizes[key]) for key in _SIZES),
        )
        for at, sizes in enumerate(described["vocabularies"])
    )
    if not all(each.is_sound() for each in vocabularies):
        raise ValueError("the arrays of its vocabulary do not fit each other")
    encoder = DocumentEncoder(sum(each.width for each in vocabularies), vocabularies, None, weight)
    return encoder, encoder.tfidf(columns, cells, Remarks())

"""The distances that tuning chooses among."""

from collections.abc import Iterator

import numpy as np

from tonari._utils.checks import INNER_PRODUCT
from tonari._utils.notices import Notices
from tonari.encoding.columns.column_encoder import Use
from tonari.encoding.projection import with_scale
from tonari.encoding.scales import CENTRED
from tonari.encoding.schema import Schema
from tonari.options.definitions import Options
from tonari.training.spaces import TrainingSpace, learned_space

# These compare values as they are: angles, products, or whether two are equal.
UNSCALED_METRICS = ("haversine", "hamming", "jaccard", INNER_PRODUCT)
TEXT_BALANCES = (2, 4, 1, 8, 32, 0.25)  # a text's length, over the spread of the other columns
LEARNED_TEXT_WEIGHT = 10.0  # brings a word's feature to the size of a standardised column
MIN_EMBEDDING_WIDTH = 64
MAX_LEARNED_VALUES = 1 << 27  # rows × width
MAX_LEARNED_TERMS, MAX_LEARNED_TEXTS = 1 << 19, 200_000  # the map has a row for each term


def _scales(schema: Schema, options: Options) -> tuple[str, ...]:
    """The earlier wins a tie. Pixels and embeddings have one unit; a table's columns seldom do."""
    if options.scale != "auto":
        return (options.scale,)
    if schema.image_shape or options.metric in UNSCALED_METRICS or not schema.number_count:
        return ("none",)
    if options.reject_distance is not None and schema.width:
        return ("none",)  # the distance was meant for the rows as they are
    if options.reject_distance is not None:
        return ("standard",)
    return ("none", "standard") if schema.width else ("standard", "range", "none")


def with_derived_features(unscaled: TrainingSpace) -> TrainingSpace:
    """The rows with all that their columns imply, unless the user has named a space."""
    if unscaled.options.names_space:
        return unscaled
    return unscaled.changed(encoder=unscaled.encoder.extended(unscaled.cleaned, Use.DERIVED))


def plain_spaces(unscaled: TrainingSpace, derived: TrainingSpace) -> Iterator[TrainingSpace]:
    """Yield the spaces that need no label: each scaling or, beside text, each balance."""
    encoder, cleaned, options = unscaled.encoder, unscaled.cleaned, unscaled.options
    choices = [(encoder, scale) for scale in _scales(encoder.schema, options)]
    if encoder.schema.is_all_documents and not options.names_metric:
        unscaled = unscaled.changed(options=options.changed(metric="cosine", distance="plain"))
        choices += [(encoder, CENTRED)] * bool(encoder.checkpoint and not options.names_space)
    elif encoder.documents and not encoder.schema.is_all_documents:
        scale = choices[0][1]
        table = with_scale(encoder.table_part, cleaned, scale).unprojected(cleaned)
        spread = float(f"{np.sqrt(np.sort(table, axis=0).var(axis=0).sum()):.2g}") or 1.0
        choices = [
            (encoder.with_documents(weight=spread * times), scale) for times in TEXT_BALANCES
        ]
    if len(derived.encoder.columns) > len(encoder.columns):
        documents = choices[0][0].documents
        choices.insert(
            0,
            (derived.encoder.with_documents(weight=documents and documents.weight), choices[0][1]),
        )
    for each, scale in choices:
        yield unscaled.changed(encoder=with_scale(each, cleaned, scale, options.pca))


def _is_worth_learning(space: TrainingSpace) -> bool:
    """Whether to learn unasked. Beyond tables, the budget is one of size, so that runs repeat."""
    schema, width = space.encoder.schema, len(space.encoder.owners)
    if schema.image_shape or schema.is_sparse:
        return False
    if schema.is_all_documents and space.encoder.is_sparse:
        return width <= MAX_LEARNED_TERMS and len(space) <= MAX_LEARNED_TEXTS
    if schema.width or schema.is_all_documents:
        return width >= MIN_EMBEDDING_WIDTH and len(space) * width <= MAX_LEARNED_VALUES
    return True


def learned_if_wanted(unscaled: TrainingSpace, notices: Notices) -> TrainingSpace | None:
    """The learned space, where it is asked for or worth trying."""
    encoder, distance = unscaled.encoder, unscaled.options.distance
    if distance == "plain" or (distance == "auto" and not _is_worth_learning(unscaled)):
        return None
    encoder = encoder.extended(unscaled.cleaned, Use.LEARNED)
    if encoder.documents and encoder.is_sparse and not encoder.schema.is_all_documents:
        # Sparse rows are not centred in learning, so a table beside words is standardised first.
        weighted = encoder.with_documents(weight=LEARNED_TEXT_WEIGHT)
        encoder = with_scale(weighted, unscaled.cleaned, "standard")
    return learned_space(unscaled.changed(encoder=encoder), notices)

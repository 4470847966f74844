"""The tasks before and after the search of one piece of queries.

Each answer is a tuple of arrays with one entry a query, or of counts that add up over the pieces.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari.dask.graph import naming
from tonari.dask.merged_neighbors import LabelledNeighbors
from tonari.dask.training_schema import Columns
from tonari.selection.outcomes import right_and_rejected
from tonari.voting import labels
from tonari.voting.decider import Decider
from tonari.voting.neighbors import Neighbors
from tonari.voting.tally import UNSEEN
from tonari.voting.tie_keys import draw_tie_keys


class QueryPiece(NamedTuple):
    """Some queries, ready to decide. The training rows of `decider` are these neighbors alone."""

    decider: Decider
    neighbors: Neighbors
    indices: Array  # the neighbors' row numbers in the whole training set
    y: Any  # the true labels, if there are any
    sample_weight: Array | None  # of the queries


Question: TypeAlias = Callable[[QueryPiece], tuple[Any, ...]]


def checked_queries(columns: Columns, pair: tuple[Any, ...], place: str) -> Table:
    if not pair[0].shape[0]:
        return np.empty((0, columns.n_features_in_))
    with naming(place):
        return columns.checked_queries(pair[0])


def tie_keys(queries: Table, seed: int) -> Array:
    return draw_tie_keys(queries, seed, is_precomputed=False)


def answer(
    question: Question,
    decider: Decider,
    found: LabelledNeighbors,
    keys: Array | None,
    truth: tuple[Any, Any],
    place: str,
) -> tuple[Any, ...]:
    """The voters of `decider` are all shards' classes, end to end, as `found` numbers them.

    `truth` holds the queries' labels and weights, or None for either.
    """
    classes, weights = (
        f.reshape(len(f), found.indices.size) for f in (found.classes, found.weights)
    )
    tied = None
    count, entries = len(found.indices), np.arange(found.indices.size).reshape(found.indices.shape)
    if found.tied is not None:
        classes = np.hstack([classes, found.tied.classes])
        weights = np.hstack([weights, found.tied.weights])
        places = found.tied.queries, np.arange(entries.size, classes.shape[1])
        tied = scipy.sparse.csr_array((found.tied.counts, places), (count, classes.shape[1]))
    outputs = []
    for output, own in zip(decider.outputs, classes, strict=True):
        voters = output.voters._replace(
            class_indices=output.voters.class_indices[own],
            row_weights=weights[0] if len(weights) else None,
        )
        outputs.append(output._replace(voters=voters))
    neighbors = Neighbors(np.arange(count), found.distances, entries, False, keys, tied)
    with naming(place):
        y, sample_weight = truth[0], labels.row_weights(truth[1], count, is_part=True)
        return question(
            QueryPiece(Decider(decider.rule, outputs), neighbors, found.indices, y, sample_weight)
        )


def kneighbors(piece: QueryPiece) -> tuple[Array, ...]:
    return piece.neighbors.distances, piece.indices


def predict(piece: QueryPiece) -> tuple[Array, ...]:
    return (piece.decider.labels(piece.decider.vote(piece.neighbors).choices()),)


def predict_proba(piece: QueryPiece) -> tuple[Array, ...]:
    return tuple(piece.decider.probabilities(piece.neighbors))


def decide(piece: QueryPiece) -> tuple[Array, ...]:
    fields = vars(piece.decider.decide(piece.neighbors)) | {"indices": piece.indices}
    return tuple(fields.values())


def _weight_of(piece: QueryPiece, is_counted: Array) -> float:
    weights = piece.sample_weight
    return float(is_counted.sum() if weights is None else weights[is_counted].sum())


def score(piece: QueryPiece) -> tuple[float, float]:
    """Count the queries, and those that are right, by any weights."""
    if not len(piece.indices):
        return 0, 0
    is_right = piece.decider.is_right(piece.decider.vote(piece.neighbors).choices(), piece.y)
    return _weight_of(piece, np.ones_like(is_right)), _weight_of(piece, is_right)


def score_each_k(ks: Array, piece: QueryPiece) -> tuple[Any, ...]:
    """Count the queries; for each k, those right and rejected; and those of a known class."""
    decider, count = piece.decider, len(piece.indices)
    if not count:
        return 0, 0, 0, 0
    truth = labels.indices_among(decider.outputs[0].classes, piece.y, count)
    counts = right_and_rejected(
        ks, decider.rule, decider.voters, piece.neighbors, truth, piece.sample_weight
    )
    return _weight_of(piece, np.ones(count, bool)), *counts, int((truth != UNSEEN).sum())

"""The tasks before and after the search of one piece of queries.

Each answer is a tuple of arrays with one entry a query, or of counts that add up over the pieces.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.dask.graph import naming
from tonari.dask.merging import Neighbours
from tonari.dask.tally import Poll, Tally

# Gets the tally, its poll, the neighbours polled, and the queries' true labels if there are any.
Question: TypeAlias = Callable[[Tally, Poll, Neighbours, Any], tuple[Any, ...]]


def checked_queries(tally: Tally, pair: tuple[Any, Any], place: str) -> Table:
    if not pair[0].shape[0]:
        return np.empty((0, tally.n_features_in_))
    with naming(place):
        return tally.checked_queries(pair[0])


def answer(
    question: Question, tally: Tally, found: Neighbours, lots: Array | None, y: Any, place: str
) -> tuple[Any, ...]:
    with naming(place):
        return question(*tally.polling(found, lots), found, y)


def kneighbors(_tally: Tally, _poll: Poll, found: Neighbours, _y: None) -> tuple[Array, ...]:
    return found.distances, found.indices


def predict(tally: Tally, poll: Poll, _found: Neighbours, _y: None) -> tuple[Array, ...]:
    return (tally.predict(poll),)


def predict_proba(tally: Tally, poll: Poll, _found: Neighbours, _y: None) -> tuple[Array, ...]:
    shares = tally.predict_proba(poll)
    return tuple(shares) if tally.outputs_2d_ else (shares,)


def decide(tally: Tally, poll: Poll, found: Neighbours, _y: None) -> tuple[Array, ...]:
    fields = vars(tally.decide(poll)) | {"indices": found.indices}
    return tuple(fields.values())


def score(tally: Tally, poll: Poll, _found: Neighbours, y: Any) -> tuple[int, int]:
    """How many queries there are, and how many are right."""
    count = poll.count(None)
    return count, round(count * tally.score(poll, y)) if count else 0


def score_each_k(
    ks: Array, tally: Tally, poll: Poll, _found: Neighbours, y: Any
) -> tuple[Any, ...]:
    """How many queries there are, and then `Tally.outcomes`."""
    count = poll.count(None)
    return (count, *tally.outcomes(poll, y, ks)) if count else (0, 0, 0, 0)

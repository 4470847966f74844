"""A step-by-step record of one query's search, for pictures. It is private.

Kernels take a `log` that is None in ordinary searches. Numba then compiles them without it.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tonari._numba.jit import inline
from tonari._utils.arrays import Array

ACTIONS = ("visit_node", "skip_node", "visit_row", "skip_row", "verify_row")
VISIT_NODE, SKIP_NODE, VISIT_ROW, SKIP_ROW, VERIFY_ROW = range(len(ACTIONS))


class Log(NamedTuple):
    """The array in which a kernel records its steps."""

    steps: Array  # (room, 4) float64: action, node or row, value, limit
    length: Array  # (1,) int64


def new_log(rows: int) -> Log:
    """Allocate a log that holds any search of this many rows."""
    # A search walks at most twice, over fewer nodes than twice the rows, with two steps a row.
    return Log(np.empty((8 * rows + 8, 4)), np.zeros(1, np.int64))


@inline
def record(log: Log, action: int, subject: int, value: float, limit: float) -> None:
    """Add one step to the log."""
    step = log.steps[log.length[0]]
    step[0], step[1], step[2], step[3] = action, subject, value, limit
    log.length[0] += 1


@dataclass(frozen=True)
class Step:
    """One decision of a search: to visit, skip or verify a node or a row.

    `value` is a lower bound on the subject's distance, or for a row the distance itself. A skip is
    allowed because value > limit. The ball tree states its rule for a node as
    d(query, centre) > radius + k-th distance.
    """

    action: str
    subject: int
    value: float
    limit: float


@dataclass(frozen=True)
class Node:
    """A group of rows: a box (`low`, `high`), a ball (`centre`, `radius`) or a slab (`axis`)."""

    rows: Array
    geometry: dict[str, Any]
    children: tuple[int, ...] = ()


@dataclass(frozen=True)
class Trace:
    """One query's steps, its neighbors, and the nodes that the steps name."""

    steps: list[Step]
    distances: Array
    indices: Array
    nodes: dict[int, Node] = field(default_factory=dict)


def steps_of(log: Log, to_length: Any = float) -> list[Step]:
    """Read a log's steps. `to_length` turns a screen's own values into the rows' units."""
    steps = []
    for action, subject, value, limit in log.steps[: log.length[0]].tolist():
        convert = float if action == VERIFY_ROW else to_length
        steps.append(Step(ACTIONS[int(action)], int(subject), convert(value), convert(limit)))
    return steps

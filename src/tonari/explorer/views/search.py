"""Search: one query's way through an algorithm, step by step."""

import functools
import math
import typing
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tonari.explorer import questions, truth
from tonari.explorer.questions import Coordinate, Question
from tonari.explorer.wire import Answer
from tonari.search import tracing
from tonari.search.searcher import Searcher
from tonari.search.trace import Step, Trace

Algorithm = Literal["naive", "sweep", "kd_tree", "ball_tree"]


class WorkQuestion(Question):
    problem: questions.ProblemName
    n: Annotated[int, Field(ge=20, le=1000)]
    seed: questions.Seed
    k: Annotated[int, Field(ge=1, le=20)]
    eps: Annotated[float, Field(ge=0, le=10)]
    x: Coordinate
    y: Coordinate


class TraceQuestion(WorkQuestion):
    algorithm: Algorithm


@functools.lru_cache(maxsize=8)
def _searcher(problem: str, n: int, seed: int) -> Searcher:
    return Searcher(truth.first_points(truth.known_problem(problem, 1.0), n, seed)[0])


def _trace(question: WorkQuestion, algorithm: str, eps: float) -> Trace:
    searcher = _searcher(question.problem, question.n, question.seed)
    return tracing.trace(searcher, algorithm, np.array([question.x, question.y]), question.k, eps)


def _measures_a_point(step: Step, algorithm: str) -> bool:
    """The kd-tree measures a row in order to skip it; the ball tree skips it unmeasured."""
    return step.action.endswith("_row") and (step.action, algorithm) != ("skip_row", "ball_tree")


def _measures_a_centre(step: Step, algorithm: str) -> bool:
    return algorithm == "ball_tree" and step.action.endswith("_node")


def _cost(found: Trace, algorithm: str) -> int:
    points = {step.subject for step in found.steps if _measures_a_point(step, algorithm)}
    return len(points) + sum(_measures_a_centre(step, algorithm) for step in found.steps)


def _described_steps(found: Trace, question: TraceQuestion) -> Iterator[Answer]:
    """Each step, with the state that it leaves.

    "measure" is a point's first distance, and "confirm" the kd-tree's second, in full precision.
    `radius` is the k-th distance so far. The kd-tree tightens its own limit only now and then, so
    it may decide on a box otherwise than by that.
    """
    measured: set[int] = set()
    nearest: list[tuple[float, int]] = []
    radius, centres = math.inf, 0
    for step in found.steps:
        action, limit = step.action, step.limit
        if _measures_a_point(step, question.algorithm):
            action = "confirm" if step.subject in measured else "measure"
        if action == "measure":
            measured.add(step.subject)
            nearest = sorted([*nearest, (step.value, step.subject)])[: question.k]
            limit, radius = radius, nearest[-1][0] if len(nearest) == question.k else math.inf
        centres += _measures_a_centre(step, question.algorithm)
        is_box = question.algorithm == "kd_tree" and action.endswith("_node")
        limit = radius / (1 + question.eps) if is_box else limit
        yield {
            "action": action,
            "subject": step.subject,
            "value": step.value,
            "limit": limit,
            "measured": len(measured),
            "nearest": [row for _, row in nearest],
            "radius": radius,
            "centres": centres,
            "is_by_own_limit": is_box and (step.value > limit) != (action == "skip_node"),
        }


def trace(question: TraceQuestion) -> Answer:
    """The points, the tree's nodes, and each step of the search for one query."""
    found = _trace(question, question.algorithm, question.eps)
    exact = _trace(question, question.algorithm, 0.0) if question.eps else found
    return {
        "bounds": truth.frame(question.problem, 1.0),
        "points": _searcher(question.problem, question.n, question.seed).rows,
        "steps": list(_described_steps(found, question)),
        "nodes": {
            number: {"rows": node.rows, "children": node.children, **node.geometry}
            for number, node in found.nodes.items()
        },
        "rows": found.indices,
        "distances": found.distances,
        "exact_rows": exact.indices,
        "exact_distances": exact.distances,
    }


def work(question: WorkQuestion) -> Answer:
    """How many distances each algorithm takes for this query, without ε and with it."""
    return {
        algorithm: {
            name: _cost(_trace(question, algorithm, eps), algorithm)
            for name, eps in (("exact", 0.0), ("approximate", question.eps))
        }
        for algorithm in typing.get_args(Algorithm)
    }


ROUTES = {"search/trace": trace, "search/work": work}

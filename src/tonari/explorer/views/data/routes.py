"""What the view may ask, of the user's own evaluation or of one under the other distance."""

import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from tonari._utils import progress
from tonari.explorer.questions import Question
from tonari.explorer.views.data import row_lists
from tonari.explorer.views.data.evaluated import Evaluated
from tonari.explorer.views.data.row_labels import REJECT
from tonari.explorer.views.data.scatter import MAX_AXES
from tonari.explorer.wire import Answer
from tonari.options.definitions import OF_PLAIN_DISTANCE

Axis = Annotated[int, Field(ge=0, lt=MAX_AXES)]
ClassIndex = Annotated[int, Field(ge=row_lists.ANY)]


class InSpace(Question):
    space: Literal["own", "plain", "learned"] = "own"


class Axes(InSpace):
    x: Axis
    y: Axis


class ScatterQuestion(Axes):
    with_map: bool
    label: ClassIndex = row_lists.ANY


class RowQuestion(Axes):
    row: Annotated[int, Field(ge=0)]


class ListQuestion(InSpace):
    label: ClassIndex
    verdict: Annotated[int, Field(ge=REJECT)]
    id: Annotated[str, Field(max_length=200)]


class Data:
    """`evaluate` takes options, and is called again if the other distance is asked for."""

    def __init__(self, name: str, evaluate: Callable[..., Any], options: dict[str, Any]) -> None:
        self._name, self._evaluate, self._options = name, evaluate, options
        own = Evaluated(evaluate(**options))
        self._spaces = {"own": own, own.evaluation.distance: own}
        self._lock = threading.Lock()

    def _in(self, space: str) -> Evaluated:
        if space not in self._spaces:
            unwanted = OF_PLAIN_DISTANCE if space == "learned" else ("reject_distance",)
            options = {name: v for name, v in self._options.items() if name not in unwanted}
            with self._lock, progress.unwatched():  # other requests may wait for this one's work
                if space not in self._spaces:
                    self._spaces[space] = Evaluated(self._evaluate(**options | {"distance": space}))
        return self._spaces[space]

    def overview(self, question: InSpace) -> Answer:
        return {"name": self._name, **self._in(question.space).overview()}

    def errors(self, question: InSpace) -> Answer:
        return self._in(question.space).errors

    def scatter(self, question: ScatterQuestion) -> Answer:
        scatter, axes = self._in(question.space).scatter, (question.x, question.y)
        return scatter.picture(axes, question.label, with_map=question.with_map)

    def row(self, question: RowQuestion) -> Answer:
        return self._in(question.space).row(question.row, (question.x, question.y))

    def rows(self, question: ListQuestion) -> Answer:
        labelling = self._in(question.space).labelling
        return row_lists.listing(labelling, question.label, question.verdict, question.id)

    def routes(self) -> dict[str, Callable[[Any], Answer]]:
        names = "overview", "errors", "scatter", "row", "rows"
        return {f"data/{name}": getattr(self, name) for name in names}

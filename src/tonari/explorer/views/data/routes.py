"""What the view may ask, of the user's own evaluation or of one under the other distance."""

import base64
import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from tonari._utils import progress
from tonari.explorer.questions import Question
from tonari.explorer.views.data import row_lists
from tonari.explorer.views.data.evaluated import Evaluated
from tonari.explorer.views.data.marks import Action, Marks
from tonari.explorer.views.data.scatter import MAX_AXES
from tonari.explorer.views.data.update_files import UpdateFile, update_files
from tonari.explorer.wire import Answer
from tonari.options.definitions import OF_PLAIN_DISTANCE

Axis = Annotated[int, Field(ge=0, lt=MAX_AXES)]
Row = Annotated[int, Field(ge=0)]


class InSpace(Question):
    space: Literal["own", "plain", "learned"] = "own"


class Axes(InSpace):
    x: Axis
    y: Axis


class ScatterQuestion(Axes):
    with_map: bool
    label: row_lists.ClassIndex = row_lists.ANY


class RowQuestion(Axes):
    row: Row


class ListQuestion(InSpace, row_lists.Filter):
    pass


class MarkQuestion(Question):
    row: Row
    action: Action | None
    label: str | float = ""


class FileQuestion(Question):
    flag: Action


class Data:
    """`evaluate` takes options, and is called again if the other distance is asked for."""

    def __init__(self, name: str, evaluate: Callable[..., Any], options: dict[str, Any]) -> None:
        self._name, self._evaluate, self._options = name, evaluate, options
        own = Evaluated(evaluate(**options))
        self._spaces = {"own": own, own.evaluation.distance: own}
        self._lock = threading.Lock()
        self._known = own.evaluation.evidence.training.rows
        # They are kept here, and not in the address, where they could meet other rows.
        self._marks = Marks(own.evaluation.evidence, own.labelling)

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
        found, marks = (
            self._in(question.space).row(question.row, (question.x, question.y)),
            self._marks,
        )
        return found | {
            "mark_keys": marks.keys(found["rows"]),
            "refusals": marks.refusals(question.row),
        }

    def rows(self, question: ListQuestion) -> Answer:
        return self._in(question.space).finder.listing(question)

    def _files(self) -> dict[Action, UpdateFile]:
        return update_files(self._marks.every().values(), self._known)

    def marks(self, _question: Question) -> Answer:
        files = self._files().items()
        return {
            "marks": self._marks.listing(),
            "files": [{"flag": flag, "name": file.name, "rows": file.rows} for flag, file in files],
        }

    def mark(self, question: MarkQuestion) -> Answer:
        self._marks.put(question.row, question.action, question.label)
        return self.marks(question)

    def file(self, question: FileQuestion) -> Answer:
        if not (file := self._files().get(question.flag)):
            raise ValueError("No row has this mark any more.")
        return {"name": file.name, "content": base64.b64encode(file.content()).decode()}

    def routes(self) -> dict[str, Callable[[Any], Answer]]:
        names = "overview", "errors", "scatter", "row", "rows", "marks", "mark", "file"
        return {f"data/{name}": getattr(self, name) for name in names}

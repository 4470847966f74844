"""What a request to /predict may hold, and the limits on it."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError
from starlette.exceptions import HTTPException

from tonari._utils.web import faults_in_words

MAX_BODY_BYTES = 1 << 23
MAX_ROWS, MAX_EXPLAINED_ROWS = 10_000, 100
MAX_DEPTH = 8  # of objects and lists, counting the body itself
_CONTAINERS = {dict, list}

Tag: TypeAlias = str | float | bool | None


class PredictRequest(BaseModel):
    """Rows to predict, and what is wanted beside each prediction."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    rows: list[Any] = Field(max_length=MAX_ROWS)
    proba: bool = Field(False, description="Add each class's probability, as proba_CLASS.")
    explain: bool = Field(
        False,
        description="Add the vote in words, and the neighbors. It needs --allow-explanations, and "
        f"at most {MAX_EXPLAINED_ROWS} rows.",
    )
    coverage: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        None, description="Add a set of labels, or an interval, that holds the truth this often."
    )
    # The model checks the values, for Python's callers too.
    where: dict[str, SkipValidation[Tag | list[Tag]]] | None = Field(
        None, description="Only training rows with these tags vote. A list means any of its values."
    )
    same: str | list[str] | None = Field(
        None, description="Only training rows that share each row's own value of this tag vote."
    )


def _too_deep() -> HTTPException:
    return HTTPException(422, f"A request may be nested at most {MAX_DEPTH} levels deep.")


def _check_depth(question: PredictRequest) -> None:
    level: list[Any] = [question.rows, question.where or {}]
    for _ in range(MAX_DEPTH - 1):
        members = (each.values() if type(each) is dict else each for each in level)
        nested = (each for each in members if not _CONTAINERS.isdisjoint(map(type, each)))
        if not (level := [item for each in nested for item in each if type(item) in _CONTAINERS]):
            return
    raise _too_deep()


def parse(body: bytes, *, allows_explanations: bool) -> PredictRequest:
    """Read a body, or refuse it with the status and the words that say why."""
    try:
        question = PredictRequest.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["type"] == "too_long":
            raise HTTPException(413, f"A request may hold at most {MAX_ROWS:,} rows.") from None
        if "recursion limit" in fault["msg"]:
            raise _too_deep() from None
        status = 400 if fault["type"] == "json_invalid" else 422
        raise HTTPException(status, faults_in_words(error)) from None
    _check_depth(question)
    if question.explain and not allows_explanations:
        raise HTTPException(
            403, "Explanations show training rows. Start the server with --allow-explanations."
        )
    if question.explain and len(question.rows) > MAX_EXPLAINED_ROWS:
        raise HTTPException(413, f"At most {MAX_EXPLAINED_ROWS} rows can be explained at once.")
    return question

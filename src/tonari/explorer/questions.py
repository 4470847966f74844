"""What a request may hold. Every field is bounded here or beside its view."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tonari import datasets
from tonari._utils import checks

MAX_POINTS = 2000


class Question(BaseModel):
    """A request's JSON. It is frozen, so that it can be the key of a cache."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


def _known_problem(name: str) -> str:
    checks.check_choice("The name", name, datasets.NAMES)
    return name


ProblemName = Annotated[str, AfterValidator(_known_problem)]
Overlap = Annotated[float, Field(ge=0.2, le=2)]
PointCount = Annotated[int, Field(ge=10, le=MAX_POINTS)]
Seed = Annotated[int, Field(ge=0, lt=1 << 32)]
Coordinate = Annotated[float, Field(ge=-100, le=100)]
Metric = Literal["euclidean", "manhattan", "chebyshev"]

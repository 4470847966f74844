"""What the server answers, as models that both build the answers and describe them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from tonari.targets.target import Target


class Refusal(BaseModel):
    error: str


class Health(BaseModel):
    status: Literal["ok", "stale"]
    error: str | None
    loads: int
    loaded_at: Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class _Prediction(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"patternProperties": {"^proba_": {"type": "number"}}}
    )

    prediction: str | float | bool | None
    rejected: bool
    explanation: str | None = None
    neighbors: list[dict[str, Any]] | None = None
    distance: float | None


def predictions_model(target: Target) -> type[BaseModel]:
    """The model of an answer to /predict, with the columns of this kind of target."""
    own: dict[str, Any] = {name: (kind | None, None) for name, kind in target.answer_types.items()}
    prediction = create_model("Prediction", __base__=_Prediction, **own)
    return create_model("Predictions", predictions=(list[prediction], ...))  # type: ignore[valid-type]

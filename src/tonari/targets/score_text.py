"""Scores as people read them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tonari._utils.number_text import amount, percent

Line: TypeAlias = tuple[str, str]  # a heading, and its text
Facts: TypeAlias = Mapping[str, Any]  # as `--json` prints them

ERRORS = ("rmse", "mae")
LOSSES = ("log-loss", *ERRORS)  # lower is better
SCORE_NAMES = {
    "macro-f1": "macro F1",
    "roc-auc": "ROC AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


class TextTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def figure(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if name in ERRORS:
        return amount(value)
    return percent(value, 2) if "accuracy" in name else f"{value:,.4f}"


def score(name: str, value: float | None) -> str:
    return f"{SCORE_NAMES.get(name, name.replace('-', ' '))} {figure(name, value)}"


def _span(values: list[Any], form: Callable[[Any], str]) -> str:
    return " to ".join(dict.fromkeys(form(end(values)) for end in (min, max)))


def folds_line(folds: list[Facts], name: str, form: Callable[[Any], str]) -> Line:
    found, ks = ([fold[key] for fold in folds if fold[key] is not None] for key in (name, "k"))
    text = f"{len(folds):,}, each with its own training: "
    text += f"{SCORE_NAMES.get(name, name)} {_span(found, form)}"
    text += f", k = {_span(ks, str)}"
    if learned := sum(fold["distance"] == "learned" for fold in folds):
        text += f", a learned distance in {learned:,}"
    return "Folds", text

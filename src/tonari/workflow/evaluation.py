"""What `evaluate` returns."""

import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any

from tonari._utils.writing import replacing
from tonari.evaluation.bayes_bounds import BayesBounds
from tonari.model import corrections, tables
from tonari.model.model import Model
from tonari.workflow.evidence import Evidence

SIGNIFICANCE = 0.05
# The keys that an evaluation takes from `Model.describe`.
OF_THE_MODEL = (
    *("task", "k", "weights", "temperature", "prior", "tied_neighbors", "distance"),
    *("distance_trial", "scale", "metric", "algorithm", "reject_distance", "reject_confidence"),
    *("label", "columns", "text", "text_weight", "embed", "column_importance", "dropped_columns"),
)


@dataclass(frozen=True, eq=False)
class Findings:
    """What an evaluation holds, for classes and for numbers alike."""

    task: str
    reject_rate: float
    baseline: float
    baseline_label: Any
    scores: dict[str, float | None]
    coverage: dict[str, Any] | None
    cv: list[dict[str, Any]] | None
    n_train: int
    n_kept: int
    n_test: int
    n_rejected: int
    k: int
    weights: str
    temperature: float
    prior: float
    tied_neighbors: str
    distance: str
    distance_trial: dict[str, Any] | None
    scale: str
    metric: str
    algorithm: str
    reject_distance: float | None
    reject_confidence: float | None
    seconds: float
    label: str | None
    columns: list[str]
    text: list[str]
    text_weight: float | None
    embed: dict[str, Any] | None
    column_importance: dict[str, float] | None
    dropped_columns: dict[str, str]
    comparison: list[dict[str, Any]]
    warnings: list[str]
    notices: list[str]
    model: Model = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}


@dataclass(frozen=True, eq=False)
class Evaluation(Findings):
    """How a model did on rows that it had not seen.

    `model` was fitted on the training rows alone or, with `cv`, on all rows. `evidence` and
    `bounds` are for Tonari's own use. Each other attribute is a key of `tonari evaluate --json`,
    which the reference describes.
    """

    accuracy: float
    accuracy_interval: list[float]
    error: float
    calibration: dict[str, Any]
    n_correct: int
    n_correct_without_rejecting: int
    classes: list[Any]
    per_class: list[dict[str, Any]]
    confusion: list[list[int]] | None
    confusions: list[dict[str, Any]]
    unseen_labels: dict[str, int]
    unknown: dict[str, Any] | None
    bayes: dict[str, Any]
    evidence: Evidence = field(repr=False)
    bounds: BayesBounds = field(repr=False)

    def save_report(self, path: str | os.PathLike[str], title: str = "Evaluation") -> None:
        """Write one self-contained HTML page. It shows some of the rows."""
        from tonari.workflow.report.page import write_report

        write_report(self.to_dict(), self.evidence, self.bounds, path, title)

    def save_suspects(self, path: str | os.PathLike[str]) -> int:
        """Write the training labels that their neighbors outvote, and return how many they are.

        The table has `id`, the suggested `label`, what it `was`, and the `confidence`. Once a
        person has checked it, `tonari train --update MODEL --relabel FILE` takes it.
        """
        from tonari.workflow.curves import suspects

        training = self.evidence.training
        found, rows, names = suspects(training), training.rows, training.classes
        table = {
            corrections.ID: rows.ids[found.rows],
            corrections.LABEL: names[found.suggested],
            "was": rows.labels[found.rows],
            "confidence": found.confidence.round(3),
        }
        with replacing(path) as draft:
            tables.writer_for(os.fspath(path))([table], draft)
        return len(found.rows)

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {self.accuracy:.2%} of {self.n_test:,} test rows, k = {self.k}, "
            f"{len(self.warnings)} warnings>"
        )

"""What `evaluate` returns."""

import os
from typing import Any

from tonari._utils import progress
from tonari._utils.atomic_files import replacing
from tonari._utils.checks import check_choice
from tonari._utils.notices import Notice, Notices
from tonari.api.model import Model
from tonari.audit.suspect_labels import audit_labels, for_every_row
from tonari.data.examples import Examples
from tonari.evaluation.evidence import Evidence
from tonari.evaluation.figures import figures_of
from tonari.model import change_files, table_writers
from tonari.options.definitions import REPORT_ROWS, Options
from tonari.targets.score_text import score


class Evaluation:
    """How a model did on rows that it had not seen.

    `model` was fitted on the training rows alone or, with `cv`, on all rows. Each other attribute
    is a key of `tonari evaluate --json`, which the manual describes. A result for classes lacks
    those of a number, and the reverse.
    """

    task: str
    reject_rate: float
    baseline: float
    baseline_label: Any
    scores: dict[str, float | None]
    coverage: dict[str, Any] | None
    time: str | None
    half_life: float | None
    half_life_unit: str | None
    drift: dict[str, Any] | None
    expected: dict[str, Any] | None
    cv: list[dict[str, Any]] | None
    n_train: int
    n_kept: int
    n_test: int
    n_rejected: int
    k: int
    weights: str
    temperature: float
    prior: float
    curve: tuple[tuple[float, float], ...] | None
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
    warnings: list[Notice]
    warning_codes: list[str]
    notices: list[Notice]
    notice_codes: list[str]

    # For classes
    accuracy: float
    accuracy_interval: list[float]
    error: float
    positive: Any
    cost: float | None
    baseline_cost: float | None
    baseline_cost_label: Any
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

    # For a number
    rmse: float
    rmse_interval: list[float | None]
    mae: float
    mae_interval: list[float | None]
    r2: float | None
    r2_interval: list[float | None]
    percentage_error: float | None
    baseline_scores: dict[str, float | None]

    def __init__(
        self,
        model: Model,
        evidence: Evidence,
        notices: Notices,
        given: tuple[Examples, Options] | None = None,
    ) -> None:
        self._given = given  # before any row was held out, or anything tuned
        self.model, self.evidence = model, evidence  # the evidence is for Tonari's own use
        figures, self._bounds = figures_of(evidence, notices)
        described = {key: value for key, value in model.describe().items() if key != "classes"}
        every = described | figures
        self._figures = {key: every[key] for key in Evaluation.__annotations__ if key in every}
        vars(self).update(self._figures)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return dict(self._figures)

    def save_report(
        self, path: str | os.PathLike[str], title: str = "Evaluation", *, rows: str = "worst"
    ) -> None:
        """Write one self-contained HTML page. It shows the worst rows, or with "none", no row."""
        check_choice("rows", rows, REPORT_ROWS)
        from tonari.report.page import write_report

        write_report(
            self._figures, self.evidence, self._bounds, path, title, shows_rows=rows != "none"
        )

    def save_suspects(self, path: str | os.PathLike[str]) -> int:
        """Write the labels that their neighbors contradict, and return how many they are.

        Every row of the data is judged, which takes another training if some were held out.
        The table has `id`, the suggested `label`, what it `was`, and the `confidence`. Once a
        person has checked it, `tonari train --update MODEL --relabel FILE` takes it.
        """
        training, given = self.evidence.training, self._given
        with progress.part("Suspects"):
            training = for_every_row(training, *given) if given else training
            found, rows = audit_labels(training).suspects, training.rows
        ids, was = rows.ids[found.rows], rows.labels[found.rows]
        cells = ids, found.suggested, was, found.confidence.round(3)
        table = dict(zip(change_files.SUSPECTS, cells, strict=True))
        with replacing(path, rows.access) as draft:
            table_writers.writer_for(os.fspath(path))([table], draft)
        return len(found.rows)

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {score(*next(iter(self.scores.items())))} on {self.n_test:,} test rows, "
            f"k = {self.k}, {len(self.warnings)} warnings>"
        )

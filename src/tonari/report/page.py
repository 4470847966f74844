"""The report: one HTML page that needs no other file, and runs no script."""

import os
from typing import Any

import jinja2

from tonari._utils import progress
from tonari._utils.atomic_files import check_output, replacing
from tonari._utils.file_access import OPEN
from tonari._utils.notices import counted, joined, shortened
from tonari._utils.number_text import amount, percent
from tonari.audit.suspect_labels import audit_labels
from tonari.evaluation.cases import suspect_cases
from tonari.evaluation.column_parts import column_parts
from tonari.evaluation.evidence import Evidence
from tonari.evaluation.saved_model import is_saved, lacks_reduced_rows
from tonari.report import cautions, summary_lines
from tonari.report.charts import Charts
from tonari.report.page_text import breakable, named, whole_flags
from tonari.report.row_pictures import pixels_of
from tonari.report.row_sheets import RowSheets
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.targets.classes.class_summary import class_table, confusions_table
from tonari.targets.score_text import Facts

FILTERS: tuple[Any, ...] = (
    *(amount, percent, counted),
    *(named, breakable, joined, shortened, whole_flags),
)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tonari.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in FILTERS})
    return environment


def _tested_rows(facts: Facts, evidence: Evidence) -> str:
    """What the test rows are, as far as that is known."""
    rows, training = counted(facts["n_test"], "row"), evidence.training
    if facts["cv"]:
        how = "from earlier ones" if facts["time"] else "while it was kept out of training"
        return f"{rows}, each predicted {how}"
    if is_saved(training):
        return rows
    known, tested = training.rows.times, evidence.rows.times
    if known is not None and tested is not None and tested.min() >= known.max():
        return f"{rows} that are later than all that it learnt from"
    return f"{rows} that were kept out of training"


def write_report(
    facts: Facts,
    evidence: Evidence,
    bounds: BayesBounds | None,
    path: str | os.PathLike[str],
    title: str,
    *,
    shows_rows: bool,
) -> None:
    """Fill the target's own template, which asks for the charts and tables that it shows."""
    check_output(path)
    training, summary = evidence.training, summary_lines.summary_of(facts)
    schema = training.predictor.contents.encoder.schema
    are_pixels = pixels_of(training) is not None
    parts = None if are_pixels else column_parts(training)
    audit = None if lacks_reduced_rows(training) else audit_labels(training)
    columns = list(map(schema.name_of, range(schema.documents_start)))
    charts = Charts(facts, evidence, bounds, shows_rows=shows_rows)
    progress.begin("Writing the report")
    page = (
        _environment()
        .get_template(summary.template)
        .render(
            title=title,
            facts=facts if shows_rows else cautions.without_rows(facts),
            cautions=cautions.cautions_of(facts, columns),
            is_weighted=evidence.answers.weights is not None,
            tested=_tested_rows(facts, evidence),
            is_numbered=bool(schema.width) or not training.predictor.contents.layout.has_header,
            are_pixels=are_pixels,
            schema=schema,
            parts=parts,
            summary=summary,
            words=summary_lines,
            charts=charts,
            class_table=class_table,
            confusions_table=confusions_table,
            audit=audit,
            shows_rows=shows_rows,
            sheets=RowSheets(training, parts) if shows_rows else None,
            mistakes=evidence.mistakes if shows_rows else [],
            suspects=suspect_cases(training, audit) if shows_rows and audit else [],
        )
    )
    access = training.rows.access & evidence.rows.access if shows_rows else OPEN
    with replacing(path, access) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")

"""The report: one HTML page that needs no other file, and runs no script."""

import os

import jinja2

from tonari._utils import progress
from tonari._utils.atomic_files import check_output, replacing
from tonari._utils.number_text import amount
from tonari.audit.suspect_labels import audit_labels
from tonari.evaluation.cases import suspect_cases
from tonari.evaluation.evidence import Evidence
from tonari.report import summary_lines
from tonari.report.charts import Charts
from tonari.report.row_sheets import RowSheets
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.targets.classes.class_summary import class_table
from tonari.targets.score_text import Facts


def write_report(
    facts: Facts,
    evidence: Evidence,
    bounds: BayesBounds | None,
    path: str | os.PathLike[str],
    title: str,
) -> None:
    """Fill the target's own template, which asks for the charts and tables that it shows."""
    check_output(path)
    progress.begin("Writing the report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tonari.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summary, audit = summary_lines.summary_of(facts), audit_labels(evidence.training)
    page = environment.get_template(summary.template).render(
        title=title,
        facts=facts,
        amount=amount,
        summary=summary,
        words=summary_lines,
        charts=Charts(facts, evidence, bounds),
        class_table=class_table,
        sheets=RowSheets(evidence.training),
        mistakes=evidence.mistakes,
        audit=audit,
        suspects=suspect_cases(evidence.training, audit),
    )
    with replacing(path, evidence.training.rows.access & evidence.rows.access) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")

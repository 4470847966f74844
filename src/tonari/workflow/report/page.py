"""The report: one HTML page that needs no other file, and runs no script."""

import os
from pathlib import Path
from typing import Any

import jinja2

from tonari._utils.writing import check_output, replacing
from tonari.evaluation.bayes_bounds import BayesBounds
from tonari.workflow import curves
from tonari.workflow.evidence import Evidence
from tonari.workflow.report import cases, charts, wording
from tonari.workflow.report.showing import Showing
from tonari.workflow.training import Training

MAX_CLASSES = 20


def write_page(
    template: str,
    facts: wording.Facts,
    training: Training,
    path: str | os.PathLike[str],
    title: str,
    **parts: Any,
) -> None:
    """Fill a template with what all reports show, and with its own `parts`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    showing = Showing(training)
    page = environment.get_template(template).render(
        title=title,
        facts=facts,
        lines=[*wording.result_lines(facts), *wording.model_lines(facts)],
        warnings=wording.warnings_of(facts),
        importance=wording.importance_cells(facts),
        comparison_header=wording.comparison_header(facts),
        comparison=wording.comparison_cells(facts),
        verdicts=list(wording.verdicts(facts)),
        sheet=showing.sheet,
        marks=showing.meaning_of_marks(),
        **parts,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")


def write_report(
    facts: wording.Facts,
    evidence: Evidence,
    bounds: BayesBounds,
    path: str | os.PathLike[str],
    title: str,
) -> None:
    """Write the report of a classifier."""
    check_output(path)
    outvoted = curves.suspects(evidence.training)
    write_page(
        "classes.html",
        facts,
        evidence.training,
        path,
        title,
        charts=[
            *charts.curve_charts(evidence),
            charts.bayes_chart(bounds, facts),
            charts.reliability_chart(facts),
        ],
        confusion=charts.confusion_of(evidence, MAX_CLASSES),
        class_header=wording.class_header(facts),
        classes=wording.class_cells(facts, MAX_CLASSES),
        mistakes=cases.worst_mistakes(evidence),
        outvoted=outvoted,
        suspects=cases.suspect_labels(evidence.training, outvoted),
    )

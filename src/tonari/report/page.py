"""The report: one HTML page that needs no other file, and runs no script."""

import os
from pathlib import Path

import jinja2

from tonari._utils.writing import check_output, replacing
from tonari.report import cases, charts, wording
from tonari.workflow.evaluation import Evaluation

MAX_CLASSES = 20


def write_report(evaluation: Evaluation, path: str | os.PathLike[str], title: str) -> None:
    check_output(path)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    facts = evaluation.to_dict()
    suspect_count, suspects = cases.suspect_labels(evaluation._evidence.training)
    page = environment.get_template("page.html").render(
        title=title,
        facts=facts,
        lines=[*wording.result_lines(facts), *wording.model_lines(facts)],
        warnings=wording.warnings_of(facts),
        charts=list(charts.curve_charts(evaluation)),
        confusion=charts.confusion_chart(evaluation),
        classes=wording.class_cells(facts, MAX_CLASSES),
        comparison=wording.comparison_cells(facts),
        mistakes=cases.mistakes(evaluation),
        suspect_count=suspect_count,
        suspects=suspects,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")

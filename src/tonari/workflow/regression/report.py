"""The report of a model of numbers."""

import os
from functools import partial

import numpy as np

from tonari._utils.writing import check_output
from tonari.plot import regression as plot
from tonari.workflow.regression.curves import error_curve_of
from tonari.workflow.regression.testing import Evidence
from tonari.workflow.report import cases
from tonari.workflow.report.charts import Chart, picture_of
from tonari.workflow.report.page import write_page
from tonari.workflow.report.wording import Facts


def write_report(
    facts: Facts, evidence: Evidence, path: str | os.PathLike[str], title: str
) -> None:
    check_output(path)
    is_answered = ~np.isnan(evidence.predicted)
    pairs = evidence.rows.labels[is_answered], evidence.predicted[is_answered]
    charts = [
        Chart(
            "Predicted against true",
            "A mean of neighbours never leaves the range of the training rows, so it falls short "
            "at both ends.",
            picture_of(partial(plot.predicted_against_true, *pairs)),
        ),
        Chart(
            "Residuals",
            "A curve here is something that the model misses. A fan means that errors grow with "
            "the prediction.",
            picture_of(partial(plot.residuals, *pairs)),
        ),
        Chart(
            "Error against k",
            "On the training rows, held out in turn. Too small a k follows the noise, and too "
            "large a one flattens the predictions.",
            picture_of(partial(plot.error_curve, *error_curve_of(evidence.training))),
        ),
    ]
    misses = [case for _, case in evidence.misses[: cases.CASES]]
    write_page("numbers.html", facts, evidence.training, path, title, charts=charts, misses=misses)

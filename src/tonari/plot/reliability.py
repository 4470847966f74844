"""The reliability plot: how often answers were right, against how sure they were."""

import numpy as np
from matplotlib.axes import Axes

from tonari._utils.arrays import Array
from tonari.plot import style
from tonari.statistics.intervals import accuracy_interval


def reliability(confidence: Array, accuracy: Array, rows: Array, *, ax: Axes) -> Axes:
    """Draw a point for each bin of `rows` answers, with the interval around its accuracy."""
    outcomes = (np.arange(n) < round(right * n) for right, n in zip(accuracy, rows, strict=True))
    low, high = np.transpose([accuracy_interval(is_right) for is_right in outcomes])
    ends = max(0, min(confidence.min(), low.min()) - 0.02), 1
    ax.plot(ends, ends, color=style.INK, linestyle=":", label="right as often as claimed")
    ax.vlines(confidence, low, high, color=style.BLUE, alpha=0.4)
    ax.plot(confidence, accuracy, "o-", color=style.BLUE, markersize=4, label="test rows")
    ax.set(xlabel="confidence", ylabel="accuracy")
    style.write_percents(ax.xaxis, ax.yaxis)
    style.finish(ax)
    return ax

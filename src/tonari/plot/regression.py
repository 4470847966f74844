"""Plots of a regression's predictions and errors."""

import numpy as np
from matplotlib.axes import Axes

from tonari._utils.arrays import Array, sample_of
from tonari.plot import style

MAX_POINTS = 1500


def _scatter(ax: Axes, xs: Array, ys: Array) -> None:
    shown = sample_of(len(xs), MAX_POINTS)
    label = "test rows" if len(shown) == len(xs) else f"{len(shown):,} of the test rows"
    ax.scatter(xs[shown], ys[shown], 9, style.BLUE, alpha=0.45, linewidths=0, label=label)


def predicted_against_true(truth: Array, predicted: Array, *, ax: Axes) -> None:
    _scatter(ax, truth, predicted)
    ends = np.array([truth.min(), truth.max()])
    ax.plot(ends, ends, color=style.INK, linestyle=":", label="no error")
    ax.set(xlabel="true", ylabel="predicted")
    style.write_amounts(ax)
    style.finish(ax)


def residuals(truth: Array, predicted: Array, *, ax: Axes) -> None:
    _scatter(ax, predicted, truth - predicted)
    ax.axhline(0, color=style.INK, linestyle=":", label="no error")
    ax.set(xlabel="predicted", ylabel="true − predicted")
    style.write_amounts(ax)
    style.finish(ax)

"""Plots of a regression's predictions and errors."""

import numpy as np
from matplotlib.axes import Axes

from tonari._utils.arrays import Array, sample_of
from tonari.plot import style

FEW_POINTS, MAX_POINTS = 100, 1500


def _scatter(ax: Axes, xs: Array, ys: Array, what: str) -> None:
    shown = sample_of(len(xs), MAX_POINTS)
    label = what if len(shown) == len(xs) else f"{len(shown):,} of the {what}"
    size, alpha = (9, 0.45) if len(xs) > FEW_POINTS else (20, 0.9)
    ax.scatter(xs[shown], ys[shown], size, style.BLUE, alpha=alpha, linewidths=0, label=label)


def predicted_against_true(truth: Array, predicted: Array, what: str, *, ax: Axes) -> None:
    _scatter(ax, truth, predicted, what)
    ends = np.array([truth.min(), truth.max()])
    ax.plot(ends, ends, color=style.INK, linestyle=":", label="no error")
    ax.set(xlabel="true", ylabel="predicted")
    style.write_amounts(ax)
    style.finish(ax)


def residuals(truth: Array, predicted: Array, what: str, *, ax: Axes) -> None:
    _scatter(ax, predicted, truth - predicted, what)
    ax.axhline(0, color=style.INK, linestyle=":", label="no error")
    ax.set(xlabel="predicted", ylabel="true − predicted")
    style.write_amounts(ax)
    style.finish(ax)

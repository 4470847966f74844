"""Plots of error against k, training size and reject rate."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from tonari._utils.arrays import Array
from tonari._utils.number_text import amount, percent
from tonari.plot import style
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.statistics.error_curve import ErrorCurve
from tonari.statistics.learning_curve import LearningCurve
from tonari.statistics.reject_curve import RejectCurve

MAX_POINTS_WITH_MARKERS = 30
MAX_DRAWN_POINTS = 2000
LOG_RANGE = 12  # an axis whose ends are further apart than this factor is logarithmic
MAX_REJECT_RATE = 0.95  # past it, too few rows are left for their error to mean much


class Ring(NamedTuple):
    """A point to single out on a plot of errors."""

    x: int
    error: float
    label: str


def _draw_line(ax: Axes, xs: Array, ys: Array, label: str, marker: str, **options: Any) -> None:
    marker = marker if len(xs) <= MAX_POINTS_WITH_MARKERS else ""
    ax.plot(xs, ys, label=label, marker=marker, markersize=4, **options)


def format_count_axis(ax: Axes, counts: Array, *, may_be_log: bool = True) -> None:
    if may_be_log and counts[-1] > LOG_RANGE * counts[0]:
        ax.set_xscale("log")
        steps = (1, 2, 5) if counts[-1] <= 1000 * counts[0] and counts[-1] < 10_000 else (1,)
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
    # A tick between two counts would repeat one of them.
    ax.xaxis.set_major_formatter(lambda count, _position: "" if count % 1 else amount(count))


def _finish(ax: Axes, xlabel: str, ylabel: str, bayes_error: float | None = None) -> Axes:
    """Add the Bayes error, the titles, the grid and the legend."""
    if bayes_error is not None:
        ax.axhline(bayes_error, color=style.INK, linestyle=":", label="Bayes error")
    top = max(ax.dataLim.y1, bayes_error or 0, 0.001)
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(-0.02 * top, 1.12 * top))
    ax.yaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
    style.write_percents(ax.yaxis)
    style.finish(ax)
    return ax


def _draw_errors(ax: Axes, counts: Array, curve: ErrorCurve | LearningCurve) -> str:
    """Draw a curve's held-out and training errors, and its rejects. Returns the y axis's title."""
    low, high = np.maximum(curve.cv_error - curve.cv_std, 0), curve.cv_error + curve.cv_std
    ax.fill_between(counts, low, high, color=style.BLUE, alpha=0.18, linewidth=0)
    _draw_line(ax, counts, curve.cv_error, "held-out error, ± spread", "o", color=style.BLUE)
    _draw_line(
        ax, counts, curve.train_error, "training error", "^", color=style.RED, linestyle="--"
    )
    format_count_axis(ax, counts)
    if not curve.reject_rate.any():
        return "error"
    _draw_line(ax, counts, curve.reject_rate, "rejected", "s", color=style.GREY, linestyle="-.")
    return "share of all rows"


def ringed_curve(
    curve: ErrorCurve | LearningCurve,
    ring: Ring | None,
    *,
    bayes_error: float | None = None,
    ax: Axes,
) -> Axes:
    """Plot the errors against k, or against the number of rows."""
    if isinstance(curve, ErrorCurve):
        titles = "neighbours, k", _draw_errors(ax, curve.ks, curve)
    else:
        titles = "training rows", _draw_errors(ax, curve.sizes, curve)
    if ring:
        ax.plot(*ring[:2], "o", label=ring.label, markersize=10, fillstyle="none", color=style.INK)
    return _finish(ax, *titles, bayes_error)


def error_curve(
    curve: ErrorCurve, *, bayes_error: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the training and held-out error against k, with a ring on the best k.

    Parameters
    ----------
    curve : the result of `tonari.error_curve`
    bayes_error : float, optional
        Drawn as a dotted line.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> curve = tonari.error_curve(tonari.KNeighborsClassifier(), X, y)
    >>> tonari.plot.error_curve(curve).get_xlabel()
    'neighbours, k'
    """
    k = curve.best_k
    best = Ring(k, curve.cv_error[curve.ks == k].item(), f"best: k = {k}")
    return ringed_curve(curve, best, bayes_error=bayes_error, ax=style.axis_or_current(ax))


def learning_curve(
    curve: LearningCurve, *, bayes_error: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the training and held-out error against the number of training rows.

    Parameters
    ----------
    curve : the result of `tonari.learning_curve`
    bayes_error : float, optional
        Drawn as a dotted line.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> curve = tonari.learning_curve(tonari.KNeighborsClassifier(), X, y, [20, 100])
    >>> tonari.plot.learning_curve(curve).get_xlabel()
    'training rows'
    """
    return ringed_curve(curve, None, bayes_error=bayes_error, ax=style.axis_or_current(ax))


def reject_curve(curve: RejectCurve, *, ax: Axes | None = None) -> Axes:
    """Plot the error among accepted rows against the reject rate, up to 95%, for both rules.

    Parameters
    ----------
    curve : the result of `tonari.reject_curve`
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> curve = tonari.reject_curve(tonari.KNeighborsClassifier(), X, y)
    >>> tonari.plot.reject_curve(curve).get_xlabel()
    'rows rejected'
    """
    ax = style.axis_or_current(ax)
    for tradeoff, label, marker, colour, dashes in (
        (curve.by_confidence, "by confidence", "o", style.BLUE, "-"),
        (curve.by_distance, "by distance", "^", style.RED, "--"),
    ):
        count = max(1, int(np.sum(tradeoff.reject_rate <= MAX_REJECT_RATE)))
        drawn = np.linspace(0, count - 1, min(count, MAX_DRAWN_POINTS)).round().astype(int)
        points = tradeoff.reject_rate[drawn], tradeoff.accepted_error[drawn]
        _draw_line(ax, *points, label, marker, color=colour, linestyle=dashes)
    style.write_percents(ax.xaxis)
    return _finish(ax, "rows rejected", "error among accepted rows")


def error_chain(
    bounds: BayesBounds, *, bayes_error: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the leave-one-out error for each k, and the bracket on the Bayes error as a band.

    Parameters
    ----------
    bounds : the result of `tonari.bayes_bounds`
    bayes_error : float, optional
        Drawn as a dotted line.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> tonari.plot.error_chain(tonari.bayes_bounds(X, y)).get_ylabel()
    'leave-one-out error'
    """
    ax = style.axis_or_current(ax)
    ks, errors = bounds.ks, bounds.errors
    label = f"bracket: {percent(bounds.lower)} to {percent(bounds.upper)}"
    if bounds.warnings:
        label += " (see its warnings)"
    ax.axhspan(bounds.lower, bounds.upper, color=style.GREEN, alpha=0.2, linewidth=0, label=label)
    if bounds.class_count == 2:
        _draw_line(ax, ks[::2], errors[::2], "odd k", "v", color=style.RED)
        _draw_line(ax, ks[1::2], errors[1::2], "even k, ties rejected", "^", color=style.BLUE)
    else:
        _draw_line(ax, ks, errors, "ties rejected", "o", color=style.BLUE)
    format_count_axis(ax, ks, may_be_log=False)
    return _finish(ax, "neighbours, k", "leave-one-out error", bayes_error)

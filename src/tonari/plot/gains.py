"""Gains and profit, against the share of the rows that is acted on, the likeliest first."""

from matplotlib.axes import Axes

from tonari.plot import style
from tonari.statistics.ranking import Gains


def _curve(found: Gains, unit: float, ax: Axes) -> None:
    shares, amounts = found.rows / found.rows[-1], found.amounts / unit
    ax.plot((0, 1), (0, amounts[-1]), color=style.INK, linestyle=":", label="in a random order")
    ax.plot(shares, amounts, color=style.BLUE, label="the likeliest first")
    ax.set(xlabel="rows acted on")
    style.write_percents(ax.xaxis)
    style.finish(ax)


def gains(hits: Gains, *, ax: Axes) -> None:
    _curve(hits, hits.amounts[-1], ax)
    ax.set(ylabel="positive rows found")
    style.write_percents(ax.yaxis)


def profit(savings: Gains, *, ax: Axes) -> None:
    _curve(savings, 1, ax)
    ax.set(ylabel="profit on the test rows")
    style.write_amounts(ax, along_x=False)

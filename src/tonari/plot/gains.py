"""Gains and profit, against the share of the rows that is acted on, the likeliest first."""

from matplotlib.axes import Axes

from tonari.plot import style
from tonari.plot.curves import percent_formatter
from tonari.statistics.ranking import Gains


def _curve(found: Gains, unit: float, ax: Axes) -> None:
    shares, amounts = found.rows / found.rows[-1], found.amounts / unit
    ax.plot((0, 1), (0, amounts[-1]), color=style.INK, linestyle=":", label="in a random order")
    ax.plot(shares, amounts, color=style.BLUE, label="the likeliest first")
    ax.set(xlabel="rows acted on")
    ax.xaxis.set_major_formatter(percent_formatter())
    style.finish(ax)


def gains(hits: Gains, *, ax: Axes) -> None:
    _curve(hits, hits.amounts[-1], ax)
    ax.set(ylabel="positive rows found")
    ax.yaxis.set_major_formatter(percent_formatter())


def profit(savings: Gains, *, ax: Axes) -> None:
    _curve(savings, 1, ax)
    ax.set(ylabel="profit on the test rows")

"""Colours, markers and the handling of users' text, shared by all plots."""

import colorsys
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb

from tonari._utils.arrays import Array
from tonari._utils.notices import shortened
from tonari._utils.number_text import FULL_DIGITS, told_apart

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, ORANGE, PINK, SKY, YELLOW = PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
INK, GREY, REJECT_GREY = "#222222", "#666666", "#A6A6A6"
# Their number shares no factor with the palette's, so 56 classes get a pair of their own.
MARKERS = "o^sDvPX*"
MAX_LABEL_LENGTH = 24
PLOT_CHARACTERS = 54  # that fit across a small plot


def axis_or_current(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only here: it picks a window system

    return pyplot.gca()


def finish(ax: Axes) -> None:
    """Give a plot of curves its grid and its legend."""
    ax.grid(color="#E4E4E4", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(fontsize="small")


class _Amounts(ticker.Formatter):
    """Writes an axis's ticks together, so that no two read alike."""

    def __init__(self, factor: float = 1, unit: str = "") -> None:
        self._factor, self._unit = factor, unit

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        texts = told_apart([self._factor * value for value in values], FULL_DIGITS)
        return [text + self._unit for text in texts]


def write_percents(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(_Amounts(100, "%"))


def write_amounts(ax: Axes, *, along_x: bool = True) -> None:
    """Write the ticks of a finished plot in full, and only as many as fit side by side."""
    ax.yaxis.set_major_formatter(formatter := _Amounts())
    if not along_x:
        return
    ax.xaxis.set_major_formatter(_Amounts())
    x_width, y_width = (
        max(map(len, formatter.format_ticks(ticks.tolist())))
        for ticks in (ax.get_xticks(), ax.get_yticks())
    )
    bins = int(np.clip((PLOT_CHARACTERS - y_width) // (x_width + 2), 1, 8))
    ax.xaxis.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))


def class_colours(count: int) -> Array:
    """Return an RGB colour for each class, (count, 3). Hues repeat darker, then lighter."""
    colours = []
    for index in range(count):
        cycle, position = divmod(index, len(PALETTE))
        hue, lightness, saturation = colorsys.rgb_to_hls(*to_rgb(PALETTE[position]))
        colours.append(colorsys.hls_to_rgb(hue, lightness * (1, 0.55, 1.35)[cycle % 3], saturation))
    return np.array(colours)


def tints(colours: Array) -> Array:
    """Return pale versions of RGB colours, against which the full colours stand out."""
    return np.asarray(1 - 0.3 * (1 - colours))


def short_label(label: Any) -> str:
    """Return a label as one line of at most `MAX_LABEL_LENGTH` characters."""
    return shortened(" ".join(str(label).split()), MAX_LABEL_LENGTH)


# Keeps a "$" or "\" in a user's label from being read as a formula.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def plain_legend(ax: Axes, entries: list[tuple[Artist, str]], **options: Any) -> None:
    """Add a legend of (artist, text) entries, with each text shown literally."""
    # The texts are set afterwards, since Matplotlib hides labels that start with "_".
    legend = ax.legend([artist for artist, _ in entries], ["-"] * len(entries), **options)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN_TEXT)

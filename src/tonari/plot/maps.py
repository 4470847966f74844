"""Pictures of the plane."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tonari._utils.arrays import Array
from tonari.datasets import Problem
from tonari.estimators import labels
from tonari.evaluation.decision_map import Bounds, DecisionMap, as_bounds, grid
from tonari.evaluation.voronoi import as_points, voronoi_cells
from tonari.plot import style

BOUNDARY_RESOLUTION = 200
MAX_LEGEND_CLASSES = 14
DOTTED = (0, (1, 1.5))

Entries = list[tuple[Artist, str]]


def _encoded(y: Any, rows: int) -> tuple[Array, Array]:
    return labels.encode(labels.as_one_output(y, rows))


def _draw_points(ax: Axes, points: Array, numbers: Array, count: int) -> None:
    area = float(np.clip(5000 / len(points), 5, 30))
    for number, colour in enumerate(style.class_colours(count)):
        ax.scatter(
            points[numbers == number, 0],
            points[numbers == number, 1],
            s=area,
            color=colour,
            marker=style.MARKERS[number % len(style.MARKERS)],
            edgecolors="white",
            linewidths=area / 60,
            zorder=2,
        )


def _class_entries(classes: list[Any], *, has_points: bool) -> Entries:
    entries: Entries = []
    for number, colour in enumerate(style.class_colours(len(classes))):
        marker = style.MARKERS[number % len(style.MARKERS)]
        point = Line2D([], [], linestyle="none", marker=marker, color=colour)
        key = point if has_points else Patch(color=tuple(style.tints(colour)))
        entries.append((key, style.shown(classes[number])))
    return entries if len(entries) <= MAX_LEGEND_CLASSES else []


def _draw_boundary(ax: Axes, problem: Problem, bounds: Bounds) -> None:
    xs, ys, points = grid(bounds, BOUNDARY_RESOLUTION)
    posterior = problem.posterior(points).reshape(len(ys), len(xs), -1)
    for number in range(1, problem.class_count):
        # Each edge is drawn once, for the later of its two classes, or dots would merge to a line.
        earlier = posterior[..., :number].max(axis=2)
        later = posterior[..., number + 1 :].max(axis=2, initial=0)
        own = posterior[..., number]
        lead = np.ma.masked_where(later > np.maximum(own, earlier), own - earlier)
        if lead.count() and lead.min() < 0 < lead.max():
            ax.contour(
                xs, ys, lead, [0], colors=style.INK, linestyles=[DOTTED], linewidths=1.8, zorder=3
            )


def _finish(ax: Axes, bounds: Bounds, X: Any, entries: Entries, *, legend: bool) -> Axes:
    ax.set(xlim=bounds[:2], ylim=bounds[2:])
    if hasattr(X, "columns"):
        ax.set_xlabel(str(X.columns[0]), **style.PLAIN_TEXT)
        ax.set_ylabel(str(X.columns[1]), **style.PLAIN_TEXT)
    if legend and entries:
        style.plain_legend(ax, entries, loc="upper right", fontsize="small", framealpha=0.9)
    return ax


def decision_map(
    regions: DecisionMap,
    X: Any = None,
    y: Any = None,
    *,
    problem: Problem | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a `tonari.decision_map`: each class in its colour, and rejected zones in grey.

    The rows X with labels y go on top, and so does the Bayes boundary of `problem`, dotted.
    """
    if (X is None) != (y is None):
        raise ValueError("To draw the rows, pass both X and y.")
    places = {label: place for place, label in enumerate(regions.classes.tolist())}
    if X is not None:
        points = as_points(X)
        names, numbers = _encoded(y, len(points))
        numbers = np.array([places.setdefault(name, len(places)) for name in names.tolist()])[
            numbers
        ]
    ax = style.axis_or_current(ax)
    fills = np.vstack([style.tints(style.class_colours(len(places))), to_rgb(style.REJECT_GREY)])
    image = fills[regions.class_index]
    ax.imshow(image, extent=regions.bounds, origin="lower", aspect=ax.get_aspect())
    entries = _class_entries(list(places), has_points=X is not None)
    if X is not None:
        _draw_points(ax, points, numbers, len(places))
    if regions.rejected.any():
        entries.append((Patch(color=style.REJECT_GREY), "rejected"))
    if problem is not None:
        _draw_boundary(ax, problem, regions.bounds)
        entries.append((Line2D([], [], color=style.INK, linestyle=DOTTED), "Bayes boundary"))
    return _finish(ax, regions.bounds, X, entries, legend=legend)


def _around(points: Array) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    spans = high - low
    margin = 0.08 * np.where(spans > 0, spans, spans.max() or max(1, np.abs(high).max()))
    return as_bounds(np.column_stack([low - margin, high + margin]))


def voronoi(
    X: Any, y: Any = None, *, bounds: Any = None, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the Euclidean cell in which each row is the nearest.

    With y, cells and rows take their class's colour. Without, only the edges are drawn, which can
    go over a decision map. `bounds` is by default that map's view, or else one around the rows.
    """
    points, ax = as_points(X), style.axis_or_current(ax)
    if bounds is None:
        bounds = ax.images[-1].get_extent() if ax.images else _around(points)
    bounds = as_bounds(bounds)
    cells = voronoi_cells(points, bounds)
    rows = [row for row, cell in enumerate(cells) if len(cell)]
    patches = PolyCollection(
        [cells[row] for row in rows], facecolors="none", edgecolors=style.GREY, linewidths=0.4
    )
    entries: Entries = []
    if y is not None:
        classes, numbers = _encoded(y, len(points))
        patches.set(facecolor=style.tints(style.class_colours(len(classes)))[numbers[rows]])
        _draw_points(ax, points, numbers, len(classes))
        entries = _class_entries(classes.tolist(), has_points=True)
    ax.add_collection(patches)
    return _finish(ax, bounds, X, entries, legend=legend)

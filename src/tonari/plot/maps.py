"""Plots of two-column data: decision maps and Voronoi cells."""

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
from tonari.plot import style
from tonari.statistics.decision_map import Bounds, DecisionMap, as_bounds, grid
from tonari.statistics.voronoi import as_points, voronoi_cells
from tonari.voting import labels

BOUNDARY_RESOLUTION = 200
MAX_LEGEND_CLASSES = 14
DOTTED = (0, (1, 1.5))

LegendEntries = list[tuple[Artist, str]]


def _encode_labels(y: Any, rows: int) -> tuple[Array, Array]:
    return labels.encode(labels.as_one_output(y, rows))


def _draw_points(ax: Axes, points: Array, class_indices: Array, count: int) -> None:
    area = float(np.clip(5000 / len(points), 5, 30))
    for index, colour in enumerate(style.class_colours(count)):
        ax.scatter(
            points[class_indices == index, 0],
            points[class_indices == index, 1],
            s=area,
            color=colour,
            marker=style.MARKERS[index % len(style.MARKERS)],
            edgecolors="white",
            linewidths=area / 60,
            zorder=2,
        )


def _legend_entries(classes: list[Any], *, has_points: bool) -> LegendEntries:
    """Return an entry for each class, or none if there are too many to list."""
    entries: LegendEntries = []
    for index, colour in enumerate(style.class_colours(len(classes))):
        marker = style.MARKERS[index % len(style.MARKERS)]
        point = Line2D([], [], linestyle="none", marker=marker, color=colour)
        key = point if has_points else Patch(color=tuple(style.tints(colour)))
        entries.append((key, style.short_label(classes[index])))
    return entries if len(entries) <= MAX_LEGEND_CLASSES else []


def _draw_bayes_boundary(ax: Axes, problem: Problem, bounds: Bounds) -> None:
    xs, ys, points = grid(bounds, BOUNDARY_RESOLUTION)
    posterior = problem.posterior(points).reshape(len(ys), len(xs), -1)
    for index in range(1, problem.class_count):
        # Each edge is drawn once, for the later of its two classes, or dots would merge to a line.
        earlier = posterior[..., :index].max(axis=2)
        later = posterior[..., index + 1 :].max(axis=2, initial=0)
        own = posterior[..., index]
        margin = np.ma.masked_where(later > np.maximum(own, earlier), own - earlier)
        if margin.count() and margin.min() < 0 < margin.max():
            ax.contour(
                xs, ys, margin, [0], colors=style.INK, linestyles=[DOTTED], linewidths=1.8, zorder=3
            )


def _finish(ax: Axes, bounds: Bounds, X: Any, entries: LegendEntries, *, legend: bool) -> Axes:
    """Set the view, title the axes with a data frame's column names, and add the legend."""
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
    """Plot each class's region in its colour, and rejected regions in grey.

    Parameters
    ----------
    regions : the result of `tonari.decision_map`
    X : array of shape (rows, 2), optional
        Rows to draw on top.
    y : array of shape (rows,), optional
        Their labels, which X requires.
    problem : Problem, optional
        Its Bayes boundary is drawn as a dotted line.
    legend : bool
        Whether to list the classes.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> classifier = tonari.KNeighborsClassifier().fit(X, y)
    >>> regions = tonari.decision_map(classifier, (-4, 4, -3, 3))
    >>> ax = tonari.plot.decision_map(regions, X, y)
    """
    if (X is None) != (y is None):
        raise ValueError("To draw the rows, pass both X and y.")
    index_of = {label: index for index, label in enumerate(regions.classes.tolist())}
    if X is not None:
        points = as_points(X)
        names, class_indices = _encode_labels(y, len(points))
        # A label that the map lacks gets the next colour.
        in_map = [index_of.setdefault(name, len(index_of)) for name in names.tolist()]
        class_indices = np.array(in_map)[class_indices]
    ax = style.axis_or_current(ax)
    fills = np.vstack([style.tints(style.class_colours(len(index_of))), to_rgb(style.REJECT_GREY)])
    image = fills[regions.class_index]
    ax.imshow(image, extent=regions.bounds, origin="lower", aspect=ax.get_aspect())
    entries = _legend_entries(list(index_of), has_points=X is not None)
    if X is not None:
        _draw_points(ax, points, class_indices, len(index_of))
    if regions.rejected.any():
        entries.append((Patch(color=style.REJECT_GREY), "rejected"))
    if problem is not None:
        _draw_bayes_boundary(ax, problem, regions.bounds)
        entries.append((Line2D([], [], color=style.INK, linestyle=DOTTED), "Bayes boundary"))
    return _finish(ax, regions.bounds, X, entries, legend=legend)


def _bounds_around(points: Array) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    spans = high - low
    margin = 0.08 * np.where(spans > 0, spans, spans.max() or max(1, np.abs(high).max()))
    return as_bounds(np.column_stack([low - margin, high + margin]))


def voronoi(
    X: Any, y: Any = None, *, bounds: Any = None, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """Plot the Voronoi cell of each row: the region where it is the nearest, by Euclidean distance.

    Parameters
    ----------
    X : array of shape (rows, 2)
    y : array of shape (rows,), optional
        Labels, which colour the cells and rows. Without them only the edges are drawn, which can
        go over a decision map.
    bounds : (left, right, bottom, top), optional
        By default the view of the decision map on `ax`, or else one around the rows.
    legend : bool
        Whether to list the classes.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> ax = tonari.plot.voronoi([[0, 0], [1, 0], [0, 1]], ["a", "b", "b"])
    """
    points, ax = as_points(X), style.axis_or_current(ax)
    if bounds is None:
        bounds = ax.images[-1].get_extent() if ax.images else _bounds_around(points)
    bounds = as_bounds(bounds)
    cells = voronoi_cells(points, bounds)
    rows = [row for row, cell in enumerate(cells) if len(cell)]
    patches = PolyCollection(
        [cells[row] for row in rows], facecolors="none", edgecolors=style.GREY, linewidths=0.4
    )
    entries: LegendEntries = []
    if y is not None:
        classes, class_indices = _encode_labels(y, len(points))
        patches.set(facecolor=style.tints(style.class_colours(len(classes)))[class_indices[rows]])
        _draw_points(ax, points, class_indices, len(classes))
        entries = _legend_entries(classes.tolist(), has_points=True)
    ax.add_collection(patches)
    return _finish(ax, bounds, X, entries, legend=legend)

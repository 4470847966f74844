"""The region of the plane in which each row is the nearest."""

from typing import Any

import numpy as np
from scipy.spatial import Voronoi

from tonari._utils.arrays import Array
from tonari.search import validation
from tonari.statistics.decision_map import Bounds, as_bounds

# Around a unit square, these are too far to be nearest anywhere in it. They close every cell, and
# keep Qhull from failing on points that are few or collinear.
FAR_CORNERS = 4.0 * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


def as_points(X: Any) -> Array:
    """Check that X is a dense array of finite points in the plane."""
    points = validation.as_table(X, "X")
    if not isinstance(points, np.ndarray) or points.shape[1] != 2 or not len(points):
        raise ValueError(f"X has shape {points.shape}; pass a dense array of rows with 2 columns.")
    if not (is_finite := np.isfinite(points).all(axis=1)).all():
        row = is_finite.argmin()
        raise ValueError(f"Row {row} of X is {points[row]}; points must be finite, so drop it.")
    return points.astype(np.float64)


def _clipped(polygon: Array, bounds: Bounds) -> Array:
    """Cut a convex polygon at each edge of the view in turn."""
    for axis, sign, limit in zip((0, 0, 1, 1), (1, -1, 1, -1), bounds, strict=True):
        inside = sign * (polygon[:, axis] - limit)
        if (inside >= 0).all():
            continue
        kept = []
        for at in range(len(polygon)):
            if (inside[at - 1] >= 0) != (inside[at] >= 0):
                part = inside[at - 1] / (inside[at - 1] - inside[at])
                kept.append(polygon[at - 1] + part * (polygon[at] - polygon[at - 1]))
                kept[-1][axis] = limit
            if inside[at] >= 0:
                kept.append(polygon[at])
        polygon = np.reshape(kept, (-1, 2))
    return polygon


def _possibly_nearest(points: Array, corners: Array) -> Array:
    """Rows that may be nearest somewhere in the view. Far outliers would cost Qhull its digits."""
    low, high = corners
    least = np.hypot(*(points - np.clip(points, low, high)).T)
    most = np.hypot(*np.maximum(points - low, high - points).T)
    return np.flatnonzero(least <= most.min())


def voronoi_cells(X: Any, bounds: Any) -> list[Array]:
    """Return the part of the plane in which each row is the nearest, by Euclidean distance.

    Parameters
    ----------
    X : array of shape (rows, 2)
    bounds : (x_min, x_max, y_min, y_max)
        The view, at whose edges the cells are cut.

    Returns
    -------
    list of arrays of shape (corners, 2)
        Each row's cell, anticlockwise. It is empty if it lies outside the view, or if an earlier
        row is at the same point.
    """
    points, bounds = as_points(X), as_bounds(bounds)
    corners = np.reshape(bounds, (2, 2)).T
    rows = _possibly_nearest(points, corners)
    rows = rows[np.sort(np.unique(points[rows], axis=0, return_index=True)[1])]
    centre = corners.mean(axis=0)
    scale = np.abs(np.vstack([points[rows], corners]) - centre).max()
    diagram = Voronoi(np.vstack([(points[rows] - centre) / scale, FAR_CORNERS]))
    vertices = diagram.vertices * scale + centre

    cells = [np.empty((0, 2)) for _ in points]
    # Qhull gives one region to points that it cannot tell apart.
    regions, firsts = np.unique(diagram.point_region[: len(rows)], return_index=True)
    for region, row in zip(regions, rows[firsts], strict=True):
        polygon = vertices[diagram.regions[region]]
        across, up = (polygon - polygon.mean(axis=0)).T
        cells[row] = _clipped(polygon[np.argsort(np.arctan2(up, across))], bounds)
    return cells

"""Brings a drawn digit to the look of scikit-learn's scanned ones."""

import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from tonari._utils.arrays import Array

SIDE, SMALL_SIDE = 128, 8
# The scans fill the frame's height, with a broad pen. Hands differ in these, so each is tried.
PEN_WIDTHS = 20, 27, 36
WIDTHS = 0.45, 0.58, 0.7  # of the frame
SLANTS = -0.15, 0, 0.15
MAX_WIDENING = 2.0  # or the wobble of a plain 1 would fill the frame


def _rendered(strokes: Sequence[Array], pen_width: int, width: float, slant: float) -> Array:
    sheared = [stroke + np.outer(stroke[:, 1], [slant, 0]) for stroke in strokes]
    points = np.concatenate(sheared)
    middle, (across, down) = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    stretch = (SIDE - pen_width) / max(down, across / 2, 1)
    factors = min(MAX_WIDENING * stretch, width * SIDE / max(across, 1)), stretch
    pad = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(pad)
    for stroke in sheared:
        corners = [(x, y) for x, y in (stroke - middle) * factors + SIDE / 2]
        pen.line(corners, 255, pen_width)
        for corner in corners:
            pen.circle(corner, pen_width / 2, 255)
    return np.asarray(np.array(pad.resize((SMALL_SIDE,) * 2, Image.Resampling.BOX)) / 255)


def renderings(strokes: Sequence[Sequence[tuple[int, int]]]) -> Array:
    """The strokes in several pens, widths and slants: (renderings, 8, 8), from 0 to 1."""
    arrays = [np.array(stroke, float) for stroke in strokes]
    styles = itertools.product(PEN_WIDTHS, WIDTHS, SLANTS)
    return np.array([_rendered(arrays, *style) for style in styles])

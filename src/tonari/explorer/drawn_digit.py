"""Brings a drawn digit to the look of scikit-learn's scanned ones: upright, large and broad."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from tonari._utils.arrays import Array

SIDE, SMALL_SIDE = 128, 8
PEN_WIDTH = 18
WIDTH = 0.65 * SIDE
MAX_WIDENING = 1.7  # or the wobble of a plain 1 would fill the frame
MAX_SLANT = 1.0  # or a dash would be stood on end


def _slant(strokes: Sequence[Array]) -> float:
    """How far the ink moves across for each step down, by least squares."""
    starts, ends = (np.vstack([each[part] for each in strokes]) for part in (np.s_[:-1], np.s_[1:]))
    lengths = np.linalg.norm(ends - starts, axis=1)
    if not lengths.any():
        return 0.0
    ink = np.vstack([starts, (starts + ends) / 2, ends])
    moments = np.cov(ink.T, aweights=np.outer([1, 4, 1], lengths).ravel(), bias=True)  # Simpson
    return float(np.clip(moments[0, 1] / (moments[1, 1] or np.inf), -MAX_SLANT, MAX_SLANT))


def rendered(strokes: Sequence[Array], lean: float = 0.0) -> Array:
    """Strokes of points, with y down, as an image: (8, 8), from 0 to 1."""
    shear = [lean - _slant(strokes), 0]
    upright = [stroke + np.outer(stroke[:, 1], shear) for stroke in strokes]
    points = np.concatenate(upright)
    middle, (across, down) = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    stretch = (SIDE - PEN_WIDTH) / max(down, across / 2, 1)
    factors = min(MAX_WIDENING * stretch, WIDTH / max(across, 1)), stretch
    pad = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(pad)
    for stroke in upright:
        corners = [(x, y) for x, y in (stroke - middle) * factors + SIDE / 2]
        pen.line(corners, 255, PEN_WIDTH)
        for corner in corners:
            pen.circle(corner, PEN_WIDTH / 2, 255)
    return np.asarray(np.array(pad.resize((SMALL_SIDE,) * 2, Image.Resampling.BOX)) / 255)

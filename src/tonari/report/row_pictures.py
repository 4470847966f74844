"""Finds whether rows of numbers are images, and draws them. It changes nothing in the model."""

import base64
import math
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, dense, sample_of
from tonari.data.photos import png_of
from tonari.training.pipeline import Training

MIN_SIDE, LARGE_SIDE = 8, 16
SAMPLE_ROWS = 200
WHITE, NEARLY_WHITE = 255, 200
MIN_LIKENESS = 0.15  # the correlation of each pixel with the one below it


class Pixels(NamedTuple):
    shape: tuple[int, ...]
    white: float
    background: Array  # a whole image, for the constant pixels that the model dropped
    places: Array  # in it, of the model's columns

    def picture(self, numbers: Array) -> str:
        """One row as a data URL."""
        whole = self.background.copy()
        whole[self.places] = dense(numbers).ravel()
        content = png_of(whole, self.shape, self.white)
        return "data:image/png;base64," + base64.b64encode(content).decode()


def _look_like_pixels(rows: Array, side: int) -> bool:
    if not (rows.min() >= 0 and 0 < rows.max() <= WHITE):
        return False
    if side >= LARGE_SIDE and rows.max() >= NEARLY_WHITE and not (rows % 1).any():
        return True
    centred = rows - rows.mean(axis=0)
    return bool(
        np.vdot(centred[:, side:], centred[:, :-side]) > MIN_LIKENESS * np.vdot(centred, centred)
    )


def pixels_of(training: Training) -> Pixels | None:
    """How to draw the rows, if they are images, or a square's worth of likely pixels."""
    contents = training.predictor.contents
    schema, features = contents.encoder.schema, training.rows.features
    if shape := schema.image_shape:
        every = np.arange(schema.number_count)
        return Pixels(shape, contents.layout.white, np.zeros(len(every)), every)
    if any(column.kind != "number" for column in schema.columns):
        return None
    places, sample = np.arange(schema.number_count), sample_of(len(training.rows), SAMPLE_ROWS)
    if features is None or not schema.columns:  # a saved model has only the columns that it uses
        features = training.values.numbers[sample]
    else:
        dropped = contents.history.dropped_columns
        numeric = features.columns[features.dtypes == np.float64]
        names = numeric[[dropped.get(name, "constant") == "constant" for name in numeric]]
        places = names.get_indexer([column.name for column in schema.columns])
        features = features.iloc[sample][names].to_numpy()
    side = math.isqrt(features.shape[1])
    if side < MIN_SIDE or side * side != features.shape[1]:
        return None
    rows = dense(features).astype(np.float64)
    if not _look_like_pixels(rows, side):
        return None
    return Pixels((side, side), float(rows.max()), rows[0], places)

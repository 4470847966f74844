"""Embeds rows as centred, scaled float32 points. Screens work on those, never on the rows."""

import math

import numpy as np

from tonari._numba.jit import kernel
from tonari._numba.scalars import pointer_to, prefetch
from tonari._numba.vectors import DISTANCE_LANES, lane_sum, splat
from tonari._utils.arrays import Array, Scratch, sample_of
from tonari._utils.workers import Workers
from tonari.search.metrics.gaps import Stretches, close_gaps, find_gaps
from tonari.search.metrics.geometry import AS_GIVEN, CENTRED_UNIT, ROOT, Reach
from tonari.search.metrics.lanes import centred_lanes, mean_of
from tonari.search.metrics.metric import Metric

# Coordinates are clipped to this, so that sums of their squares fit in float32. Clipping brings no
# two points farther apart.
MAX_COORDINATE = 1e14
# Each coordinate is within this fraction of its exact value, plus UNDERFLOW.
COORDINATE_ERROR = 2.0**-23
UNDERFLOW = 1e-37
MIN_LENGTH = 1e-15  # its square is far above all that float32 loses near zero

MIN_SAMPLE, MAX_SAMPLE = 128, 512
MAX_CENTRING_VALUES = 1 << 16  # every thread waits for the centre
MEDIAN_SAMPLE = 31
ROWS_AHEAD = 8

_POINTS = Scratch()


def typical_rows(count: int) -> Array:
    """The numbers of the rows that centres and scales are taken from."""
    return sample_of(count, min(max(count // 16, MIN_SAMPLE), MAX_SAMPLE))


def _typical_sample(rows: Array, most: int = MAX_SAMPLE) -> Array:
    return rows.take(typical_rows(len(rows))[:most], axis=0).astype(np.float64)


def upper_quantile(values: Array, fraction: float) -> float:
    """The value that `fraction` of the others are below, with no interpolation."""
    at = int(fraction * (len(values) - 1))
    return float(np.partition(values, at)[at])


@kernel
def _embed(
    rows: Array, picks: Array, row_scaling: int, centre: Array, scales: Array, points: Array
) -> None:
    columns = rows.shape[1]
    for at in range(len(picks)):
        prefetch(rows, picks[min(at + ROWS_AHEAD, len(picks) - 1)] * columns)
        row, point = rows[picks[at]], points[at]
        mean, factor = 0.0, 1.0
        if row_scaling != AS_GIVEN:
            values = pointer_to(row, 0)
            mean = mean_of(values, columns) if row_scaling == CENTRED_UNIT else 0.0
            squares = splat(0.0, DISTANCE_LANES)
            for first in range(0, columns, DISTANCE_LANES):
                lanes = centred_lanes(values, first, columns, mean)
                squares += lanes * lanes
            factor = 1.0 / math.sqrt(lane_sum(squares)) if lane_sum(squares) > 0.0 else 0.0
        for j in range(columns):
            value = ((row[j] - mean) * factor - centre[j]) * scales[j]
            point[j] = min(max(value, -MAX_COORDINATE), MAX_COORDINATE)


class Space:
    """A metric's embedding, moved and scaled so that the bulk of the training rows is near 1."""

    def __init__(self, rows: Array, metric: Metric, gaps: Stretches | None = None) -> None:
        assert metric.embedding is not None and metric.rounding is not None  # noqa: PT018
        self._embedding, self._rounding = metric.embedding, metric.rounding
        self._row_type, self._gaps = rows.dtype, gaps
        self.p = metric.embedding.p
        self.tightest_norm = 1.0 if self.p < 4 / 3 else 2.0 if self.p <= 4 else math.inf

        sample = _typical_sample(rows, max(MIN_SAMPLE, MAX_CENTRING_VALUES // rows.shape[1]))
        self._typical_row = _rough_median(sample)
        if gaps:
            close_gaps(sample, gaps, self._typical_row)
        if self._embedding.transform:
            sample = self._embedding.transform(sample, self._typical_row)
        if error_of := self._embedding.transform_error:
            origin = self._typical_row
            offsets = np.maximum(rows.max(axis=0) - origin, origin - rows.min(axis=0))
            pad = self._rounding.pad + 2 * error_of(offsets)  # both the row and the query move
            self._rounding = self._rounding._replace(pad=pad)
        self.columns: int = sample.shape[1]
        self._centre, self._scales = np.zeros(self.columns), np.ones(self.columns)
        if self._embedding.row_scaling != AS_GIVEN:
            sample = self.embed(sample).astype(np.float64)
        if self._embedding.column_scales is not None:
            self._scales = self._embedding.column_scales

        with np.errstate(over="ignore"):
            middle = _rough_median(sample)
            sample -= middle
            peaks = (np.abs(sample) * self._scales).max(axis=1)
        spread = upper_quantile(peaks, 0.9) or float(peaks.max()) or 1.0
        bulk = sample[peaks <= min(8 * spread, 1e300)]
        self._centre = middle + (bulk / max(len(bulk), 1)).sum(axis=0)
        self._scale = 1 / min(max(spread, 1e-150), 1e150)
        self._scales = self._scales * self._scale

    @property
    def keeps_proportions(self) -> bool:
        """Whether the points are the rows, but for a shift and one common scale."""
        embedding = self._embedding
        is_changed = embedding.transform or embedding.row_scaling != AS_GIVEN or self._gaps
        return not is_changed and embedding.column_scales is None

    def embed(self, rows: Array, picks: Array | None = None, out: Array | None = None) -> Array:
        """Map `rows`, or `rows[picks]`, to points: (rows, self.columns) float32."""
        is_native = rows.dtype in (self._row_type, np.float32, np.float64) and rows.flags.carray
        if self._embedding.transform or self._gaps or not is_native:
            rows = np.array(rows if picks is None else rows[picks], np.float64, order="C")
            picks = None
            if self._gaps:
                close_gaps(rows, self._gaps, self._typical_row)
            if self._embedding.transform:
                rows = self._embedding.transform(rows, self._typical_row)
        picks = np.arange(len(rows)) if picks is None else picks.astype(np.int64, copy=False)
        points = np.empty((len(picks), self.columns), np.float32) if out is None else out
        _embed(rows, picks, self._embedding.row_scaling, self._centre, self._scales, points)
        return points

    def embed_briefly(self, rows: Array, picks: Array | None = None) -> Array:
        """As `embed`, for points that are used up before this thread asks for more."""
        shape = len(rows if picks is None else picks), self.columns
        return self.embed(rows, picks, _POINTS.empty(shape, np.float32))

    def embed_all(self, rows: Array, workers: Workers, out: Array | None = None) -> Array:
        """Map all of `rows` to points, on threads."""
        points = np.empty((len(rows), self.columns), np.float32) if out is None else out
        workers.each_piece(lambda span: self.embed(rows[span], out=points[span]), *points.shape)
        return points

    def reach(self, norm: float, units: float = 1.0) -> Reach:
        """The `Reach` of a screen that measures points, times `units`, in the given norm."""
        stretch = max(1.0, self.columns ** (1 / norm - 1 / self.p))
        curve, pad, relative = self._rounding
        gain = units * self._scale * self._embedding.factor * stretch * (1 + relative)
        return Reach(curve, pad, gain, relative)

    def shrinkage(self, eps: float) -> float:
        """By about how much a radius shrinks when its distance is divided by 1 + eps."""
        return float((1 + eps) ** (-0.5 if self._rounding.curve == ROOT else -1.0))

    def in_row_units(self, points: Array) -> Array:
        """Undo the centring and scaling, for pictures of a search."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(points / self._scales + self._centre)

    def length_in_row_units(self, length: float) -> float:
        """Undo the scaling of a length."""
        return length / self._scale


def with_gaps_closed(rows: Array, metric: Metric) -> Space | None:
    """The space for quantizers, if the rows have gaps that it can close."""
    embedding = metric.embedding
    if embedding is None or embedding.transform or embedding.row_scaling != AS_GIVEN:
        return None
    scales = np.ones(rows.shape[1]) if embedding.column_scales is None else embedding.column_scales
    gaps = find_gaps(_typical_sample(rows), scales)
    return Space(rows, metric, gaps) if gaps else None


def _rough_median(sample: Array) -> Array:
    few = np.sort(sample[:MEDIAN_SAMPLE], axis=0)
    return np.asarray(few[len(few) // 2])

"""Bounds the rounding error of the screen's scores. docs/gpu.md derives each step.

A pair's score is a·b − |b|²/2 for quantized a and b, so |a − b|² is |a|² − 2 × score.
"""

import math

import torch

from tonari._utils.torch_input import Tensor
from tonari.search.cuda.quantizer import MAX_FLOAT16, MIN_FLOAT16, Quantized, Quantizer, width_for
from tonari.search.metrics.metric import Metric, relative_error

# Tensor cores truncate each product to float32's precision, and then each partial sum.
ERROR_PER_COLUMN = 1.5 * 2.0**-23
# The bound on accumulation holds only while it is small: up to about 350,000 columns.
MAX_ERROR = 1 / 16
# Every row's score passes this, and the padding's, which is minus infinity, does not.
MIN_SCORE = -3e38


class ProductMargin:
    """For the inner product, whose score is a·b alone, with rows centred and queries not."""

    def __init__(self, quantizer: Quantizer, rows: Quantized) -> None:
        self._score_error = ERROR_PER_COLUMN * width_for(quantizer.columns)
        self._longest, self._blur = float(rows.squares.max().sqrt()), float(rows.errors.max())
        uncentred = self._longest + self._blur + quantizer.scale * float(quantizer.centre.norm())
        self._blur += relative_error(quantizer.columns) * uncentred

    def threshold(self, queries: Quantized, kth_scores: Tensor) -> Tensor:
        """The lowest float32 score of any row that may be among its query's k nearest."""
        # A row of this length may have been clipped, which changes its products.
        if self._score_error > MAX_ERROR or self._longest >= MAX_FLOAT16:
            return torch.full_like(kth_scores, MIN_SCORE)
        norms = queries.squares.sqrt() + queries.errors
        errors = norms * (self._score_error * self._longest + self._blur)
        errors += queries.errors * self._longest
        return (kth_scores.double() - 2 * errors).clamp(min=MIN_SCORE).float()


class Margin:
    """Converts between scores and lengths, the true distances of points in quantized units."""

    def __init__(self, quantizer: Quantizer, metric: Metric, rows: Quantized) -> None:
        assert metric.rounding is not None
        self._quantizer = quantizer
        self._score_error = ERROR_PER_COLUMN * width_for(quantizer.columns)
        flushed = MIN_FLOAT16 * math.sqrt(quantizer.columns)
        fractions = (rows.errors - flushed) / rows.squares.sqrt().clamp(min=MIN_FLOAT16)
        # These two also cover the float64 arithmetic, of the points and of the one distance.
        self._relative = max(float(fractions.max()), 0.0) + 2 * metric.rounding.relative
        self._absolute = 2 * (flushed + self.length_of(metric.rounding.pad))

    def length_of(self, distance: float) -> float:
        """Convert a distance to a length."""
        return self._quantizer.scale * (
            math.sqrt(2 * distance) if self._quantizer.is_cosine else distance
        )

    def threshold(self, queries: Quantized, kth_scores: Tensor) -> Tensor:
        """The lowest float32 score of any row that may be among its query's k nearest."""
        return self.lowest_score(queries, self.longest_length(queries, kth_scores))

    def longest_length(self, queries: Quantized, scores: Tensor) -> Tensor:
        """The longest length to any row that reaches its query's score."""
        error, norms = self._score_error, queries.squares.sqrt()
        # The larger root of gap² − error × (norm + gap)(3 norm + gap) = norm² − 2 score.
        constant = (queries.squares * (1 + 3 * error) - 2 * scores.double()).clamp(min=0)
        middle = 2 * error * norms
        gaps = (middle + (middle.square() + (1 - error) * constant).sqrt()) / (1 - error)
        lengths = gaps + queries.errors + self._relative * (norms + gaps) + self._absolute
        # Clipping brings points closer, so near float16's limit a high score promises nothing.
        return torch.where(norms + gaps < MAX_FLOAT16 / 2, lengths, math.inf)

    def lowest_score(self, queries: Quantized, lengths: Tensor | float) -> Tensor:
        """The lowest float32 score of any row within its query's length."""
        error, norms = self._score_error, queries.squares.sqrt()
        if error > MAX_ERROR:
            return torch.full_like(norms, MIN_SCORE, dtype=torch.float32)
        blur = queries.errors + self._relative * norms + self._absolute
        gaps = (lengths + blur) / (1 - self._relative)
        scores = (queries.squares - gaps.square() - error * (norms + gaps) * (3 * norms + gaps)) / 2
        return scores.clamp(min=MIN_SCORE).float()

"""How far the screen's scores may be trusted. docs/gpu.md derives each step.

A pair's score is a·b − |b|²/2 for codes a and b, so |a − b|² is |a|² − 2 × score.
"""

import math

import torch

from tonari._utils.tensors import Tensor
from tonari.search.cuda.codes import LARGEST_CODE, SMALLEST_CODE, Coder, Codes, width_for
from tonari.search.metrics import Metric

# Tensor cores truncate each product to float32's precision, and then each partial sum.
ERROR_A_COLUMN = 1.5 * 2.0**-23
# The bound on accumulation holds only while it is small: up to about 350,000 columns.
LARGEST_ERROR = 1 / 16
# Every row's score passes this, and the padding's, which is minus infinity, does not.
LOWEST_SCORE = -3e38


class Margin:
    """Converts between scores and lengths, the true distances of points in the codes' units."""

    def __init__(self, coder: Coder, metric: Metric, rows: Codes) -> None:
        assert metric.rounding is not None
        self._coder = coder
        self._score_error = ERROR_A_COLUMN * width_for(coder.columns)
        flushed = SMALLEST_CODE * math.sqrt(coder.columns)
        shares = (rows.errors - flushed) / rows.squares.sqrt().clamp(min=SMALLEST_CODE)
        # These two also cover the float64 arithmetic, of the points and of the one distance.
        self._relative = max(float(shares.max()), 0.0) + 2 * metric.rounding.relative
        self._absolute = 2 * (flushed + self.length_of(metric.rounding.pad))

    def length_of(self, distance: float) -> float:
        return self._coder.scale * (math.sqrt(2 * distance) if self._coder.is_cosine else distance)

    def longest_length(self, queries: Codes, scores: Tensor) -> Tensor:
        """No row that reaches its query's score is farther away than this."""
        error, norms = self._score_error, queries.squares.sqrt()
        # The larger root of gap² − error × (norm + gap)(3 norm + gap) = norm² − 2 score.
        constant = (queries.squares * (1 + 3 * error) - 2 * scores.double()).clamp(min=0)
        middle = 2 * error * norms
        gaps = (middle + (middle.square() + (1 - error) * constant).sqrt()) / (1 - error)
        lengths = gaps + queries.errors + self._relative * (norms + gaps) + self._absolute
        # Clipping brings points closer, so near float16's limit a high score promises nothing.
        return torch.where(norms + gaps < LARGEST_CODE / 2, lengths, math.inf)

    def lowest_score(self, queries: Codes, lengths: Tensor | float) -> Tensor:
        """Every row within its query's length reaches this float32 score."""
        error, norms = self._score_error, queries.squares.sqrt()
        if error > LARGEST_ERROR:
            return torch.full_like(norms, LOWEST_SCORE, dtype=torch.float32)
        blur = queries.errors + self._relative * norms + self._absolute
        gaps = (lengths + blur) / (1 - self._relative)
        scores = (queries.squares - gaps.square() - error * (norms + gaps) * (3 * norms + gaps)) / 2
        return scores.clamp(min=LOWEST_SCORE).float()

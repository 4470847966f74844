"""Quantizes rows for the screen: centres and scales them, and rounds them to float16."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from tonari._utils.torch_input import Tensor
from tonari.search.cuda import device
from tonari.search.cuda.jit import kernel

MAX_FLOAT16 = 65504.0
# Smaller values become 0, since what tensor cores do with subnormals is not specified.
MIN_FLOAT16 = 2.0**-14
# The length of most quantized rows: far from both ends of float16's range.
BULK_LENGTH = 256.0
BULK_FRACTION = 0.9
WIDTH_MULTIPLE = 64
ROWS_PER_PROGRAM = 16


class Quantized(NamedTuple):
    """Rows in float16, with what the margin needs to know of each."""

    values: Tensor  # (rows, width) float16
    squares: Tensor  # float64: each row's squared length
    errors: Tensor  # float64: each row's distance from the point that it was rounded from


@kernel("count")
def _quantize(
    rows: tl.tensor,
    picks: tl.tensor,
    centre: tl.tensor,
    scale_at: tl.tensor,
    quantized: tl.tensor,
    squares: tl.tensor,
    errors: tl.tensor,
    count: tl.tensor,
    columns: tl.tensor,
    width: tl.tensor,
    IS_COSINE: tl.constexpr,
    LARGEST: tl.constexpr,
    SMALLEST: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    slots = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    is_real = slots < count
    starts = rows + tl.load(picks + slots, is_real, 0).to(tl.int64)[:, None] * columns
    scale = tl.load(scale_at)
    square = tl.zeros((ROWS, STEP), tl.float64)
    error = tl.zeros((ROWS, STEP), tl.float64)

    if IS_COSINE:
        total = tl.zeros((ROWS, STEP), tl.float64)
        for first in range(0, columns, STEP):
            at = first + tl.arange(0, STEP)[None, :]
            values = tl.load(starts + at, at < columns, 0).to(tl.float64)
            total += values * values
        lengths = tl.sqrt(tl.sum(total, 1))
        to_unit = 1.0 / tl.where(lengths == 0, 1.0, lengths)

    for first in range(0, width, STEP):
        at = first + tl.arange(0, STEP)[None, :]
        values = tl.load(starts + at, at < columns, 0).to(tl.float64)
        if IS_COSINE:
            values *= to_unit[:, None]
        point = (values - tl.load(centre + at, at < columns, 0)) * scale
        point = tl.minimum(tl.maximum(point, -LARGEST), LARGEST)
        half = tl.where(tl.abs(point) < SMALLEST, 0.0, point).to(tl.float32).to(tl.float16)
        tl.store(quantized + slots[:, None] * width + at, half, is_real[:, None])
        rounded = half.to(tl.float32).to(tl.float64)
        square += rounded * rounded
        error += (rounded - point) * (rounded - point)

    square_sums = tl.sum(square, 1)
    if IS_COSINE:
        # A zero row is at right angles to everything: it is a unit along an axis of its own.
        own_axis = tl.where(lengths == 0, tl.minimum(scale, LARGEST), 0.0)
        square_sums += own_axis * own_axis
    tl.store(squares + slots, square_sums, is_real)
    tl.store(errors + slots, tl.sqrt(tl.sum(error, 1)), is_real)


def width_for(columns: int) -> int:
    """The number of columns once padded for the tensor cores."""
    return -(-columns // WIDTH_MULTIPLE) * WIDTH_MULTIPLE


class Quantizer:
    """Rounds to float16, by a sample's centre and scale. A poor sample costs only time."""

    def __init__(self, sample: Tensor, *, is_cosine: bool, is_centred: bool = True) -> None:
        self.is_cosine, self.columns = is_cosine, int(sample.shape[1])
        points = sample.double()
        if is_cosine:
            points = torch.nn.functional.normalize(points, eps=1e-300)
        self.centre = points.sort(dim=0).values[len(points) // 2] * is_centred
        lengths = torch.linalg.vector_norm(points - self.centre, dim=1).sort().values.tolist()
        spread = lengths[int(BULK_FRACTION * (len(lengths) - 1))] or lengths[-1] or 1.0
        self.scale: float = BULK_LENGTH / max(spread, 1e-140)
        self._scale = points.new_tensor([self.scale])  # Triton would pass a number as float32

    def quantize(self, rows: Tensor, picks: Tensor, multiple: int = 1) -> Quantized:
        """Quantize `rows[picks]`. Zero rows fill `values` up to a multiple of `multiple`."""
        count, width = len(picks), width_for(self.columns)
        values = rows.new_empty((count + -count % multiple, width), dtype=torch.float16)
        values[count:] = 0
        quantized = Quantized(
            values, *(rows.new_empty(count, dtype=torch.float64) for _ in range(2))
        )
        batch = device.batch(rows.device, ROWS_PER_PROGRAM)
        _quantize[(triton.cdiv(count, batch),)](
            rows,
            picks,
            self.centre,
            self._scale,
            *quantized,
            count,
            self.columns,
            width,
            IS_COSINE=self.is_cosine,
            LARGEST=MAX_FLOAT16,
            SMALLEST=MIN_FLOAT16,
            ROWS=batch,
            STEP=WIDTH_MULTIPLE,
        )
        return quantized

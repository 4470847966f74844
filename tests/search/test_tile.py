"""The tile's keys, beside sums in NumPy. Run with each vector unit, and by `make test-arm`."""

import re

import numpy as np
import pytest

from tonari._numba import host, word_sums
from tonari._numba.jit import kernel
from tonari._numba.tile import tile_keys
from tonari._utils.workers import Workers
from tonari.search.metrics.minkowski import make_minkowski
from tonari.search.metrics.space import Space
from tonari.search.quantized import prescreen, runs
from tonari.search.quantized.panels import ABSENT, TILE_QUERIES, build_panels
from tonari.search.quantized.quantizers import Quantized

COLUMNS = [1, 4, 7, 63, 64, 65, 200]
ROWS = 101


def _write_keys(queries, members, words, biases, keys):
    tile_keys(queries, members, words, biases, (0, len(words)), keys)


write_keys = kernel(_write_keys)


def keys_of(queries, rows):
    """(queries, rows). Slots past the last row must pass no limit."""
    words, biases = build_panels(
        lambda span: Quantized(rows.words[span], rows.sizes[span]), ROWS, 1, Workers(1)
    )
    keys = np.empty((TILE_QUERIES, biases.size), words.dtype)
    write_keys(queries, np.arange(TILE_QUERIES), words, biases, keys)
    assert (keys[:, ROWS:] >= ABSENT).all()
    return keys[:, :ROWS].astype(np.int64)


@pytest.mark.parametrize("columns", COLUMNS)
def test_products_of_int16_are_exact(columns, rng):
    Q, X = (rng.integers(-2000, 2000, (count, 2 * columns)) for count in (TILE_QUERIES, ROWS))
    queries, words = (values.astype(np.int16).view(np.int32) for values in (Q, X))
    assert (keys_of(queries, Quantized(words, np.full(ROWS, 14.0))) == Q @ X.T + 7).all()


@pytest.mark.parametrize("columns", COLUMNS)
def test_gaps_of_bytes_are_exact(columns, rng):
    Q, X = (rng.integers(256, size=(count, 8 * columns)) for count in (TILE_QUERIES, ROWS))
    queries, words = (values.astype(np.uint8).view(np.int64) for values in (Q, X))
    expected = np.abs(Q[:, None] - X).sum(axis=2) - 7
    assert (keys_of(queries, Quantized(words, np.full(ROWS, 7.0))) == expected).all()


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("spread", ["usual", "even", "extreme"])
def test_a_key_in_8_bits_never_overstates_a_distance(columns, spread, rng):
    """Values across the whole box saturate and wrap any sums in 16 bits. Usual ones do not."""
    sample = rng.standard_normal((600, columns))
    space = Space(sample, make_minkowski(columns, p=2))
    quantizer = prescreen.PrescreenQuantizer(space, sample)
    box, shape = quantizer.box, (ROWS, columns)
    X = {
        "usual": np.rint((space.embed(sample[:ROWS]) - box.lows) * box.units).clip(0, box.top),
        "even": rng.integers(box.top + 1, size=shape),
        "extreme": box.top * (rng.random(shape) < np.linspace(0, 1, ROWS)[:, None]),
    }[spread]
    picks = np.linspace(0, ROWS - 1, TILE_QUERIES, dtype=int)
    rows = space.in_row_units(X / box.units + box.lows)
    queries = quantizer.quantize_queries(rows[picks]).quantized
    bounds = 2 * keys_of(queries.words, quantizer.quantize(rows)) + queries.sizes[:, None]
    lost = ((X[picks, None] - X) ** 2).sum(axis=2) - bounds
    assert lost.min() >= 0
    if spread == "usual" or not word_sums.IS_IN_RUNS:
        assert lost.max() <= 2 * (columns // 32 + 2)
    elif spread == "extreme" and columns > 7:
        assert lost.max() > runs.STRAND_RANGE


def inner_loop(word_type, instruction):
    """The mnemonics of the shortest loop that holds the instruction."""
    compiled = kernel(_write_keys).compiled
    compiled._cache.disable()  # code that is read from the disk cannot be shown
    words = np.zeros((1, 1, 64), np.int32 if word_type == np.uint32 else word_type)
    queries, members = np.zeros((1, 1), word_type), np.zeros(TILE_QUERIES, np.int64)
    compiled(queries, members, words, words[0], np.zeros((TILE_QUERIES, 64), words.dtype))
    assembly = compiled.inspect_asm(compiled.signatures[0])
    loops = re.findall(
        r"^(\.?LBB\w+):\n((?:\t.*\n)+?)\t(?:j\w+|b\.\w+|cbnz)\t.*\1$", assembly, re.M
    )
    body = min((body for _, body in loops if instruction in body), key=len)
    print(body)
    return re.findall(r"^\t(\w+)", body, re.M)


@pytest.mark.skipif(not host.HAS_DOT_PRODUCTS, reason="needs Arm's dot products")
@pytest.mark.parametrize(
    ("word_type", "instruction", "each", "arithmetic"),
    [(np.uint32, "sdot", 1, 1), (np.int64, "udot", 1, 2), (np.int32, "smlal", 2, 2)],
)
def test_the_loops_on_arm_hold_little_but_arithmetic(word_type, instruction, each, arithmetic):
    assert isinstance(word_sums.BYTE_PRODUCTS, word_sums.ArmByteProducts)
    totals, mnemonics = host.UNIT.queries * host.UNIT.vectors, inner_loop(word_type, instruction)
    assert sum(name.startswith(instruction) for name in mnemonics) == each * totals
    assert not [name for name in mnemonics if name.startswith("st")]
    # Besides, a load and a step for each query and each two vectors, and the loop's own count.
    assert len(mnemonics) <= arithmetic * totals + 2 * host.UNIT.queries + host.UNIT.vectors + 4

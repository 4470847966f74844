"""The GPU's own sizes and routes, on cases small enough for Triton's interpreter."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import CUDA_CASES, HARD_DATA, IS_INTERPRETED, needs_cuda
from hypothesis import given
from hypothesis import strategies as st

import tonari
from tonari._utils import progress
from tonari.search.searcher import Searcher

pytestmark = needs_cuda
every_metric = pytest.mark.parametrize("case", CUDA_CASES, ids=str)
true_distances = pytest.mark.parametrize("case", CUDA_CASES[:2], ids=str)
EUCLIDEAN = CUDA_CASES[0]


def verified_a_query(X, Q, k, metric="euclidean"):
    result = Searcher(X, metric, device="cuda").nearest(Q, k)
    reference.assert_same(result, reference.nearest(X, Q, k, metric))
    return result.work[1] / len(Q)


@pytest.fixture
def free_memory(monkeypatch):
    def pretend(free):
        monkeypatch.setattr("tonari.search.cuda.device.free_bytes", lambda _device: free)

    return pretend


@every_metric
@pytest.mark.parametrize("name", HARD_DATA)
def test_hard_data(case, name, rng):
    rows = HARD_DATA[name](rng, (290, 21))
    case.check(rows[:-20], rows[-24:], 1, 7)


@pytest.mark.parametrize("count", [1, 2, 127, 128, 129, 255, 256, 257, 513])
def test_row_counts_around_every_tile(count, rng):
    rows = rng.standard_normal((count + 3, 5), np.float32)
    EUCLIDEAN.check(rows[:count], rows[count:], 1, 5, count)


@every_metric
@pytest.mark.parametrize("columns", [1, 7, 8, 9, 63, 64, 65, 128, 129, 200])
def test_column_counts_around_every_step(case, columns, rng):
    rows = rng.standard_normal((43, columns))
    case.check(rows[:40], rows[38:], 3)


@pytest.mark.parametrize("columns", [3, 130])
def test_query_counts_around_every_tile_and_sweep(columns, rng):
    from tonari.search.cuda.screen import tile_for

    tile = tile_for(64 if columns == 3 else 192, shared_bytes=227 << 10)
    sweep = tile.queries * tile.sweep
    rows, queries = rng.standard_normal((6, columns)), rng.standard_normal((sweep + 1, columns))
    index, expected = EUCLIDEAN.index(rows), EUCLIDEAN.expected(rows, queries, 1)
    for count in (0, 1, tile.queries - 1, tile.queries, tile.queries + 1, sweep + 1):
        reference.assert_same(index.query(queries[:count], 1), [part[:count] for part in expected])


@every_metric
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "uint32", "int64", "float16", ">f4"])
def test_every_stored_type(case, dtype, rng):
    base = {"int32": 2**31 - 99, "uint32": 2**32 - 99, "int64": 2**52}.get(dtype, 0)
    rows = (base + rng.integers(2 if dtype == "bool" else 50, size=(45, 9))).astype(dtype)
    rows.flags.writeable = False
    case.check(rows[:40], rows[:36:-1], 3)


@every_metric
def test_duplicates_are_left_out_by_row_number(case, rng):
    case.check(rng.standard_normal((6, 5))[rng.integers(6, size=40)], None, 1, 3, 39)


def test_distances_that_underflow_are_ordered_by_the_contract(rng):
    for scale in (1e-154, 1e-161, 1e-310):
        rows = rng.standard_normal((75, 11)) * scale
        rows[:9, 0] = 1  # ordinary distances beside the tiny ones
        EUCLIDEAN.check(rows[:70], rows[68:], 2, 70)
    distances, indices = EUCLIDEAN.index(np.array([[3e-170], [1e-170], [2e-170]])).query([[0]], 3)
    assert (indices.tolist(), distances.tolist()) == ([[1, 2, 0]], [[1e-170, 2e-170, 3e-170]])


def test_rows_beyond_float16s_range_do_not_pass_for_near(rng):
    rows = rng.standard_normal((100, 2))
    rows[:4] = [[1e9, 0], [1e8, 0], [1e7, 0], [1e4, 1e3]]
    EUCLIDEAN.check(rows, np.array([[1e4, 0], [2e8, 0], [300, 0]]), 1, 3)


def test_a_zero_row_is_no_nearer_than_a_right_angle(rng):
    rows = np.vstack([np.zeros((30, 2)), [[1, 3]], -1 - rng.random((30, 2))])
    CUDA_CASES[1].check(rows, np.array([[1.0, 0], [0, 0]]), 1, 2)


def test_crowded_queries_get_all_their_neighbors_beside_ordinary_ones(rng, monkeypatch):
    monkeypatch.setattr("tonari.search.cuda.shard.SPARE_ROOM", 8)
    spots = rng.standard_normal((3, 6))
    duplicates = np.repeat(spots, [20, 70, 200], axis=0) + 1e-12 * rng.standard_normal((290, 6))
    rows = rng.permutation(np.vstack([duplicates, 9 + rng.standard_normal((100, 6))]))
    queries = np.vstack([spots, 9 + rng.standard_normal((4, 6)), spots])
    assert verified_a_query(rows, queries, 2) >= 2 * 290 / 10


@every_metric
@pytest.mark.parametrize("name", ["gaussian", "tiny", "huge", "heavy_tails", "constant_columns"])
def test_few_rows_beyond_k_survive(case, name, rng):
    rows = HARD_DATA[name](rng, (2000, 24))
    assert 10 <= verified_a_query(rows[10:], rows[:10], 10, case.metric) < 20


def test_an_offset_an_outlier_or_sorted_rows_do_not_blunt_the_screen(rng):
    rows = rng.standard_normal((2000, 8)) + 1e9
    rows += np.repeat(5 * rng.standard_normal((20, 8)), 100, axis=0)
    rows[3] *= 1e12
    assert verified_a_query(rows, rows[50::200] + 0.1, 5) < 10


@every_metric
def test_rows_and_queries_stream_when_the_device_is_small(case, rng, free_memory):
    free_memory(120_000)
    rows, queries = rng.integers(4, size=(700, 3)), rng.integers(7, size=(12, 3)) / 2
    searcher, seen = Searcher(rows, case.metric, device="cuda"), []
    sharded = searcher.engine()._rows
    assert 0 < len(sharded._resident) < len(sharded._spans)
    with progress.watching(lambda done, total, _: seen.append((done, total))):
        reference.assert_same(searcher.nearest(queries, 4), case.expected(rows, queries, 4))
    assert len(seen) > 1
    assert seen[-1] == (12, 12)


def test_k_may_exceed_a_shard(rng, free_memory):
    free_memory(40_000)
    rows = rng.integers(4, size=(130, 3))
    EUCLIDEAN.check(rows, rows[:2] + 0.5, 70, 130)


def test_results_are_consumed_in_parts(rng, monkeypatch):
    monkeypatch.setattr("tonari.search.cuda.engine.MIN_THREADED_NEIGHBORS", 20)
    EUCLIDEAN.check(rng.standard_normal((50, 4)), None, 2)


@true_distances
@pytest.mark.parametrize("free", [1 << 30, 60_000])
def test_radius_search_matches_the_cpu(case, free, rng, free_memory):
    free_memory(free)
    rows, queries = rng.integers(5, size=(150, 3)), rng.integers(5, size=(4, 3))
    on_edge = case.expected(rows, queries, 9)[0][0, -1]
    cpu, gpu = (Searcher(rows, case.metric, device=device) for device in ("cpu", "cuda"))
    for radius in (0, on_edge, np.inf):
        np.testing.assert_equal(tuple(gpu.within(queries, radius)), cpu.within(queries, radius))
    assert not len(gpu.within(queries - 99.5, 1e-3).indices)


def test_a_learned_distance_and_shared_ties_vote_as_on_the_cpu(rng):
    X = rng.integers(3, size=(200, 2))[:, [0, 1, 1]] * (np.arange(200) % 4 > 0)[:, None]
    y = (X[:, 0] + rng.integers(2, size=200)) // 2
    on_cpu = tonari.train(X, y, distance="learned", k=5)
    on_gpu = tonari.train(X, y, distance="learned", k=5, device="cuda")
    assert "are tied" in on_gpu.explain(X[:1])[0].summary
    np.testing.assert_array_equal(on_gpu.predict_proba(X[:20]), on_cpu.predict_proba(X[:20]))


def test_rows_can_be_added_and_filtered(rng):
    rows = rng.integers(4, size=(300, 5))
    EUCLIDEAN.check_filters(rows[:60], rows[-3:], rng)
    grown = EUCLIDEAN.index(rows[:290]).with_rows(rows[290:])
    reference.assert_same(grown.query(rows[-3:], 9), EUCLIDEAN.expected(rows, rows[-3:], 9))


def test_sparse_queries_are_taken(rng):
    rows = rng.integers(3, size=(40, 6))
    found = EUCLIDEAN.index(rows).query(scipy.sparse.csr_matrix(rows[:5]), 3)
    reference.assert_same(found, EUCLIDEAN.expected(rows, rows[:5], 3))


def test_threads_may_share_an_index(rng):
    rows = rng.standard_normal((60, 6))
    index, parts = EUCLIDEAN.index(rows), np.split(rows + 0.1, 4)
    with ThreadPoolExecutor(4) as pool:
        for part, found in zip(parts, pool.map(index.query, parts, [3] * 4), strict=True):
            reference.assert_same(found, EUCLIDEAN.expected(rows, part, 3))


@given(
    case=st.sampled_from(CUDA_CASES),
    name=st.sampled_from(list(HARD_DATA)),
    shape=st.tuples(st.integers(24, 300), st.integers(1, 140)),
    k=st.integers(1, 20),
)
def test_random_problems(case, name, shape, k):
    rows = HARD_DATA[name](np.random.default_rng(k), shape)
    case.check(rows[:-3], rows[-5:], k)


# A real GPU gets sizes at which blocks, passes and every kind of group come into play.
@every_metric
@pytest.mark.parametrize("name", ["gaussian", "tight_clusters", "few_values", "heavy_tails"])
def test_a_larger_problem_matches_the_cpu(case, name, rng):
    count, columns, queries = (1100, 70, 2) if IS_INTERPRETED else (300_000, 200, 300)
    rows = HARD_DATA[name](rng, (count + queries, columns)).astype(np.float32)
    X, Q = rows[queries:], rows[:queries]
    index, expected = case.index(X), tonari.Index(X, case.metric).query(Q, 1024)
    for k in (2, 200, 1024):
        reference.assert_same(index.query(Q, k), [part[:, :k] for part in expected])

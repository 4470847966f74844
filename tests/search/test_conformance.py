"""Every algorithm, metric and dtype must give exactly the reference's neighbors."""

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import CASES, HARD_DATA, MAIN_CASES, METRICS, TILE_CASES, Case
from hypothesis import given
from hypothesis import strategies as st

from tonari import Index
from tonari.search.algorithms import sparse

every_case = pytest.mark.parametrize("case", CASES, ids=str)
main_cases = pytest.mark.parametrize("case", MAIN_CASES, ids=str)
tile_cases = pytest.mark.parametrize("case", TILE_CASES, ids=str)
euclidean_cases = pytest.mark.parametrize(
    "case", [case for case in CASES if case.label == "euclidean"], ids=str
)

DTYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64 longdouble"


@pytest.mark.parametrize("label", METRICS)
def test_reference_agrees_with_extended_precision(label, rng):
    case = Case(label, "naive")
    X = case.suited(rng.standard_normal((40, 37)))
    arguments = X[5:], X[:5], case.metric, case.params(X)
    precise = reference.distance_matrix(*arguments, dtype=np.longdouble)
    np.testing.assert_allclose(reference.distance_matrix(*arguments), precise, rtol=1e-13)


@every_case
def test_hard_data(case, rng):
    for name, make in HARD_DATA.items():
        for columns in (3, 21):
            rows = make(rng, (420, columns))
            print(name, columns)
            case.check(rows[:-20], rows[-24:], 1, 7, 40)


@pytest.mark.slow
@every_case
def test_every_dtype(case, rng):
    for dtype in DTYPES.split():
        print(dtype)
        values = rng.uniform(0 if dtype[0] in "ub" else -100, 100, (160, 11))
        rows = (values > 50 if dtype == "bool" else values).astype(dtype)
        case.check(rows[:150], rows[145:], 5)


@main_cases
def test_large_whole_numbers_keep_every_bit(case, rng):
    for dtype, base in (("int32", 2**31 - 99), ("uint32", 2**32 - 99), ("int64", 2**52)):
        rows = (base + rng.integers(50, size=(160, 4))).astype(dtype)
        case.check(rows[:150], rows[145:], 5)


@main_cases
def test_layout_and_writability_change_nothing(case, rng, tmp_path):
    rows = rng.standard_normal((300, 18)).astype(np.float32)
    expected = case.expected(rows, rows[:270], 4)
    np.save(tmp_path / "rows.npy", rows)
    read_only = rows.copy()
    read_only.flags.writeable = False
    unaligned = np.zeros(rows.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(rows.shape)
    unaligned[:] = rows
    for variant in (
        np.asfortranarray(rows),
        np.repeat(rows, 2, axis=1)[:, ::2],
        rows[::-1].copy()[::-1],
        rows.astype(">f4"),
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
        read_only,
        unaligned,
        rows.tolist(),
    ):
        reference.assert_same(case.index(np.asanyarray(variant)).query(variant[:270], 4), expected)


@euclidean_cases
def test_a_large_offset_does_not_blur_small_gaps(case):
    distances, indices = case.index(np.array([[3], [1], [0]]) + 1e9).query([[1e9]], 3)
    assert (indices.tolist(), distances.tolist()) == ([[2, 1, 0]], [[0, 1, 3]])

    rows = np.full((3, 128), 1e4, np.float32)
    rows[:, 0] += [3, 1, 0]
    for count in (1, 2000):
        distances, indices = case.index(rows).query(np.full((count, 128), 1e4, np.float32), 3)
        assert (indices.tolist(), distances.tolist()) == ([[2, 1, 0]] * count, [[0, 1, 3]] * count)


@euclidean_cases
def test_two_squares_with_one_root_tie(case):
    rows = np.array([[1, 2**-26], [1, 0]])
    assert (rows**2).sum(axis=1).tolist() == [1 + 2**-52, 1]
    distances, indices = case.index(rows).query([[0, 0]], 2)
    assert (indices.tolist(), distances.tolist()) == ([[0, 1]], [[1, 1]])
    assert case.index(rows).query([[0, 0]], 1)[1].tolist() == [[0]]


@main_cases
def test_grid_ties_for_every_k_and_thread_count(case):
    grid = np.indices((10, 10)).reshape(2, -1).T
    centres = np.indices((9, 9)).reshape(2, -1).T + 0.5
    case.check(grid, centres, *range(1, 101))
    many = np.tile(centres, (30, 1))
    distances, indices = (np.tile(part, (30, 1)) for part in case.expected(grid, centres, 6))
    for n_jobs in (1, 2, 3, 7):
        reference.assert_same(case.index(grid, n_jobs=n_jobs).query(many, 6), (distances, indices))


@every_case
def test_duplicates_are_left_out_by_row_number(case, rng):
    rows = rng.standard_normal((12, 5))[rng.integers(12, size=130)]
    case.check(rows, None, 1, 3, 30, 129)


@main_cases
def test_many_duplicates_of_few_rows(case, rng):
    rows = rng.integers(1, 4, size=(2500, 3)).astype(np.float32)
    case.check(rows, rng.integers(9, size=(30, 3)) / 2, 1, 10, 200, 2500)
    case.check(rows, None, 5)


@main_cases
def test_a_query_equal_to_a_row_is_at_exactly_zero(case, rng):
    rows = rng.standard_normal((200, 33)) * 10 ** rng.uniform(-20, 20, (200, 1))
    distances, indices = case.index(rows).query(rows, 1)
    assert not distances.any()
    assert indices.ravel().tolist() == list(range(200))


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)} - {0})


@tile_cases
def test_row_counts_around_every_tile_leaf_and_block(case, rng):
    for count in around(1, 4, 8, 16, 32, 48, 64, 128, 256, 512, 2048, 8192, 16384):
        for columns in (2, 9):
            rows = rng.standard_normal((count + 3, columns), np.float32)
            case.check(rows[:count], rows[count:], 1, 10, count if count < 600 else 1)


@main_cases
def test_query_counts_around_every_tile_and_block(case, rng):
    rows, queries = rng.standard_normal((70, 6)), rng.standard_normal((4097, 6))
    index, (distances, indices) = case.index(rows, n_jobs=1), case.expected(rows, queries, 3)
    for count in [0, *around(4, 5, 6, 8, 16, 64, 192, 256, 480, 2048, 4096)]:
        reference.assert_same(index.query(queries[:count], 3), (distances[:count], indices[:count]))


@tile_cases
def test_column_counts_around_every_vector(case, rng):
    for columns in [*around(1, 4, 8, 16, 32, 64, 128, 192), 700]:
        rows = rng.standard_normal((93, columns), np.float32)
        case.check(rows[:90], rows[88:], 1, 6)


@tile_cases
def test_k_around_every_list_size(case, rng):
    rows = rng.integers(12, size=(1500, 5))
    case.check(rows[:-10], rows[-10:], *around(16, 32, 64, 128, 1024))


@pytest.mark.parametrize("label", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", HARD_DATA)
def test_blas_is_exact_in_float32_however_many_rows_pass(label, name, monkeypatch, rng):
    monkeypatch.setattr("tonari.search.algorithms.blas.MIN_ROWS_PER_EXTRA", 1)
    rows = HARD_DATA[name](rng, (430, 9))
    Case(label, "blas").check(rows[:-12], rows[-16:], 1, 7, 40)


@pytest.mark.parametrize("scale", [1e-24, 1e-22, 1e-20, 1e-15, 1e14, 1e15, 1e19])
def test_blas_is_exact_at_the_ends_of_float32(scale, monkeypatch, rng):
    monkeypatch.setattr("tonari.search.algorithms.blas.MIN_ROWS_PER_EXTRA", 1)
    X, Q = rng.standard_normal((400, 3)), rng.standard_normal((16, 3))
    for rows, queries in ((X * scale, Q * scale), (X * scale, Q), (X, Q * scale)):
        Case("euclidean", "blas").check(rows, queries, 1, 7)


@pytest.mark.slow
@pytest.mark.parametrize("case", [c for c in TILE_CASES if c.algorithm != "blas"], ids=str)
def test_enough_rows_for_every_shortcut_to_be_taken(case, rng):
    for name, columns in (
        ("gaussian", 3),
        ("low_rank", 70),
        ("tight_clusters", 12),
        ("heavy_tails", 30),
    ):
        rows = HARD_DATA[name](rng, (20_000, columns)).astype(np.float32)
        index = case.index(rows[:-300], n_jobs=3)
        found = index.query(rows[-300:], 10)
        checked = slice(None, None, 20)
        expected = case.expected(rows[:-300], rows[-300:][checked], 10)
        reference.assert_same([part[checked] for part in found], expected)


@pytest.mark.parametrize("case", [c for c in MAIN_CASES if c.label != "cosine"], ids=str)
def test_distances_whose_squares_underflow_are_ordered_by_the_contract(case, rng):
    """test_extreme_scales.py checks the other metrics, and that this order is the true one."""
    for scale in (1e-154, 1e-161, 1e-310):
        rows = rng.standard_normal((210, 4)) * scale
        case.check(rows[:200], rows[200:], 5)


@st.composite
def problems(draw):
    count, columns = draw(st.integers(1, 150)), draw(st.integers(1, 20))
    magnitudes = st.floats(2**-60, 2**60, width=32)
    values = (
        st.sampled_from([0.0, 1.0, -1.0, 1 + 2**-23]) | magnitudes | magnitudes.map(lambda v: -v)
    )
    # Hypothesis is slow to draw thousands of values, so it draws those that recur, and a seed.
    rng, shape = np.random.default_rng(draw(st.integers(0, 2**32))), (count + 4, columns)
    recurring = rng.choice([0, 1, -1, *draw(st.lists(values, min_size=1, max_size=12))], shape)
    unique = rng.choice([-1, 1], shape) * 2 ** rng.uniform(-60, 60, shape)
    rows = np.where(rng.random(shape) < draw(st.sampled_from([0, 0.1, 0.7])), unique, recurring)
    rows = rows.astype(draw(st.sampled_from(["float32", "float64"])))
    rows += draw(st.sampled_from([0, 1e-6, 1])) * rng.standard_normal(shape)
    return rows[:count], draw(st.sampled_from([rows[-6:], None])), draw(st.integers(1, count))


@pytest.mark.slow
@pytest.mark.parametrize("label", METRICS)
@given(problem=problems())
def test_random_problems(label, problem):
    for case in CASES:
        if case.label == label:
            case.check(*problem)


@euclidean_cases
@pytest.mark.parametrize("last", [255, 256, 254.5, -1])
def test_whole_numbers_are_stored_as_bytes_only_if_none_changes(case, last, rng, monkeypatch):
    monkeypatch.setattr("tonari.search.validation.MIN_SHRUNK_VALUES", 1)
    monkeypatch.setattr("tonari._utils.workers.THREAD_VALUES", 64)
    rows = rng.integers(256, size=(90, 5)).astype(np.float32)
    rows[-1, -1] = last
    assert (case.index(rows)._searcher.rows.dtype == np.uint8) == (last == 255)
    case.check(rows, rows[-9:] + np.float32(0.25), 4)


@pytest.mark.parametrize("density", [0, 0.03, 0.4, 1])
@pytest.mark.parametrize("name", HARD_DATA)
def test_sparse_cosine_that_skips_columns(name, density, monkeypatch, rng):
    monkeypatch.setattr(sparse, "MIN_SKIPPING_ROWS", 0)
    monkeypatch.setattr(sparse, "ROW_PASS_COST", 1000)
    rows = HARD_DATA[name](rng, (150, 27)) * (rng.random((150, 27)) < density)
    X, Q = rows[:130], rows[125:]
    index = Index(scipy.sparse.csr_matrix(X), "cosine")
    for k in (1, 40):
        reference.assert_same(index.query(Q, k), reference.nearest(X, Q, k, "cosine"))
    reference.assert_same(index.query(None, 3), reference.nearest(X, None, 3, "cosine"))

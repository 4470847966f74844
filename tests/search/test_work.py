"""Speed is tested by counting work, never by timing it."""

import numpy as np
import pytest

from tonari import Index
from tonari.search.searcher import Searcher


def work_per_query(X, Q, k=10, **options):
    """Rows examined, and rows verified."""
    return Searcher(X, **options).nearest(Q, k).work / len(Q)


def low_rank(rng, rows, columns, rank):
    mixed = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns))
    return (mixed + 0.1 * rng.standard_normal((rows, columns))).astype(np.float32)


def test_the_naive_scan_verifies_everything(rng):
    assert work_per_query(rng.random((77, 3)), rng.random((5, 3)), algorithm="naive").tolist() == [
        77,
        77,
    ]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("outlier", [1, 1e12])
def test_brute_verifies_little_more_than_k_even_with_an_outlier(metric, outlier, rng):
    rows = rng.standard_normal((500, 40)) + 5
    rows[7] *= outlier
    examined, verified = work_per_query(rows[:-50], rows[-50:], metric=metric, algorithm="brute")
    assert 450 <= examined < 900
    assert verified < 45


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "projection"])
@pytest.mark.parametrize("shape", ["random", "sorted", "grid", "duplicates", "outlier", "offset"])
def test_no_shape_of_data_defeats_pruning(algorithm, shape, rng):
    rows = rng.random((27_000, 3))
    rows = {
        "sorted": np.sort(rows, axis=0),
        "grid": np.indices((30, 30, 30)).reshape(3, -1).T / 30,
        "duplicates": rows[rng.integers(2, size=len(rows))],
        "outlier": np.vstack([rows, [[1e15] * 3]]),
        "offset": rows + 1e9,
    }.get(shape, rows)
    examined, verified = work_per_query(rows, rows[:27_000:90] + 1e-3, algorithm=algorithm)
    assert examined < len(rows) / 5
    assert verified < len(rows) / 50


def test_the_sweep_starts_from_the_last_querys_neighbours(rng):
    """A query takes the last one's rows first, and then only those in the final band."""
    rows = rng.random((5000, 2)) * [1.5, 1]
    queries = np.repeat([[0.7, 0.5]], 2, axis=0)
    searcher = Searcher(rows, algorithm="sweep", n_jobs=1)
    result = searcher.nearest(queries, 10, eps=1)
    alone = searcher.nearest(queries[:1], 10, eps=1).work[1]
    assert result.work[1] - alone <= alone
    far_apart = np.array([[0.7, 0.5], [0.1, 0.1]])
    cold = searcher.nearest(far_apart[1:], 10, eps=1).work[1]
    assert searcher.nearest(far_apart, 10, eps=1).work[1] - alone == cold + 10


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rng: rng.random((30, 50)), "naive"),
        (lambda rng: rng.random((5000, 3)), "kd_tree"),
        (lambda rng: rng.standard_normal((20_000, 64), np.float32), "brute"),
        (lambda rng: low_rank(rng, 20_000, 300, 12), "projection"),
        (lambda rng: rng.random((100_000, 2)).repeat(4, axis=1), "kd_tree"),
    ],
)
def test_the_planner_looks_at_the_data(make, expected, rng):
    rows = make(rng)
    assert [Index(rows, n_jobs=n_jobs).algorithm for n_jobs in (1, 3)] == [expected] * 2

"""Added, removed and filtered rows must give what a new index of the same rows would."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import CASES, HARD_DATA, INNER
from hypothesis import given
from hypothesis import strategies as st

import tonari
from tonari._utils import spliced_rows
from tonari._utils.recent import Recent
from tonari.search import spliced
from tonari.search.searcher import Searcher

LABELS = ("euclidean", "inner_product", "hamming")
every_algorithm = pytest.mark.parametrize(
    "case", [c for c in CASES if c.label in LABELS and c.algorithm not in INNER], ids=str
)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(spliced_rows, "MIN_PIECE_ROWS", 2)
    monkeypatch.setattr(spliced_rows, "SIZE_RATIO", 2)


@every_algorithm
def test_a_filter_gives_a_scan_of_the_allowed_rows(case, rng):
    case.check_filters(rng.integers(4, size=(300, 5)), rng.integers(4, size=(12, 5)), rng)


@every_algorithm
def test_added_rows_are_numbered_after_the_others(case, rng, small_pieces):
    rows = rng.integers(3, size=(200, 4))
    indexes, sizes = [case.index(rows[:150])], [150, 180, 190, 191, 192, 200]
    for start, stop in itertools.pairwise(sizes):
        indexes.append(indexes[-1].with_rows(rows[start:stop]))
    for index, size in zip(indexes, sizes, strict=True):
        reference.assert_same(index.query(rows[-9:], 40), case.expected(rows[:size], rows[-9:], 40))
    reference.assert_same(indexes[3].query(None, 3), case.expected(rows[:191], None, 3))


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 40)), max_size=12), st.integers(0, 99))
def test_any_changes_give_a_new_searchers_neighbors(changes, seed):
    rng = np.random.default_rng(seed)
    rows, queries = rng.integers(4, size=(90, 3)), rng.integers(4, size=(5, 3))
    searcher = Searcher(rows, algorithm="naive")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spliced_rows, "MIN_PIECE_ROWS", 4)
        patch.setattr(spliced_rows, "SIZE_RATIO", 2)
        for adds, count in changes:
            if adds:
                more = rng.integers(4, size=(count, 3)) / 2
                rows, searcher = np.vstack([rows, more]), spliced.with_rows(searcher, more)
            else:
                gone = np.sort(rng.permutation(len(rows))[1:][:count])
                rows, searcher = np.delete(rows, gone, 0), spliced.without_rows(searcher, gone)
            k = int(rng.integers(len(rows))) + 1
            reference.assert_same(searcher.nearest(queries, k), reference.nearest(rows, queries, k))
    np.testing.assert_array_equal(searcher.stored, rows)


def test_changes_copy_each_row_a_few_times_and_leave_few_pieces(rng, monkeypatch):
    copied, join = [], Searcher.followed_by
    monkeypatch.setattr(spliced_rows, "MIN_PIECE_ROWS", 8)
    monkeypatch.setattr(
        Searcher, "followed_by", lambda *parts: copied.append(sum(map(len, parts))) or join(*parts)
    )
    first = searcher = Searcher(rng.random((20_000, 2)))
    for row in rng.random((600, 1, 2)):
        searcher = spliced.with_rows(searcher, row)
    assert searcher.spliced.pieces[0].source is first
    assert len(searcher.spliced.pieces) <= 4
    assert sum(copied) < 600 * 25


def test_a_few_removed_rows_are_skipped_until_that_has_cost_a_build(rng):
    rows = rng.standard_normal((1000, 3))
    gone = np.sort(np.linalg.norm(rows, axis=1).argsort()[:100])
    searcher, origin = spliced.without_rows(Searcher(rows), gone), np.zeros((1, 3))
    expected = reference.nearest(np.delete(rows, gone, 0), origin, 4)
    for count, is_rebuilt in ((1, False), (spliced.MAX_WASTED_QUERIES, True)):
        found = searcher.nearest(origin.repeat(count, 0), 4)
        reference.assert_same([part[-1:] for part in found[:2]], expected)
        assert searcher.spliced.pieces[0].is_compact == is_rebuilt


def test_a_filter_keeps_the_promise_of_eps(rng):
    rows, mask = HARD_DATA["gaussian"](rng, (3000, 4)), rng.random(3000) < 0.8
    found, indices = tonari.Index(rows).query(rows[:50] + 0.1, 5, eps=1, where=mask)
    assert mask[indices].all()
    assert (found <= 2 * reference.nearest(rows[mask], rows[:50] + 0.1, 5)[0]).all()


def test_a_filter_leaves_each_row_out_of_its_own_neighbors(rng):
    rows, mask = rng.integers(3, size=(60, 2)), rng.random(60) < 0.5
    matrix = np.where(mask & ~np.eye(60, dtype=bool), reference.distance_matrix(rows, rows), np.inf)
    expected = reference.nearest_in(matrix, 6)
    square = reference.distance_matrix(rows, rows)
    for index in (tonari.Index(rows), tonari.Index(square, "precomputed")):
        reference.assert_same(index.query(None, 6, where=mask), expected)
    with pytest.raises(ValueError, match="no row is its own neighbor"):
        index.query(None, mask.sum(), where=mask)


def test_a_mask_that_is_changed_in_place_is_read_again():
    index, mask = tonari.Index([[0], [1], [2]]), np.array([False, True, True])
    assert index.query([[0]], 1, where=mask)[1].tolist() == [[1]]
    mask[1] = False
    assert index.query([[0]], 1, where=mask)[1].tolist() == [[2]]


@pytest.mark.parametrize("sparse", [0, 1])
def test_sparse_and_dense_rows_join_either_way(sparse, rng, small_pieces):
    rows, mask = rng.integers(3, size=(40, 6)).astype(float), np.arange(40) % 3 > 0
    parts = [rows[:30], rows[30:]]
    parts[sparse] = scipy.sparse.csr_matrix(parts[sparse])
    index = tonari.Index(parts[0], "cosine").with_rows(parts[1])
    for each in (index, pickle.loads(pickle.dumps(index))):
        reference.assert_same(each.query(rows, 4), reference.nearest(rows, rows, 4, "cosine"))
    expected = reference.nearest(rows[mask], rows, 4, "cosine")
    np.testing.assert_array_equal(index.query(rows, 4, where=mask)[0], expected[0])


def test_an_old_index_serves_its_threads_while_new_ones_are_made(rng):
    rows = rng.standard_normal((900, 4))
    old, expected = tonari.Index(rows[:600]), reference.nearest(rows[:600], rows[-20:], 3)
    with ThreadPoolExecutor(2) as pool:
        found, new = [pool.submit(old.query, rows[-20:], 3) for _ in range(30)], old
        for part in np.split(rows[600:].copy(), 30):
            new = new.with_rows(part)
            part[:] = 0
    for each in found:
        reference.assert_same(each.result(), expected)
    reference.assert_same(new.query(rows[-20:], 3), reference.nearest(rows, rows[-20:], 3))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda index: index.with_rows([[1, 2]]), "X has 2 columns"),
        (lambda index: index.with_rows([[np.nan]]), "NaN at row 0"),
        (lambda index: index.query([[0]], 1, where=[0, 1, 2]), "True or False for each of the 3"),
        (lambda index: index.query([[0]], 1, where=[True]), "shape .1,."),
        (lambda _: tonari.Index([[0]], "precomputed").with_rows([[0]]), "precomputed"),
    ],
)
def test_mistakes_get_their_cause(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(tonari.Index([[0], [1], [2]]))


def test_only_the_latest_values_that_fit_are_kept():
    recent, made = Recent(10, len), []
    for key in ("aaaa", "bbbb", "aaaa", "cccc", "bbbb", "aaaa"):
        assert recent.get(key, lambda key=key: made.append(key) or key) == key
    assert made == ["aaaa", "bbbb", "cccc", "aaaa"]

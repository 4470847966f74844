import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reduction import plain

import tonari
from tonari.reduction import editing
from tonari.reduction.editing import EditedNearestNeighbors
from tonari.reduction.subsets import Subset


def record(sampler):
    fields = "dropped_indices_", "dropped_rounds_", "suggested_labels_", "suggested_shares_"
    return list(zip(*(getattr(sampler, field) for field in fields), strict=True))


def test_a_row_is_left_out_by_number_not_by_distance():
    X, y = np.array([[0, 0, 5, 6, 7, 20, 21, 22]]).T, np.array([0, 1, 0, 0, 0, 1, 1, 1])
    sampler = EditedNearestNeighbors(n_neighbors=1)
    X_kept, y_kept = sampler.fit_resample(X, y)
    assert sampler.sample_indices_.tolist() == [2, 3, 4, 5, 6, 7]
    assert record(sampler) == [(0, 1, 1, 1.0), (1, 1, 0, 1.0)]
    assert (X_kept.tolist(), y_kept.tolist()) == (X[2:].tolist(), y[2:].tolist())


@pytest.mark.filterwarnings("ignore:Editing dropped every row")
@pytest.mark.parametrize("max_rounds", [1, 2, None])
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(20, 120),
    side=st.sampled_from([2, 4, 8, 1000]),
    classes=st.integers(1, 6),
    k=st.integers(1, 6),
    reuse=st.sampled_from([(32, 8), (1, 8), (1, 0)]),
)
def test_equals_the_plain_method(max_rounds, seed, count, side, classes, k, reuse):
    X, y = plain.noisy_grid(np.random.default_rng(seed), count, side, 2, classes)
    expected = plain.edit(plain.distance_matrix(X), y, k, max_rounds)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(editing, "FEW_ROWS", reuse[0])
        patch.setattr(editing, "SPARE_PER_NEIGHBOR", reuse[1])
        sampler = EditedNearestNeighbors(k, max_rounds).fit(X, y)
    assert record(sampler) == expected
    assert sampler.sample_indices_.tolist() == sorted({*range(count)} - {e[0] for e in expected})


@pytest.mark.filterwarnings("ignore:Editing dropped every row")
@pytest.mark.parametrize("label", plain.METRICS)
def test_takes_every_metric(label, rng):
    X, y, options = plain.problem(label, rng)
    expected = plain.edit(plain.distance_matrix(X, **options), y, 3, None)
    assert expected
    assert record(EditedNearestNeighbors(3, None, **options).fit(X, y)) == expected


@pytest.mark.parametrize("weights", ["distance", "softmax", lambda d: 1 / (1 + d)])
def test_votes_as_the_classifier_does(weights, rng):
    X, y = plain.noisy_grid(rng, 200, side=20)
    options = {"n_neighbors": 6, "weights": weights, "temperature": 2.0}
    sampler = EditedNearestNeighbors(**options).fit(X, y)
    decisions = tonari.KNeighborsClassifier(**options, ties="nearest").fit(X, y).decide(None)
    dropped = sampler.dropped_indices_
    assert sorted(dropped) == np.flatnonzero(decisions.label != y).tolist()
    np.testing.assert_array_equal(sampler.suggested_labels_, decisions.label[dropped])
    np.testing.assert_array_equal(sampler.suggested_shares_, decisions.confidence[dropped])


@pytest.mark.parametrize("k", [2, 3, 4])
def test_equal_classes_with_random_labels_keep_equal_numbers_of_rows(k, rng):
    X, y = rng.standard_normal((3000, 2)), np.arange(3000) % 3
    kept = np.bincount(EditedNearestNeighbors(k).fit_resample(X, y)[1])
    np.testing.assert_allclose(kept, 1000 / 3, rtol=0.2)


def test_a_row_with_no_votes_is_kept():
    X = np.array([[0, 1, 2, 7, 8, 9, np.nan]]).T
    sampler = EditedNearestNeighbors(2, weights="distance", metric="nan_euclidean")
    assert sampler.fit(X, [0, 0, 0, 1, 1, 1, 1]).dropped_indices_.size == 0


def test_later_rounds_search_only_for_rows_that_lost_a_neighbour(rng, monkeypatch):
    X, y = plain.noisy_grid(rng, 400, side=1000)
    neighbours = tonari.Index(X).query(None, 3)[1]
    searched, search = [], Subset.nearest
    monkeypatch.setattr(
        Subset, "nearest", lambda self, rows, k: searched.append(rows) or search(self, rows, k)
    )
    sampler = EditedNearestNeighbors(3, 2).fit(X, y)
    is_gone = np.isin(np.arange(400), sampler.dropped_indices_[sampler.dropped_rounds_ == 1])
    bereft = np.flatnonzero(is_gone[neighbours].any(axis=1) & ~is_gone)
    assert [rows.tolist() for rows in searched] == [list(range(400)), bereft.tolist()]


def test_names_a_class_that_it_loses():
    X, y = np.arange(9)[:, None], ["cat"] * 4 + ["Cat"] + ["cat"] * 4
    with pytest.warns(UserWarning, match=r"1 of the 2 classes \(lost_classes_: 'Cat'\)") as caught:
        sampler = EditedNearestNeighbors().fit(X, y)
    assert caught[0].filename == __file__
    assert sampler.lost_classes_.tolist() == ["Cat"]
    assert record(sampler) == [(4, 1, "cat", 1.0)]


def test_refuses_to_drop_every_row():
    with pytest.raises(ValueError, match="drops all 6 rows by round 1"):
        EditedNearestNeighbors(1).fit(np.arange(6)[:, None], [0, 1] * 3)


def test_rounds_end_when_too_few_rows_are_left_to_vote():
    sampler = EditedNearestNeighbors(3, None)
    with pytest.warns(UserWarning, match="every row of 2 of the 3 classes"):
        sampler.fit(np.arange(5)[:, None], [0, 0, 0, 1, 2])
    assert sampler.sample_indices_.tolist() == [0, 1, 2]


def test_a_graph_serves_for_as_long_as_it_stores_enough(rng):
    X, y = plain.noisy_grid(rng, 200, side=1000)
    finder = tonari.NearestNeighbors().fit(X)
    for stored, rounds in [(3, 1), (30, None)]:
        graph = finder.kneighbors_graph(None, stored, mode="distance")
        sampler = EditedNearestNeighbors(3, rounds, metric="precomputed").fit(graph, y)
        assert record(sampler) == record(EditedNearestNeighbors(3, rounds).fit(X, y))
    with pytest.raises(ValueError, match=r"stores only [0-2] to other rows .* more neighbours"):
        sampler.fit(finder.kneighbors_graph(None, 3, mode="distance"), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors is 0; use a whole number"),
        ({"n_neighbors": 4}, "n_neighbors is 4, but there are only 3 other"),
        ({"max_rounds": 0}, "max_rounds is 0; .* or None"),
        ({"max_rounds": 1.5}, "max_rounds is 1.5"),
        ({"weights": "inverse"}, "weights is 'inverse'"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        EditedNearestNeighbors(**options).fit([[0], [1], [2], [3]], [0, 0, 0, 0])

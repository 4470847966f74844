import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reduction import plain

import tonari
from tonari.reduction import hart, landmarks
from tonari.reduction.condensing import METHODS, CondensedNearestNeighbors
from tonari.reduction.prototypes import Prototypes
from tonari.reduction.subsets import TrainingRows

pytestmark = pytest.mark.filterwarnings("ignore:1-NN gets")
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module", autouse=True)
def _small_parts():
    """Small problems then take the paths of large ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hart, "BLOCK_ROWS", 12)
        patch.setattr(hart, "PARTS", 3)
        patch.setattr(hart, "CANDIDATES_AT_ONCE", 3)
        patch.setattr(landmarks, "MIN_ROWS", 30)
        patch.setattr(landmarks, "ROWS_PER_LANDMARK", 4)
        patch.setattr(landmarks, "MAX_CANDIDATES", 4)
        yield


def assert_consistent(sampler, D, y):
    """The rows left wrong are those reported, and 1-NN on all rows gets them wrong too."""
    wrong = plain.wrong_rows(D, y, sampler.sample_indices_)
    assert sampler.conflict_indices_.tolist() == wrong
    assert set(wrong) <= set(plain.wrong_rows(D, y, np.arange(len(y))))


@each_method
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 90),
    side=st.sampled_from([1, 2, 4, 8, 1000]),
    classes=st.integers(1, 6),
)
def test_equals_the_plain_method_and_is_consistent(method, seed, count, side, classes):
    X, y = plain.noisy_grid(np.random.default_rng(seed), count, side, 2, classes)
    D = plain.distance_matrix(X)
    sampler = CondensedNearestNeighbors(method).fit(X, y)
    assert sampler.sample_indices_.tolist() == plain.CONDENSERS[method](D, y)
    assert_consistent(sampler, D, y)
    for row in sampler.conflict_indices_:
        assert ((D[row] == 0) & (y != y[row])).any()


@each_method
@pytest.mark.parametrize("label", plain.METRICS)
def test_is_consistent_under_every_metric(method, label, rng):
    X, y, options = plain.problem(label, rng)
    D = plain.distance_matrix(X, **options)
    sampler = CondensedNearestNeighbors(method, **options).fit(X, y)
    assert_consistent(sampler, D, y)
    if (D == D.T).all() and (D.diagonal() == 0).all():
        assert sampler.sample_indices_.tolist() == plain.CONDENSERS[method](D, y)


@each_method
def test_depends_on_the_distances_alone(method, rng):
    X, y = plain.noisy_grid(rng, 150, side=6)
    expected = CondensedNearestNeighbors(method).fit(X, y).sample_indices_
    D = plain.distance_matrix(X)
    everything_stored = scipy.sparse.csr_array(D + 1)
    everything_stored.data -= 1
    for data, options in [
        (X.astype(np.uint8), {"algorithm": "kd_tree", "n_jobs": 1}),
        (np.asfortranarray(X), {"algorithm": "naive"}),
        (scipy.sparse.coo_matrix(X), {}),
        (D, {"metric": "precomputed"}),
        (everything_stored, {"metric": "precomputed"}),
    ]:
        found = CondensedNearestNeighbors(method, **options).fit(data, y).sample_indices_
        np.testing.assert_array_equal(found, expected)


@each_method
@pytest.mark.parametrize("has_diagonal", [True, False])
def test_only_stored_distances_of_a_graph_count(method, has_diagonal, rng):
    X, y = plain.noisy_grid(rng, 120, side=1000)
    finder = tonari.NearestNeighbors(n_neighbors=6).fit(X)
    graph = finder.kneighbors_graph(X if has_diagonal else None, mode="distance").tocoo()
    D = np.full(graph.shape, np.inf)
    D[graph.row, graph.col] = graph.data
    sampler = CondensedNearestNeighbors(method, metric="precomputed").fit(graph, y)
    assert_consistent(sampler, D, y)
    assert np.isfinite(D[:, sampler.sample_indices_].min(axis=1)).all() or not has_diagonal
    assert len(sampler.sample_indices_) < len(y)


@each_method
def test_duplicates_with_different_labels_are_reported_and_not_hoarded(method):
    X, y = np.repeat([[0], [9]], 50, axis=0), np.array(["a", "b"] * 25 + ["c"] * 50)
    with pytest.warns(UserWarning, match=r"gets 25 of the 100 .*: 1, 3, 5, 7, 9, …\)"):
        sampler = CondensedNearestNeighbors(method).fit(X, y)
    assert sampler.conflict_indices_.tolist() == list(range(1, 50, 2))
    assert len(sampler.sample_indices_) <= 3


@each_method
def test_a_row_that_is_not_its_own_nearest_gets_the_row_that_is(method):
    D = np.array([[0, 5, 5, 1], [5, 0, 5, 5], [3, 2, 4, 1], [1, 5, 5, 0]])
    y = np.array([0, 1, 0, 0])
    sampler = CondensedNearestNeighbors(method, metric="precomputed").fit(D, y)
    assert 3 in sampler.sample_indices_
    assert sampler.conflict_indices_.size == 0


def test_fcnn_spends_no_round_on_each_empty_document():
    X, y = np.vstack([np.eye(3), np.zeros((90, 3))]), np.arange(93) % 3
    sampler = CondensedNearestNeighbors(metric="cosine").fit(scipy.sparse.csr_array(X), y)
    assert sampler.conflict_indices_.tolist() == [row for row in range(3, 93) if row % 3]
    assert len(sampler.sample_indices_) <= 4


def test_boundary_keeps_rows_nearer_to_the_boundary_than_hart(rng):
    X = rng.uniform(-1, 1, (600, 2))
    gaps = {
        method: np.abs(CondensedNearestNeighbors(method).fit_resample(X, X[:, 0] > 0)[0][:, 0])
        for method in ("boundary", "hart")
    }
    assert gaps["boundary"].mean() < gaps["hart"].mean() / 2


@pytest.mark.parametrize(
    "label",
    [label for label, (_, prepare) in plain.METRICS.items() if not prepare] + ["haversine"],
)
@pytest.mark.parametrize("scale", [1.0, 0.1])
def test_landmarks_change_no_owner(label, scale, rng):
    """Tenths on a grid make triangles that are flat, but for rounding."""
    X, y, options = plain.problem(label, rng, count=400)
    training = TrainingRows(X * scale, **{"metric_params": None, **options})
    has_triangle = label not in ("p0.5", "braycurtis", "russellrao", "asymmetric")
    assert landmarks.Landmarks.serves(training) == has_triangle
    if has_triangle:
        pruned, searched = Prototypes(training, y), Prototypes(training, y)
        updater = landmarks.Landmarks(pruned)
        for new in np.split(rng.permutation(400), [1, 3, 6, 20, 24, 60, 63, 66])[:-1]:
            updater.update_all(new)
            searched.update_all(new)
            np.testing.assert_array_equal(pruned.owners, searched.owners)
            np.testing.assert_array_equal(pruned.distances, searched.distances)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "cnn"}, "method is 'cnn'; use one of fcnn, hart, boundary"),
        ({"boundary_neighbors": 0}, "boundary_neighbors is 0; use a whole number"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        CondensedNearestNeighbors(**options).fit([[0], [1]], [0, 1])

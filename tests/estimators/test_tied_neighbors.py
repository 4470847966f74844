"""Rows as near as the k-th share the votes that are left."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import distance_matrix

from tonari import KNeighborsClassifier, KNeighborsClassifierCV
from tonari.search import algorithms
from tonari.voting import tally

WEIGHTS = {
    "uniform": np.ones_like,
    "distance": lambda distances: 1.0 * (distances == 0) if 0 in distances else 1 / distances,
    "softmax": lambda distances: np.exp(-distances / 0.7),
}


def by_the_book(distances, y, k, weights, scale=1):
    last = np.sort(distances)[k - 1]
    nearer, tied = distances < last, distances == last
    parts = (nearer + tied * (k - nearer.sum()) / tied.sum()) * WEIGHTS[weights](distances)
    votes = np.bincount(y, parts, 3) * scale
    return votes / votes.sum()


def grid_rows(seed, rows, levels=3):
    rng = np.random.default_rng(seed)
    X, Q = rng.integers(levels, size=(rows, 2)), rng.integers(-1, 2 * levels, size=(20, 2)) / 2
    return X.astype(float), rng.permutation(np.arange(rows) % 5 % 3), Q


def sharing(k, **options):
    return KNeighborsClassifier(k, tied_neighbors="share", temperature=0.7, **options)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([13, 60, 500]),
    levels=st.sampled_from([1, 3, 12]),
    k=st.integers(1, 12),
    weights=st.sampled_from(list(WEIGHTS)),
    class_weight=st.sampled_from([None, {1: 3}]),
)
def test_votes_follow_the_rule(seed, rows, levels, k, weights, class_weight):
    X, y, Q = grid_rows(seed, rows, levels)
    model = sharing(k, weights=weights, class_weight=class_weight).fit(X, y)
    scale = np.array([1, 3, 1]) if class_weight else 1
    expected = [by_the_book(row, y, k, weights, scale) for row in distance_matrix(X, Q)]
    np.testing.assert_allclose(model.predict_proba(Q), expected, atol=1e-12)
    np.testing.assert_allclose(model.decide(Q).confidence, np.max(expected, axis=1))

    others = ~np.eye(rows, dtype=bool)[:20]
    left_out = zip(distance_matrix(X, X[:20]), others, strict=True)
    expected = [by_the_book(row[rest], y[rest], k, weights, scale) for row, rest in left_out]
    np.testing.assert_allclose(model.predict_proba(None)[:20], expected, atol=1e-12)


@given(
    st.integers(0, 2**32), st.integers(1, 30), st.sampled_from(["smallest", "nearest", "random"])
)
def test_the_order_of_the_rows_changes_no_bit(seed, k, ties):
    X, y, Q = grid_rows(seed, 150, 6)
    first, second = (
        sharing(k, weights="distance", ties=ties).fit(X[order], y[order])
        for order in (np.argsort(y), np.argsort(-y))
    )
    np.testing.assert_array_equal(first.predict_proba(Q), second.predict_proba(Q))
    np.testing.assert_array_equal(first.predict(Q), second.predict(Q))


@pytest.mark.parametrize("algorithm", [*algorithms.NAMES, "sparse rows", "precomputed"])
def test_every_algorithm_shares_alike(algorithm):
    X, y, Q = grid_rows(0, 400)
    expected = [by_the_book(row, y, 7, "uniform") for row in distance_matrix(X, Q)]
    if algorithm == "precomputed":
        model, X, Q = sharing(7, metric=algorithm), distance_matrix(X, X), distance_matrix(X, Q)
    elif algorithm == "sparse rows":
        model, X, Q = sharing(7), scipy.sparse.csr_matrix(X), scipy.sparse.csr_matrix(Q)
    else:
        model = sharing(7, algorithm=algorithm)
    np.testing.assert_allclose(model.fit(X, y).predict_proba(Q), expected, atol=1e-12)


def test_duplicates_are_counted_and_not_listed():
    X, y, Q = grid_rows(0, 30_000)
    reference = sharing(5).fit(X, y).reference_set()
    tied = reference.neighbors(Q, 5).tied
    assert tied.sum(axis=1).min() > 3000
    assert tied.nnz <= 3 * len(Q)


def test_each_neighbors_part_adds_up_to_the_probabilities():
    X, y, Q = grid_rows(1, 90, 8)
    model = sharing(6, weights="softmax", class_weight="balanced").fit(X, y)
    decider, neighbors = model.decider(), model.reference_set().neighbors(Q, 6)
    parts = tally.class_vote_parts(decider.rule, decider.voters, neighbors)
    listed = np.array(
        [np.bincount(y[n], p, 3) for n, p in zip(neighbors.indices, parts, strict=True)]
    )
    has_more = neighbors.tied.sum(axis=1) > 0
    assert 0 < has_more.sum() < len(Q)
    np.testing.assert_allclose(listed[~has_more], model.predict_proba(Q)[~has_more])
    assert (listed <= model.predict_proba(Q) + 1e-12).all()
    assert (listed[has_more].sum(axis=1) < 1).all()


def test_choosing_k_scores_the_shared_vote_as_if_refitted():
    X, y, _ = grid_rows(2, 120, 4)
    folds = [(np.arange(120) % 3 != at, np.arange(120) % 3 == at) for at in range(3)]
    cv = [tuple(map(np.flatnonzero, fold)) for fold in folds]
    tuned = KNeighborsClassifierCV([1, 4, 9], weights=["uniform"], cv=cv, tied_neighbors="share")
    expected = [
        np.mean([sharing(k).fit(X[a], y[a]).score(X[b], y[b]) for a, b in cv]) for k in (1, 4, 9)
    ]
    np.testing.assert_allclose(tuned.fit(X, y).cv_results_["mean_test_score"], expected)


def test_the_default_is_the_first_rows_and_a_pickle_keeps_the_choice():
    X, y = np.zeros((5, 1)), [0, 0, 1, 1, 1]
    assert KNeighborsClassifier(2).fit(X, y).predict_proba(X[:1]).tolist() == [[1, 0]]
    moved = pickle.loads(pickle.dumps(sharing(2).fit(X, y)))
    assert moved.predict_proba(X[:1]).tolist() == [[0.4, 0.6]]
    with pytest.raises(ValueError, match="tied_neighbors is 'all'; use one of first, share"):
        KNeighborsClassifier(2, tied_neighbors="all").fit(X, y)

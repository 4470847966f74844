import datetime
import pickle
import tracemalloc
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from tonari import KNeighborsClassifier

COLUMN = np.array([[0.0], [1.0], [10.0], [11.0]])


def by_the_book(labels, scale, ties):
    """(the tied leaders in order of preference, their share), in exact arithmetic."""
    totals = defaultdict(Fraction)
    for label in labels:
        totals[label] += scale[label]
    leaders = [label for label, total in totals.items() if total == max(totals.values())]
    share = totals[leaders[0]] / sum(totals.values())
    return (leaders if ties == "nearest" else sorted(leaders)), share


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    k=st.integers(1, 12),
    ties=st.sampled_from(["smallest", "nearest", "random", "reject"]),
    class_weight=st.sampled_from([None, "balanced", {0: 2, 2: 0.5}]),
    limit=st.sampled_from([None, 1.0, 2.0]),
    least=st.sampled_from([None, 0.51, 1.0]),
)
def test_decisions_follow_the_rules(seed, k, ties, class_weight, limit, least):
    rng = np.random.default_rng(seed)
    X, Q = rng.integers(0, 5, (24, 2)), rng.integers(-2, 7, (30, 2))
    y = rng.permutation(np.repeat([0, 1, 2], [12, 8, 4]))
    options = {"reject_distance": limit, "reject_confidence": least, "class_weight": class_weight}
    model = KNeighborsClassifier(k, ties=ties, **options).fit(X, y)
    scale = {
        c: Fraction(1, int((y == c).sum()))
        if class_weight == "balanced"
        else Fraction((class_weight or {}).get(c, 1))
        for c in range(3)
    }
    found = model.decide(Q)
    for query, (distances, rows) in enumerate(zip(*model.kneighbors(Q), strict=True)):
        leaders, share = by_the_book(y[rows].tolist(), scale, ties)
        holds = {
            "distance": limit is not None and distances[0] >= limit,
            "tie": ties == "reject" and len(leaders) > 1,
            "confidence": least is not None and share < least,
        }
        reason = next((name for name in holds if holds[name]), "")
        assert (found.reason[query], found.rejected[query]) == (reason, bool(reason))
        assert found.label[query] in (
            [-1] if reason else leaders[: None if ties == "random" else 1]
        )
        assert found.confidence[query] == pytest.approx(float(share), rel=1e-14)
    np.testing.assert_array_equal(found.label, model.predict(Q), strict=True)
    np.testing.assert_array_equal(found.confidence, model.predict_proba(Q).max(axis=1))
    np.testing.assert_array_equal((found.distances, found.indices), model.kneighbors(Q))


def test_random_ties_are_fair_and_depend_on_the_seed_and_the_values_alone(rng):
    X, Q = np.eye(3), rng.integers(-40, 40, (6000, 3)) * (rng.random((6000, 3)) < 0.9)
    model = KNeighborsClassifier(3, ties="random", random_state=5).fit(X, [0, 1, 2])
    drawn = model.predict(Q)
    nearest = model.kneighbors(Q, 1)[1].ravel()
    assert np.bincount(drawn) / len(Q) == pytest.approx([1 / 3] * 3, abs=0.03)
    assert np.bincount((drawn - nearest) % 3) / len(Q) == pytest.approx([1 / 3] * 3, abs=0.03)
    for same in (Q.astype(np.float32), np.where(Q == 0, -0.0, Q), np.asfortranarray(Q)):
        np.testing.assert_array_equal(model.predict(same), drawn)
    np.testing.assert_array_equal(model.predict(scipy.sparse.csr_array(Q)), drawn)
    np.testing.assert_array_equal(model.predict(Q[:70:-3]), drawn[:70:-3])
    assert (model.set_params(random_state=6).predict(Q) == drawn).mean() < 0.4


@pytest.mark.parametrize("state", [None, np.random.RandomState(1), np.random.default_rng(1)])
def test_random_ties_survive_pickling(state, rng):
    model = KNeighborsClassifier(4, ties="random", random_state=state).fit(COLUMN, [0, 0, 1, 1])
    Q = rng.random((100, 1))
    assert set(model.predict(Q)) == {0, 1}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(Q), model.predict(Q))


@pytest.mark.parametrize(
    ("pair", "reject_label", "expected", "dtype"),
    [
        (["a", "b"], None, "rejected", "U8"),
        (["a", "b"], "unknown", "unknown", "U7"),
        (["a", "b"], -1, -1, object),
        ([b"a", b"b"], None, "rejected", object),
        (np.array([0, 255], np.uint8), None, -1, np.int16),
        (np.array([0, 1], np.int8), 1000, 1000, np.int32),
        (np.array([0, 2**60 + 1], np.uint64), None, -1, np.int64),
        (np.array([0, 2**64 - 1], np.uint64), None, -1, object),
        ([0, 2**60 + 1], 0.5, 0.5, object),
        (np.array([0, 1], np.float32), None, -1, np.float32),
        (np.array([0, 1], np.float32), 0.1, 0.1, object),
        (np.array([0, 1], np.float16), 1e9, 1e9, object),
        ([0, 1], np.nan, np.nan, np.float64),
        ([0, 1], "none", "none", object),
        ([False, True], None, -1, np.int8),
        (np.array([3, 7], object), None, -1, object),
        ([datetime.date(1999, 1, 1), datetime.date(2020, 1, 1)], None, "rejected", object),
    ],
    ids=str,
)
def test_the_dtype_widens_to_hold_the_reject_label(pair, reject_label, expected, dtype):
    y = np.repeat(pair, 2)
    model = KNeighborsClassifier(1, reject_distance=2, reject_label=reject_label).fit(COLUMN, y)
    found = model.predict([[0], [11], [5]])
    np.testing.assert_equal(found.tolist(), [*np.asarray(pair).tolist(), expected])
    assert found.dtype == dtype == model.predict([[0]]).dtype
    assert model.score([[0], [11], [5], [5]], y[[0, 2, 0, 2]]) == 0.5


def test_a_reject_label_may_be_a_class_only_while_nothing_can_be_rejected():
    model = KNeighborsClassifier(1).fit(COLUMN, [-1, -1, 1, 1])
    assert model.predict([[0]]).tolist() == [-1]
    with pytest.raises(ValueError, match=r"-1, is also a class.*reject_label"):
        model.set_params(ties="reject").predict([[0]])
    with pytest.raises(ValueError, match="'rejected', is also a class"):
        model.fit(COLUMN, ["rejected", "rejected", "granted", "granted"])


def test_a_reject_is_not_correct_even_where_the_truth_is_the_reject_label():
    model = KNeighborsClassifier(1, reject_distance=2, reject_label="c").fit(COLUMN, list("aabb"))
    assert model.score([[0], [5]], ["a", "c"]) == 0.5
    assert model.predict_proba([[5]]).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "silent",
    [{"class_weight": {"a": 0}}, {"weights": lambda d: (d > 5) * 1.0}],
    ids=["class_weight", "weights"],
)
def test_a_query_with_no_votes_is_rejected_or_else_an_error(silent):
    model = KNeighborsClassifier(2, **silent).fit(COLUMN, list("aabb"))
    with pytest.raises(ValueError, match="query 1 are getting zero weights"):
        model.predict([[20], [0]])
    found = model.set_params(reject_confidence=0).decide([[20], [0]])
    assert found.label.tolist() == ["b", "rejected"]
    assert (found.reason.tolist(), found.confidence.tolist()) == (["", "no votes"], [1, 0])
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_an_undefined_distance_is_too_far_and_has_no_vote():
    X, options = [[0, np.nan], [1, np.nan], [np.nan, 3]], {"metric": "nan_euclidean"}
    for weights in ("distance", "softmax"):
        model = KNeighborsClassifier(3, weights=weights, reject_distance=np.inf, **options)
        found = model.fit(X, [0, 0, 1]).decide([[np.nan, 9], [np.nan, np.nan]])
        assert (found.label.tolist(), found.confidence.tolist()) == ([1, -1], [1, 0])
        assert found.reason.tolist() == ["", "distance"]


def test_softmax_is_stable_far_from_the_data():
    model = KNeighborsClassifier(2, weights="softmax", temperature=0.5).fit([[0], [1]], [0, 1])
    odds = np.exp(1 / 0.5)
    np.testing.assert_allclose(model.predict_proba([[1e6]]), [[1 / (1 + odds), odds / (1 + odds)]])
    assert model.set_params(temperature=1e-320).predict_proba([[1e6]]).tolist() == [[0, 1]]


def test_tiny_distances_do_not_overflow_the_vote():
    model = KNeighborsClassifier(4, weights="distance", p=1).fit([[1e-308]] * 4, [0, 0, 0, 1])
    assert model.predict_proba([[0]]).tolist() == [[0.75, 0.25]]


def test_each_output_is_decided_apart():
    y = np.array([[0, 5], [0, 6], [1, 6], [1, 6]])
    model = KNeighborsClassifier(2, ties="reject").fit(COLUMN, y)
    found = model.decide([[0], [11]])
    assert found.label.tolist() == [[0, -1], [1, 6]]
    assert found.reason.tolist() == [["", "tie"], ["", ""]]
    assert model.score([[0], [11]], [[0, 6], [1, 6]]) == 0.5
    assert model.set_params(class_weight=[None, {5: 2}]).predict([[0]]).tolist() == [[0, 5]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ties": "first"}, "ties is 'first'; use one of smallest"),
        ({"temperature": 0}, "temperature is 0"),
        ({"reject_distance": -1}, "reject_distance is -1"),
        ({"reject_distance": np.nan}, "reject_distance is nan"),
        ({"reject_confidence": 80}, "reject_confidence is 80; use a share"),
        ({"ties": "reject", "reject_label": [1, 2]}, r"reject_label is \[1, 2\]"),
        ({"class_weight": "auto"}, "class_weight is 'auto'"),
        ({"class_weight": {"1": 2}}, "names '1', which is not a class in y. Use keys among 0, 1"),
        ({"class_weight": {1: -2}}, r"class_weight\[1\] is -2"),
        ({"class_weight": {0: 0, 1: 0}}, "0 for every class"),
        ({"random_state": "x"}, "random_state is 'x'"),
    ],
    ids=str,
)
def test_bad_options_are_refused_at_fit(options, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1, **options).fit(COLUMN, [0, 0, 1, 1])


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced", "reject_confidence": 0.1}])
def test_many_classes_need_no_queries_by_classes_array(options, rng):
    X = rng.random((70_000, 2))
    model = KNeighborsClassifier(3, weights="distance", **options).fit(X, np.arange(len(X)))
    model.predict(X[:2])
    tracemalloc.start()
    found = model.predict(X[:5000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, np.arange(5000))
    assert peak < 5000 * len(X) / 10


def test_clinc150_reference_counts(data_folder):
    with np.load(data_folder / "clinc150-minilm.npz") as data:
        X, y, Q, truth = (data[name] for name in ("X", "y", "X_test", "y_test"))
    model = KNeighborsClassifier(10, metric="cosine").fit(X, y)
    assert (model.predict(Q) == truth).sum() == 4046
    rejected = model.set_params(reject_distance=0.5217).decide(Q).rejected
    assert (rejected[truth == "oos"].sum(), rejected[truth != "oos"].sum()) == (572, 66)


def test_dates_stay_dates_beside_the_reject_label():
    days = np.array(["2020-01-01", "2021-01-01"], "M8[ns]")
    model = KNeighborsClassifier(1, reject_distance=5).fit([[0], [1]], days)
    assert list(model.predict([[1], [99]])) == [days[1], "rejected"]


def test_equal_class_weights_change_nothing(rng):
    X, y = rng.random((200, 4)), rng.integers(3, size=200)
    plain, weighted = (
        KNeighborsClassifier(reject_confidence=0.6, class_weight=weights).fit(X, y).predict(X)
        for weights in (None, dict.fromkeys(range(3), 0.7))
    )
    np.testing.assert_array_equal(weighted, plain)


def test_classes_can_be_balanced_after_fit():
    model = KNeighborsClassifier(4).fit([[0], [1], [2], [3], [9]], [0, 0, 0, 1, 0])
    assert model.predict([[0]]).tolist() == [0]
    assert model.set_params(class_weight="balanced").predict([[0]]).tolist() == [1]


@pytest.mark.parametrize("ties", ["nearest", "random", "reject"])
def test_many_queries_are_decided_in_pieces_as_they_would_be_at_once(ties, monkeypatch, rng):
    X, y = rng.integers(5, size=(90, 2)), rng.integers(3, size=90)
    model = KNeighborsClassifier(6, weights="softmax", ties=ties, tied_neighbors="share").fit(X, y)
    whole = [vars(model.decide(Q)) for Q in (None, X + 0.5)]
    monkeypatch.setattr("tonari.voting.tally.MAX_VOTES_AT_ONCE", 40)
    np.testing.assert_equal([vars(model.decide(Q)) for Q in (None, X + 0.5)], whole)

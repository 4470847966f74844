"""What `learn` learns, and what its folds may and may not know."""

import itertools
import signal
import threading

import numpy as np
import pytest
import scipy.sparse

from tonari import Index
from tonari._utils import progress
from tonari.encoding.learned import ClassLoss, NumberLoss, learn, network, why_too_small
from tonari.encoding.learned.batches import local_batches
from tonari.encoding.learned.ensemble import Member, joined, sound
from tonari.encoding.learned.layers import Layers
from tonari.selection.split_plan import MAX_COVERED_ROWS, split_plan


def loss_and_plan(y, class_count=0, class_factors=None, groups=None, seed=0):
    """With `class_count=None`, the labels are numbers."""
    loss = (
        NumberLoss(y)
        if class_count is None
        else ClassLoss(y, class_count or y.max() + 1, class_factors)
    )
    return loss, split_plan(np.zeros(len(y), int), groups, seed)


def learned(X, y, *, n_jobs=None, wants_folds=True, wants_history=False, **options):
    columns = {"owners": np.arange(X.shape[1]), "is_numeric": np.ones(X.shape[1], bool)}
    wishes = {"n_jobs": n_jobs, "wants_folds": wants_folds, "wants_history": wants_history}
    return learn(X, *loss_and_plan(y, **options), **columns, **wishes)


def nearest(learned_map, rows, queries, k=1):
    index = Index(learned_map.transform(rows))
    return index.query(learned_map.transform(queries), k)[1]


def accuracy(X, y, training, **options):
    """Of the nearest row, for the rows after the first `training`."""
    found = learned(X[:training], y[:training], wants_folds=False, **options).map
    return (y[nearest(found, X[:training], X[training:])[:, 0]] == y[training:]).mean()


def same_arrays(first, second):
    one, other = first.to_arrays(), second.to_arrays()
    return all(np.array_equal(one[name], other[name]) for name in one)


def circle(rng, rows, columns):
    X = rng.normal(size=(rows, columns))
    return X, (np.hypot(X[:, 0], X[:, 1]) > 1.18).astype(int)


def test_two_telling_columns_are_found_among_noise_of_any_scale(rng):
    X, y = circle(rng, 800, 20)
    assert accuracy(X * 10.0 ** rng.integers(-100, 100, 20), y, 400) > 0.88


def test_a_shift_where_the_variance_is_least_is_found(rng):
    X, y = rng.normal(size=(700, 6)), rng.integers(0, 2, 700)
    X[:, 0] += 5 * y
    rotation = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    assert accuracy(X * np.geomspace(0.03, 3, 6) @ rotation, y, 400) > 0.95


def test_numbers_are_learned_whatever_their_unit(rng):
    X = rng.normal(size=(600, 12))
    y = np.abs(X[:, 0]) + X[:, 1]
    found = learned(X[:300], 1e200 * y[:300] + 1e202, class_count=None).map
    guesses = y[nearest(found, X[:300], X[300:], 3)].mean(axis=1)
    assert np.mean((guesses - y[300:]) ** 2) < 0.05 * y.var()


def test_one_absurd_number_does_not_spoil_the_space(rng):
    X = rng.normal(size=(600, 12))
    y = np.abs(X[:, 0]) + X[:, 1]
    found = learned(X[:300], np.append(1e9, y[1:300]), class_count=None, wants_folds=False).map
    guesses = y[nearest(found, X[:300], X[300:], 3)].mean(axis=1)
    assert np.mean((guesses - y[300:]) ** 2) < 0.05 * y.var()


def test_a_few_telling_columns_are_found_among_a_thousand_and_alone_are_kept(rng):
    X = rng.normal(size=(900, 1100))
    y = (X[:, [3, 500, 1099]].sum(axis=1) > 0).astype(int)
    found = learned(X[:600], y[:600], wants_folds=False).map
    assert (y[nearest(found, X[:600], X[600:])[:, 0]] == y[600:]).mean() > 0.93
    assert len(found.inputs.used) < 10


def member(linear, losses=(0.0,)):
    return Member(Layers.of_matrix(np.float32(linear)), np.arange(len(linear)), np.array(losses))


def test_no_network_outweighs_the_rest(rng):
    members = [member(size * np.eye(3)[:, [at]]) for at, size in enumerate((1, 1, 3000))]
    layers = joined(members, np.arange(3), rng.standard_normal((500, 3), np.float32))
    reach = np.linalg.norm(layers.linear, axis=1)
    assert reach.max() < 2 * reach.min()


def test_a_network_is_left_out_only_if_it_is_clearly_far_worse(rng):
    losses = rng.exponential(size=200)
    unlucky = losses + 100 * (np.arange(200) == 0)
    rivals = [member([[1]], each) for each in (2 * losses, losses, 1.1 * losses, unlucky)]
    assert list(map(id, sound(rivals))) == list(map(id, rivals[1:]))


def test_a_network_that_fails_its_check_stays_if_it_does_well_in_a_full_vote(rng):
    losses = rng.exponential(size=200)
    rivals = [
        member([[1]], checked * losses)._replace(full_errors=(full * losses).copy)
        for checked, full in ((1, 2), (2, 1), (2, 2))
    ]
    assert list(map(id, sound(rivals))) == list(map(id, rivals[:2]))


def test_local_batches_hold_near_rows_and_repeat_none(rng):
    places, rows = rng.standard_normal((2100, 2), np.float32), np.arange(50, 2100)
    batches = local_batches(rows, 64, NumberLoss(places[:, 0]), rng, places)
    at_random, local = np.split(np.array(list(itertools.islice(batches, 64))), 2)
    assert len(np.intersect1d(local, rows)) == local.size
    assert places[local].var(axis=1).mean() < places[at_random].var(axis=1).mean() / 4


def test_the_seed_decides_and_the_threads_do_not(rng):
    X, y = circle(rng, 80, 4)
    alone, shared, other = (learned(X, y, n_jobs=n, seed=s) for n, s in ((1, 0), (3, 0), (1, 1)))
    assert same_arrays(alone.map, shared.map)
    assert all(same_arrays(a.map, b.map) for a, b in zip(alone.folds, shared.folds, strict=True))
    assert same_arrays(alone.map, learned(X, y, wants_folds=False).map)
    assert not same_arrays(alone.map, other.map)


@pytest.mark.parametrize("kind", ["classes", "rare class", "many classes", "numbers"])
def test_a_folds_map_keeps_its_bits_when_the_folds_labels_change(kind, rng):
    X, y = circle(rng, 120, 4)
    y = {
        "classes": y,
        "rare class": np.where(np.arange(120) < 3, 2, y),
        "many classes": np.arange(120) % 30,
        "numbers": X[:, 0],
    }[kind]
    count = None if kind == "numbers" else int(y.max()) + 1
    before, changed = learned(X, y, class_count=count), y.copy()
    test = before.folds[3].test
    changed[test] = y.max()
    after = learned(X, changed, class_count=count)
    assert np.array_equal(after.folds[3].test, test)
    assert same_arrays(before.folds[3].map, after.folds[3].map)
    assert not same_arrays(before.map, after.map)


def test_the_full_vote_for_a_fold_is_blind_to_its_labels(monkeypatch, rng):
    def keep_errors(rivals):
        errors.append(np.concatenate([each.full_errors() for each in rivals]))
        return rivals

    monkeypatch.setattr("tonari.encoding.learned.trainer.MANY_ROWS", 0)
    monkeypatch.setattr("tonari.encoding.learned.learner.sound", keep_errors)
    (X, y), errors = circle(rng, 120, 4), []
    test = learned(X, y).folds[3].test
    before, errors = errors, []
    learned(X, np.where(np.isin(np.arange(120), test), 1 - y, y))
    assert np.array_equal(before[3], errors[3])
    assert not np.array_equal(before[2], errors[2])


def test_folds_are_near_chance_on_random_labels(rng):
    X, y = rng.normal(size=(300, 30)), rng.integers(0, 2, 300)
    found, hits = learned(X, y), []
    for fold in found.folds:
        hits += list(y[nearest(fold.map, X, X[fold.test], 2)[:, 1]] == y[fold.test])
    assert len(hits) == 300
    assert 0.4 < np.mean(hits) < 0.6


def test_fold_maps_have_the_scale_of_the_final_map(rng):
    X, y = circle(rng, 300, 5)
    found = learned(X, y)
    sizes = [np.linalg.norm(each.map.transform(X).std(axis=0)) for each in (found, *found.folds)]
    assert np.mean(sizes[1:]) == pytest.approx(sizes[0], rel=0.2)


@pytest.mark.parametrize("seed", range(20))
def test_parts_hold_whole_groups_and_cover_all_rows_unless_there_are_many(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([50, 700, 10_000, 10_001, 40_000]))
    drawn = (rng.choice([4, 5, 30, rows]) * rng.random(rows) ** 2).astype(int)
    groups = np.unique(drawn, return_inverse=True)[1]
    parts = split_plan(0 * groups, groups).learner_parts(rng)
    assert len(parts) in (4, 6, 8, 10)
    assert all(np.array_equal(np.flatnonzero(np.isin(groups, groups[p])), p) for p in parts)
    assert min(map(len, parts)) > 0
    held = np.concatenate(parts)
    assert len(set(held)) == len(held)
    assert len(held) == rows or rows > MAX_COVERED_ROWS


def test_groups_keep_it_from_learning_who_a_row_belongs_to(rng):
    """Five columns name the group, and so its class. Only the first tells of a new group's."""
    groups = np.repeat(np.arange(240), 8)
    y = groups % 2
    X = np.column_stack([2.5 * y + rng.normal(size=len(y)), rng.normal(size=(240, 5))[groups]])
    assert accuracy(X, y, 320, groups=groups[:320]) > accuracy(X, y, 320) + 0.04


def test_one_group_may_hold_nearly_all_rows(rng):
    X, y = circle(rng, 60, 3)
    found = learned(X, y, groups=np.minimum(np.arange(60), 3))
    assert all(np.isfinite(each.map.transform(X)).all() for each in (found, *found.folds))


def test_a_class_of_no_weight_does_not_shape_the_space(rng):
    X = rng.normal(size=(400, 4))
    y = np.where(X[:, 1] > 0, 2, X[:, 0] > 0)

    def reach_of_second_column(factors):
        found = learned(X, y, class_factors=np.array(factors), wants_folds=False).map
        ends = found.transform(np.array([[0.0, -1, 0, 0], [0, 1, 0, 0]]))
        return np.linalg.norm(ends[0] - ends[1])

    assert reach_of_second_column([1.0, 1, 0]) < reach_of_second_column([1.0, 1, 1]) / 4


@pytest.mark.slow
def test_thousands_of_classes(rng):
    y = np.tile(np.arange(2000), 4)
    telling = rng.normal(size=(2000, 8))[y] + rng.normal(0, 0.05, (8000, 8))
    assert accuracy(np.hstack([telling, rng.normal(size=(8000, 16))]), y, 6000) > 0.95


def test_wide_sparse_rows_stay_sparse_and_their_telling_words_are_found(rng):
    y = rng.integers(0, 3, 900)
    words = np.column_stack([5 * y + rng.integers(0, 5, 900), rng.integers(15, 200, (900, 8))])
    entries = np.ones(words.size), (np.repeat(np.arange(900), 9), 5000 * words.ravel())
    X = scipy.sparse.csr_matrix(entries, (900, 1_000_000))
    assert accuracy(X, y, 600) > 0.95


@pytest.mark.parametrize(
    "X",
    [
        np.zeros((60, 3)),
        np.eye(60)[:, :2] * 1.7e308 - np.eye(60)[:, 2:4] * 1.7e308,
        np.arange(60.0)[:, None] * 5e-324,
        np.tile([[1.0, 2], [1, 3]], (30, 1)),
        np.arange(120, dtype=np.uint8).reshape(60, 2),
        np.eye(60, 5, dtype=bool),
        scipy.sparse.csr_matrix((60, 2000)),
    ],
    ids=["constant", "huge", "tiny", "duplicates", "bytes", "booleans", "empty sparse"],
)
def test_odd_features_map_to_finite_rows(X):
    found = learned(X, np.arange(60) % 2, wants_folds=False).map
    assert np.isfinite(found.transform(X)).all()
    assert np.isfinite(found.transform(np.full((1, X.shape[1]), -1e300))).all()


@pytest.mark.parametrize(
    ("labels", "groups", "reason"),
    [
        (np.arange(49) % 2, None, "at least 50 rows, and there are 49"),
        (np.zeros(50, int), None, "of one class"),
        (np.arange(60) % 2, np.arange(60) % 3, "at least 4 groups, and there are 3"),
        (np.arange(60) % 55, None, "only 10 rows are of a class that has more than one row"),
        (np.arange(60) % 6, np.arange(60) % 6, "more than one group"),
    ],
)
def test_too_little_to_learn_from_is_named(labels, groups, reason):
    assert reason in why_too_small(*loss_and_plan(labels, groups=groups))
    with pytest.raises(ValueError, match=reason):
        learned(np.ones((len(labels), 1)), labels, groups=groups)


def test_numbers_need_only_vary():
    assert why_too_small(*loss_and_plan(np.arange(50) / 7, None)) is None
    assert "same value" in why_too_small(*loss_and_plan(np.full(50, 0.5), None))


def test_progress_is_reported_up_to_its_end(rng):
    seen = []
    with progress.watching(lambda done, total, _: seen.append((done, total))):
        learned(*circle(rng, 60, 2), wants_folds=False)
    counts, totals = zip(*seen, strict=True)
    assert set(totals) == {counts[-1]}
    assert list(counts) == sorted(set(counts))
    assert counts[0] < 0.01 * counts[-1]  # long before any network is done


def test_ctrl_c_stops_the_network_in_training_and_starts_no_other(monkeypatch, rng):
    forward, was_raised, threads = network.Network.forward, threading.Event(), []

    def interrupted(self, batch):
        threads.append(threading.get_ident())
        signal.raise_signal(signal.SIGINT) if len(threads) == 1 else None
        was_raised.wait(60)
        return forward(self, batch)

    monkeypatch.setattr(network.Network, "forward", interrupted)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        learned(*circle(rng, 100, 3), n_jobs=1)
    (awaiting_helper,) = (each for each in set(threading.enumerate()) - before if not each.daemon)
    was_raised.set()
    awaiting_helper.join(60)
    assert not awaiting_helper.is_alive()
    assert len(threads) == 1

import gc
import pickle
import time

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from dask.sizeof import sizeof
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import blobs

import tonari
import tonari.dask
from tonari.dask import merged_neighbors, worker_shard

pytestmark = pytest.mark.usefixtures("client")


def lazy(sizes, *arrays):
    return [da.from_array(each, (tuple(sizes), *each.shape[1:])) for each in arrays]


def both(sizes, X, y, k=5, **options):
    spread = tonari.dask.KNeighborsClassifier(k, **options).fit(*lazy(sizes, X, y))
    return spread, tonari.KNeighborsClassifier(k, **options).fit(X, y)


def assert_agree(spread, single, Q):
    np.testing.assert_equal(vars(spread.decide(Q)), vars(single.decide(Q)))
    np.testing.assert_array_equal(spread.predict_proba(Q), single.predict_proba(Q))
    np.testing.assert_array_equal(spread.classes_, single.classes_)


def tied_rows(count=90, seed=0):
    """Copies in every shard, and sorted classes, so that each shard lacks some."""
    rng = np.random.default_rng(seed)
    y = np.array(["ant", "bee", "wasp"])[np.sort(rng.integers(3, size=count))]
    return rng.integers(4, size=(count, 3)).astype(float), y, rng.integers(8, size=(40, 3)) / 2


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from([0, 1, 2, 7, 30]), max_size=2 * merged_neighbors.FAN_IN),
    st.integers(1, 20),
)
def test_any_partitioning_gives_one_machines_answers(sizes, k):
    sizes.insert(len(sizes) // 2, 20)
    X, y, Q = tied_rows(sum(sizes), k)
    assert_agree(*both(sizes, X, y, k), Q)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "distance", "class_weight": "balanced"},
        {"weights": "softmax", "metric": "cosine", "reject_confidence": 0.6},
        {"ties": "random", "random_state": 3, "k": 2},
        {"ties": "reject", "reject_distance": 0.8, "reject_label": "unknown", "k": 4},
        {"weights": lambda distances: distances.mean() + distances, "class_weight": {"bee": 2}},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 4, 9])}},
        {"metric": "correlation"},
        {"algorithm": "kd_tree", "p": 1},
        {"tied_neighbors": "share"},
        {"tied_neighbors": "share", "weights": "distance", "class_weight": "balanced", "k": 9},
    ],
    ids=lambda options: "-".join(options),
)
def test_every_rule_gives_one_machines_answers(options):
    X, y, Q = tied_rows()
    assert_agree(*both([40, 0, 3, 47], X, y, **options), Q)


@pytest.mark.parametrize("tied_neighbors", ["first", "share"])
def test_sample_weights_count_as_on_one_machine(tied_neighbors, rng):
    (X, y, Q), sizes = tied_rows(), [40, 0, 3, 47]
    weights = np.where(np.arange(90) // 3 == 14, 0, rng.integers(1, 5, 90))
    weights[40:43] = 0  # a whole shard
    spread = tonari.dask.KNeighborsClassifier(9, tied_neighbors=tied_neighbors)
    single = tonari.KNeighborsClassifier(9, tied_neighbors=tied_neighbors).fit(X, y, weights)
    assert_agree(spread.fit(*lazy(sizes, X, y, weights)), single, Q)
    expected = single.score(X, y, weights)
    assert expected != single.score(X, y)
    assert spread.score(X, y, weights) == spread.score(*lazy(sizes, X, y, weights)) == expected
    assert spread.score_each_k(X, y, [9], weights).accuracy.tolist() == [expected]


def test_several_outputs():
    X, y, Q = tied_rows()
    spread, single = both([40, 50], X, np.column_stack([y, np.where(X[:, 0] > 1, "big", "small")]))
    np.testing.assert_array_equal(spread.predict(Q), single.predict(Q))
    np.testing.assert_equal(spread.predict_proba(Q), single.predict_proba(Q))


def test_dask_queries_are_lazy_and_chunk_sizes_may_be_unknown():
    X, y, Q = tied_rows()
    (rows, labels), (queries,) = lazy([30, 30, 30], X, y), lazy([25, 0, 15], Q)
    is_kept = rows[:, 0] > 0
    spread = tonari.dask.KNeighborsClassifier(7).fit(rows[is_kept], labels[is_kept])
    single = tonari.KNeighborsClassifier(7).fit(X[X[:, 0] > 0], y[X[:, 0] > 0])
    queries, Q = queries[queries[:, 1] > 0], Q[Q[:, 1] > 0]
    found = spread.predict(queries), spread.predict_proba(queries), *spread.kneighbors(queries, 9)
    assert all(isinstance(each, da.Array) for each in found)
    expected = single.predict(Q), single.predict_proba(Q), *single.kneighbors(Q, 9)
    np.testing.assert_equal(dask.compute(*found), expected)
    np.testing.assert_equal(vars(dask.compute(spread.decide(queries))[0]), vars(single.decide(Q)))


def test_a_folder_of_parquet_files_with_a_lazy_metric_parameter(tmp_path):
    X, y = blobs(200)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(list("xyz"))[y])
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    table, columns = dd.read_parquet(tmp_path), list("abcd")
    variances = table[columns].var().values
    spread = tonari.dask.KNeighborsClassifier(metric="seuclidean", metric_params={"V": variances})
    spread.fit(table[columns], table["label"])
    single = tonari.KNeighborsClassifier(
        metric="seuclidean", metric_params={"V": variances.compute()}
    ).fit(frame[columns], frame["label"])
    assert_agree(spread, single, frame[columns] + 0.1)
    assert spread.score(table[columns], table["label"]) == single.score(frame[columns], frame.label)
    with pytest.raises(ValueError, match="feature names should match"):
        spread.predict(table[columns[::-1]])


def test_every_k_is_scored_as_if_it_were_fitted():
    (X, y, _), (held, truth, _) = tied_rows(), tied_rows(50, seed=1)
    spread, single = both([10, 80], X, y, ties="reject")
    found = spread.score_each_k(*lazy([20, 30], held, truth), [1, 2, 6, 999])
    expected = [single.set_params(n_neighbors=k).decide(held) for k in (1, 2, 6)]
    assert found.ks.tolist() == [1, 2, 6]
    assert found.accuracy.tolist() == [np.mean(each.label == truth) for each in expected]
    assert found.reject_rate.tolist() == [each.rejected.mean() for each in expected]
    np.testing.assert_allclose(found.accuracy + found.error + found.reject_rate, 1)


def test_shards_stay_on_the_workers_until_the_model_goes(client, rng):
    def shards():
        return {key for key in client.who_has() if "tonari-shard" in str(key)}

    before = shards()
    X = da.random.default_rng(0).random((40_000, 32), chunks=(10_000, 32))
    with distributed.get_task_stream() as stream:
        model = tonari.dask.KNeighborsClassifier().fit(X, (X[:, 0] > 0.5).astype(int))
        for _ in range(2):
            model.predict(rng.random((5, 32)))
    assert sum("tonari-shard" in str(task["key"]) for task in stream.data) == 4
    own = shards() - before
    assert sum(client.nbytes(list(own), summary=False).values()) > X.nbytes
    assert len(pickle.dumps((model._columns, model._classes, model._training.summaries))) < 10_000
    del model
    gc.collect()
    while shards() & own:
        time.sleep(0.01)


def test_lazy_searches_are_pinned_to_their_shards(client, rng):
    X, y = rng.random((800, 3)), rng.integers(2, size=800)
    model = tonari.dask.KNeighborsClassifier().fit(*lazy([100] * 8, X, y))
    labels = client.persist(model.predict(*lazy([9], X[:9])))
    distributed.wait(labels)
    pins = client.run_on_scheduler(
        lambda dask_scheduler: {
            key: list(task.worker_restrictions or ()) for key, task in dask_scheduler.tasks.items()
        }
    )
    token = labels.name.rpartition("-")[2]
    assert [pins[f"tonari-search-{token}", at] for at in range(8)] == model._training.homes()


def test_a_shard_knows_its_size_and_takes_one_thread(rng):
    X = rng.random((20_000, 32), np.float32)
    built = worker_shard.build((X, np.zeros(len(X), int), None), {"algorithm": "brute"}, "here")
    moved = pickle.loads(pickle.dumps(built))
    assert 1.4 * X.nbytes < sizeof(built) == sizeof(moved) < 2.5 * X.nbytes
    assert moved.reference_set(0, shares_ties=False).searcher.n_jobs == 1


def test_a_worker_killed_in_the_middle_of_a_query_changes_nothing(client, tmp_path):
    def die_once(block):
        import os
        import signal

        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return block
        os.kill(os.getpid(), signal.SIGKILL)

    X, y, Q = tied_rows()
    spread, single = both([15] * 6, X, y)
    workers, (early, late) = set(client.nthreads()), lazy([10, 10], Q[:20], Q[20:])
    queries = da.concatenate([early, late.map_blocks(die_once, meta=Q[:0])])
    np.testing.assert_equal(dask.compute(*spread.kneighbors(queries)), single.kneighbors(Q))
    assert workers - set(client.nthreads())
    client.wait_for_workers(2)
    assert_agree(spread, single, Q)


def test_mismatched_partitions_are_refused():
    (X, y, _), model = tied_rows(), tonari.dask.KNeighborsClassifier()
    with pytest.raises(ValueError, match="X has 2 partitions, but y has 3"):
        model.fit(*lazy([45, 45], X), *lazy([30, 30, 30], y))
    with pytest.raises(ValueError, match="partition 0: X has 45 rows, but y has 40"):
        model.fit(*lazy([45, 45], X), *lazy([40, 50], y))
    table = dd.from_pandas(pd.DataFrame(X).assign(y=y), npartitions=2)
    with pytest.raises(ValueError, match="partition 1: X has 45 rows, but y has 44"):
        model.fit(table[[0, 1, 2]], table["y"].map_partitions(lambda part: part[part.index != 89]))


def test_nan_is_named_by_its_partition():
    X, y, Q = tied_rows()
    spread, _ = both([30, 30, 30], X, y)
    X[64, 1] = Q[23, 2] = np.nan
    with pytest.raises(ValueError, match=r"partition 2.*row 4, column 1"):
        tonari.dask.KNeighborsClassifier().fit(*lazy([30, 30, 30], X, y))
    with pytest.raises(ValueError, match=r"partition 1.*row 3, column 2"):
        spread.predict(*lazy([20, 20], Q)).compute()


def test_other_mistakes_get_their_cause():
    X, y, Q = tied_rows()
    spread, _ = both([45, 45], X, y)
    for mistake, message in (
        (lambda: spread.kneighbors(Q, 91), "only 90 training rows"),
        (lambda: spread.predict(Q[:, :2]), "expecting 3 features"),
        (lambda: spread.predict(None), "does not leave one out"),
        (lambda: spread.fit(X, y), "pass a Dask array"),
        (lambda: spread.score_each_k(Q, np.zeros(40)), "No label in y"),
    ):
        with pytest.raises(ValueError, match=message):
            mistake()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(spread)

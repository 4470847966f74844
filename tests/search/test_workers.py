"""How tasks are spread over threads."""

import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonari._utils import helper_threads, workers
from tonari._utils.workers import Workers
from tonari.search.algorithms import naive
from tonari.search.cpu import blocks
from tonari.search.searcher import Searcher

DEADLINE_SECONDS = 60


@pytest.mark.parametrize(
    ("variable", "n_jobs", "expected"),
    [
        ("", None, 6),
        ("2", None, 2),
        ("4,1", -1, 4),
        ("99", None, 6),
        ("x", -2, 5),
        ("2", 9, 9),
        ("", -99, 1),
    ],
)
def test_thread_counts(variable, n_jobs, expected, monkeypatch):
    monkeypatch.setattr(workers, "_allowed_cores", lambda _affinity: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert workers.thread_count(n_jobs) == expected


@pytest.mark.parametrize("method", [Workers.run, Workers.share])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_each_task_is_done_once_and_reported_in_order_on_the_calling_thread(method, threads):
    done, reported = [], []

    def work(task):
        done.append(task)
        return -task

    def report(result):
        reported.append((result, threading.get_ident()))

    results = method(Workers(threads), work, range(300), on_done=report)
    assert sorted(done) == list(range(300))
    assert results == [-task for task in range(300)]
    assert reported == [(result, threading.get_ident()) for result in results]


def test_no_job_is_lost_to_a_helper_that_is_just_ending(monkeypatch):
    monkeypatch.setattr(helper_threads, "IDLE_SECONDS", 1e-6)
    for _ in range(500):
        helper_threads.HELPERS.start((done := threading.Event()).set)
        assert done.wait(DEADLINE_SECONDS)


def test_the_calling_thread_shares_short_tasks_with_others():
    meeting = threading.Barrier(3, timeout=DEADLINE_SECONDS)

    def work(_task):
        meeting.wait()
        return threading.get_ident()

    threads = set(Workers(3).share(work, range(3)))
    assert len(threads) == 3
    assert threading.get_ident() in threads


@pytest.mark.parametrize("method", [Workers.run, Workers.share])
def test_the_first_task_s_fault_is_raised_even_if_a_later_one_fails_sooner(method):
    has_failed, pool = threading.Event(), Workers(2)

    def work(task):
        assert task or has_failed.wait(DEADLINE_SECONDS)
        has_failed.set()
        raise ValueError(f"task {task}")

    with pytest.raises(ValueError, match="task 0"):
        method(pool, work, range(9))
    assert pool.stop[0]


@pytest.mark.parametrize("method", [Workers.run, Workers.share])
@pytest.mark.parametrize("failing", ["task", "report"])
def test_no_task_is_still_under_way_when_a_fault_is_raised(method, failing):
    """The caller may do the work another way, into arrays that a late task would overwrite."""
    pool, caller, ended = Workers(3), threading.get_ident(), []
    meeting = threading.Barrier(3, timeout=DEADLINE_SECONDS)

    def fail_in(place):
        if place == failing:
            raise ValueError(place)

    def work(task):
        meeting.wait()
        if task == 0:
            fail_in("task")
        elif threading.get_ident() != caller:
            while not pool.stop[0]:
                time.sleep(0.001)
            time.sleep(0.05)
        ended.append(task)

    with pytest.raises(ValueError, match=failing):
        method(pool, work, range(3), on_done=lambda _result: fail_in("report"))
    assert {1, 2} <= set(ended)


def test_ctrl_c_in_a_shared_task_stops_the_other_threads():
    caller, pool, helped = threading.get_ident(), Workers(2), []
    meeting, is_over = threading.Barrier(2, timeout=DEADLINE_SECONDS), threading.Event()

    def work(task):
        if threading.get_ident() != caller:
            helped.append(task)
        meeting.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        is_over.wait(DEADLINE_SECONDS)

    with pytest.raises(KeyboardInterrupt):
        pool.share(work, range(9))
    assert pool.stop[0]
    is_over.set()
    assert len(helped) == 1


@given(st.integers(1, 3000), st.integers(1, 300), st.integers(1, 20))
def test_blocks_cover_each_query_once_and_none_is_too_large(count, largest, threads):
    found = [range(count)[span] for span in blocks._block_spans(count, largest, threads)]
    assert [query for block in found for query in block] == list(range(count))
    assert all(0 < len(block) <= largest for block in found)


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
def test_a_naive_scan_in_parts_stays_within_n_jobs(n_jobs, monkeypatch, rng):
    """Queries for many blocks, each of which is large enough to share out."""
    monkeypatch.setattr(naive, "MIN_PART_VALUES", 1)
    monkeypatch.setattr(blocks, "MIN_THREADED_WORK", 0)
    monkeypatch.setattr(blocks, "MAX_BLOCK_VALUES", 3)
    scan, busy, counts = naive._scan, [], []

    def counted_scan(*arguments):
        busy.append(None)
        time.sleep(0.01)
        counts.append(len(busy))
        scan(*arguments)
        busy.pop()

    monkeypatch.setattr(naive, "_scan", counted_scan)
    Searcher(rng.random((300, 3)), n_jobs=n_jobs).nearest(rng.random((6, 3)), 1)
    assert len(counts) >= 6 * n_jobs
    assert max(counts) <= n_jobs

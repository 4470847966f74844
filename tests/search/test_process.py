"""Threads, forks, interrupts, pickles and the kernel cache."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
from cases import ALL, algorithm_of

import tonari
from tonari._utils import progress
from tonari._utils.workers import Workers
from tonari.search.collector import new_collector
from tonari.search.quantized.scan import Measure
from tonari.search.searcher import Searcher

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

SEARCH = """
import tonari
from tonari._numba import jit
with jit.on_first_compile(lambda: print("compiled")):
    print(tonari.Index([[0.0], [3.0]]).query([[1.0]], 2)[0].tolist())
"""


def run_python(code, **environment):
    variables = {name: value for name, value in (os.environ | environment).items() if value}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def package_copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(tonari.__file__).parent, tmp_path / "site/tonari", ignore=ignored)


@pytest.mark.parametrize("algorithm", ALL)
def test_many_threads_share_an_index_even_before_it_is_built(algorithm, rng):
    X, Q = rng.random((3000, 9)), rng.random((8, 300, 9))
    index = pickle.loads(pickle.dumps(tonari.Index(X, algorithm=algorithm)))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda block: index.query(block, 4), Q))
    for result, block in zip(found, Q, strict=True):
        reference.assert_same([part[:20] for part in result], reference.nearest(X, block[:20], 4))


def test_an_index_owns_its_rows_and_leaves_its_input_alone(rng):
    X, Q = rng.random((500, 4)), rng.random((50, 4))
    expected, before = reference.nearest(X, Q, 3, "cosine"), (X.copy(), Q.copy())
    index = tonari.Index(X, "cosine")
    index.query(Q, 3)
    np.testing.assert_equal((X, Q), before)
    X[:] = 0
    reference.assert_same(index.query(Q, 3), expected)
    assert len(pickle.dumps(index)) < X.nbytes + 500


def _search_in_child(index, X, results):
    assert Workers(2).run(abs, [-1, -2]) == [1, 2]
    results.put((index.query(X, 3)[1], tonari.Index(X, algorithm="projection").query(X, 3)[1]))


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_build_and_search(rng):
    X = rng.random((3000, 40))
    index = tonari.Index(X, algorithm="projection", n_jobs=2)
    expected, context = index.query(X, 3)[1], multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=_search_in_child, args=(index, X, results), daemon=True)
    Workers(2).run(abs, [-1, -2])  # these threads are still waiting for work at the fork
    child.start()
    np.testing.assert_equal(results.get(timeout=120), (expected, expected))
    child.join()


@posix_only
@pytest.mark.parametrize(
    "algorithm", ["naive", "brute", "projection", "kd_tree", "ball_tree", "sweep"]
)
def test_ctrl_c_abandons_a_block_midway(algorithm, monkeypatch, rng):
    """No screen can prune for such far queries, so a block would verify every row for each."""
    X = rng.standard_normal((100_000, 8)) * 1e-20
    searcher, Q = Searcher(X, algorithm=algorithm, n_jobs=1), rng.standard_normal((4000, 8))
    searcher.nearest(X[:1], 1)
    monkeypatch.setattr("tonari.search.cpu.blocks.MAX_BRIEF_WORK", 0)
    search, finished, blocks = (
        algorithm_of(searcher).search,
        threading.Event(),
        [],
    )

    def interrupted_search(queries, collector):
        signal.raise_signal(signal.SIGINT)  # on this thread, so that it wakes no other
        for _ in range(60_000):
            if collector.stop[0] or finished.wait(0.001):
                break
        search(queries, collector)
        blocks.append(collector.work[1])
        finished.set()

    monkeypatch.setattr(algorithm_of(searcher), "search", interrupted_search)
    with pytest.raises(KeyboardInterrupt):
        searcher.nearest(Q, 1)
    assert finished.wait(120)
    assert sum(blocks) < len(X)
    monkeypatch.undo()
    assert searcher.nearest(X[5:6], 1).indices.tolist() == [[5]]


def test_a_stopped_scan_lists_no_more_rows_than_it_has_room_for(rng):
    """Every row ties, so that the shortlists are full when the scan sees the stop."""
    X, Q = rng.choice([-1.0, 1.0], (20_000, 64)), np.zeros((8, 64))
    scan = algorithm_of(Searcher(X, algorithm="brute"))._full_screen.screen.get()
    collector = new_collector(len(Q), 1, stop=np.ones_like(Workers(1).stop))
    by = Measure(scan._verifier, Q, scan.reach)
    state = scan._new_state(by, scan._quantizer.quantize_queries(Q), collector)
    state.allowances[:] = len(X)
    scan._run(scan._screen, by.verifier, state, collector)
    assert state.room < state.listed.max() <= state.room + scan._panels.words.shape[2]


def test_ctrl_c_while_numba_is_imported_spoils_no_later_search():
    printed = run_python("""
        import signal, sys
        import numpy as np, tonari

        class Interrupting:
            def find_spec(self, name, *_):
                if name == "numba.core.analysis":
                    signal.raise_signal(signal.SIGINT)

        index = tonari.Index(np.arange(9.0)[:, None], algorithm="naive")
        sys.meta_path.insert(0, Interrupting())
        try:
            index.query([[2.2]], 1)
        except KeyboardInterrupt:
            print(index.query([[2.2]], 1)[1].item())
    """)
    assert printed == ["2"]


def test_a_process_outlasts_the_threads_that_a_fault_left_at_work():
    printed = run_python("""
        import threading
        from tonari._utils.workers import Workers

        meeting, caller = threading.Barrier(2, timeout=60), threading.current_thread()

        def work(_task):
            meeting.wait()
            if threading.get_ident() == caller.ident:
                raise KeyboardInterrupt
            caller.join()  # until Python begins to exit
            threading.Event().wait(0.5)
            print("ended")

        try:
            Workers(2).share(work, range(2))
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert printed == ["stopped", "ended"]


def test_a_helper_takes_the_next_job_if_it_comes_soon_and_otherwise_ends():
    printed = run_python("""
        import threading, time
        from tonari._utils import helper_threads as helpers
        from tonari._utils.workers import Workers

        memory, idle = threading.local(), helpers.HELPERS.idle

        def count_jobs(patience):
            helpers.IDLE_SECONDS, memory.jobs = patience, getattr(memory, "jobs", 0) + 1
            return memory.jobs

        for patience, waiting in ((60, 1), (60, 1), (0.01, 0), (60, 1)):
            print(*Workers(1).run(count_jobs, [patience]))
            assert any(time.sleep(0.05) or len(idle) == waiting for _ in range(1000))
    """)
    assert printed == ["1", "2", "3", "1"]


def test_progress_counts_every_query(rng):
    seen = []
    with progress.watching(lambda done, total, _: seen.append((done, total))):
        tonari.Index(rng.random((500, 2))).query(rng.random((10_000, 2)), 1)
    assert len(seen) > 1
    assert seen == sorted(seen)
    assert seen[-1] == (10_000, 10_000)


@pytest.mark.slow
def test_the_cache_is_reused_until_a_callee_changes(package_copy, tmp_path):
    where = {"PYTHONPATH": str(package_copy.parent), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run_python(SEARCH, **where) == ["compiled", "[[1.0, 2.0]]"]
    assert run_python(SEARCH, **where) == ["[[1.0, 2.0]]"]
    callee = package_copy / "search/collector.py"
    order = "return distance < other_distance"
    callee.write_text(callee.read_text("utf-8").replace(order, order.replace("<", ">")), "utf-8")
    assert run_python(SEARCH, **where) == ["compiled", "[[2.0, 1.0]]"]


@pytest.mark.slow
def test_searching_needs_no_writable_folder(package_copy, tmp_path):
    # A file in a folder's place stops even root from writing there.
    for folder in [package_copy, *(path for path in package_copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    found = run_python(SEARCH, PYTHONPATH=str(package_copy.parent), **home)
    assert found == ["compiled", "[[1.0, 2.0]]"]
    assert not list(tmp_path.rglob("*.nbc"))

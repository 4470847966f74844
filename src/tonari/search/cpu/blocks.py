"""Splits queries into blocks, and spreads the blocks over threads."""

from collections.abc import Callable

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.workers import Workers, spans
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.engine import MAX_BLOCK_NEIGHBORS
from tonari.search.rows import Rows

MAX_BATCH_VALUES = 1 << 24  # queries are put in order this much at a time
MAX_BLOCK_VALUES = 1 << 20
# Work is counted in columns of distances. This much takes under a second with none skipped.
MAX_BRIEF_WORK = 1 << 31
MIN_THREADED_WORK = 1 << 26
MIN_TAPERED_ROUNDS, HALVINGS = 3, 3


def naive_work(queries: int, rows: Rows) -> float:
    """The work of measuring every row for so many queries."""
    return float(queries * (rows.values.size + 32 * rows.count) * rows.metric.cost)


def _block_spans(count: int, largest: int, threads: int) -> list[slice]:
    """Equal blocks, as many as keep every thread busy to the end.

    Threads drift apart over many rounds, so the last one then has ever smaller blocks.
    """
    rounds = -(-count // (largest * threads))
    size = -(-count // (rounds * threads))
    if threads == 1 or rounds < MIN_TAPERED_ROUNDS:
        return spans(count, size)
    blocks = spans((rounds - 1) * threads * size, size)
    for _ in range(HALVINGS - 1):
        size, start = -(-size // 2), blocks[-1].stop
        blocks += spans(min(start + threads * size, count), size, start)
    return blocks + spans(count, -(-size // 2), blocks[-1].stop)


def run_in_blocks(
    search: Callable[[Array, Table], None],
    queries: Table,
    k: int,
    rows: Rows,
    algorithm: Algorithm,
    workers: Workers,
) -> None:
    """Call `search(positions, queries[positions])` for blocks that cover the queries."""
    count, columns = queries.shape
    is_dense = not issparse(queries)
    stays_sparse = not is_dense and issparse(rows.values)
    width = 1 if stays_sparse else columns
    work = naive_work(count, rows)
    threads = 1 if work < MIN_THREADED_WORK or algorithm.is_threaded else workers.threads
    largest = max(1, min(algorithm.block_size, MAX_BLOCK_NEIGHBORS // k, MAX_BLOCK_VALUES // width))
    advance, searching = progress.reporter(count), Workers(threads, workers.stop)

    def search_block(positions: Array) -> int:
        is_plain = is_dense and queries.flags.carray  # `take` would copy any other array whole
        search(positions, queries.take(positions, axis=0) if is_plain else queries[positions])
        return len(positions)

    for batch in spans(count, max(largest, MAX_BATCH_VALUES // (width + 4))):
        order = algorithm.arrange(queries[batch], workers) if is_dense else None
        if order is None:
            order = np.arange(batch.stop - batch.start)
        positions = batch.start + order.astype(np.int64, copy=False)
        blocks = [positions[span] for span in _block_spans(len(positions), largest, threads)]
        # A user's function need not be thread-safe, and Ctrl-C reaches it on this thread.
        if rows.metric.is_python or work < MIN_THREADED_WORK:
            searching.run(search_block, blocks, is_brief=True, on_done=advance)
        elif naive_work(len(blocks[0]), rows) < MAX_BRIEF_WORK:
            searching.share(search_block, blocks, on_done=advance)
        else:
            searching.run(search_block, blocks, on_done=advance)

"""Divides the device's free memory between training rows and the work of a search."""

from typing import NamedTuple

from tonari.search.cuda.quantizer import width_for

MAX_WORKSPACE = 6 << 30
MAX_SHARD_ROWS = 1 << 22
MAX_BLOCK_QUERIES = 1 << 16
MAX_BLOCK_NEIGHBORS = 1 << 24  # they come back through page-locked memory
# Every row meets all of one pass's quantized queries, so these should stay in the device's cache.
MAX_PASS_BYTES = 1 << 24

# Peak bytes, with the temporaries that PyTorch makes.
ROW_EXTRA_BYTES = 48
GROUP_SCORE_BYTES = 20
SURVIVOR_BYTES = 64
NEIGHBOR_BYTES = 128


class Budget(NamedTuple):
    """How much of the device a search may use.

    A third of the workspace each goes to a block of queries, group scores and survivors.
    """

    columns: int
    workspace: int  # bytes
    shard_rows: int
    resident_rows: int  # the rest are sent to the device again for each block of queries

    def block_queries(self, k: int) -> int:
        """The most queries to put on the device at once."""
        fitting = self.workspace // 3 // (12 * width_for(self.columns) + NEIGHBOR_BYTES * k)
        return max(1, min(fitting, MAX_BLOCK_QUERIES, MAX_BLOCK_NEIGHBORS // k))

    def pass_queries(self, groups: int, room: int) -> int:
        """The most queries to screen in one pass over a shard's `groups` of rows."""
        fitting = self.workspace // 3 // (GROUP_SCORE_BYTES * groups)
        cached = MAX_PASS_BYTES // (2 * width_for(self.columns))
        return max(1, min(fitting, cached, self.verified_queries(room)))

    def verified_queries(self, room: int) -> int:
        """The most queries to verify at once, with `room` survivors each."""
        return max(1, self.workspace // 3 // (SURVIVOR_BYTES * room))


def plan(rows: int, columns: int, value_bytes: int, free: int) -> Budget:
    """Divide `free` bytes. `value_bytes` is 0 if the rows are on the device already."""
    workspace = min(free // 4, MAX_WORKSPACE)
    row_bytes = value_bytes * columns + 2 * width_for(columns) + ROW_EXTRA_BYTES
    spare = free - workspace - free // 8  # an eighth is for the allocator's waste
    # Even a query that every row of a shard survives must fit.
    largest = max(1, min(MAX_SHARD_ROWS, workspace // 3 // SURVIVOR_BYTES))
    if rows * row_bytes <= spare:
        return Budget(columns, workspace, -(-rows // -(-rows // largest)), rows)
    shard_rows = max(1, min(largest, workspace // row_bytes))
    return Budget(columns, workspace, shard_rows, spare // row_bytes - shard_rows)

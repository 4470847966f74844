"""Shares the card's free memory between training rows and the work of a search."""

from typing import NamedTuple

from tonari.search.cuda.codes import width_for

LARGEST_WORKSPACE = 6 << 30
LARGEST_SHARD = 1 << 22  # rows
LARGEST_BLOCK = 1 << 16  # queries
LARGEST_BLOCK_ENTRIES = 1 << 24  # its lists come back through page-locked memory
# Every row meets all the codes of one pass's queries, so these should stay in the card's cache.
PASS_CODE_BYTES = 1 << 24

# Peak bytes, with the temporaries that PyTorch makes.
ROW_EXTRA_BYTES = 48
GROUP_SCORE_BYTES = 20
SURVIVOR_BYTES = 64
LIST_ENTRY_BYTES = 128


class Budget(NamedTuple):
    """A third of the workspace each goes to a block of queries, group scores and survivors."""

    columns: int
    workspace: int  # bytes
    shard_rows: int
    resident_rows: int  # the rest are sent to the card again for each block of queries

    def block_queries(self, k: int) -> int:
        fitting = self.workspace // 3 // (12 * width_for(self.columns) + LIST_ENTRY_BYTES * k)
        return max(1, min(fitting, LARGEST_BLOCK, LARGEST_BLOCK_ENTRIES // k))

    def pass_queries(self, groups: int, room: int) -> int:
        fitting = self.workspace // 3 // (GROUP_SCORE_BYTES * groups)
        cached = PASS_CODE_BYTES // (2 * width_for(self.columns))
        return max(1, min(fitting, cached, self.verified_queries(room)))

    def verified_queries(self, room: int) -> int:
        return max(1, self.workspace // 3 // (SURVIVOR_BYTES * room))


def plan(rows: int, columns: int, value_bytes: int, free: int) -> Budget:
    """`value_bytes` is 0 if the rows' values are on the card already."""
    workspace = min(free // 4, LARGEST_WORKSPACE)
    row_bytes = value_bytes * columns + 2 * width_for(columns) + ROW_EXTRA_BYTES
    spare = free - workspace - free // 8  # an eighth is for the allocator's waste
    # Even a query that every row of a shard survives must fit.
    largest = max(1, min(LARGEST_SHARD, workspace // 3 // SURVIVOR_BYTES))
    if rows * row_bytes <= spare:
        return Budget(columns, workspace, -(-rows // -(-rows // largest)), rows)
    shard_rows = max(1, min(largest, workspace // row_bytes))
    return Budget(columns, workspace, shard_rows, spare // row_bytes - shard_rows)

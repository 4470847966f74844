"""Turns the rows that pass a screen into neighbors, and tightens each query's limit.

Rows that pass wait in a shortlist. A sharp screen, whose keys are nearly the distances, takes its
limit from the k-th key and verifies only at the end; a query for which that turns out too tight is
scanned again with proven limits. A loose screen verifies its best k as the shortlist grows, and
the rest in order of their keys, so that most are ruled out before their turn. A query that
would verify more than its allowance is left for a finer screen.
"""

import math
from typing import NamedTuple

from tonari._numba.jit import helper, inline, int64
from tonari._numba.scalars import is_set, lowest_bit
from tonari._utils.arrays import Array
from tonari.search import shortlist
from tonari.search.collector import NO_RADIUS, VERIFIED, Collector, needed, offer
from tonari.search.metrics.geometry import Reach, likely_radius, radius_for
from tonari.search.metrics.verifier import Verifier, distance, fetch_row, rows_ahead
from tonari.search.quantized.panels import ABSENT, ALWAYS_PASSES

NO_LIMIT = ABSENT - 1
SETTLE_STEP = 16
BOX_SLACK = 1 + 1e-5  # covers float32's rounding of a sum of up to 64 squares
# In place of the box limit of a query that is no longer scanned.
FINISHED, GIVEN_UP = -1, -2


class Screen(NamedTuple):
    """The constants that relate keys to distances."""

    reach: Reach
    is_squared: bool  # for the 2-norm, as opposed to the 1-norm or a product
    margin: float
    blur: float  # how much farther than its key shows a row is taken to be, until verified
    is_sharp: bool


class QueryState(NamedTuple):
    """One block of queries, with their limits and shortlists."""

    values: Array  # (queries, columns) float64
    words: Array  # (queries, depth); int16 values are negated, so that the tile subtracts
    sizes: Array
    to_keys: Array  # see `QuantizedQueries`
    leading: Array  # (box columns, padded queries) float32
    limits: Array  # (queries,) the largest key that passes
    box_limits: Array  # (padded queries,) float32; negative for a query that is not being scanned
    entries: Array  # (queries, room) shortlists
    spare: Array
    listed: Array  # (queries,) their lengths
    due: Array  # (queries,) the lengths past which they are next settled
    allowances: Array  # (queries,) how many more rows each may verify, besides those that it keeps
    room: int  # the most that `due` may be


@inline
def _key_limit(screen: Screen, size: float, radius: float) -> int:
    """The largest key of any row whose point is within `radius` of the query's."""
    length = radius + screen.margin
    limit = (length * length - size) / 2 if screen.is_squared else length + size
    return math.floor(max(min(limit + 1.0, NO_LIMIT), ALWAYS_PASSES))


@inline
def likely_limit(screen: Screen, size: float, key: int) -> int:
    """Guess a query's limit from its k-th smallest key."""
    length = math.sqrt(max(2.0 * key + 1.0 + size, 0.0)) if screen.is_squared else key + size
    return _key_limit(screen, size, likely_radius(screen.reach, length + screen.blur))


@inline
def limit_within(screen: Screen, state: QueryState, query: int, farthest: float) -> int:
    """The limit that passes every row whose one distance is at most `farthest`."""
    radius = radius_for(screen.reach, farthest)
    if len(state.to_keys):
        radius = radius * state.to_keys[query, 0] + state.to_keys[query, 1]
    return _key_limit(screen, state.sizes[query], radius)


@inline
def proven_limit(screen: Screen, state: QueryState, collector: Collector, query: int) -> int:
    """The limit that follows from the query's verified neighbors."""
    return limit_within(screen, state, query, needed(collector, query))


@inline
def lower_limit(state: QueryState, query: int, limit: int) -> None:
    state.limits[query] = limit = min(limit, state.limits[query])
    squared_length = 2.0 * limit + 1.0 + state.sizes[query]
    state.box_limits[query] = max(squared_length, 0.0) * BOX_SLACK


@inline
def _row_of(order: Array, packed: int) -> int:
    slot = shortlist.slot_of(packed)
    return int64(order[slot]) if len(order) else slot


@inline
def _verify(
    order: Array,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    query: int,
    entries: Array,
) -> None:
    ahead = rows_ahead(verifier)
    for at in range(-ahead, len(entries)):
        if at + ahead < len(entries):
            fetch_row(verifier, _row_of(order, entries[at + ahead]))
        if at >= 0 and not is_set(collector.stop):
            row = _row_of(order, entries[at])
            offer(collector, query, distance(verifier, state.values, query, row), row)
    collector.work[VERIFIED] += len(entries)


@inline
def _settle_one(
    screen: Screen,
    order: Array,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    query: int,
    max_left: int,
) -> None:
    entries, listed, k = state.entries[query], state.listed[query], collector.rows.shape[1]
    batch = k if collector.radius == NO_RADIUS and not screen.is_sharp else listed
    if screen.is_sharp and listed >= k:
        kth = shortlist.kth_key(entries, state.spare, listed, k)
        lower_limit(state, query, likely_limit(screen, state.sizes[query], kth))
        listed = shortlist.keep_within(entries, k, k, listed, state.limits[query])

    must_verify = not screen.is_sharp
    while listed > max_left or must_verify:
        if batch < listed:
            shortlist.kth_key(entries, state.spare, listed, batch)
        batch = min(batch, listed)
        is_charged = collector.radius == NO_RADIUS  # within a radius, the batch may all be kept
        if state.allowances[query] + collector.counts[query] < batch * is_charged:
            state.limits[query], state.box_limits[query] = -ABSENT, GIVEN_UP
            return
        state.allowances[query] -= batch
        _verify(order, verifier, state, collector, query, entries[:batch])
        if is_set(collector.stop):
            return
        lower_limit(state, query, proven_limit(screen, state, collector, query))
        listed = shortlist.keep_within(entries, int64(0), batch, listed, state.limits[query])
        must_verify, batch = False, max(batch, listed // 4)
    state.listed[query] = listed
    state.due[query] = min(2 * listed + k + SETTLE_STEP, state.room)


@helper
def settle(
    screen: Screen,
    order: Array,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    queries: tuple[int, int],
    max_left: int,
) -> None:
    """Tighten limits, and verify each query's best entries until at most `max_left` wait.

    It takes a range of queries, since passing so many arrays takes as long as a few distances.
    """
    for query in range(*queries):
        if state.box_limits[query] >= 0:
            _settle_one(screen, order, verifier, state, collector, query, max_left)


@inline
def list_passing(state: QueryState, query: int, keys: Array, passing: int, first_slot: int) -> None:
    entries, listed = state.entries[query], state.listed[query]
    while passing:
        lane = lowest_bit(passing)
        passing &= passing - 1
        entries[listed] = shortlist.entry(keys[lane], first_slot + lane)
        listed += 1
    state.listed[query] = listed

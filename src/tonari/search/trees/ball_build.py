"""Builds the ball tree, a level at a time, by splitting each cluster in two around two means."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64, kernel
from tonari._numba.scalars import float_to_bits, is_set
from tonari._utils.arrays import Array
from tonari._utils.workers import THREAD_VALUES, Workers, spans
from tonari.search import shortlist
from tonari.search.metrics.geometry import ROOT
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows
from tonari.search.trees.splitting import GOLDEN_STEP

SAMPLE_SIZE = 32
MEANS_ROUNDS = 2
MAX_IMBALANCE = 8  # each half gets at least one row in this many, which bounds the depth


class ClusterTree(NamedTuple):
    """A ball tree: a binary tree of clusters, each with a centre and a radius."""

    order: Array  # (rows,) int64: the row in each slot
    to_centre: Array  # (rows,) the length from each slot to its leaf's centre
    spans: Array  # (nodes, 2) int64: first slot, and the one past the last
    centres: Array  # (nodes, columns) float64
    radii: Array  # (nodes,) the length to the farthest row
    first_child: Array  # (nodes,) int64: the other child follows it; −1 for a leaf


class Ruler(NamedTuple):
    """Turns distances into lengths, and covers the rounding of the three sides of a triangle."""

    takes_root: bool
    slack: float
    pad: float


def ruler_for(metric: Metric) -> Ruler:
    """Make the `Ruler` of a metric that obeys the triangle inequality."""
    assert metric.rounding is not None
    curve, pad, relative = metric.rounding
    return Ruler(curve == ROOT, 1 + 4 * relative, 4 * (math.sqrt(pad) if curve == ROOT else pad))


@inline
def length_of(ruler: Ruler, found: float) -> float:
    """Convert a distance to a length. An undefined one is infinite."""
    if math.isnan(found):
        return math.inf
    return math.sqrt(found) if ruler.takes_root else found


@helper
def _set_to_mean(values: Array, members: Array, is_discrete: bool, mean: Array) -> None:
    """Average some rows. Categories are rounded, since their mean would differ from every row."""
    fraction = 1 / len(members)
    for j in range(len(mean)):
        mean[j] = 0.0
    for member in members:
        row = values[member]
        for j in range(len(mean)):
            mean[j] += row[j] * fraction
    if is_discrete:
        for j in range(len(mean)):
            mean[j] = np.rint(mean[j])


@helper
def _preference(verifier: Verifier, means: Array, row: int) -> float:
    """How much farther a row is from the first mean than from the second."""
    return distance(verifier, means, int64(0), row) - distance(verifier, means, int64(1), row)


@inline
def _find_two_means(
    values: Array,
    verifier: Verifier,
    members: Array,
    is_discrete: bool,
    means: Array,
    sample: Array,
) -> None:
    """Start from two rows of a sample that are far apart, and take a few steps of k-means."""
    for draw in range(len(sample)):
        sample[draw] = members[(draw * GOLDEN_STEP & 0xFFFFFFFF) * len(members) >> 32]
    _set_to_mean(values, sample[:1], is_discrete, means[1])
    for side in range(2):
        farthest, longest = 0, -1.0
        for draw in range(len(sample)):
            found = distance(verifier, means, 1 - side, sample[draw])
            if found > longest:
                farthest, longest = draw, found
        _set_to_mean(values, sample[farthest : farthest + 1], is_discrete, means[side])
    for _ in range(MEANS_ROUNDS):
        cut = 0
        for draw in range(len(sample)):
            if _preference(verifier, means, sample[draw]) < 0:
                sample[cut], sample[draw] = sample[draw], sample[cut]
                cut += 1
        if 0 < cut < len(sample):
            _set_to_mean(values, sample[:cut], is_discrete, means[0])
            _set_to_mean(values, sample[cut:], is_discrete, means[1])


@inline
def _split(verifier: Verifier, members: Array, means: Array, entries: Array, spare: Array) -> int:
    """Put first the rows that prefer the first mean. Returns how many went to that side."""
    count, cut = len(members), 0
    for at in range(count):
        key = float_to_bits(_preference(verifier, means, members[at]))
        cut += key < 0
        entries[at] = shortlist.entry(key ^ 0x7FFFFFFF if key < 0 else key, members[at])
    least = max(1, count // MAX_IMBALANCE)
    cut = min(max(cut, least), count - least)
    shortlist.kth_key(entries, spare, count, cut)
    for at in range(count):
        members[at] = shortlist.slot_of(entries[at])
    return cut


@kernel
def _grow(
    values: Array,
    verifier: Verifier,
    ruler: Ruler,
    is_discrete: bool,
    leaf_size: int,
    level: ClusterTree,
    scratch: tuple[Array, Array, Array, Array],
    stop_flag: Array,
) -> None:
    """Measure some clusters and split the large ones. `first_child` gets the slot of each cut."""
    means, sample, entries, spare = scratch
    for node in range(len(level.spans)):
        start, stop = level.spans[node, 0], level.spans[node, 1]
        members, radius = level.order[start:stop], 0.0
        _set_to_mean(values, members, is_discrete, level.centres[node])
        for slot in range(start, stop):
            if is_set(stop_flag):
                return
            found = distance(verifier, level.centres, node, level.order[slot])
            level.to_centre[slot] = length_of(ruler, found)
            radius = max(radius, level.to_centre[slot])
        level.radii[node], level.first_child[node] = radius, -1
        if len(members) > leaf_size:
            _find_two_means(values, verifier, members, is_discrete, means, sample)
            level.first_child[node] = start + _split(verifier, members, means, entries, spare)


def _grow_level(rows: Rows, leaf_size: int, level: ClusterTree, workers: Workers) -> None:
    metric, verifier = rows.metric, rows.verifier()
    sizes = level.spans[:, 1] - level.spans[:, 0]

    def grow(some: slice) -> None:
        entries, spare = shortlist.new_shortlists(1, int(sizes[some].max()))
        scratch = np.empty((2, rows.columns)), np.empty(SAMPLE_SIZE, np.int64), entries[0], spare
        part = ClusterTree(level.order, level.to_centre, *(field[some] for field in level[2:]))
        options = ruler_for(metric), metric.is_discrete, leaf_size
        _grow(rows.values, verifier, *options, part, scratch, workers.stop)

    tasks = spans(len(sizes), -(-len(sizes) // (4 * workers.threads)))
    workers.run(grow, tasks, is_brief=sizes.sum() * rows.columns * metric.cost < THREAD_VALUES / 8)


def build_clusters(rows: Rows, leaf_size: int, workers: Workers) -> tuple[ClusterTree, int]:
    """Return the tree, with nodes numbered level by level, and its depth."""
    order, to_centre = np.arange(rows.count), np.empty(rows.count)
    levels: list[ClusterTree] = []
    clusters, numbered = np.array([[0, rows.count]]), 0
    while count := len(clusters):
        centres, cuts = np.empty((count, rows.columns)), np.empty(count, np.int64)
        levels.append(ClusterTree(order, to_centre, clusters, centres, np.empty(count), cuts))
        _grow_level(rows, leaf_size, levels[-1], workers)
        is_split = cuts >= 0
        (starts, stops), middles = clusters[is_split].T, cuts[is_split]
        clusters = np.column_stack([starts, middles, middles, stops]).reshape(-1, 2)
        numbered += count
        cuts[is_split] = numbered + np.arange(0, len(clusters), 2)
    by_node = (
        np.concatenate(field) for field in zip(*(level[2:] for level in levels), strict=True)
    )
    return ClusterTree(order, to_centre, *by_node), len(levels)

"""From neighbour lists to decisions. Classes are numbers here, in their labels' order."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.lots import LOT_RANGE

Weighting: TypeAlias = str | Callable[[Array], Any] | None

WEIGHTINGS = ("uniform", "distance", "softmax")
TIE_RULES = ("smallest", "nearest", "random", "reject")
_SMALLEST, _NEAREST, _RANDOM, _REJECT = range(4)
# Where several reasons hold, the earliest is given.
REASONS = ("", "distance", "no votes", "tie", "confidence")
ACCEPTED, TOO_FAR, NO_VOTES, TIED, UNSURE = range(5)
REJECTED = -1  # in place of a class number
# Anything nearer counts as distance 0, so that sums of 1 / distance cannot overflow.
TOUCHING = 1e-280
# Less than a vote for any class number, and exact in float64 beside up to _MAX_HEADS votes.
_HANDICAP, _MAX_HEADS = 2.0**-31, 1 << 22
_LEHMER_FACTOR = 48271  # steps from one random lot to the next


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Rule:
    """How neighbours vote and when a query is rejected; see `KNeighborsClassifier`."""

    weights: Weighting = "uniform"
    temperature: float = 0.07
    ties: str = "smallest"
    reject_distance: float | None = None
    reject_confidence: float | None = None

    def __post_init__(self) -> None:
        is_named = isinstance(self.weights, str) and self.weights in WEIGHTINGS
        if not (is_named or self.weights is None or callable(self.weights)):
            raise ValueError(
                f"weights is {self.weights!r}; use {', '.join(WEIGHTINGS)} or a callable."
            )
        if not (_is_number(self.temperature) and 0 < self.temperature < math.inf):
            raise ValueError(f"temperature is {self.temperature!r}; use a finite number above 0.")
        checks.check_choice("ties", self.ties, TIE_RULES)
        if self.reject_distance is not None:
            checks.check_not_negative("reject_distance", self.reject_distance, allow_infinity=True)
        share = self.reject_confidence
        if share is not None and not (_is_number(share) and 0 <= share <= 1):
            raise ValueError(f"reject_confidence is {share!r}; use a share from 0 to 1, or None.")

    @property
    def can_reject(self) -> bool:
        limits = self.reject_distance, self.reject_confidence
        return self.ties == "reject" or limits != (None, None)


class Voters(NamedTuple):
    """The training rows, as far as voting knows them."""

    classes: Array  # (rows,) int32
    class_count: int
    factors: Array | None = None  # (classes,) float64: each class's votes are multiplied by this
    sizes: Array | None = None  # (classes,) int64: to balance the classes, divided by this


class Ballots(NamedTuple):
    """The neighbour lists of some queries."""

    queries: Array  # their numbers
    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64
    is_left_out: bool = False  # each query is the training row of that number, which has no vote
    lots: Array | None = None  # (queries,) int64, from `draw_lots`; only random ties need them


class Votes(NamedTuple):
    winners: Array  # int32; for a rejected query, the class that would have won
    confidence: Array  # float64: the winner's share of the vote
    reasons: Array  # uint8: ACCEPTED, or another place in REASONS

    @classmethod
    def empty(cls, *shape: int) -> "Votes":
        return cls(np.empty(shape, np.int32), np.empty(shape), np.empty(shape, np.uint8))

    def choices(self) -> Array:
        """The winners, with REJECTED in place of those that do not stand."""
        if not self.reasons.any():
            return self.winners
        return np.where(self.reasons == ACCEPTED, self.winners, REJECTED)


def _inverse(distances: Array) -> Array:
    """1 / distance, except that rows at distance 0 alone vote. Undefined distances get no vote."""
    with np.errstate(divide="ignore", over="ignore"):
        weights: Array = 1 / distances
    touches = np.flatnonzero(distances[:, 0] < TOUCHING)
    weights[touches] = distances[touches] < TOUCHING
    return _without_undefined(weights)


def _softmax(distances: Array, temperature: float) -> Array:
    """Measured from the nearest row, whose weight is 1 however far it is."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return _without_undefined(np.exp((distances[:, :1] - distances) / temperature))


def _without_undefined(weights: Array) -> Array:
    if np.isnan(weights[:, -1]).any():  # undefined distances sort last
        weights[np.isnan(weights)] = 0
    return weights


def _from_callable(weighting: Callable[[Array], Any], ballots: Ballots) -> Array:
    distances = ballots.distances
    weights = np.array(weighting(distances.copy()), np.float64, order="C")
    if weights.shape == (1, distances.shape[1]):  # by rank
        weights = weights.repeat(len(distances), axis=0)
    if weights.shape != distances.shape:
        raise ValueError(
            f"The weights function returned shape {weights.shape}; "
            f"it must return one weight per distance, {distances.shape}."
        )
    for query, at in np.argwhere(~(weights >= 0))[:1]:
        raise ValueError(
            f"The weights function returned {weights[query, at]} for the distance "
            f"{distances[query, at]} of query {ballots.queries[query]}; "
            "weights must be at least 0."
        )
    # As with 1 / distance for a row that is the query: infinite weights alone vote.
    is_decided = np.isinf(weights).any(axis=1)
    weights[is_decided] = np.isinf(weights[is_decided])
    return weights


# Stand-ins for the kernel's optional arrays. With None, each mix of options would compile anew.
_NO_TABLE, _NO_FLOATS, _NO_INTEGERS = np.empty((0, 0)), np.empty(0), np.empty(0, np.int64)


def _weights(rule: Rule, ballots: Ballots) -> Array:
    if callable(rule.weights):
        return _from_callable(rule.weights, ballots)
    if rule.weights == "distance":
        return _inverse(ballots.distances)
    if rule.weights == "softmax":
        return _softmax(ballots.distances, rule.temperature)
    return _NO_TABLE


@kernel
def _count(
    lists: Array,
    weights: Array,
    ks: Array,
    factors: Array,
    sizes: Array,
    left_out: Array,
    ties: int,
    lots: Array,
    totals: Array,
    last_query: Array,
    running: Array,
    winners: Array,
    confidence: Array,
    reasons: Array,
    shares: Array,
) -> None:
    """Add up each list of classes in order, and declare a result on reaching each of `ks`.

    `running` lists the classes met so far, nearest first, so nothing is done for the others.
    """
    for query in range(lists.shape[0]):
        own = left_out[query] if left_out.size else -1
        met = start = 0
        for step in range(ks.size):
            for at in range(start, ks[step]):
                voted = lists[query, at]
                is_new = last_query[voted] != query
                weight = weights[query, at] if weights.size else 1.0
                totals[voted] = weight if is_new else totals[voted] + weight
                last_query[voted] = query
                running[met] = voted
                met += is_new
            start = ks[step]

            winner, most, whole, level = running[0], -1.0, 0.0, 0
            lot = lots[query] if lots.size else 0
            for place in range(met):
                voted = running[place]
                score = totals[voted]
                if factors.size:
                    score *= factors[voted]
                if sizes.size:
                    # One rounding, of a ratio of whole numbers, keeps equal votes equal.
                    score *= sizes[running[0]] - (running[0] == own)
                    score /= sizes[voted] - (voted == own)
                if shares.size:
                    shares[query, voted] = score
                whole += score
                if score == most:
                    level += 1
                    if ties == _RANDOM:
                        # Taking over with chance 1 / level leaves all tied classes equally likely.
                        takes_over = lot % level == 0
                        lot = lot * _LEHMER_FACTOR % LOT_RANGE
                    else:
                        takes_over = ties != _NEAREST and voted < winner
                    winner = voted if takes_over else winner
                else:
                    is_ahead = score > most
                    winner = voted if is_ahead else winner
                    level = 1 if is_ahead else level
                    most = score if is_ahead else most
            winners[query, step] = winner
            confidence[query, step] = most / whole if whole else 0.0
            is_tied = (ties == _REJECT) & (level > 1)
            reasons[query, step] = TIED * is_tied if whole else NO_VOTES
            if shares.size and whole:
                for place in range(met):
                    shares[query, running[place]] /= whole


@kernel
def _count_heads(
    lists: Array, ks: Array, standings: Array, winners: Array, confidence: Array
) -> None:
    """`_count` for equal weights and ties to the smallest class, with no branch on the labels.

    A class's standing is its votes less a handicap that grows with its number, so the greatest
    wins. It is a float because LLVM turns the maximum of integers into a branch.
    """
    for query in range(lists.shape[0]):
        best, start = 0.0, 0
        for step in range(ks.size):
            for at in range(start, ks[step]):
                voted = lists[query, at]
                standing = standings[voted] + 1.0
                standings[voted] = standing
                best = standing if standing > best else best
            start = ks[step]
            votes = np.ceil(best)
            winners[query, step] = (votes - best) / _HANDICAP
            confidence[query, step] = votes / start
        for at in range(start):
            voted = lists[query, at]
            standings[voted] = -voted * _HANDICAP


def _tally(rule: Rule, voters: Voters, ballots: Ballots, ks: Array, shares: Array) -> Votes:
    votes = Votes.empty(len(ballots.indices), len(ks))
    # In a pass of its own, the lookup's cache misses overlap; inside the kernels they do not.
    lists, weights = voters.classes.take(ballots.indices, mode="clip"), _weights(rule, ballots)
    is_weighted = weights.size or voters.factors is not None or voters.sizes is not None
    if rule.ties == "smallest" and not is_weighted and not shares.size and ks[-1] < _MAX_HEADS:
        standings = np.arange(voters.class_count) * -_HANDICAP
        _count_heads(lists, ks, standings, votes.winners, votes.confidence)
        votes.reasons.fill(ACCEPTED)
        return votes
    if rule.ties == "random" and ballots.lots is None:
        raise ValueError("Random ties need ballots with lots; see draw_lots.")
    _count(
        lists,
        weights,
        ks,
        _NO_FLOATS if voters.factors is None else voters.factors,
        _NO_INTEGERS if voters.sizes is None else voters.sizes,
        voters.classes[ballots.queries if ballots.is_left_out else _NO_INTEGERS],
        TIE_RULES.index(rule.ties),
        _NO_INTEGERS if ballots.lots is None else ballots.lots,
        np.empty(voters.class_count),
        np.full(voters.class_count, -1),
        np.empty(ks[-1] + 1, np.int32),
        *votes,
        shares,
    )
    return votes


def _run(rule: Rule, voters: Voters, ballots: Ballots, ks: Array, shares: Array) -> Votes:
    votes = _tally(rule, voters, ballots, ks, shares)
    if not rule.can_reject and votes.reasons.any():
        query = ballots.queries[votes.reasons.any(axis=1).argmax()]
        raise ValueError(
            f"All neighbors of query {query} are getting zero weights, so there is no vote. "
            "Use weights that stay above 0, or turn on a reject rule, such as reject_confidence=0."
        )
    if rule.reject_confidence is not None:
        is_unsure = votes.confidence < rule.reject_confidence
        votes.reasons[is_unsure & (votes.reasons == ACCEPTED)] = UNSURE
    if rule.reject_distance is not None:
        votes.reasons[~(ballots.distances[:, 0] < rule.reject_distance)] = TOO_FAR
    return votes


def vote(rule: Rule, voters: Voters, ballots: Ballots) -> Votes:
    """The vote of each whole list. Each field has shape (queries,)."""
    votes = _run(rule, voters, ballots, np.array(ballots.indices.shape[1:]), _NO_TABLE)
    return Votes(*(field[:, 0] for field in votes))


def vote_at(ks: Array, rule: Rule, voters: Voters, ballots: Ballots) -> Votes:
    """The vote of each list's first k rows, for rising `ks`: (queries, len(ks))."""
    if not callable(rule.weights):
        return _run(rule, voters, ballots, ks, _NO_TABLE)
    # A user's weights may depend on the whole list, so they are found anew for each k.
    each = [vote(rule, voters, shortened(ballots, k)) for k in ks]
    return Votes(*(np.column_stack(field) for field in zip(*each, strict=True)))


def shortened(ballots: Ballots, k: int) -> Ballots:
    return ballots._replace(distances=ballots.distances[:, :k], indices=ballots.indices[:, :k])


def shares(rule: Rule, voters: Voters, ballots: Ballots) -> Array:
    """Each class's share of the vote, (queries, classes); equal shares where nobody votes."""
    found = np.zeros((len(ballots.indices), voters.class_count))
    votes = _run(rule, voters, ballots, np.array(ballots.indices.shape[1:]), found)
    found[votes.confidence[:, 0] == 0] = 1 / voters.class_count
    return found

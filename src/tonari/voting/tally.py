"""Counts the votes of neighbors, and applies the reject rules."""

from typing import NamedTuple

import numpy as np

from tonari._numba.handover import Handover
from tonari._utils.arrays import Array
from tonari._utils.workers import spans
from tonari.voting import calibration_curve, kernels, numpy_tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import TIE_RULES, Rule
from tonari.voting.weights import WEIGHT_FUNCTIONS, from_callable

# Where several reasons to reject hold, the earliest is given.
REASONS = ("", "distance", "no votes", "tie", "confidence", "cost")
ACCEPTED, TOO_FAR, NO_VOTES, TIED, UNSURE, TOO_COSTLY = range(6)
# In place of a class index: for a rejected query, and for a label that no training row has.
REJECTED, UNSEEN = -1, -2

# Stand-ins for the kernel's optional arrays. With None, each mix of options would compile anew.
_NO_TABLE, _NO_FLOATS = np.empty((0, 0)), np.empty(0)
_NO_INTEGERS, _NO_CLASSES = np.empty(0, np.int64), np.empty(0, np.int32)

MAX_VOTES_AT_ONCE = 1 << 18  # their weights and classes stay in the cache
HANDOVER = Handover(patience=1.5)


class Voters(NamedTuple):
    """The classes of the training rows, and the weights of the classes and of the rows."""

    class_indices: Array  # (rows,) int32
    class_count: int
    factors: Array | None = None  # (classes,) float64: each class's votes are multiplied by this
    sizes: Array | None = None  # (classes,) int64: to balance the classes, divided by this
    row_weights: Array | None = None  # (rows,) float64: each row's vote is multiplied by this

    def vote_factors(self) -> Array | None:
        """What each class's votes are multiplied by, whether the user gave it or it balances."""
        return self.factors if self.sizes is None else 1 / self.sizes.clip(min=1)

    def factors_of(self, rows: Array) -> Array:
        """What the votes of these rows are multiplied by, for their class and for themselves."""
        by_class, by_row = self.vote_factors(), self.row_weights
        found = np.ones(rows.shape) if by_class is None else by_class[self.class_indices[rows]]
        return np.asarray(found if by_row is None else found * by_row[rows])


class Votes(NamedTuple):
    """The result of each query's vote."""

    winners: Array  # int32; for a rejected query, the class that would have won
    confidence: Array  # float64: the winner's probability
    reasons: Array  # uint8: ACCEPTED, or another position in REASONS

    def choices(self) -> Array:
        """The winners, with REJECTED in place of those that do not stand."""
        if not self.reasons.any():
            return self.winners
        return np.where(self.reasons == ACCEPTED, self.winners, REJECTED)


def weights_of(rule: Rule, neighbors: Neighbors) -> Array | None:
    """Each neighbor's weight by its distance, or None if all are equal."""
    if callable(rule.weights):
        return from_callable(rule.weights, neighbors.distances, neighbors.queries)
    weights = WEIGHT_FUNCTIONS[rule.weights or "uniform"](neighbors.distances, rule.temperature)
    if weights is None and neighbors.is_blank is not None:  # the others give NaN no weight
        return np.where(neighbors.indices < 0, 0.0, 1.0)
    return weights


def _inputs(rule: Rule, voters: Voters, neighbors: Neighbors, truth: Array) -> kernels.Inputs:
    weights, tied, by_row = weights_of(rule, neighbors), neighbors.tied, voters.row_weights
    assert rule.shares_ties == (tied is not None)
    assert rule.ties != "random" or neighbors.tie_keys is not None
    return kernels.Inputs(
        # In a pass of its own, the lookup's cache misses overlap; inside the kernel they do not.
        voters.class_indices.take(neighbors.indices, mode="clip"),
        _NO_TABLE if weights is None else weights,
        _NO_TABLE if by_row is None else by_row.take(neighbors.indices, mode="clip"),
        _NO_TABLE if tied is None else np.ascontiguousarray(neighbors.distances),
        _NO_INTEGERS if tied is None else tied.indptr.astype(np.int64),
        _NO_CLASSES if tied is None else voters.class_indices[tied.indices],
        _NO_FLOATS if tied is None else tied.data,
        _NO_FLOATS if tied is None or by_row is None else by_row[tied.indices],
        _NO_FLOATS if voters.factors is None else voters.factors,
        _NO_INTEGERS if voters.sizes is None else voters.sizes,
        voters.class_indices[neighbors.queries] if neighbors.is_left_out else _NO_CLASSES,
        _NO_INTEGERS if neighbors.tie_keys is None else neighbors.tie_keys,
        TIE_RULES.index(rule.ties),
        truth,
    )


def count(
    ks: Array,
    rule: Rule,
    voters: Voters,
    neighbors: Neighbors,
    *,
    truth: Array = _NO_CLASSES,
    probabilities: Array = _NO_TABLE,
) -> kernels.Outputs:
    """Count the first k votes for each of the rising `ks`, with no prior and no reject rule."""
    shape, classes = (len(neighbors.indices), len(ks)), voters.class_count
    outputs = kernels.Outputs(
        np.empty(shape, np.int32),
        np.empty(shape),
        np.empty(shape, np.int32),
        np.empty(shape) if truth.size else _NO_TABLE,
        probabilities,
    )
    if shape[0]:
        totals = np.empty(classes, np.int32), np.full(classes, -1), *np.empty((3, classes))
        inputs = _inputs(rule, voters, neighbors, truth)
        if not HANDOVER.ran(
            lambda: kernels.count_votes(inputs, ks, kernels.Totals(*totals), outputs),
            lambda: numpy_tally.counting_seconds(inputs, classes),
        ):
            numpy_tally.count_votes(inputs, ks, classes, outputs)
    return outputs


def _count_equal(ks: Array, voters: Voters, neighbors: Neighbors) -> Votes | None:
    """The quickest count, or None if its kernel is not worth compiling yet."""
    shape = len(neighbors.indices), len(ks)
    votes = Votes(np.empty(shape, np.int32), np.empty(shape), np.zeros(shape, np.uint8))
    classes = voters.class_indices.take(neighbors.indices, mode="clip")
    standings = np.arange(voters.class_count) * -kernels.HANDICAP
    is_counted = HANDOVER.ran(
        lambda: kernels.count_equal_votes(classes, ks, standings, votes.winners, votes.confidence),
        lambda: numpy_tally.seconds(classes.shape, voters.class_count),
    )
    return votes if is_counted else None


def no_votes(query: int, remedy: str = "") -> ValueError:
    return ValueError(
        f"All neighbors of query {query} are getting zero weights, so there is no vote. Use "
        f"weights that stay above 0{remedy}."
    )


def _checked_votes(counted: kernels.Outputs, rule: Rule, neighbors: Neighbors) -> Votes:
    reasons = np.zeros(counted.winners.shape, np.uint8)
    if rule.ties == "reject":
        reasons[counted.leaders > 1] = TIED
    if not counted.confidence.all():
        reasons[counted.confidence == 0] = NO_VOTES
        is_blank = False if neighbors.is_blank is None else neighbors.is_blank
        if not rule.can_reject and (is_silent := reasons.any(axis=1) > is_blank).any():
            remedy = ", or turn on a reject rule, such as reject_confidence=0"
            raise no_votes(neighbors.queries[is_silent.argmax()], remedy)
    return Votes(counted.winners, counted.confidence, reasons)


def with_prior(probabilities: Array, prior: float, class_count: int) -> Array:
    return probabilities * (1 - prior) + prior / class_count if prior else probabilities


def _calibrated(
    rule: Rule, voters: Voters, neighbors: Neighbors, parts: Array, of_classes: Array
) -> Array:
    """The probabilities of some classes, (queries, any), from their parts of the vote."""
    found = with_prior(parts, rule.prior, voters.class_count)
    if rule.curve is None or voters.class_count != 2:
        return found
    bent = calibration_curve.bent(rule.curve, found, of_classes == 1)
    is_corrected = neighbors.is_corrected
    return bent if is_corrected is None else np.where(is_corrected[:, None], found, bent)


def _vote_in_one_pass(ks: Array, rule: Rule, voters: Voters, neighbors: Neighbors) -> Votes:
    scales = voters.factors, voters.sizes, voters.row_weights, neighbors.is_blank
    is_equal = rule.weights in (None, "uniform") and all(each is None for each in scales)
    is_plain = is_equal and rule.ties == "smallest" and not rule.shares_ties
    votes = (
        _count_equal(ks, voters, neighbors)
        if is_plain and ks[-1] < kernels.MAX_EQUAL_VOTES
        else None
    )
    winners, confidence, reasons = votes or _checked_votes(
        count(ks, rule, voters, neighbors), rule, neighbors
    )
    confidence = _calibrated(rule, voters, neighbors, confidence, winners)
    if rule.curve is not None and voters.class_count == 2:
        is_overturned = (confidence < 0.5) & (reasons != NO_VOTES)
        winners[is_overturned] = 1 - winners[is_overturned]
        confidence[is_overturned] = 1 - confidence[is_overturned]
    if rule.reject_confidence is not None:
        reasons[(confidence < rule.reject_confidence) & (reasons == ACCEPTED)] = UNSURE
    if rule.reject_distance is not None:
        reasons[~(neighbors.distances[:, 0] < rule.reject_distance)] = TOO_FAR
    if neighbors.is_corrected is not None:
        reasons[neighbors.is_corrected[:, None] & (reasons != NO_VOTES)] = ACCEPTED
    return Votes(winners, confidence, reasons)


def vote(rule: Rule, voters: Voters, neighbors: Neighbors) -> Votes:
    """The vote of all of each query's neighbors. Each field has shape (queries,)."""
    count, k = neighbors.indices.shape
    if count > (size := 1 + MAX_VOTES_AT_ONCE // k) and not callable(rule.weights):
        pieces = (vote(rule, voters, neighbors.take(span)) for span in spans(count, size))
        return Votes(*map(np.concatenate, zip(*pieces, strict=True)))
    votes = _vote_in_one_pass(np.array([k]), rule, voters, neighbors)
    return Votes(*(field[:, 0] for field in votes))


def vote_at(ks: Array, rule: Rule, voters: Voters, neighbors: Neighbors) -> Votes:
    """The vote of each query's first k neighbors, for rising `ks`: (queries, len(ks))."""
    if not callable(rule.weights):
        return _vote_in_one_pass(ks, rule, voters, neighbors)
    # A user's weights may depend on all k distances, so they are found anew for each k.
    each = [vote(rule, voters, neighbors.first(k)) for k in ks]
    return Votes(*(np.column_stack(field) for field in zip(*each, strict=True)))


def probabilities(rule: Rule, voters: Voters, neighbors: Neighbors) -> Array:
    """Each class's part of the vote, (queries, classes); equal parts where nobody votes."""
    found = np.zeros((len(neighbors.indices), voters.class_count))
    ks = np.array(neighbors.indices.shape[1:])
    counted = count(ks, rule, voters, neighbors, probabilities=found)
    is_silent = _checked_votes(counted, rule, neighbors).reasons[:, 0] == NO_VOTES
    found[is_silent] = 1 / voters.class_count
    return _calibrated(rule, voters, neighbors, found, np.arange(voters.class_count))


def true_probabilities(rule: Rule, voters: Voters, neighbors: Neighbors, truth: Array) -> Array:
    """The probability of each query's true class, with no table of all classes: (queries,)."""
    counted = count(np.array(neighbors.indices.shape[1:]), rule, voters, neighbors, truth=truth)
    found = np.where(counted.confidence > 0, counted.true_probabilities, 1 / voters.class_count)
    return np.asarray(
        _calibrated(rule, voters, neighbors, found, truth[:, None])[:, 0] * (truth >= 0)
    )


def vote_parts(
    rule: Rule, neighbors: Neighbors, factors: Array | float, beyond: Array, beyond_factors: Array
) -> Array:
    """Each neighbor's part of the vote: (queries, k). Tied rows beyond the k hold any rest.

    `factors` scale the neighbors' votes. `beyond` counts each query's further tied rows, and
    `beyond_factors` adds up their factors.
    """
    distances, weights = neighbors.distances, weights_of(rule, neighbors)
    is_last = distances == distances[:, -1:]
    listed = is_last.sum(axis=1)
    shared = np.where(is_last, (listed / np.maximum(listed + beyond, 1))[:, None], 1)
    weights = shared if weights is None else weights * shared
    totals = (weights * factors).sum(axis=1) + weights[:, -1] * beyond_factors
    return np.asarray(weights * factors / np.where(totals > 0, totals, 1)[:, None])


def class_vote_parts(rule: Rule, voters: Voters, neighbors: Neighbors) -> Array:
    """`vote_parts` under the weights of the classes."""
    beyond: Array = np.zeros(count := len(neighbors.indices))
    beyond_factors = beyond
    if neighbors.tied is not None:
        tied = neighbors.tied.tocoo()
        votes = tied.data * voters.factors_of(tied.col)
        beyond, beyond_factors = (np.bincount(tied.row, each, count) for each in (tied.data, votes))
    factors = voters.factors_of(neighbors.indices)
    return vote_parts(rule, neighbors, factors, beyond, beyond_factors)

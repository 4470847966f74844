"""The compiled loops that count votes. An empty array stands for one that is not needed."""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._utils.arrays import Array
from tonari.voting.rule import TIE_RULES

NEAREST, RANDOM = TIE_RULES.index("nearest"), TIE_RULES.index("random")
TIE_KEY_RANGE = 2**31 - 1  # a prime
_LEHMER_FACTOR = 48271  # steps from one tie key to the next
# Less than a vote for any class index, and exact in float64 beside up to MAX_EQUAL_VOTES votes.
HANDICAP, MAX_EQUAL_VOTES = 2.0**-31, 1 << 22


class Inputs(NamedTuple):
    classes: Array  # (queries, k): each neighbor's class index
    weights: Array  # (queries, k)
    row_weights: Array  # (queries, k)
    distances: Array  # (queries, k), where tied neighbors share
    tied_starts: Array  # with the next three, `Neighbors.tied` by class
    tied_classes: Array
    tied_counts: Array
    tied_row_weights: Array
    factors: Array  # (classes,)
    sizes: Array  # (classes,)
    left_out: Array  # (queries,): the class that has one row fewer than `sizes` says
    tie_keys: Array  # (queries,)
    ties: int  # the position in TIE_RULES
    truth: Array  # (queries,): the class whose probability is wanted


class Totals(NamedTuple):
    """One query's count so far, by class. Only the classes in `met` have valid entries."""

    met: Array  # nearest first
    last_query: Array  # the last query that met the class
    first_distance: Array
    votes: Array
    tied_rows: Array  # at the k-th distance, if they are more than the places left


class Outputs(NamedTuple):
    winners: Array  # (queries, ks)
    confidence: Array  # (queries, ks); 0 where nobody votes
    leaders: Array  # (queries, ks): how many classes have the most votes
    true_probabilities: Array  # (queries, ks)
    probabilities: Array  # (queries, classes)


@inline
def _meet(totals: Totals, met: int, query: int, voted: int, distance: float) -> int:
    """Add a class to those met, if it is new, and return how many they are."""
    if totals.last_query[voted] == query:
        return met
    totals.last_query[voted], totals.first_distance[voted] = query, distance
    totals.votes[voted] = totals.tied_rows[voted] = 0.0
    at = met
    # Equally near classes go by class index, so that the order of the rows cannot show.
    while at and totals.first_distance[totals.met[at - 1]] == distance:
        if totals.met[at - 1] < voted:
            break
        totals.met[at] = totals.met[at - 1]
        at -= 1
    totals.met[at] = voted
    return met + 1


@inline
def weight_at(weights: Array, query: int, at: int) -> float:
    return float(weights[query, at]) if weights.size else 1.0


@inline
def untied_count(distances: Array, query: int, counted: int, k: int, has_more: bool) -> int:
    """How many of the first k neighbors are not tied with a row beyond them; `counted` at least.

    `has_more` says whether rows beyond all those listed are tied with the last one.
    """
    last = distances[query, k - 1]
    is_tied = distances[query, k] == last if k < distances.shape[1] else has_more
    while is_tied and k > counted and distances[query, k - 1] == last:
        k -= 1
    return k


@inline
def _count_tied(
    inputs: Inputs, totals: Totals, met: int, query: int, start: int
) -> tuple[int, float]:
    """Count by class the rows as near as neighbor `start`. Return `met`, and their number."""
    distance, at, k = inputs.distances[query, start], start, inputs.classes.shape[1]
    while at < k and inputs.distances[query, at] == distance:
        met = _meet(totals, met, query, inputs.classes[query, at], distance)
        totals.tied_rows[inputs.classes[query, at]] += weight_at(inputs.row_weights, query, at)
        at += 1
    rows = float(at - start)
    if at == k:
        for entry in range(inputs.tied_starts[query], inputs.tied_starts[query + 1]):
            met = _meet(totals, met, query, inputs.tied_classes[entry], distance)
            weight = inputs.tied_row_weights[entry] if inputs.row_weights.size else 1.0
            totals.tied_rows[inputs.tied_classes[entry]] += inputs.tied_counts[entry] * weight
            rows += inputs.tied_counts[entry]
    return met, rows


@inline
def _with_class_weight(inputs: Inputs, query: int, voted: int, first: int, score: float) -> float:
    if inputs.factors.size:
        score *= inputs.factors[voted]
    if inputs.sizes.size:
        own = inputs.left_out[query] if inputs.left_out.size else -1
        # One rounding, of a ratio of whole numbers, keeps equal votes equal.
        score *= inputs.sizes[first] - (first == own)
        score /= inputs.sizes[voted] - (voted == own)
    return score


@inline
def _declare(
    inputs: Inputs,
    totals: Totals,
    met: int,
    tied_rows: float,
    tied_votes: float,
    outputs: Outputs,
    query: int,
    step: int,
) -> None:
    """Write the result of the count so far, where `tied_rows` rows share `tied_votes` votes."""
    winner, most, whole, true_score, leaders = totals.met[0], -1.0, 0.0, 0.0, 0
    key = inputs.tie_keys[query] if inputs.tie_keys.size else 0
    truth = inputs.truth[query] if inputs.truth.size else -1
    for voted in totals.met[:met]:
        score = totals.votes[voted]
        if tied_rows:  # all scores grow by this factor, which keeps whole numbers whole
            score = score * tied_rows + totals.tied_rows[voted] * tied_votes
        score = _with_class_weight(inputs, query, voted, totals.met[0], score)
        if outputs.probabilities.size:
            outputs.probabilities[query, voted] = score
        whole += score
        true_score = score if voted == truth else true_score
        if score == most:
            leaders += 1
            if inputs.ties == RANDOM:
                # Taking over with chance 1 / leaders leaves all of them equally likely.
                takes_over = key % leaders == 0
                key = key * _LEHMER_FACTOR % TIE_KEY_RANGE
            else:
                takes_over = inputs.ties != NEAREST and voted < winner
            winner = voted if takes_over else winner
        else:
            is_ahead = score > most
            winner = voted if is_ahead else winner
            leaders = 1 if is_ahead else leaders
            most = score if is_ahead else most
    outputs.winners[query, step], outputs.leaders[query, step] = winner, leaders
    outputs.confidence[query, step] = most / whole if whole else 0.0
    if inputs.truth.size:
        outputs.true_probabilities[query, step] = true_score / whole if whole else 0.0
    if outputs.probabilities.size and whole:
        for voted in totals.met[:met]:
            outputs.probabilities[query, voted] /= whole


@kernel
def count_votes(inputs: Inputs, ks: Array, totals: Totals, outputs: Outputs) -> None:
    """Add up each query's neighbors in order, and declare a result on reaching each of `ks`."""
    for query in range(len(inputs.classes)):
        met = counted = int64(0)
        tied_rows = 0.0
        for step in range(ks.size):
            whole = ks[step]
            if inputs.distances.size:
                has_more = inputs.tied_starts[query + 1] > inputs.tied_starts[query]
                whole = untied_count(inputs.distances, query, counted, whole, has_more)
            for at in range(counted, whole):
                voted = inputs.classes[query, at]
                distance = inputs.distances[query, at] if inputs.distances.size else np.nan
                met = _meet(totals, met, query, voted, distance)
                weight = weight_at(inputs.weights, query, at)
                totals.votes[voted] += weight * weight_at(inputs.row_weights, query, at)
                totals.tied_rows[voted] = tied_rows = 0.0
            counted, tied_votes = whole, 0.0
            if whole < ks[step] and not tied_rows:
                met, tied_rows = _count_tied(inputs, totals, met, query, whole)
            for at in range(whole, ks[step]):
                tied_votes += weight_at(inputs.weights, query, at)
            _declare(inputs, totals, met, tied_rows, tied_votes, outputs, query, step)


@kernel
def count_equal_votes(
    classes: Array, ks: Array, standings: Array, winners: Array, confidence: Array
) -> None:
    """`count_votes` for equal weights and ties to the smallest class, with no branch on labels.

    A class's standing is its votes less a handicap that grows with its index, so the greatest
    wins. It is a float because LLVM turns the maximum of integers into a branch.
    """
    for query in range(classes.shape[0]):
        best, start = 0.0, 0
        for step in range(ks.size):
            for at in range(start, ks[step]):
                voted = classes[query, at]
                standing = standings[voted] + 1.0
                standings[voted] = standing
                best = standing if standing > best else best
            start = ks[step]
            votes = np.ceil(best)
            winners[query, step] = (votes - best) / HANDICAP
            confidence[query, step] = votes / start
        for at in range(start):
            voted = classes[query, at]
            standings[voted] = -voted * HANDICAP

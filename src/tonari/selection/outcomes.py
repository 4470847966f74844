"""How many test rows are right, wrong and rejected, for every split, k and rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari import voting
from tonari._utils.arrays import Array
from tonari.selection import sharing
from tonari.selection.splits import Sample, Split
from tonari.voting import Ballots, Rule, Voters

# Means of equal shares, added in another order, differ by less than this.
SCORE_ROUNDING = 1e-12


class Outcomes(NamedTuple):
    """Shares of each split's test rows, (splits, ks, rules). The three add up to 1."""

    accuracy: Array
    error: Array
    reject_rate: Array


def each_ballot(
    sample: Sample,
    splits: Sequence[Split],
    k: int,
    rules: Sequence[Rule],
    consume: sharing.Consumer,
) -> None:
    """Streams, unless a user's weights might look across queries and so see the blocks."""
    is_whole = any(callable(rule.weights) for rule in rules)
    (sharing.each_split if is_whole else sharing.each_block)(sample, splits, k, consume)


def right_and_rejected(
    ks: Array, rule: Rule, voters: Voters, ballots: Ballots, truth: Array
) -> tuple[Array, Array]:
    """Two counts of queries, for each k."""
    choices = voting.vote_at(ks, rule, voters, ballots).choices()
    right = (choices == truth[ballots.queries, None]).sum(axis=0)
    return right, (choices == voting.REJECTED).sum(axis=0) if rule.can_reject else 0 * right


def outcomes(sample: Sample, splits: Sequence[Split], ks: Array, rules: Sequence[Rule]) -> Outcomes:
    voters = [split.voters(sample) for split in splits]
    counted: list[list[Array]] = [[] for _ in splits]

    def count(number: int, ballots: Ballots) -> None:
        truth = splits[number].truth(sample)
        each = [right_and_rejected(ks, rule, voters[number], ballots, truth) for rule in rules]
        counted[number].append(np.array(each))

    each_ballot(sample, splits, int(ks[-1]), rules, count)
    right, rejected = np.array([sum(blocks) for blocks in counted]).transpose(2, 0, 3, 1)
    tested = np.array([len(split.test) for split in splits])[:, None, None]
    return Outcomes(right / tested, (tested - right - rejected) / tested, rejected / tested)


def spread(shares: Array, splits: Sequence[Split]) -> Array:
    """The standard deviation across splits or, for a single one, its binomial standard error."""
    if len(splits) > 1:
        return np.asarray(shares.std(axis=0))
    return np.asarray(np.sqrt(shares[0] * (1 - shares[0]) / len(splits[0].test)))


def best_place(scores: Array) -> tuple[int, int]:
    """In (ks, rules): of the highest scores, the one with the last k and then the first rule."""
    is_best = scores >= np.nanmax(scores) - SCORE_ROUNDING
    step = np.flatnonzero(is_best.any(axis=1))[-1]
    return int(step), int(is_best[step].argmax())

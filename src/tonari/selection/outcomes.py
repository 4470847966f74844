"""How many test rows are right, wrong and rejected, for every split, k and rule.

Blocks are counted as they come, so memory does not grow with rows × k.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection import shared_search
from tonari.selection.splits import Split
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import REJECTED, Voters


class Outcomes(NamedTuple):
    """Fractions of each split's test rows, (splits, ks, rules). The three add up to 1."""

    accuracy: Array
    error: Array
    reject_rate: Array


def right_and_rejected(
    ks: Array, rule: Rule, voters: Voters, neighbors: Neighbors, truth: Array, weights: Array | None
) -> tuple[Array, Array]:
    """Count the queries that are right, and those that are rejected, for each k.

    `truth` and any `weights` are looked up by the queries' numbers.
    """

    def count(is_counted: Array) -> Array:
        return np.asarray(
            is_counted.sum(axis=0) if weights is None else weights[neighbors.queries] @ is_counted
        )

    if voters.row_weights is not None:  # a small k may hold only rows of weight 0
        rule = dataclasses.replace(rule, reject_confidence=rule.reject_confidence or 0)
    choices = tally.vote_at(ks, rule, voters, neighbors).choices()
    right = count(choices == truth[neighbors.queries, None])
    return right, count(choices == REJECTED) if rule.can_reject else 0 * right


def outcomes(
    reference: ReferenceSet, splits: Sequence[Split], ks: Array, rules: Sequence[Rule]
) -> Outcomes:
    voters = [split.voters(reference.voters) for split in splits]
    weights = [None if split.validation else reference.voters.row_weights for split in splits]
    counted: list[list[Array]] = [[] for _ in splits]

    def count(number: int, neighbors: Neighbors) -> None:
        tested = neighbors, splits[number].truth(reference), weights[number]
        each = [right_and_rejected(ks, rule, voters[number], *tested) for rule in rules]
        counted[number].append(np.array(each))

    shared_search.each_block(reference, splits, int(ks[-1]), count, *rules)
    right, rejected = np.array([sum(blocks) for blocks in counted]).transpose(2, 0, 3, 1)
    sizes = (
        len(s.test) if w is None else w[s.test].sum() for s, w in zip(splits, weights, strict=True)
    )
    tested = np.array([size or np.nan for size in sizes])[:, None, None]
    return Outcomes(right / tested, (tested - right - rejected) / tested, rejected / tested)


def spread(fractions: Array, splits: Sequence[Split]) -> Array:
    """The standard deviation across splits or, for a single one, its binomial standard error."""
    if len(splits) > 1:
        return np.asarray(fractions.std(axis=0))
    return np.asarray(np.sqrt(fractions[0] * (1 - fractions[0]) / len(splits[0].test)))

"""Turns the errors of several spaces into one bracket."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari.statistics.bayes.bracket_spaces import Sample
from tonari.statistics.bayes.chain import Chain, Rate, class_sizes
from tonari.statistics.intervals import effective_rows, exact_lower_limit

# Past this fraction of the distance between random rows, a neighbor no longer counts as near.
NEAR_RATIO = 0.35
# More rows may lower the errors by this many times their last fall. That is the sum of a series
# in which each fourfold growth leaves two thirds of the excess, as in seven dimensions.
FALLS_TO_COME = 2


class Bracket(NamedTuple):
    """The two ends, and the chains that gave them. The lower may be above the upper."""

    lower: float
    upper: float
    for_lower: Chain
    for_upper: Chain


def cover_hart(nearest_error: float, class_count: int) -> float:
    """Return the lowest Bayes error that allows this 1-NN error, with unlimited rows."""
    worst = (class_count - 1) / class_count
    return float(worst * (1 - np.sqrt(max(0.0, 1 - nearest_error / worst))))


def _lower_end(chain: Chain, sample: Sample, risk: float) -> float:
    """The greatest of the textbook's lower bounds, as far as sampling noise allows."""
    count = sample.voters.class_count
    # Neighbors from one group may be one example many times over, and then do not tie.
    has_even_bounds = count == 2 and sample.groups is None
    is_near = (chain.distance_ratios <= NEAR_RATIO) | (chain.ks == 2)
    used = np.flatnonzero((chain.ks == 1) | (has_even_bounds & (chain.ks % 2 == 0) & is_near))
    nearest, *even = (exact_lower_limit(*chain.errors[at], risk / len(used)) for at in used)
    return max([cover_hart(nearest, count), *even])


def _with_more_rows(lower: float, chain: Chain) -> float:
    """Scale a lower end down by what more rows may yet take off the 1-NN error."""
    if not chain.errors[0].mean:
        return 0.0
    return lower * float(np.clip(1 - FALLS_TO_COME * chain.fall / chain.errors[0].mean, 0, 1))


def _at_most(error: Rate, risk: float) -> float:
    return 1 - exact_lower_limit(1 - error.mean, error.rows, risk)


def _upper_end_without_columns(sample: Sample, risk: float) -> float:
    """Bound the errors of always answering the commonest class, and of answering at random."""
    is_wrong = sample.voters.class_indices != class_sizes(sample).argmax()
    error = Rate(float(is_wrong.mean()), effective_rows(is_wrong, sample.groups))
    count = sample.voters.class_count
    return min(_at_most(error, risk / count), 1 - 1 / count)


def best_of(chains: Sequence[Chain], sample: Sample, confidence: float, spaces: int) -> Bracket:
    """Take the least of the `chains`' upper ends, and the least of their lower ends.

    Picking the least error favours luck, so the upper end's risk is split among all k of all the
    `spaces` that could have been tried. For the lower end, the least is the cautious choice.
    """
    risk = (1 - confidence) / 2
    each_risk = risk / (1 + spaces * max(len(chain.ks) for chain in chains))
    uppers = [min(_at_most(error, each_risk) for error in chain.forced_errors) for chain in chains]
    lowers = [_lower_end(chain, sample, risk) for chain in chains]
    for_lower, for_upper = chains[int(np.argmin(lowers))], chains[int(np.argmin(uppers))]
    upper = min(*uppers, _upper_end_without_columns(sample, each_risk))
    return Bracket(_with_more_rows(min(lowers), for_lower), upper, for_lower, for_upper)

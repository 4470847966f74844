"""Reasons to doubt a bracket on the Bayes error, in plain words."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tonari._utils.notices import Notice
from tonari._utils.number_text import percent
from tonari.statistics.bayes.bracket import NEAR_RATIO, Bracket
from tonari.statistics.bayes.bracket_spaces import Sample
from tonari.statistics.bayes.chain import Chain, class_sizes
from tonari.statistics.duplicate_rate import DuplicateRate

MIN_ROWS_PER_DIRECTION = 5  # so d dimensions take 5 ** d rows
ALWAYS_FEW_DIMENSIONS = 2.5
NEAR_CHANCE = 0.85  # the 1-NN error, as a fraction of that of asking a random row
DENSE_ROWS_PER_DIRECTION = 40  # classes seldom alternate more finely than so many rows can show
CLUMPED_DIMENSION = 0.7  # rows that seem to spread in fewer directions lie in small, far clumps
STEEP_FALL = 0.15  # as a fraction of the 1-NN error
CLEAR_FALL = 2.5  # in standard errors
LEARNED_WELL = 0.4  # an error, as a fraction of that of always answering the commonest class
SMALL_CLASS = 5
MANY_RARE = 0.1  # the fraction of rows in small classes
TOO_HIGH = "The lower end may be too high"


def _of_far_neighbors(chains: Sequence[Chain], sample: Sample) -> Notice | None:
    # One wide column hides the others in the given space, and a learned one may have lost them.
    by_space = {chain.space: chain for chain in chains}
    chain = by_space.get("standardised", by_space["given"])
    filled = math.log(class_sizes(sample).sum(), MIN_ROWS_PER_DIRECTION)
    if (ratio := chain.distance_ratios[0]) > NEAR_RATIO:
        sign = f"the nearest row is typically {percent(ratio, 0)} as far away as a random row"
    elif chain.dimension > max(filled, ALWAYS_FEW_DIMENSIONS):
        sign = "the rows are too few for the number of directions in which they spread"
    else:
        return None
    return Notice(
        "far-neighbors",
        f"{TOO_HIGH}. It assumes that each row has a very near neighbour, but here {sign}. This is "
        "usual with many columns. Another kind of model may do better than it suggests.",
    )


def _has_learned_well(chains: Sequence[Chain], sample: Sample) -> bool:
    """Whether a learned space removes most errors. It has then found the columns that matter."""
    chance = 1 - np.bincount(sample.voters.class_indices).max() / len(sample.rows)
    learned = (rate for chain in chains if chain.space == "learned" for rate in chain.forced_errors)
    return any(error.mean < LEARNED_WELL * chance for error in learned)


def _of_falling_error(chain: Chain) -> Notice | None:
    error = chain.errors[0].mean
    if chain.fall <= max(STEEP_FALL * error, CLEAR_FALL * chain.fall_deviation):
        return None
    return Notice(
        "error-still-falling",
        f"{TOO_HIGH}, since the error is still falling with more rows: that of 1-NN is "
        f"{percent(error + chain.fall)} with a quarter of them, and {percent(error)} with all.",
    )


def _of_useless_neighbors(chain: Chain, sample: Sample) -> Notice | None:
    priors = np.bincount(sample.voters.class_indices) / len(sample.rows)
    filled = math.log(class_sizes(sample).sum(), DENSE_ROWS_PER_DIRECTION)
    is_dense = chain.dimension < filled and not 0 < chain.dimension < CLUMPED_DIMENSION
    if is_dense or chain.errors[0].mean <= NEAR_CHANCE * (1 - priors @ priors):
        return None
    return Notice(
        "useless-neighbors",
        f"{TOO_HIGH}. A row's nearest neighbour says little more of its class than a random row, "
        "so either the columns say little, or the classes alternate too finely for this many rows.",
    )


def _of_rare_classes(sample: Sample) -> Notice | None:
    rare = (class_sizes(sample) < SMALL_CLASS)[sample.voters.class_indices].mean()
    if rare <= MANY_RARE:
        return None
    return Notice(
        "rare-classes",
        f"{TOO_HIGH}: {percent(rare, 0)} of the rows are in classes of fewer than {SMALL_CLASS} "
        f"{'rows' if sample.groups is None else 'groups'}, which have too few neighbours of their "
        "own kind.",
    )


def of_lower_end(found: Bracket, chains: Sequence[Chain], sample: Sample) -> list[Notice]:
    """Say why the lower end may be too high. One of 0 cannot be."""
    if not found.lower:
        return []
    reason = _of_falling_error(found.for_lower)
    if reason is None and not _has_learned_well(chains, sample):
        reason = _of_far_neighbors(chains, sample)
    reason = reason or _of_useless_neighbors(found.for_lower, sample)
    if reason is None and found.lower > found.upper:
        reason = Notice(
            "crossed-bracket",
            "The lower end came out above the upper one, so its assumptions fail on these rows. "
            "Trust only the upper end.",
        )
    return [text for text in (reason, _of_rare_classes(sample)) if text]


def of_duplicates(duplicates: DuplicateRate) -> list[Notice]:
    """Warn if far more rows have a duplicate than chance explains."""
    if not duplicates.are_suspect:
        return []
    text = (
        f"{percent(duplicates.observed, 0)} of the rows are at distance 0 from another. If these "
        "are copies, and not separate observations, both ends are too low: drop the copies first."
    )
    return [Notice("duplicate-rows", text)]


def of_models(lower: float, errors: Mapping[str, float]) -> list[Notice]:
    """Warn if one of some models' test errors, with nothing rejected, is below the lower end."""
    name = min(errors, key=errors.__getitem__)
    if errors[name] >= lower:
        return []
    text = (
        f"{TOO_HIGH}: a model in this run beats it ({name}, with a test error of "
        f"{percent(errors[name])}). Trust only the upper end."
    )
    return [Notice("bracket-beaten", text)]

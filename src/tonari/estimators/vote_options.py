"""Builds the decider and the seed that a classifier's options describe."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.voting import labels
from tonari.voting.decider import Decider, Output
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters

_GENERATORS = np.random.RandomState | np.random.Generator


def draw_seed(random_state: Any) -> int:
    """Use a generator once, at `fit`, so that every prediction breaks ties alike."""
    return int.from_bytes(random_state.bytes(4)) if isinstance(random_state, _GENERATORS) else 0


def checked_seed(random_state: Any, drawn_seed: int) -> int:
    """`random_state` if it is a number, and else the seed that was drawn from it."""
    if random_state is None or isinstance(random_state, _GENERATORS):
        return drawn_seed
    if not checks.is_whole(random_state) or random_state < 0:
        raise ValueError(
            f"random_state is {random_state!r}; use a whole number of at least 0, "
            "a NumPy generator or None."
        )
    return int(random_state)


def tie_seed(classifier: Any, drawn_seed: int) -> int | None:
    """Check `random_state`, and return the seed of random ties, or None if ties are not random."""
    seed = checked_seed(classifier.random_state, drawn_seed)
    return seed if classifier.ties == "random" else None


def new_voters(
    classes: Array, class_indices: Array, sizes: Array | None, class_weight: Any
) -> Voters:
    """The training rows as voters, under scikit-learn's `class_weight`."""
    voters = Voters(class_indices, len(classes))
    if class_weight is None:
        return voters
    if isinstance(class_weight, Mapping):
        return voters._replace(factors=labels.class_factors(class_weight, classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return voters._replace(sizes=np.bincount(class_indices) if sizes is None else sizes)
    raise ValueError(
        f"class_weight is {class_weight!r}; use 'balanced', a dict from label to weight, or None."
    )


def new_decider(
    classifier: Any,
    classes: Sequence[Array],
    class_indices: Array,
    sizes: Sequence[Array | None],
    row_weights: Array | None = None,
) -> Decider:
    """Check a classifier's options, and build its decider. The lists have an entry an output."""
    rule, count, given = Rule.of(classifier), len(classes), classifier.class_weight
    class_weights = given if count > 1 and isinstance(given, list | tuple) else [given] * count
    if len(class_weights) != count:
        raise ValueError(
            f"class_weight has {len(class_weights)} entries; give one for each of the "
            f"{count} columns of y."
        )
    outputs = []
    for names, by_row, *rest in zip(classes, class_indices, sizes, class_weights, strict=True):
        answers = names
        if rule.can_reject:
            answers = labels.with_reject_label(names, classifier.reject_label)
        voters = new_voters(names, by_row, *rest)._replace(row_weights=row_weights)
        outputs.append(Output(names, answers, voters))
    return Decider(rule, outputs)

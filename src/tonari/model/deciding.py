"""Builds the voters and the reference set that a model's options describe."""

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.model.classes import texts_of
from tonari.model.options import Options
from tonari.search.searcher import Searcher
from tonari.voting.averaging import averager_of
from tonari.voting.labels import class_factors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.tally import Voters
from tonari.voting.tied_rows import TiedRows, by_stand_in


def weights_by_index(options: Options, classes: Array) -> dict[int, float] | str | None:
    """`class_weight` as scikit-learn takes it, for labels that are class indices."""
    if not isinstance(options.class_weight, dict):
        return options.class_weight and str(options.class_weight)
    return {at: options.class_weight.get(text, 1.0) for at, text in enumerate(texts_of(classes))}


def new_voters(options: Options, classes: Array, class_indices: Array) -> Voters:
    voters, weights = Voters(class_indices, len(classes)), weights_by_index(options, classes)
    if options.is_regression:
        return voters._replace(values=classes)
    if isinstance(weights, dict):
        return voters._replace(factors=class_factors(weights, np.arange(len(classes))))
    return voters._replace(sizes=np.bincount(class_indices)) if weights else voters


def reference_set_of(
    options: Options, searcher: Searcher, voters: Voters, rows: Array | slice = slice(None)
) -> ReferenceSet:
    """The reference set of a searcher that holds these `rows` of the voters."""
    own = voters._replace(class_indices=voters.class_indices[rows])

    def summarize() -> Table:
        if voters.values is None:
            return by_stand_in(own.class_indices[None])
        return averager_of(voters).moments()[rows]

    seed = options.seed if options.ties == "random" else None
    tied_rows = TiedRows(searcher, summarize) if options.tied_neighbors == "share" else None
    return ReferenceSet(searcher, own, options.eps, seed, tied_rows)


def new_reference_set(options: Options, features: Table, voters: Voters) -> ReferenceSet:
    return reference_set_of(options, Searcher(features, copy=False, **options.searching()), voters)

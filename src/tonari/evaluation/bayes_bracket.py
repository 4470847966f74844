"""Brackets the Bayes error of the rows that a classifier was trained on."""

import dataclasses
from collections.abc import Mapping

from tonari._utils.checks import INNER_PRODUCT
from tonari._utils.notices import Notice
from tonari.evaluation.saved_model import lacks_reduced_rows
from tonari.search.searcher import Searcher
from tonari.selection.split_plan import query_count
from tonari.statistics.bayes import bracket_spaces, doubts
from tonari.statistics.bayes.chain import Chain, measure
from tonari.statistics.bayes_bounds import BayesBounds, bounds_from
from tonari.statistics.duplicate_rate import MANY_DUPLICATES, duplicated
from tonari.statistics.intervals import CONFIDENCE
from tonari.training.pipeline import Training
from tonari.voting.tally import Voters

WORK_SHARE = 0.5  # of that of tuning, for each space


def _chains(training: Training, sample: bracket_spaces.Sample, searcher: Searcher) -> list[Chain]:
    space, jobs = training.tuned.space, training.tuned.options.jobs
    chains = [measure(bracket_spaces.given(searcher, sample))]
    if not space.encoder.schema.image_shape:  # pixels share a unit, and rare ones would be blown up
        chains += map(measure, bracket_spaces.linear(searcher.rows, sample, jobs))
    if space.folds:
        folds = ((fold.test, space.features(fold)) for fold in space.folds)
        chains.append(measure(bracket_spaces.cross_fitted(folds, sample, jobs)))
    return chains


def _of_duplicates(training: Training, chain: Chain) -> list[Notice]:
    """Rows at distance 0 may still differ, as in rare categories, so compare their values."""
    if chain.duplicated <= MANY_DUPLICATES:
        return []
    return doubts.of_duplicates(duplicated(training.values, training.tuned.space.plan.units))


def bounds_of(training: Training, voters: Voters, errors: Mapping[str, float]) -> BayesBounds:
    """Bracket the Bayes error, and check it against the test `errors` of some models, by name.

    Nothing is learned here: a learned space is used only if training has one. The result's chain
    is that of the best space.
    """
    tuned = training.tuned
    searching = tuned.options.searching()
    if searching["metric"] == INNER_PRODUCT:  # the bracket holds only for a true distance
        searching["metric"] = "euclidean"
    searcher = Searcher(tuned.plain_features(), **searching)
    tested = query_count(len(training.rows), int(searcher.rows.size / WORK_SHARE) + 1)
    sample = bracket_spaces.Sample.of(voters, tuned.space.plan.groups, tested)
    chains = _chains(training, sample, searcher)
    others = _of_duplicates(training, chains[0])
    if lacks_reduced_rows(training):
        text = (
            "Trust neither end: the model holds only the rows that --reduce picked by their labels."
        )
        others.append(Notice("reduced-rows", text))
    chains.sort(key=lambda chain: min(error.mean for error in chain.forced_errors))
    found = bounds_from(chains, sample, CONFIDENCE, len(chains), others)
    beaten = doubts.of_models(found.lower, errors)
    return dataclasses.replace(found, warnings=[*beaten, *found.warnings], space=chains[0].space)

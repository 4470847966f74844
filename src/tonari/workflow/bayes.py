"""The bracket on the Bayes error of a training's rows."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from tonari._utils.checks import INNER_PRODUCT
from tonari.evaluation.bayes import doubts, spaces
from tonari.evaluation.bayes.chain import Chain, measure
from tonari.evaluation.bayes_bounds import BayesBounds, bounds_from
from tonari.evaluation.duplicates import MANY_DUPLICATES
from tonari.evaluation.intervals import CONFIDENCE
from tonari.search.searcher import Searcher
from tonari.workflow import leaks, splitting
from tonari.workflow.training import Training

WORK_SHARE = 0.5  # of that of tuning, for each space


def _chains(training: Training, sample: spaces.Sample, searcher: Searcher) -> list[Chain]:
    space, jobs = training.tuned.space, training.tuned.options.jobs
    chains = [measure(spaces.given(searcher, sample))]
    if not space.encoder.image_shape:  # pixels share a unit, and rare ones would be blown up
        chains += map(measure, spaces.linear(searcher.rows, sample, jobs))
    if space.folds:
        folds = ((fold.test, space.features(fold)) for fold in space.folds)
        chains.append(measure(spaces.cross_fitted(folds, sample, jobs)))
    return chains


def _of_duplicates(training: Training, chain: Chain) -> list[str]:
    """Rows at distance 0 may still differ, as in rare categories, so compare their values."""
    if chain.duplicated <= MANY_DUPLICATES:
        return []
    groups = training.tuned.space.groups
    sides = np.arange(len(training.rows)) if groups is None else groups
    return doubts.of_duplicates(leaks.duplicated(training.values, sides))


def bounds_of(training: Training, errors: Mapping[str, float]) -> BayesBounds:
    """Bracket the Bayes error, and check it against the test `errors` of some models, by name.

    Nothing is learned here: a learned space is used only if training has one. The result's chain
    is that of the best space.
    """
    tuned = training.tuned
    searching = tuned.options.searching()
    if searching["metric"] == INNER_PRODUCT:  # the bracket holds only for a true distance
        searching["metric"] = "euclidean"
    searcher = Searcher(tuned.plain_features(), **searching)
    tested = splitting.query_count(len(training.rows), int(searcher.rows.size / WORK_SHARE) + 1)
    sample = spaces.Sample.of(tuned.space.voters, tuned.space.groups, tested)
    chains = _chains(training, sample, searcher)
    others = _of_duplicates(training, chains[0])
    chains.sort(key=lambda chain: min(error.mean for error in chain.forced_errors))
    found = bounds_from(chains, sample, CONFIDENCE, len(chains), others)
    beaten = doubts.of_models(found.lower, errors)
    return dataclasses.replace(found, warnings=[*beaten, *found.warnings], space=chains[0].space)

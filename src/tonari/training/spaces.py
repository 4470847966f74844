"""The training rows under one distance, and their neighbors when each is held out."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.encoder import Encoder
from tonari.encoding.importance import column_importance
from tonari.encoding.learned import Fold, learn, why_too_small
from tonari.encoding.projection import canonical_keys
from tonari.encoding.schema import Values
from tonari.model.predictor import reference_rows
from tonari.options.definitions import Options
from tonari.search.searcher import Searcher
from tonari.selection.shared_search import by_split
from tonari.selection.split_plan import SplitPlan, among
from tonari.selection.splits import Split
from tonari.targets.target import Searched, Target, Tuner

# To find a reject distance, this much of the rows is kept from a learned map.
THRESHOLD_SHARE, MAX_THRESHOLD_ROWS = 0.25, 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSpace:
    """Training rows, and an encoder of them.

    A learned map draws its own training rows toward their labels, so leaving one out under it
    would be far too rosy. Each of its `folds` has a map that never saw the fold's labels.
    """

    encoder: Encoder
    cleaned: Values
    target: Target
    plan: SplitPlan
    options: Options
    folds: Sequence[Fold] = ()
    is_unseen: Array | None = None  # for each row, whether the learned map left it out
    repeated: float = 0.0  # the share of rows that repeat with their label, and are tuned as groups

    def __len__(self) -> int:
        return self.cleaned.size

    def changed(self, **changes: Any) -> "TrainingSpace":
        return dataclasses.replace(self, **changes)

    def tuner(self) -> Tuner:
        return self.target.tuner(self.options, self.plan.groups)

    def why_too_small(self) -> str | None:
        """Why no distance can be learned from these rows, or None if one can."""
        return why_too_small(self.target.loss(self.options), self.plan)

    def features(self, fold: Fold | None = None) -> Table:
        if not self.folds:
            return self.encoder.features(self.cleaned, self.options.jobs)
        encoder = dataclasses.replace(self.encoder, learned=fold.map) if fold else self.encoder
        return encoder.mapped(self.cleaned, self._before_map, self.options.jobs)

    @functools.cached_property
    def _before_map(self) -> Table:
        return self.encoder.plain_features(self.cleaned, self.options.jobs)

    def is_testable(self) -> Array:
        """Whether each row can be held out. The folds of very many rows hold only some."""
        if not self.folds:
            return self.plan.is_testable()
        return np.isin(np.arange(len(self)), np.concatenate([fold.test for fold in self.folds]))

    def tuning_queries(self) -> Array:
        """Whether each row is held out in tuning: those of the folds, or else a sample."""
        if self.folds:
            return self.is_testable()
        if self.encoder.is_sparse:
            return self.plan.tuning_queries(self.encoder.unprojected(self.cleaned).nnz)
        return self.plan.tuning_queries(len(self) * (self.options.pca or len(self.encoder.owners)))

    def few_queries(self, most: int) -> Array:
        """Whether each row is among a sample of those that can be held out."""
        is_asked = self.is_testable()
        is_asked[np.random.default_rng(0).permutation(np.flatnonzero(is_asked))[most:]] = False
        return is_asked

    def _splits(self, is_asked: Array) -> Iterator[tuple[Fold | None, list[Split]]]:
        if not self.folds:
            yield None, among(self.plan.tuning_splits(), is_asked)
        for fold in self.folds:
            if splits := among([self.plan.split_testing(fold.test)], is_asked):
                yield fold, splits

    def largest_k(self, is_asked: Array) -> int:
        return min(split.largest_k for _, splits in self._splits(is_asked) for split in splits)

    def searched(self, splits: Sequence[Split], k: int, fold: Fold | None = None) -> Searched:
        """The k nearest training rows of each split's test rows, under a fold's map or the last."""
        searcher = Searcher(self.features(fold), copy=False, **self.options.searching())
        reference = reference_rows(searcher, self.target, self.options)
        return list(zip(splits, by_split(reference, splits, k), strict=True))

    def held_out(self, is_asked: Array, k: int) -> Searched:
        """The neighbors of the asked rows, each in a space that owes nothing to its label."""
        folds = self._splits(is_asked)
        return [each for fold, splits in folds for each in self.searched(splits, k, fold)]

    def unlearned(self, rows: Array) -> "TrainingSpace":
        """Some of the rows, with no learned map."""
        return TrainingSpace(
            encoder=dataclasses.replace(self.encoder, learned=None, importance=None),
            cleaned=self.cleaned.take(rows),
            target=self.target.take(rows),
            plan=self.plan.take(rows),
            options=self.options,
        )

    def with_learned_distance(self, is_unseen: Array | None = None) -> "TrainingSpace":
        """Learn a map from these features, and from the labels of all but the unseen rows."""
        progress.begin(progress.LEARNING)
        order = np.lexsort(
            (self.target.y, canonical_keys(self.encoder, self.cleaned, self.options.jobs))
        )
        order = order if is_unseen is None else order[~is_unseen[order]]
        seen = self.unlearned(order)
        learned = learn(
            seen.features(),
            seen.target.loss(self.options),
            seen.plan,
            owners=seen.encoder.aspects,
            is_numeric=seen.encoder.is_numeric,
            is_level=seen.encoder.is_level,
            n_jobs=self.options.jobs,
        )
        encoder = dataclasses.replace(seen.encoder, learned=learned.map)
        encoder = dataclasses.replace(encoder, importance=column_importance(encoder, seen.cleaned))
        folds = [fold._replace(test=np.sort(order[fold.test])) for fold in learned.folds]
        return self.changed(encoder=encoder, folds=folds, is_unseen=is_unseen)


def learned_space(unscaled: TrainingSpace, notices: Notices) -> TrainingSpace | None:
    """Learn a distance for training. If the rows are too few, say so and return None."""
    reason, is_unseen = unscaled.why_too_small(), None
    if unscaled.options.reject_rate is not None and not reason:
        _, is_unseen = unscaled.plan.hold_out(
            min(THRESHOLD_SHARE, MAX_THRESHOLD_ROWS / len(unscaled))
        )
        if reason := unscaled.unlearned(np.flatnonzero(~is_unseen)).why_too_small():
            reason += ", beside those kept for --reject-rate"
    if reason:
        notices.say(
            "too-small-to-learn",
            f"Kept the plain distance. The data is too small to learn one: {reason}.",
        )
        return None
    return unscaled.with_learned_distance(is_unseen)

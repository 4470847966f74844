"""The training rows under one distance, and the held-out views by which they may judge it."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.encoder import Encoder
from tonari.encoding.importance import column_importance
from tonari.encoding.learned import Fold, learn, why_too_small
from tonari.encoding.learning import canonical_keys
from tonari.encoding.schema import Values
from tonari.model import targets
from tonari.model.deciding import new_reference_set
from tonari.model.options import Options
from tonari.selection.held_out import HeldOut, search_splits
from tonari.selection.splits import Split, held_out, leave_one_out
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.tally import Voters
from tonari.workflow import splitting

# To find a reject distance, this much of the rows is kept from a learned map.
THRESHOLD_SHARE, MAX_THRESHOLD_ROWS = 0.25, 2000


class Space(NamedTuple):
    """Training rows, and an encoder of them.

    A learned map draws its own training rows toward their classes, so leaving one out under it
    would be far too rosy. Each of its `folds` has a map that never saw the fold's labels.
    """

    encoder: Encoder
    cleaned: Values
    voters: Voters
    groups: Array | None  # a group index for each row
    options: Options
    folds: Sequence[Fold] = ()
    is_unseen: Array | None = None  # for each row, whether the learned map left it out

    @property
    def size(self) -> int:
        return self.cleaned.size

    @property
    def labels(self) -> Array:
        """Each row's class index or, in regression, its target."""
        indices, values = self.voters.class_indices, self.voters.values
        return indices if values is None else values[indices]

    def why_too_small(self) -> str | None:
        """Why no distance can be learned from these rows, or None if one can."""
        return why_too_small(self.labels, self.groups, is_regression=self.options.is_regression)

    def features(self, fold: Fold | None = None) -> Table:
        encoder = dataclasses.replace(self.encoder, learned=fold.map) if fold else self.encoder
        return encoder.features(self.cleaned, self.options.jobs)

    def reference_set(self, fold: Fold | None = None) -> ReferenceSet:
        return new_reference_set(self.options, self.features(fold), self.voters)

    def is_testable(self) -> Array:
        """Whether each row can be held out. The folds of very many rows hold only some."""
        if not self.folds:
            return np.ones(self.size, bool)
        return np.isin(np.arange(self.size), np.concatenate([fold.test for fold in self.folds]))

    def _splits(self, is_asked: Array) -> Iterator[tuple[Fold | None, list[Split]]]:
        if not self.folds:
            yield None, splitting.among(splitting.tuning_splits(self.size, self.groups), is_asked)
        for fold in self.folds:
            split = leave_one_out(self.size)._replace(test=fold.test)
            if self.groups is not None:
                split = held_out(self.size, np.delete(np.arange(self.size), fold.test), fold.test)
            if splits := splitting.among([split], is_asked):
                yield fold, splits

    def largest_k(self, is_asked: Array) -> int:
        return min(split.largest_k for _, splits in self._splits(is_asked) for split in splits)

    def views(self, is_asked: Array) -> Iterator[tuple[ReferenceSet, list[Split]]]:
        """Yield splits of the asked rows, each with a reference set blind to their labels."""
        for fold, splits in self._splits(is_asked):
            yield self.reference_set(fold), splits

    def held_out(self, is_asked: Array, k: int) -> HeldOut:
        views = self.views(is_asked)
        return HeldOut([part for view in views for part in search_splits(*view, k)])

    def unlearned(self, rows: Array) -> "Space":
        """Some of the rows, with no learned map."""
        encoder = dataclasses.replace(self.encoder, learned=None, importance=None)
        voters = self.voters._replace(class_indices=self.voters.class_indices[rows])
        if voters.sizes is not None:
            voters = voters._replace(
                sizes=np.bincount(voters.class_indices, None, len(voters.sizes))
            )
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        return Space(encoder, self.cleaned.take(rows), voters, groups, self.options)

    def with_learned_distance(self, is_unseen: Array | None = None) -> "Space":
        """Learn a map from these features, and from the labels of all but the unseen rows."""
        options = self.options
        keys = canonical_keys(self.encoder, self.cleaned, options.jobs)
        order = np.lexsort((self.voters.class_indices, keys))
        order = order if is_unseen is None else order[~is_unseen[order]]
        seen = self.unlearned(order)
        encoder, voters = seen.encoder, seen.voters
        learned = learn(
            seen.features(),
            seen.labels,
            class_count=None if options.is_regression else voters.class_count,
            owners=encoder.owners,
            is_numeric=encoder.is_numeric,
            groups=seen.groups,
            class_factors=voters.factors if voters.sizes is None else 1 / voters.sizes.clip(min=1),
            seed=options.seed,
            n_jobs=options.jobs,
        )
        encoder = dataclasses.replace(encoder, learned=learned.map)
        encoder = dataclasses.replace(encoder, importance=column_importance(encoder, seen.cleaned))
        folds = [fold._replace(test=np.sort(order[fold.test])) for fold in learned.folds]
        return self._replace(encoder=encoder, folds=folds, is_unseen=is_unseen)


def learned_space(unscaled: Space, notices: Notices) -> Space | None:
    """Learn a distance for training. If the rows are too few, say so and return None."""
    options, reason, is_unseen = unscaled.options, unscaled.why_too_small(), None
    if options.reject_rate is not None and not reason:
        share = min(THRESHOLD_SHARE, MAX_THRESHOLD_ROWS / unscaled.size)
        strata = targets.strata(unscaled.labels, options)
        is_unseen = splitting.hold_out(strata, unscaled.groups, share, options.seed)
        if reason := unscaled.unlearned(np.flatnonzero(~is_unseen)).why_too_small():
            reason += ", beside those kept for --reject-rate"
    if reason:
        notices.add(f"Kept the plain distance. The data is too small to learn one: {reason}.")
        return None
    return unscaled.with_learned_distance(is_unseen)

"""The inputs of all training rows: the views that networks train on, and the maps they become.

What depends on labels is made anew for each network and each map, from the rows that it may see.
"""

from collections.abc import Sequence

import numpy as np

from tonari._utils.arrays import Array, Table, dense, sample_of
from tonari._utils.workers import Workers
from tonari.encoding.learned.ensemble import Member, joined
from tonari.encoding.learned.level_pairs import level_pairs
from tonari.encoding.learned.level_statistics import LevelRows, row_buckets
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.map import LearnedMap, all_inputs
from tonari.encoding.learned.network_inputs import fit_inputs, stays_sparse
from tonari.encoding.learned.recipes import Recipe, recipes_for
from tonari.encoding.learned.relevance import adds_to, telling_few
from tonari.encoding.learned.views import View, plain_views, whitened_view

AXES_SAMPLE_ROWS = 1000
RELEVANCE_ROWS = 20_000
MIN_LEVEL_SHARE = 0.01  # of the rows; a rarer level is known by its statistics alone


class TrainingInputs:
    """A map's inputs are those of `Inputs`, and then those of its `LevelStatistics`."""

    def __init__(
        self,
        features: Table,
        owners: Array,
        is_numeric: Array,
        is_level: Array,
        groups: Array,
        loss: Loss,
        workers: Workers,
    ) -> None:
        is_skipped, is_one_hot = is_level.copy(), np.zeros_like(is_level)
        if has_levels := is_level.any() and not stays_sparse(features):
            features = dense(features)
            is_one_hot = np.isin(owners, owners[is_level]) & ~np.isin(owners, owners[is_numeric])
            is_skipped |= is_one_hot & ((features != 0).mean(axis=0) < MIN_LEVEL_SHARE)
        self._features, self._loss = features, loss
        self._inputs, shares_scale = fit_inputs(features, is_numeric, is_skipped)
        self.recipes = recipes_for(
            len(groups), self._inputs, loss.outcomes, shares_scale=shares_scale
        )
        self._scaled, self._bins = plain_views(self._inputs, features, owners, workers)
        self._whitened = self._scaled
        if any(recipe.view == "whitened" for recipe in self.recipes):
            self._whitened = whitened_view(self._scaled, workers)
        # A feature for each of many levels is mostly noise beside their statistics. It shows what
        # a mean cannot, such as a slope for each level, so the whitened view keeps it.
        if (
            0
            < len(others := np.flatnonzero(~is_one_hot[self._inputs.used]))
            < len(self._inputs.used)
        ):
            self._scaled = self._scaled.narrowed(others)
        self._levels = self._levels_by_group = None
        if has_levels:
            pairs, buckets = level_pairs(features, is_level), row_buckets(features)
            self._levels = self._levels_by_group = LevelRows(features, pairs, buckets)
            # A new group will find none of its own labels in the statistics, so neither may these.
            firsts = np.unique(groups, return_index=True)[1]
            if len(firsts) < len(groups):
                self._levels_by_group = LevelRows(features, pairs, buckets[firsts][groups])

    def _signals(self, seen: Array) -> Array:
        return self._loss.fitted_to(seen).signals(seen)

    def views(self, seen: Array) -> list[View | None]:
        """The view for each recipe, from the labels of the `seen` rows. None if it has no use."""
        some = seen[sample_of(len(seen), RELEVANCE_ROWS)]
        of_levels = self._level_view(seen, some)

        def view_for(recipe: Recipe) -> View | None:
            view = self._whitened if recipe.view == "whitened" else self._scaled
            if recipe.view == "screened":
                if (kept := telling_few(view.rows(some), self._signals(some))) is None:
                    return None
                view = view.narrowed(kept)
            if recipe.has_bins:
                view = view.beside(self._bins)
            return view.beside(of_levels) if of_levels else view

        return [view_for(recipe) for recipe in self.recipes]

    def _level_view(self, seen: Array, some: Array) -> View | None:
        """The statistics of those levels that tell more than the other inputs do."""
        if (levels := self._levels_by_group) is None:
            return None
        table = levels.inputs(seen, self._signals(seen))
        columns = np.arange(table.shape[1])
        pairs = columns * len(levels.pairs) // len(columns)
        known = self._scaled.beside(self._bins).rows(some)
        is_useful = np.isin(pairs, pairs[adds_to(known, table[some], self._signals(some))])
        view = View((table,), -1 - pairs, self._inputs.width + columns)
        return view.narrowed(np.flatnonzero(is_useful)) if is_useful.any() else None

    def map_of(self, members: Sequence[Member], seen: Array) -> LearnedMap:
        """Join networks into a map that keeps only the inputs which they use."""
        positions = np.unique(np.concatenate([member.positions for member in members]))
        own, of_levels = np.split(positions, [np.searchsorted(positions, self._inputs.width)])
        inputs, statistics = self._inputs.take(own), None
        if self._levels and len(of_levels):
            statistics = self._levels.statistics(seen, self._signals(seen))
            statistics = statistics.take(of_levels - self._inputs.width)
        rows, count = self._features.shape
        sample = all_inputs(inputs, statistics, self._features[sample_of(rows, AXES_SAMPLE_ROWS)])
        return LearnedMap(count, inputs, *joined(members, positions, sample), statistics)

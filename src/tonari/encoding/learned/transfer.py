"""Carries a learned map over to inputs that are fitted to other rows, with no training.

Each old input is written as a sum of the new inputs of the same column, and the first layer takes
in those sums. So the map keeps its function, and none of its old means, edges or counts.
"""

from typing import NamedTuple

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, dense, issparse, sample_of
from tonari.encoding.learned.level_statistics import LevelRows, LevelStatistics, row_buckets
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.learned.network_inputs import MAX_SAMPLE_ROWS, fit_inputs

FLAT, NEGLIGIBLE = 1e-3, 1e-6  # a direction of the new inputs; a factor


class Features(NamedTuple):
    """The same rows under the old encoder, or under the new."""

    table: Table
    keys: Array  # for each feature; only those of equal keys can stand for each other
    is_numeric: Array
    is_level: Array


def _fitted(old: Array, new: Array) -> Array:
    """The factors, (new, old), that give `old` but for a constant.

    Where the rows leave them open, as for an unseen category, each input follows its likest.
    """
    old, new = (each - each.mean(axis=0, dtype=np.float64) for each in (old, new))
    products, squares = new.T @ old, np.square(new).sum(axis=0)[:, None] + 1e-30
    is_likest = np.arange(len(squares))[:, None] == (products / np.sqrt(squares)).argmax(axis=0)
    factors = is_likest * products / squares
    return np.asarray(factors + np.linalg.lstsq(new, old - new @ factors, rcond=FLAT)[0])


def _factors(old: Table, new: Table, old_keys: Array, new_keys: Array) -> Table:
    """As `_fitted`, key by key, in CSR."""
    shape, found = (len(new_keys), len(old_keys)), []
    keys, at_old, at_new = np.intersect1d(old_keys, new_keys, return_indices=True)
    if issparse(old):  # words are many, and each stands for itself
        distinct, counts = np.unique(np.append(old_keys, new_keys), return_counts=True)
        is_alone = counts[distinct.searchsorted(keys)] == 2
        keys, at_old, at_new = keys[~is_alone], at_old[is_alone], at_new[is_alone]
        own, both = new[:, at_new], (old[:, at_old], new[:, at_new])
        products, squares = (np.ravel(own.multiply(each).sum(axis=0)) for each in both)
        found.append((products / (squares + 1e-30), at_new, at_old))
    for key in keys:
        at_old, at_new = np.flatnonzero(old_keys == key), np.flatnonzero(new_keys == key)
        factors = _fitted(dense(old[:, at_old]), dense(new[:, at_new]))
        rows, columns = np.nonzero(np.abs(factors) > NEGLIGIBLE)
        found.append((factors[rows, columns], at_new[rows], at_old[columns]))
    if not found:
        return scipy.sparse.csr_array(shape)
    factors, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return scipy.sparse.csr_array((factors, (rows, columns)), shape)


class Transfer:
    """Moves maps from the `old` features of some rows to their `new` ones."""

    def __init__(self, old: Features, new: Features, loss: Loss) -> None:
        self._old, self._new, self._loss = old, new, loss
        self._inputs = fit_inputs(new.table, new.is_numeric, new.is_level)[0]
        count = new.table.shape[0]
        self._some = sample_of(count, count if self._inputs.is_sparse else MAX_SAMPLE_ROWS)

    def _levels(self, old: LevelStatistics, seen: Array) -> LevelStatistics:
        table, is_level = dense(self._new.table), self._new.is_level
        pairs = np.flatnonzero(is_level)[self._old.is_level.cumsum()[old.pairs] - 1]
        signals = self._loss.fitted_to(seen).signals(seen)
        return LevelRows(table, pairs, row_buckets(table)).statistics(seen, signals)

    def of(self, learned: LearnedMap, seen: Array) -> LearnedMap:
        """The map for the new features. It may know the labels of the `seen` rows."""
        levels, inputs = learned.levels and self._levels(learned.levels, seen), self._inputs
        tables, keys = [], []
        for side, own, statistics in (
            (self._old, learned.inputs, learned.levels),
            (self._new, inputs, levels),
        ):
            tables.append(own.of(table := side.table[self._some]))
            keys.append(side.keys[own.sources])
            if statistics:
                tables[-1] = np.hstack([tables[-1], statistics.over_all_buckets(dense(table))])
                pairs = np.arange(statistics.input_count) // statistics.sums.shape[1]
                keys[-1] = np.append(keys[-1], -1 - pairs)
        factors = _factors(*tables, *keys)
        old_means, new_means = (np.ravel(each.mean(axis=0, dtype=np.float64)) for each in tables)
        bias = learned.bias + (old_means - new_means @ factors) @ learned.first

        is_needed = np.diff(factors.indptr) > 0
        is_needed[inputs.width :] = is_needed[0] = True
        is_needed[inputs.binned[is_needed[len(inputs.used) : inputs.width]]] = True
        factors = factors[np.flatnonzero(is_needed)]
        return LearnedMap(
            self._new.table.shape[1],
            inputs.take(np.flatnonzero(is_needed[: inputs.width])),
            linear=(factors @ learned.linear).astype(np.float32),
            first=(factors @ learned.first).astype(np.float32),
            bias=bias.astype(np.float32),
            second=learned.second,
            levels=levels,
        )

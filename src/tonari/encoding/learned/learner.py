"""Learns a map from labelled rows, and cross-fitted maps by which to judge it.

Every network holds out two parts of the rows. The final map joins all networks. A part's fold
joins those that held it out, each stopped by its other part, so no network is trained twice.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari._utils import progress
from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.blas import one_blas_thread
from tonari._utils.workers import Workers, thread_count
from tonari.encoding.learned.folds import held_out_parts, pairing, why_too_small
from tonari.encoding.learned.inputs import Inputs, fit_inputs
from tonari.encoding.learned.joining import joined
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.learned.network import Layers
from tonari.encoding.learned.recipes import Recipe, recipes_for
from tonari.encoding.learned.target import Classes, Target
from tonari.encoding.learned.training import Rows, Trained, train_network

AXES_SAMPLE_ROWS = 2000


class Fold(NamedTuple):
    """Rows, and a map that saw no label of theirs or of their groups."""

    test: Array  # row numbers, rising
    map: LearnedMap


class Learned(NamedTuple):
    map: LearnedMap
    folds: list[Fold]


class _Task(NamedTuple):
    recipe: Recipe
    held_out: tuple[int, int]  # positions among the parts
    random: np.random.Generator


def learn(
    features: Table,
    class_indices: Array,
    *,
    class_count: int,
    owners: Array,
    is_numeric: Array,
    groups: Array | None = None,
    class_factors: Array | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Learned:
    """Learn a space in which rows that vote with weight exp(-Euclidean distance) predict well.

    Parameters
    ----------
    features : array or CSR matrix of shape (rows, features)
        Finite and unscaled.
    class_indices : int array of shape (rows,)
    class_count : int
    owners : int array of shape (features,)
        The original column of each feature.
    is_numeric : bool array of shape (features,)
        False for missing indicators and one-hot categories.
    groups : int array of shape (rows,), optional
        Rows of one group never vote on each other, and are held out together.
    class_factors : array of shape (class_count,), optional
        Each class's weight.
    seed : int
    n_jobs : int, optional
        The result does not depend on it.
    """
    if reason := why_too_small(class_indices, groups):
        raise ValueError(f"A distance cannot be learned: {reason}.")
    target = Classes(class_indices, class_count, class_factors)
    groups = np.arange(len(class_indices)) if groups is None else groups
    codes = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    # BLAS rounds differently on more threads, and the networks already fill the cores.
    with one_blas_thread():
        workers = Workers(thread_count(n_jobs))
        return _learn(features, target, owners, is_numeric, codes, seed, workers)


def _all_inputs(inputs: Inputs, features: Table, workers: Workers) -> Table:
    if inputs.is_sparse:
        return inputs.of(features)
    table = np.empty((features.shape[0], len(inputs.sources)), np.float32)

    def work(span: slice) -> None:
        table[span] = inputs.of(features[span])

    workers.each_piece(work, *table.shape)
    return table


def _learn(
    features: Table,
    target: Target,
    owners: Array,
    is_numeric: Array,
    groups: Array,
    seed: int,
    workers: Workers,
) -> Learned:
    row_count, feature_count = features.shape
    inputs, shares_scale = fit_inputs(features, is_numeric)
    table = _all_inputs(inputs, features, workers)
    binned = unbinned = Rows(table, owners[inputs.sources], groups, target)
    if len(inputs.binned):
        unbinned = Rows(table[:, : len(inputs.used)], owners[inputs.used], groups, target)

    random = np.random.default_rng(seed)
    parts = held_out_parts(groups, random)
    recipes = recipes_for(
        row_count,
        table.shape[1],
        target.outcomes,
        is_sparse=scipy.sparse.issparse(table),
        shares_scale=shares_scale,
    )
    tasks = [
        _Task(recipe, pair, random.spawn(1)[0])
        for turn, recipe in enumerate(recipes)
        for pair in pairing(len(parts), turn)
    ]

    def work(task: _Task) -> Trained:
        first, second = (parts[at] for at in task.held_out)
        training = np.delete(np.arange(row_count), np.concatenate([first, second]))
        rows = binned if task.recipe.uses_bins else unbinned
        return train_network(
            rows, task.recipe, training, (first, second), task.random, workers.stop
        )

    advance = progress.reporter(len(tasks))
    networks = workers.run(work, tasks, on_done=lambda _trained: advance(1))
    sample = table[sample_of(row_count, AXES_SAMPLE_ROWS)]

    def as_map(members: list[Layers]) -> LearnedMap:
        return LearnedMap(feature_count, inputs, *joined(members, sample))

    def fold(at: int) -> Fold:
        members = [
            network.blind_to[task.held_out.index(at)]
            for task, network in zip(tasks, networks, strict=True)
            if at in task.held_out
        ]
        return Fold(parts[at], as_map(members))

    final = as_map([network.final for network in networks])
    return Learned(final, [fold(at) for at in range(len(parts))])

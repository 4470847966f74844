"""Learns a map from labelled rows, and cross-fitted maps by which to judge it.

Every network holds out two parts of the rows. The final map joins all networks. A part's fold
joins those that held it out, each stopped by its other part, so no network is trained twice.
"""

from typing import NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import Workers, thread_count
from tonari.encoding.learned.ensemble import joined
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.learned.network import Layers
from tonari.encoding.learned.network_inputs import Inputs, fit_inputs
from tonari.encoding.learned.recipes import Recipe, recipes_for
from tonari.encoding.learned.trainer import Rows, Trained, train_network
from tonari.encoding.learned.views import binned_view, scaled_view, whitened_view
from tonari.selection.split_plan import SplitPlan

MIN_ROWS, MIN_GROUPS = 50, 4
AXES_SAMPLE_ROWS = 1000
MAX_PLAIN_WIDTH = 256


class Fold(NamedTuple):
    """Rows, and a map that saw no label of theirs or of their groups."""

    test: Array  # row numbers, rising
    map: LearnedMap


class Learned(NamedTuple):
    map: LearnedMap
    folds: list[Fold]
    history: dict[int, LearnedMap]  # what `map` would have been, had training ended at each step


class _Task(NamedTuple):
    recipe: Recipe
    held_out: tuple[int, int]  # positions among the parts
    random: np.random.Generator


class _Ensemble(NamedTuple):
    """Trained networks, and the maps that they join into."""

    feature_count: int
    inputs: Inputs
    sample: Table  # of the inputs
    parts: list[Array]
    tasks: list[_Task]
    networks: list[Trained]

    def _map(self, members: list[Layers]) -> LearnedMap:
        return LearnedMap(self.feature_count, self.inputs, *joined(members, self.sample))

    def final(self) -> LearnedMap:
        return self._map([network.final for network in self.networks])

    def folds(self) -> list[Fold]:
        def blind_to(part: int) -> list[Layers]:
            pairs = zip(self.tasks, self.networks, strict=True)
            return [net.blind_to[t.held_out.index(part)] for t, net in pairs if part in t.held_out]

        return [Fold(part, self._map(blind_to(at))) for at, part in enumerate(self.parts)]

    def history(self) -> dict[int, LearnedMap]:
        histories = [network.history for network in self.networks]
        return {
            step: self._map([own[max(s for s in own if s <= step)] for own in histories])
            for step in sorted(set().union(*histories))
        }


def why_too_small(loss: Loss, plan: SplitPlan) -> str | None:
    """Why no distance can be learned from some rows, as a clause, or None."""
    if len(plan) < MIN_ROWS:
        return f"it takes at least {MIN_ROWS} rows, and there are {len(plan)}"
    if (groups := plan.units.max() + 1) < MIN_GROUPS:
        return f"it takes at least {MIN_GROUPS} groups, and there are {groups}"
    return loss.why_nothing_to_learn(plan.units, plan.unit)


def _pairing(part_count: int, turn: int) -> list[tuple[int, int]]:
    """Pair up the parts, in a different way on each turn."""
    return [(at, (at + 1 + 2 * turn) % part_count) for at in range(0, part_count, 2)]


def learn(
    features: Table,
    loss: Loss,
    plan: SplitPlan,
    *,
    owners: Array,
    is_numeric: Array,
    n_jobs: int | None = None,
    wants_folds: bool = True,
    wants_history: bool = False,
) -> Learned:
    """Learn a space in which rows that vote with weight exp(-Euclidean distance) predict well.

    Parameters
    ----------
    features : array or CSR matrix of shape (rows, features)
        Finite and unscaled.
    loss : Loss
        It holds the labels.
    plan : SplitPlan
        It gives the seed, and the parts to hold out. Rows of one unit never vote on each other.
    owners : int array of shape (features,)
        The original column of each feature.
    is_numeric : bool array of shape (features,)
        False for missing indicators and one-hot categories.
    n_jobs : int, optional
        The result does not depend on it.
    wants_folds, wants_history : bool
        If not, `folds` or `history` is empty. The map is the same.
    """
    if reason := why_too_small(loss, plan):
        raise ValueError(f"A distance cannot be learned: {reason}.")
    # BLAS rounds differently on more threads, and the networks already fill the cores.
    with one_blas_thread():
        workers = Workers(thread_count(n_jobs))
        random = np.random.default_rng(plan.seed)
        rows = features, owners, is_numeric, loss, plan
        ensemble = _train(*rows, random, workers, keeps_history=wants_history)
        folds = ensemble.folds() if wants_folds else []
        return Learned(ensemble.final(), folds, ensemble.history())


def plain_map(features: Table, is_numeric: Array) -> LearnedMap:
    """The map for rows that are too few to learn from: it scales, and projects only if it must."""
    inputs = fit_inputs(features, is_numeric)[0].without_bins()
    count = len(inputs.used)
    if count <= MAX_PLAIN_WIDTH:
        linear = np.eye(count)
    else:
        linear = np.random.default_rng(0).normal(0, MAX_PLAIN_WIDTH**-0.5, (count, MAX_PLAIN_WIDTH))
    return LearnedMap(features.shape[1], inputs, *Layers.of_matrix(linear.astype(np.float32)))


def _train(
    features: Table,
    owners: Array,
    is_numeric: Array,
    target: Loss,
    plan: SplitPlan,
    random: np.random.Generator,
    workers: Workers,
    *,
    keeps_history: bool,
) -> _Ensemble:
    (row_count, feature_count), groups = features.shape, plan.units.astype(np.int32)
    inputs, shares_scale = fit_inputs(features, is_numeric)
    recipes = recipes_for(row_count, inputs, target.outcomes, shares_scale=shares_scale)
    binned = binned_view(inputs, features, owners, workers)
    views = {"binned": binned, "scaled": scaled_view(binned, inputs)}
    if any(recipe.view == "whitened" for recipe in recipes):
        views["whitened"] = whitened_view(views["scaled"], workers)

    parts = plan.learner_parts(random)
    tasks = [
        _Task(recipe, pair, random.spawn(1)[0])
        for turn, recipe in enumerate(recipes)
        for pair in _pairing(len(parts), turn)
    ]

    def work(task: _Task) -> Trained:
        held_out = parts[task.held_out[0]], parts[task.held_out[1]]
        rows = Rows(views[task.recipe.view], groups, target)
        return train_network(
            rows, task.recipe, held_out, task.random, workers.stop, keeps_history=keeps_history
        )

    advance = progress.reporter(len(tasks))
    networks = workers.run(work, tasks, on_done=lambda _trained: advance(1))
    sample = binned.rows(sample_of(row_count, AXES_SAMPLE_ROWS))
    return _Ensemble(feature_count, inputs, sample, parts, tasks, networks)

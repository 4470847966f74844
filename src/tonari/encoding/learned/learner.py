"""Learns a map from labelled rows, and cross-fitted maps by which to judge it.

Every network holds out two parts of the rows. The final map joins all that did well on them.
A part's fold joins those that held it out, each stopped and judged by its other part, so no network
is trained twice.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import Workers, thread_count
from tonari.encoding.learned.ensemble import sound
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.map import LearnedMap
from tonari.encoding.learned.network_inputs import fit_inputs
from tonari.encoding.learned.recipes import Recipe
from tonari.encoding.learned.trainer import Rows, Trained, train_network
from tonari.encoding.learned.training_inputs import TrainingInputs
from tonari.encoding.learned.views import View
from tonari.selection.split_plan import SplitPlan

MIN_ROWS, MIN_GROUPS = 50, 4
MAX_PLAIN_WIDTH = 256


class Fold(NamedTuple):
    """Rows, and a map that saw no label of theirs or of their groups."""

    test: Array  # row numbers, rising
    map: LearnedMap


class Learned(NamedTuple):
    map: LearnedMap
    folds: list[Fold]
    history: dict[int, LearnedMap]  # what `map` would have been, had training ended at each step


class _Team(NamedTuple):
    """The networks that held out the same two parts: at most one for each recipe."""

    held_out: tuple[Array, Array]  # row numbers
    training: Array
    networks: list[Trained]


class _Task(NamedTuple):
    team: _Team
    recipe: Recipe
    view: View
    random: np.random.Generator


class _Ensemble(NamedTuple):
    """Trained networks, and the maps that they join into."""

    inputs: TrainingInputs
    plan: SplitPlan
    teams: list[_Team]

    @property
    def rows(self) -> Array:
        return np.arange(len(self.plan))

    def final(self) -> LearnedMap:
        members = [sound([network.final for network in team.networks]) for team in self.teams]
        return self.inputs.map_of(list(itertools.chain(*members)), self.rows)

    def folds(self) -> list[Fold]:
        def fold(team: _Team, side: int) -> Fold:
            part = team.held_out[side]
            members = sound([network.blind_to[side] for network in team.networks])
            return Fold(part, self.inputs.map_of(members, self.plan.trainers_for(part)))

        return [fold(team, side) for team in self.teams for side in range(2)]

    def history(self) -> dict[int, LearnedMap]:
        histories = [network.history for team in self.teams for network in team.networks]
        return {
            step: self.inputs.map_of(
                [own[max(s for s in own if s <= step)] for own in histories], self.rows
            )
            for step in sorted(set().union(*histories))
        }


def why_too_small(loss: Loss, plan: SplitPlan) -> str | None:
    """Why no distance can be learned from some rows, as a clause, or None."""
    if len(plan) < MIN_ROWS:
        return f"it takes at least {MIN_ROWS} rows, and there are {len(plan)}"
    if (groups := plan.units.max() + 1) < MIN_GROUPS:
        return f"it takes at least {MIN_GROUPS} groups, and there are {groups}"
    return loss.why_nothing_to_learn(plan.units, plan.unit)


def learn(
    features: Table,
    loss: Loss,
    plan: SplitPlan,
    *,
    owners: Array,
    is_numeric: Array,
    is_level: Array | None = None,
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
    is_level : bool array of shape (features,), optional
        True for a feature that names a level by a whole number below 2 ** 25, or is -1 for none.
        The map describes its levels by their labels. Beside wide sparse features it is ignored.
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
        is_level = np.zeros(len(owners), bool) if is_level is None else is_level
        inputs = TrainingInputs(features, owners, is_numeric, is_level, plan.units, loss, workers)
        ensemble = _train(inputs, loss, plan, workers, keeps_history=wants_history)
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
    inputs: TrainingInputs, loss: Loss, plan: SplitPlan, workers: Workers, *, keeps_history: bool
) -> _Ensemble:
    random = np.random.default_rng(plan.seed)
    parts, units = plan.learner_parts(random), plan.units.astype(np.int32)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    teams = [_Team(pair, plan.trainers_for(np.append(*pair)), []) for pair in pairs]
    views = workers.run(inputs.views, [team.training for team in teams])
    tasks = [
        _Task(team, recipe, view, random.spawn(1)[0])
        for team, own in zip(teams, views, strict=True)
        for recipe, view in zip(inputs.recipes, own, strict=True)
        if view
    ]

    def work(task: _Task) -> Trained:
        rows, parts = Rows(task.view, units, loss), task.team.held_out
        return train_network(
            rows,
            task.recipe,
            task.team.training,
            parts,
            task.random,
            workers,
            keeps_history=keeps_history,
            advance=advance,
        )

    advance = progress.reporter(sum(task.recipe.steps for task in tasks), progress.LEARNING)
    networks = workers.run(work, tasks)
    for task, network in zip(tasks, networks, strict=True):
        task.team.networks.append(network)
    return _Ensemble(inputs, plan, teams)

"""Trains one network, and stops it by rows that it does not train on."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tonari._numba.matrix_product import LANES
from tonari._utils.arrays import Array, Table, issparse, sample_of
from tonari._utils.workers import Workers, spans
from tonari.encoding.learned.batches import local_batches, random_batches
from tonari.encoding.learned.ensemble import Member
from tonari.encoding.learned.full_vote import FullVote
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.matmul import zeros
from tonari.encoding.learned.network import Network
from tonari.encoding.learned.recipes import MANY_ROWS, Recipe
from tonari.encoding.learned.soft_vote import SoftVote
from tonari.encoding.learned.sparse_network import SparseNetwork
from tonari.encoding.learned.views import View

MAX_CHECK_QUERIES = 1000  # of each part
CHECK_GROWTH = 1.35  # each check comes after this many times the steps of the last
AVERAGING = 6  # the weights are averaged over about the last sixth of the steps
ENERGY_SAMPLE_ROWS = 256
CHECK_BLOCK = 64  # queries
REPORTED_STEPS = 10  # at a time, since a small network's step takes little longer than a report
MIN_GAIN = 1e-4


class Rows(NamedTuple):
    """All the rows that networks learn from."""

    view: View
    groups: Array  # (rows,), int32; without groups, every row has its own
    loss: Loss


class Best:
    """The weights with the least loss so far. Once out of patience, it never changes again."""

    def __init__(self, layers: Layers, patience: int) -> None:
        self._layers, self._losses = layers, np.full(1, np.inf)
        self._patience, self._checks, self._best_check = patience, 0, 0

    @property
    def is_settled(self) -> bool:
        return self._checks - self._best_check >= self._patience

    def offer(self, layers: Layers, losses: Array) -> None:
        if not self.is_settled:
            self._checks += 1
            if losses.mean() < self._losses.mean() - MIN_GAIN:
                self._layers, self._losses, self._best_check = layers, losses, self._checks

    def member(self, view: View, errors: Callable[[Layers], Array] | None = None) -> Member:
        full_errors = functools.partial(errors, self._layers) if errors else None
        return Member(view.over_inputs(self._layers), view.positions, self._losses, full_errors)


class Trained(NamedTuple):
    """One network, at the moments that suit different uses."""

    final: Member  # stopped by both of its held-out parts
    blind_to: tuple[Member, Member]  # for each part, stopped by the other part alone
    history: dict[int, Member]  # if asked for: what `final` would have been, by step


def _energy(inputs: Table) -> float:
    values = inputs.data if issparse(inputs) else inputs
    return max(float(np.square(values).sum()) / int(inputs.shape[0]), 0.1)


class _Check:
    """Scores a network on its held-out parts, by the votes of a fixed sample of training rows."""

    def __init__(
        self,
        rows: Rows,
        recipe: Recipe,
        training: Array,
        parts: tuple[Array, Array],
        random: np.random.Generator,
    ) -> None:
        view, groups, self._loss = rows
        count = min(recipe.voters, len(training)) // LANES * LANES
        self._voters = self._loss.shuffled(training, count, random)[:count]
        self.judges = [random.permutation(part)[:MAX_CHECK_QUERIES] for part in parts]
        asked = np.concatenate(self.judges)
        self._asked = np.resize(asked, -(-len(asked) // CHECK_BLOCK) * CHECK_BLOCK)
        self._inputs = view.rows(np.concatenate([self._voters, self._asked]))
        self._mapped = zeros(count + len(self._asked), recipe.width)
        self._vote = SoftVote(count, CHECK_BLOCK, recipe.width, groups, self._loss.factors)
        self._sharpness = np.float32(recipe.sharpness)

    def losses(self, layers: Layers) -> Iterator[Array]:
        """Yield the losses of each part's rows, weighted so that their mean is the part's."""
        self._mapped[:, :-1] = layers.apply(self._inputs) * self._sharpness
        voters, asked = np.split(self._mapped, [len(self._voters)])
        losses = np.empty(len(asked))
        for span in spans(len(asked), CHECK_BLOCK):
            self._vote.weigh(voters, self._voters, asked[span], self._asked[span])
            losses[span] = self._loss.losses(self._vote, self._voters, self._asked[span])
        for queries, own in zip(self.judges, np.split(losses, [len(self.judges[0])]), strict=True):
            factors = self._loss.factors[queries]
            yield own[: len(queries)] * factors / (factors.mean() + 1e-30)


def _new_network(
    view: View, recipe: Recipe, random: np.random.Generator
) -> Network | SparseNetwork:
    sample = view.rows(sample_of(view.tables[0].shape[0], ENERGY_SAMPLE_ROWS))
    if issparse(sample):
        return SparseNetwork(recipe, view.tables[0], _energy(sample), random)
    return Network(recipe, view, _energy(sample), random)


def train_network(
    rows: Rows,
    recipe: Recipe,
    training: Array,
    parts: tuple[Array, Array],
    random: np.random.Generator,
    workers: Workers,
    *,
    keeps_history: bool = False,
    advance: Callable[[int], None],
) -> Trained:
    """Train on the `training` rows. Those of the two `parts` only choose the weights to keep.

    `advance` is told of all the recipe's steps, even those that stopping early saves.
    """
    view, groups, loss = rows = rows._replace(loss=rows.loss.fitted_to(training))
    training = np.resize(training, max(len(training), LANES))  # a row never votes on its repeats
    size = min(recipe.batch, len(training) // LANES * LANES)
    recipe = recipe._replace(batch=size, queries=min(size, recipe.queries))
    network, check = (
        _new_network(view, recipe, random),
        _Check(rows, recipe, training, parts, random),
    )
    vote = SoftVote(size, recipe.queries, recipe.width, groups, loss.factors)
    bests = [Best(network.layers(), recipe.patience) for _ in range(3)]
    batches, next_check = random_batches(training, size, loss, random), float(recipe.first_check)
    if recipe.is_local:
        places = zeros(len(groups), recipe.width)
        batches = local_batches(training, size, loss, random, places)
    history = {0: bests[-1].member(view)} if keeps_history else {}
    unreported = recipe.steps
    for step in range(1, recipe.steps + 1):
        if workers.stop[0]:
            break
        if step % REPORTED_STEPS == 0 and step < recipe.steps:
            advance(REPORTED_STEPS)
            unreported -= REPORTED_STEPS
        batch = next(batches)
        mapped = network.forward(batch)
        if recipe.is_local:
            places[batch] = mapped
        vote.weigh(mapped, batch, mapped, batch)
        pace = min(1, (1 - step / (recipe.steps + 1)) / recipe.cooling)
        share = min(1, AVERAGING / (step + 8))
        network.backward(vote.by_position(loss.gradient(vote, batch), mapped), pace, share)
        if keeps_history and step < recipe.first_check:
            history[step] = Best(network.layers(), 0).member(view)
        if step >= next_check or step == recipe.steps:
            next_check, layers = step * CHECK_GROWTH, network.layers()
            first, second = check.losses(layers)
            for best, losses in zip(bests, (first, second, np.append(first, second)), strict=True):
                best.offer(layers, losses)
            if keeps_history:
                history[step] = bests[-1].member(view)
            if all(best.is_settled for best in bests):
                break
    advance(unreported)
    full_vote = FullVote(view, loss, training, np.concatenate(check.judges), workers.threads)
    cut, is_large = len(check.judges[0]), len(groups) > MANY_ROWS
    by_first, by_second, by_both = (
        best.member(view, functools.partial(full_vote.errors, some=some) if is_large else None)
        for best, some in zip(bests, (slice(cut), slice(cut, None), slice(None)), strict=True)
    )
    return Trained(by_both, (by_second, by_first), history)

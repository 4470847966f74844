"""Trains one network, and stops it by rows that it does not train on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.workers import spans
from tonari.encoding.learned.loss import Loss
from tonari.encoding.learned.matmul import LANES, zeros
from tonari.encoding.learned.network import Layers, Network
from tonari.encoding.learned.recipes import Recipe
from tonari.encoding.learned.soft_vote import SoftVote
from tonari.encoding.learned.sparse_network import SparseNetwork
from tonari.encoding.learned.views import View

MAX_CHECK_QUERIES = 1000  # of each part
CHECK_GROWTH = 1.35  # each check comes after this many times the steps of the last
AVERAGING = 6  # the weights are averaged over about the last sixth of the steps
ENERGY_SAMPLE_ROWS = 256
CHECK_BLOCK = 64  # queries
MIN_GAIN = 1e-4


class Rows(NamedTuple):
    """All the rows that networks learn from."""

    view: View
    groups: Array  # (rows,), int32; without groups, every row has its own
    target: Loss


class Best:
    """The weights with the least loss so far. Once out of patience, it never changes again."""

    def __init__(self, layers: Layers, patience: int) -> None:
        self.layers, self.loss = layers, np.inf
        self._patience, self._checks, self._best_check = patience, 0, 0

    @property
    def is_settled(self) -> bool:
        return self._checks - self._best_check >= self._patience

    def offer(self, layers: Layers, loss: float) -> None:
        if not self.is_settled:
            self._checks += 1
            if loss < self.loss - MIN_GAIN:
                self.layers, self.loss, self._best_check = layers, loss, self._checks


class Trained(NamedTuple):
    """One network, at the moments that suit different uses."""

    final: Layers  # stopped by both of its held-out parts
    blind_to: tuple[Layers, Layers]  # for each part, stopped by the other part alone
    history: dict[int, Layers]  # if asked for: what `final` would have been, by step


def _batches(rows: Array, size: int, target: Loss, random: np.random.Generator) -> Iterator[Array]:
    while True:
        order = target.shuffled(rows, size, random)
        for start in range(0, len(order) - size + 1, size):
            yield order[start : start + size]


def _energy(inputs: Table) -> float:
    values = inputs.data if scipy.sparse.issparse(inputs) else inputs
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
        view, groups, self._target = rows
        count = min(recipe.voters, len(training)) // LANES * LANES
        self._voters = self._target.shuffled(training, count, random)[:count]
        self._judges = [random.permutation(part)[:MAX_CHECK_QUERIES] for part in parts]
        asked = np.concatenate(self._judges)
        self._asked = np.resize(asked, -(-len(asked) // CHECK_BLOCK) * CHECK_BLOCK)
        self._inputs = view.rows(np.concatenate([self._voters, self._asked]))
        self._mapped = zeros(count + len(self._asked), recipe.width)
        self._vote = SoftVote(count, CHECK_BLOCK, recipe.width, groups, self._target.factors)
        self._sharpness = np.float32(recipe.sharpness)

    def losses(self, layers: Layers) -> Iterator[float]:
        """Yield each part's mean loss."""
        self._mapped[:, :-1] = layers.apply(self._inputs) * self._sharpness
        voters, asked = np.split(self._mapped, [len(self._voters)])
        losses = np.empty(len(asked))
        for span in spans(len(asked), CHECK_BLOCK):
            self._vote.weigh(voters, self._voters, asked[span], self._asked[span])
            losses[span] = self._target.losses(self._vote, self._voters, self._asked[span])
        for queries, own in zip(
            self._judges, np.split(losses, [len(self._judges[0])]), strict=True
        ):
            factors = self._target.factors[queries]
            yield float(own[: len(queries)] @ factors / (factors.sum() + 1e-30))


def _new_network(
    view: View, recipe: Recipe, random: np.random.Generator
) -> Network | SparseNetwork:
    sample = view.rows(sample_of(view.table.shape[0], ENERGY_SAMPLE_ROWS))
    if scipy.sparse.issparse(sample):
        return SparseNetwork(recipe, view.table, _energy(sample), random)
    return Network(recipe, view.table, view.owners, _energy(sample), random)


def train_network(
    rows: Rows,
    recipe: Recipe,
    parts: tuple[Array, Array],
    random: np.random.Generator,
    stop: Array,
    *,
    keeps_history: bool = False,
) -> Trained:
    """Train on all rows but those of the two `parts`, which only choose the weights to keep."""
    training = np.delete(np.arange(len(rows.groups)), np.concatenate(parts))
    view, groups, target = rows = rows._replace(target=rows.target.fitted_to(training))
    training = np.resize(training, max(len(training), LANES))  # a row never votes on its repeats
    size = min(recipe.batch, len(training) // LANES * LANES)
    recipe = recipe._replace(batch=size, queries=min(size, recipe.queries))
    network, check = (
        _new_network(view, recipe, random),
        _Check(rows, recipe, training, parts, random),
    )
    vote = SoftVote(size, recipe.queries, recipe.width, groups, target.factors)
    bests = [Best(network.layers(), recipe.patience) for _ in range(3)]
    batches, next_check = _batches(training, size, target, random), float(recipe.first_check)
    history = {0: view.over_inputs(bests[-1].layers)} if keeps_history else {}
    for step in range(1, recipe.steps + 1):
        if stop[0]:
            break
        batch = next(batches)
        mapped = network.forward(batch)
        vote.weigh(mapped, batch, mapped, batch)
        pace = min(1, (1 - step / (recipe.steps + 1)) / recipe.cooling)
        share = min(1, AVERAGING / (step + 8))
        network.backward(vote.by_position(target.gradient(vote, batch), mapped), pace, share)
        if keeps_history and step < recipe.first_check:
            history[step] = view.over_inputs(network.layers())
        if step >= next_check or step == recipe.steps:
            next_check, layers = step * CHECK_GROWTH, network.layers()
            first, second = check.losses(layers)
            for best, loss in zip(bests, (first, second, (first + second) / 2), strict=True):
                best.offer(layers, loss)
            if keeps_history:
                history[step] = view.over_inputs(bests[-1].layers)
            if all(best.is_settled for best in bests):
                break
    by_first, by_second, by_both = (view.over_inputs(best.layers) for best in bests)
    return Trained(by_both, (by_second, by_first), history)

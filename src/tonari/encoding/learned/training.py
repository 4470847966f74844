"""Trains one network, and stops it by rows that it does not train on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari.encoding.learned.network import Layers, Network
from tonari.encoding.learned.recipes import Recipe
from tonari.encoding.learned.soft_vote import by_position, soft_vote
from tonari.encoding.learned.target import Target

MAX_CHECK_QUERIES = 1000  # of each part
MIN_CHECK_CANDIDATES, MAX_CHECK_CANDIDATES = 1024, 8192
AVERAGE_EVERY = 4  # steps
MIN_GAIN = 1e-4


class Rows(NamedTuple):
    """All the rows that networks learn from."""

    inputs: Table  # (rows, inputs), float32
    owners: Array  # (inputs,): the original column of each
    groups: Array  # (rows,), int32; without groups, every row has its own
    target: Target


class Best:
    """The weights with the least loss so far. Once out of patience, it never changes again."""

    def __init__(self, layers: Layers, patience: int) -> None:
        self.layers, self.loss = layers, np.inf
        self._patience, self._checks, self._best_check = patience, 0, 0

    @property
    def is_settled(self) -> bool:
        return self._checks - self._best_check >= self._patience + self._best_check // 4

    def offer(self, layers: Layers, loss: float) -> None:
        if not self.is_settled:
            self._checks += 1
            if loss < self.loss - MIN_GAIN:
                self.layers, self.loss, self._best_check = layers, loss, self._checks


class Trained(NamedTuple):
    """One network, at the moments that suit different uses."""

    final: Layers  # stopped by both of its held-out parts
    blind_to: tuple[Layers, Layers]  # for each part, stopped by the other part alone


def _batches(
    rows: Array, size: int, target: Target, random: np.random.Generator
) -> Iterator[Array]:
    while True:
        order = target.shuffled(rows, size, random)
        for start in range(0, len(order) - size + 1, size):
            yield order[start : start + size]


def _energy(inputs: Table) -> float:
    values = inputs.data if scipy.sparse.issparse(inputs) else inputs
    return max(float(np.square(values).sum()) / int(inputs.shape[0]), 0.1)


def train_network(
    rows: Rows,
    recipe: Recipe,
    training: Array,
    parts: tuple[Array, Array],
    random: np.random.Generator,
    stop: Array,
) -> Trained:
    """Train on the rows numbered `training`. The two `parts` only choose which weights to keep."""
    inputs, owners, groups, target = rows
    size = min(recipe.batch, len(training))
    count = int(np.clip(8 * target.outcomes, MIN_CHECK_CANDIDATES, MAX_CHECK_CANDIDATES))
    voters = target.shuffled(training, count, random)[:count]
    judges = [random.permutation(part)[:MAX_CHECK_QUERIES] for part in parts]
    voter_inputs = inputs[voters]
    network = Network(recipe, owners, _energy(voter_inputs), random)

    def held_out_losses(layers: Layers) -> Iterator[float]:
        candidates = layers.apply(voter_inputs), groups[voters], target.factors[voters]
        for queries in judges:
            vote = soft_vote(*candidates, layers.apply(inputs[queries]), groups[queries])
            factors = target.factors[queries]
            yield float(target.losses(vote, voters, queries) @ factors / (factors.sum() + 1e-30))

    average = network.layers()
    by_first, by_second, by_both = bests = [Best(average, recipe.patience) for _ in range(3)]
    batches = _batches(training, size, target, random)
    for step in range(1, recipe.steps + 1):
        if stop[0] or all(best.is_settled for best in bests):
            break
        batch = next(batches)
        mapped, asked = network.forward(inputs[batch]), slice(recipe.queries)
        candidates = mapped, groups[batch], target.factors[batch]
        vote = soft_vote(*candidates, mapped[asked], groups[batch[asked]])
        network.backward(by_position(target.pulls(vote, batch, batch[asked]), mapped))
        if step % AVERAGE_EVERY == 0:
            share = np.float32(min(1, AVERAGE_EVERY * max(recipe.averaging, 3 / (step + 8))))
            pairs = zip(average, network.layers(), strict=True)
            average = Layers(*(old + share * (new - old) for old, new in pairs))
        if step % recipe.check_every == 0:
            first, second = held_out_losses(average)
            for best, loss in zip(bests, (first, second, (first + second) / 2), strict=True):
                best.offer(average, loss)
    return Trained(by_both.layers, (by_second.layers, by_first.layers))

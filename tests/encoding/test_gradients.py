"""The training kernels, against the same loss written plainly in float64."""

import numpy as np
import pytest
import scipy.sparse

from tonari.encoding.learned import adam
from tonari.encoding.learned.class_loss import ClassLoss
from tonari.encoding.learned.matmul import padded_copy
from tonari.encoding.learned.network import Network
from tonari.encoding.learned.number_loss import NumberLoss
from tonari.encoding.learned.recipes import Recipe
from tonari.encoding.learned.soft_vote import SoftVote
from tonari.encoding.learned.sparse_network import SparseNetwork
from tonari.encoding.learned.views import View

ROWS, BATCH, QUERIES, INPUTS = 70, 48, 32, 7
FACTORS = np.array([1, 0.5, 0.25])


def plain_weights(mapped, groups, factors):
    distances = np.linalg.norm(mapped[:, None] - mapped[:QUERIES], axis=2)
    weights = np.exp(-distances) * (groups[:, None] != groups[:QUERIES]) * factors[:, None]
    return weights / weights.sum(axis=0)


def slope(loss, values, direction):
    return (loss(values + 1e-5 * direction) - loss(values - 1e-5 * direction)) / 2e-5


@pytest.mark.parametrize("width", [16, 48])
@pytest.mark.parametrize("is_regression", [False, True])
def test_the_votes_loss_and_its_gradient(is_regression, width, rng):
    y, groups = rng.integers(0, 3, ROWS), rng.integers(0, 30, ROWS).astype(np.int32)
    target = NumberLoss(y) if is_regression else ClassLoss(y, 3, FACTORS)
    batch = rng.permutation(ROWS)[:BATCH]
    mapped = padded_copy(rng.normal(size=(BATCH, width)) / np.sqrt(width))
    mapped[:, -1] = 1
    labels, factors = y[batch], target.factors[batch]

    def losses(rows):
        weights = plain_weights(rows, groups[batch], factors)
        if is_regression:
            return (labels @ weights - labels[:QUERIES]) ** 2
        return -np.log((weights * (labels[:, None] == labels[:QUERIES])).sum(axis=0))

    vote, rows = SoftVote(BATCH, QUERIES, width, groups, target.factors), mapped.astype(float)
    vote.weigh(mapped, batch, mapped, batch)
    found = target.losses(vote, batch, batch[:QUERIES])
    assert found == pytest.approx(losses(rows), rel=0.03, abs=0.003)
    gradient = vote.by_position(target.gradient(vote, batch), mapped)
    units = np.eye(rows.size).reshape(-1, *rows.shape)[:: width + 1]
    expected = [slope(lambda r: np.mean(losses(r) * factors[:QUERIES]), rows, u) for u in units]
    tolerance = 0.03 * np.abs(expected).max()
    assert gradient.ravel()[:: width + 1] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("is_regression", [False, True])
def test_rows_that_are_far_apart_keep_their_vote_and_are_pushed_no_further(is_regression):
    """Weights that were held at a floor once had a gradient, which blew the space up."""
    y, batch = np.arange(BATCH) // 2 % 3, np.arange(BATCH)
    loss = NumberLoss(y) if is_regression else ClassLoss(y, 3)
    mapped = padded_copy(np.zeros((BATCH, 16)))
    mapped[:, 0], mapped[:, 1], mapped[:, -1] = 100 * (batch // 2), 50 * (batch % 2), 1
    vote = SoftVote(BATCH, BATCH, 16, batch.astype(np.int32), loss.factors)
    vote.weigh(mapped, batch, mapped, batch)
    assert loss.losses(vote, batch, batch) == pytest.approx(0, abs=0.01)
    assert vote.by_position(loss.gradient(vote, batch), mapped) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("hidden", [0, 48])
def test_the_networks_gradients(hidden, rng):
    """The loss is the sum of the mapped rows times `by_mapped`. Dropout is read off the batch."""
    recipe = Recipe(hidden=hidden, batch=BATCH, dropout=0.25)
    X, owners = rng.normal(size=(ROWS, INPUTS)), np.array([0, 1, 2, 3, 3, 3, 1])
    view = View(tuple(map(np.float32, np.hsplit(X, [3]))), owners, np.arange(INPUTS))
    net, batch = Network(recipe, view, INPUTS, rng), np.arange(BATCH)[::-1].copy()
    net._scales[:INPUTS] = (scales := rng.uniform(0.5, 2, 4))[owners]
    mapped, by_mapped = net.forward(batch), padded_copy(rng.normal(size=(BATCH, 15)))
    masks = (net._state[3] > 0) / 0.75
    linear, first, bias, second = (stack[adam.VALUES].astype(float) for stack in net._weights[:4])
    values = [linear[:INPUTS], first[:INPUTS], bias[:1], second, scales[None]]

    def plainly(linear, first, bias, second, scales):
        rows = X[batch] * scales[0, owners]
        return rows @ linear + (np.maximum(rows @ first + bias, 0) * masks) @ second

    assert mapped[:, :-1] == pytest.approx(plainly(*values)[:, :-1], abs=1e-4)
    net.backward(by_mapped, 1, 1)
    for at, (stack, start) in enumerate(zip(net._weights, values, strict=True)):

        def loss(changed, at=at):
            return (plainly(*values[:at], changed, *values[at + 1 :]) * by_mapped).sum()

        direction = rng.normal(size=start.shape)
        gradient = stack[adam.MEAN, : len(start), : start.shape[1]] / (1 - adam.MEAN_MEMORY)
        expected = slope(loss, start, direction)
        assert (gradient * direction).sum() == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_a_sparse_step_moves_only_the_columns_of_its_batch_and_down_their_slope(rng):
    X = scipy.sparse.random(ROWS, 300, 0.01, "csr", np.float32, rng)
    net, batch = SparseNetwork(Recipe(batch=BATCH, decay=0), X, 1, rng), np.arange(BATCH)
    before = net.layers().linear
    assert net.forward(batch)[:, :-1] == pytest.approx(X[batch] @ before, abs=1e-5)
    by_mapped = padded_copy(rng.normal(size=(BATCH, 15)))
    net.backward(by_mapped, 1, 1)
    moves = -Recipe().rate * np.sign(X[batch].T @ by_mapped)[:, :-1]  # as in Adam's first step
    assert net.layers().linear - before == pytest.approx(moves, abs=1e-4)

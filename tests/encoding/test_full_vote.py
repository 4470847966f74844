"""A network is left out only if it also does badly among all the training rows."""

import numpy as np
import pytest

import tonari
from tonari.encoding.learned import ClassLoss, NumberLoss
from tonari.encoding.learned.full_vote import FullVote
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.views import View

TRAINING, JUDGES = np.arange(200, 6000), np.arange(200)
# The first column tells the label roughly, the second exactly but in fine stripes.
BROAD, FINE = (Layers.of_matrix(np.float32(each)) for each in ([[3], [0]], [[0], [1000]]))


def striped(rng):
    position = rng.random(6000)
    y = (position * 100).astype(int) % 2
    X = np.float32([y + rng.normal(size=6000), position]).T.copy()
    return View((X,), np.arange(2), np.arange(2)), y


@pytest.mark.parametrize("loss_of", [lambda y: ClassLoss(y, 2), NumberLoss])
def test_a_space_that_tells_close_rows_apart_has_the_smaller_errors(loss_of, rng):
    view, y = striped(rng)
    vote = FullVote(view, loss_of(y).fitted_to(TRAINING), TRAINING, JUDGES, 1)
    assert vote.errors(FINE, slice(None)).mean() < vote.errors(BROAD, slice(None)).mean() / 10


def test_some_judges_errors_do_not_depend_on_the_others_labels(rng):
    (view, y), first = striped(rng), slice(50)
    flipped = y.copy()
    flipped[50:200] ^= 1
    before, after = (
        FullVote(view, ClassLoss(labels, 2), TRAINING, JUDGES, 1) for labels in (y, flipped)
    )
    np.testing.assert_array_equal(before.errors(FINE, first), after.errors(FINE, first))
    assert after.errors(FINE, slice(50, None)).mean() > 0.5


@pytest.mark.slow
def test_no_seed_loses_the_network_that_suits_many_rows(data_folder):
    """With the checks alone, this seed and about half of all others got 92.7%."""
    with np.load(data_folder / "covertype.npz") as stored:
        X, y = stored["X"].astype(np.float32), stored["y"]
    own, asked = np.split(np.random.default_rng(0).permutation(len(X))[:120_000], [100_000])
    model = tonari.train(X[own], y[own], distance="learned", seed=7)
    assert np.mean(model.predict(X[asked]) == y[asked]) > 0.94

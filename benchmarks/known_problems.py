"""Simulated classification problems whose Bayes error is known, for `benchmarks.coverage`."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr
from scipy.stats import special_ortho_group

from tonari import datasets

Generator = np.random.Generator
TRUTH_ROWS = 100_000


class Trial(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    truth: float
    groups: np.ndarray | None = None

    @property
    def is_easy(self) -> bool:
        """At most two columns, or at most four with 2,000 independent examples."""
        examples = len(self.y) if self.groups is None else len(np.unique(self.groups))
        return self.X.shape[1] <= (4 if examples >= 2000 else 2)


def named(rng: Generator) -> Iterator[Trial]:
    """The named problems at three overlaps, with 0 to 30 noise columns and 200 to 10,000 rows."""
    for name, overlap in itertools.product(datasets.NAMES, (0.7, 1.0, 1.5)):
        truth = datasets.problem(name, overlap=overlap).bayes_error()
        for noise, rows in itertools.product((0, 2, 5, 10, 30), (200, 2000, 10_000)):
            problem = datasets.problem(name, overlap=overlap, noise_columns=noise)
            yield Trial(*problem.sample(rows, rng), truth)


def _rows(rng: Generator) -> int:
    return int(rng.choice([150, 500, 2000, 5000]))


def _noise_columns(rng: Generator) -> int:
    return int(rng.choice([0, 0, 0, 1, 2, 4, 8, 20]))


def random_mixture(rng: Generator, rows: int | None = None) -> Trial:
    """Two to five classes of unequal size, each of one to six Gaussians in one to four columns."""
    classes, each, columns = rng.integers(2, 6), rng.integers(1, 7), rng.integers(1, 5)
    problem = datasets.Problem(
        rng.normal(size=(classes * each, columns)),
        np.arange(classes * each) % classes,
        covariances=(rng.uniform(0.1, 0.7) * rng.uniform(0.6, 1.4, classes * each)) ** 2,
        priors=rng.uniform(1, 4, classes),
        label_noise=rng.choice([0, 0, 0.05]),
        noise_columns=_noise_columns(rng),
    )
    return Trial(*problem.sample(rows or _rows(rng), rng), problem.bayes_error())


def uniform_pattern(rng: Generator) -> Trial:
    """Uniform rows, labelled by stripes, a ball, a parity or a plane, with sharp or soft edges."""
    columns, waves = rng.integers(1, 4), rng.uniform(1, 4)
    patterns = [
        lambda X: np.sin(np.pi * waves * X.sum(axis=1)),
        lambda X: np.square(X).sum(axis=1) - columns / 3,
        lambda X: np.sign(X).prod(axis=1),
        lambda X: X.sum(axis=1),
    ]
    pattern, sharpness = patterns[rng.integers(4)], rng.choice([2, 5, 30])
    chances = expit(sharpness * pattern(rng.uniform(-1, 1, (TRUTH_ROWS, columns))))
    X = rng.uniform(-1, 1, (_rows(rng), columns + _noise_columns(rng)))
    y = rng.random(len(X)) < expit(sharpness * pattern(X[:, :columns]))
    return Trial(X, y, np.minimum(chances, 1 - chances).mean())


def unequal_scales(rng: Generator) -> Trial:
    """A random mixture whose columns are multiplied by 0.01 to 10,000."""
    trial = random_mixture(rng)
    return trial._replace(X=trial.X * 10 ** rng.uniform(-2, 4, trial.X.shape[1]))


def low_variance_shift(
    rng: Generator, columns: int | None = None, rows: int | None = None, shift: float | None = None
) -> Trial:
    """Correlated Gaussian columns, with the classes shifted where the variance is least."""
    columns, rows = columns or int(rng.choice([2, 4, 10, 30])), rows or _rows(rng)
    X, y = rng.normal(size=(rows, columns)), rng.integers(0, 2, rows)
    shift = shift or rng.uniform(1, 2.2)
    X[:, 0] += shift * (2 * y - 1)
    rotation = special_ortho_group.rvs(columns, random_state=rng)
    return Trial(X * np.geomspace(0.03, 3, columns) @ rotation, y, ndtr(-shift))


def far_clusters(rng: Generator) -> Trial:
    """A random mixture, repeated at 30 places that lie far apart."""
    trial = random_mixture(rng)
    places = rng.normal(size=(30, trial.X.shape[1])) * 10_000
    return trial._replace(X=trial.X + places[rng.integers(0, 30, len(trial.y))])


def heavy_tails(rng: Generator) -> Trial:
    """A random mixture with every column exponentiated."""
    trial = random_mixture(rng)
    return trial._replace(X=np.exp(1.5 * trial.X))


def grouped(rng: Generator) -> Trial:
    """A random mixture of 30 to 500 patients, each with one label and 1 to 20 nearly equal rows."""
    trial = random_mixture(rng, int(rng.choice([30, 100, 500])))
    groups = np.repeat(np.arange(len(trial.y)), rng.integers(1, 21, len(trial.y)))
    X = trial.X[groups] + 1e-3 * rng.normal(size=(len(groups), trial.X.shape[1]))
    return Trial(X, trial.y[groups], trial.truth, groups)


FAMILIES: dict[str, Callable[[Generator], Trial]] = {
    "Random mixtures": random_mixture,
    "Patterns on uniform rows": uniform_pattern,
    "Unequal scales": unequal_scales,
    "A shift of low variance": low_variance_shift,
    "Far clusters": far_clusters,
    "Heavy tails": heavy_tails,
    "Groups": grouped,
}

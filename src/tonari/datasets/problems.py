"""`Problem`: a classification problem whose classes are known mixtures of Gaussians."""

import functools
import math
from typing import Any

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.search import validation

INTEGRATION_POINTS = 1 << 17
MIN_POINTS_PER_COMPONENT = 1 << 10
FRESH_DRAWS = 100_000
BLOCK_VALUES = 1 << 20


def _as_finite(name: str, value: Any) -> Array:
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity; use finite numbers.")
    return array


def _as_weights(name: str, value: Any, count: int, what: str) -> Array:
    weights = np.ones(count) if value is None else _as_finite(name, value)
    if weights.shape != (count,) or weights.min() <= 0:
        raise ValueError(f"{name} is {value!r}; give {count} numbers above 0, one for each {what}.")
    return weights


def _cholesky_factors(covariances: Any, components: int, columns: int) -> Array:
    """Check the covariances, and return their Cholesky factors, (components, columns, columns)."""
    given = _as_finite("covariances", covariances)
    shape = components, columns, columns
    if given.shape not in ((), shape[:1], shape[1:], shape):
        raise ValueError(
            f"covariances has shape {given.shape}; give a variance or a {columns} × {columns} "
            f"matrix, either once or for each of the {components} components."
        )
    matrices = given[..., None, None] * np.eye(columns) if given.ndim < 2 else given
    try:
        if np.allclose(matrices, matrices.swapaxes(-1, -2), atol=0):
            return np.broadcast_to(np.linalg.cholesky(matrices), shape)
    except np.linalg.LinAlgError:
        pass
    raise ValueError("covariances must be variances above 0, or symmetric and positive definite.")


class Problem:
    """A known distribution of rows and labels: each class is a mixture of Gaussians.

    Parameters
    ----------
    means : array of shape (components, columns)
        The centre of each Gaussian.
    classes : ints of shape (components,), optional
        The class of each component, from 0 up. By default, each is a class of its own.
    covariances : float or array
        A variance or a (columns, columns) matrix, either one for all components or one for each.
    priors : numbers of shape (classes,), optional
        How common each class is, in any unit; equal by default.
    weights : numbers of shape (components,), optional
        How common each component is within its class; equal by default.
    label_noise : float
        The chance that a label is swapped for one of the others.
    noise_columns : int
        Standard normal columns to add, which say nothing about the class.

    Attributes
    ----------
    class_count, columns : int
        `columns` includes the noise columns.

    Examples
    --------
    >>> from tonari.datasets import Problem
    >>> problem = Problem([[0, 0], [2, 0], [0, 2]], classes=[0, 1, 1], priors=[3, 1])
    >>> X, y = problem.sample(100, random_state=0)
    >>> problem.predict([[0, 0], [3, 0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        means: Any,
        classes: Any = None,
        *,
        covariances: Any = 1.0,
        priors: Any = None,
        weights: Any = None,
        label_noise: float = 0.0,
        noise_columns: int = 0,
    ) -> None:
        self._means = _as_finite("means", means)
        if self._means.ndim != 2 or not self._means.size:
            raise ValueError(f"means has shape {self._means.shape}; use (components, columns).")
        components, columns = self._means.shape
        self._classes = np.arange(components) if classes is None else np.array(classes)
        used = np.unique(self._classes).tolist()
        is_numbered = self._classes.dtype.kind in "iu" and used == list(range(len(used)))
        if self._classes.shape != (components,) or not is_numbered or len(used) < 2:
            raise ValueError(
                f"classes is {self._classes.tolist()}; give each of the {components} components "
                "a class 0, 1, 2…, skipping none, with at least two classes."
            )
        if checks.check_not_negative("label_noise", label_noise) > 1:
            raise ValueError(f"label_noise is {label_noise!r}; use a chance from 0 to 1.")
        if not checks.is_whole(noise_columns) or noise_columns < 0:
            raise ValueError(f"noise_columns is {noise_columns!r}; use a whole number, 0 or more.")
        self._classes = self._classes.astype(np.int64)
        self.class_count, self.columns = len(used), columns + noise_columns
        self._label_noise = label_noise
        self._roots = _cholesky_factors(covariances, components, columns)
        self._whiteners = np.linalg.inv(self._roots)
        within = _as_weights("weights", weights, components, "component")
        priors = _as_weights("priors", priors, self.class_count, "class")
        chances = within * (priors / np.bincount(self._classes, within))[self._classes]
        self._chances = chances / chances.sum()

    def __repr__(self) -> str:
        return (
            f"<Problem: {self.class_count} classes, {len(self._means)} components, "
            f"{self.columns} columns>"
        )

    @property
    def bounds(self) -> tuple[float, ...]:
        """The box that holds nearly all rows: (low, high) of each column in turn, in one tuple."""
        radius = 3 * np.linalg.norm(self._roots, axis=2)
        ends = np.column_stack([(self._means - radius).min(0), (self._means + radius).max(0)])
        return (*ends.ravel().tolist(), *(-3.0, 3.0) * (self.columns - len(ends)))

    def sample(self, rows: int, random_state: Any = None) -> tuple[Array, Array]:
        """Draw X, (rows, columns), and y, (rows,). `random_state` is a seed or a generator."""
        rng = np.random.default_rng(random_state)
        drawn = rng.choice(len(self._means), checks.check_count("rows", rows), p=self._chances)
        X, informative = rng.standard_normal((rows, self.columns)), self._means.shape[1]
        for component in range(len(self._means)):
            chosen = drawn == component
            X[chosen, :informative] = self._from_standard(component, X[chosen, :informative])
        shifts = rng.integers(1, self.class_count, rows) * (rng.random(rows) < self._label_noise)
        return X, (self._classes[drawn] + shifts) % self.class_count

    def posterior(self, X: Any) -> Array:
        """Return the true probability of each class, (rows, classes), at X, (rows, columns)."""
        table = _as_finite("X", validation.as_table(X, "X"))
        if table.shape[1] != self.columns:
            raise ValueError(f"X has {table.shape[1]} columns; this problem has {self.columns}.")
        return self._posterior(table[:, : self._means.shape[1]])

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row of X, which is the Bayes rule."""
        return np.asarray(self.posterior(X).argmax(axis=1))

    def bayes_error(self) -> float:
        """The error of the Bayes rule, which no classifier beats.

        It is integrated on fixed quasi-random points: to about 0.0001 in a few columns, and to
        about 0.001 in many.
        """
        return self._bayes_error

    def generalisation_error(
        self, classifier: Any, draws: int = FRESH_DRAWS, random_state: int = 0
    ) -> float:
        """Return a fitted classifier's error on fresh rows. A reject is not an error.

        Each answer is scored by the posterior, which is less noisy than a drawn label.

        Parameters
        ----------
        classifier : object with `predict`
            Fitted on rows from `sample`.
        draws : int
            The number of fresh rows.
        random_state : int
            Seeds them. They never repeat those of `sample` with the same seed.
        """
        X, predicted = self._predict_fresh_rows(classifier, draws, random_state)
        is_accepted = predicted >= 0
        chances = self.posterior(X)[is_accepted, predicted[is_accepted]]
        return float((1 - chances).sum() / draws)

    def reject_rate(
        self, classifier: Any, draws: int = FRESH_DRAWS, random_state: int = 0
    ) -> float:
        """Return the fraction of fresh rows that a fitted classifier rejects.

        The arguments and the rows are those of `generalisation_error`.
        """
        return float(np.mean(self._predict_fresh_rows(classifier, draws, random_state)[1] < 0))

    def _predict_fresh_rows(self, classifier: Any, draws: int, seed: int) -> tuple[Array, Array]:
        """Return fresh rows, and the class predicted for each, or -1 for a reject."""
        import pandas as pd

        known = pd.Index(range(self.class_count))
        classes = np.asarray(getattr(classifier, "classes_", known))
        unseen = classes[known.get_indexer(classes) < 0].tolist()
        if unseen:
            raise ValueError(
                f"The classifier knows the class {unseen[0]!r}, but this problem's are 0 to "
                f"{self.class_count - 1}. Fit it on rows from `sample`."
            )
        # A stream of its own: with the seed of the training rows, the draws would repeat them.
        stream = np.random.SeedSequence(seed, spawn_key=[1]) if checks.is_whole(seed) else seed
        X = self.sample(checks.check_count("draws", draws), stream)[0]
        return X, known.get_indexer(classifier.predict(X))

    def _from_standard(self, component: int, standard: Array) -> Array:
        """Turn standard normal rows into rows of one component."""
        return np.asarray(self._means[component] + standard @ self._roots[component].T)

    def _posterior(self, X: Array) -> Array:
        log_peaks = np.log(self._chances) - np.log(self._roots.diagonal(0, 1, 2)).sum(axis=1)
        others = self._label_noise / (self.class_count - 1)
        is_own = np.arange(self.class_count)[:, None] == self._classes
        label_given_component = np.where(is_own, 1 - self._label_noise, others)
        found, size = np.empty((len(X), self.class_count)), 1 + BLOCK_VALUES // self._means.size
        for start in range(0, len(X), size):
            # (components, columns, rows), so that the long axis is the last.
            offsets = self._whiteners @ (X[start : start + size].T.copy() - self._means[..., None])
            logs = log_peaks[:, None] - 0.5 * np.einsum("cjr,cjr->cr", offsets, offsets)
            found[start : start + size] = (label_given_component @ softmax(logs, axis=0)).T
        return found

    @functools.cached_property
    def _bayes_error(self) -> float:
        components, columns = self._means.shape
        wanted = max(INTEGRATION_POINTS / components, MIN_POINTS_PER_COMPONENT)
        uniform = qmc.Sobol(columns, rng=0).random_base2(round(math.log2(wanted)))
        standard = ndtri(np.clip(uniform, 1e-12, None))
        errors = [
            1 - self._posterior(self._from_standard(component, standard)).max(axis=1).mean()
            for component in range(components)
        ]
        return max(0.0, float(self._chances @ errors))

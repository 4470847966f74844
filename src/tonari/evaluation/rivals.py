"""scikit-learn's support vector machines and trees on the same split, for comparison."""

import time
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.schema import Values
from tonari.targets.target import Scorer
from tonari.training.pipeline import Training

MAX_RBF_ROWS = 10_000  # its training time grows faster than the square
FOREST_TREES = 200


class Contender(NamedTuple):
    """One model of a comparison, and its answers for the test rows."""

    name: str
    n_train: int
    predicted: Array
    seconds_per_prediction: float


def _conditioned(X: Table, Q: Table, metric: str) -> tuple[Table, Table]:
    """Centre the rows and scale all columns alike: the same geometry, at a size that suits C=1."""
    X, Q = (table.astype(np.float64) for table in (X, Q))
    if metric == "cosine":
        X, Q = normalize(X, copy=False), normalize(Q, copy=False)
    if scipy.sparse.issparse(X):
        squares = X.data @ X.data
    else:
        centre = X.mean(axis=0)
        X -= centre
        Q -= centre
        squares = np.einsum("ij,ij->", X, X)
    factor = np.sqrt(squares / X.shape[0] / min(X.shape[1], 10)) or 1.0
    X /= factor
    Q /= factor
    return X, Q


def _rbf_rows(strata: Array, seed: int) -> Array:
    """A random sample, with at least one row of each stratum."""
    order = np.random.default_rng(seed).permutation(len(strata))
    is_first = np.zeros(len(order), bool)
    is_first[np.unique(strata[order], return_index=True)[1]] = True
    return np.sort(order[np.argsort(~is_first, kind="stable")[:MAX_RBF_ROWS]])


def rivals_of(
    training: Training, test: Values, scorer: Scorer, notices: Notices
) -> Iterator[Contender]:
    """Train the models that `--compare` names on label-free features, and predict the test rows."""
    tuned, options, y = training.tuned, training.tuned.options, training.target.y
    weights = training.target.weights.given
    weights = None if weights is None else weights / weights.mean()
    X, Q = tuned.plain_features(), tuned.plain.encoder.encode(test, options.jobs)
    if options.compare == "svm":
        X, Q = _conditioned(X, Q, options.metric)
    models = training.target.scorer(options).rivals(
        str(options.compare), scipy.sparse.issparse(X), notices
    )
    settings = {
        "n_estimators": FOREST_TREES,
        "n_jobs": options.jobs or -1,
        "random_state": options.seed % 2**32,
    }
    for name, model in models.items():
        if options.compare == "trees":
            model.set_params(**{key: v for key, v in settings.items() if key in model.get_params()})
        rows = (
            _rbf_rows(tuned.space.plan.strata, options.seed) if name == "RBF SVM" else slice(None)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X[rows], y[rows], sample_weight=None if weights is None else weights[rows])
        start = time.perf_counter()
        predicted = model.predict(Q)
        seconds = (time.perf_counter() - start) / test.size
        yield Contender(name, len(y[rows]), scorer.translated(training.target, predicted), seconds)

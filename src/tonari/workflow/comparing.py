"""scikit-learn's support vector machines and trees on the same split, for comparison."""

import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.schema import Values
from tonari.model import classes, targets
from tonari.model.deciding import weights_by_index
from tonari.workflow.evidence import Contender
from tonari.workflow.testing import Tested
from tonari.workflow.training import Training

MAX_RBF_ROWS = 10_000  # its training time grows faster than the square
FOREST_TREES = 200
MAX_BOOSTED_CLASSES = 200  # each round grows a tree for every class


class _Rival(NamedTuple):
    name: str
    model: Any
    rows: Table
    queries: Table
    taken: Array | slice = slice(None)  # the rows that it trains on


class RivalAnswers(NamedTuple):
    name: str
    n_train: int
    predicted: Array  # class indices, or numbers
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


def _rbf_rows(class_indices: Array, seed: int) -> Array:
    """A random sample, with at least one row of each class."""
    order = np.random.default_rng(seed).permutation(len(class_indices))
    is_first = np.zeros(len(order), bool)
    is_first[np.unique(class_indices[order], return_index=True)[1]] = True
    return np.sort(order[np.argsort(~is_first, kind="stable")[:MAX_RBF_ROWS]])


def _svms(training: Training, X: Table, Q: Table, _notices: Notices) -> Iterator[_Rival]:
    options = training.tuned.options
    X, Q = _conditioned(X, Q, options.metric)
    weights = weights_by_index(options, training.classes)
    linear, curved = LinearSVC(class_weight=weights, random_state=0), SVC(class_weight=weights)
    if options.is_regression:
        machines = LinearSVR(random_state=0), SVR()
        linear, curved = (
            TransformedTargetRegressor(m, transformer=StandardScaler()) for m in machines
        )
    yield _Rival("linear SVM", linear, X, Q)
    few = _rbf_rows(targets.strata(training.rows.labels, options), options.seed)
    yield _Rival("RBF SVM", curved, X, Q, few)


def _trees(training: Training, X: Table, Q: Table, notices: Notices) -> Iterator[_Rival]:
    options, sizes = training.tuned.options, np.bincount(training.class_indices)
    if options.is_regression:
        forest, boosting = (
            ensemble.RandomForestRegressor(),
            ensemble.HistGradientBoostingRegressor(),
        )
    else:
        weights = weights_by_index(options, training.classes)
        stops_early = "auto" if sizes.min() > 1 else False  # it cannot split a class of one row
        forest = ensemble.RandomForestClassifier(class_weight=weights)
        boosting = ensemble.HistGradientBoostingClassifier(
            class_weight=weights, early_stopping=stops_early
        )
    seed = options.seed % 2**32
    forest.set_params(n_estimators=FOREST_TREES, random_state=seed, n_jobs=options.jobs or -1)
    yield _Rival("random forest", forest, X, Q)
    if scipy.sparse.issparse(X) or (len(sizes) > MAX_BOOSTED_CLASSES and not options.is_regression):
        notices.add(
            f"Left out boosting, which takes dense rows of {MAX_BOOSTED_CLASSES} classes at most."
        )
    else:
        yield _Rival("boosted trees", boosting.set_params(random_state=seed), X, Q)


_RIVALS = {"svm": _svms, "trees": _trees}


def rival_answers(training: Training, test: Values, notices: Notices) -> Iterator[RivalAnswers]:
    """Train the models that `--compare` names on label-free features, and predict the test rows."""
    tuned = training.tuned
    X, Q = tuned.plain_features(), tuned.plain.encoder.encode(test, tuned.options.jobs)
    for rival in _RIVALS[str(tuned.options.compare)](training, X, Q, notices):
        labels = tuned.space.labels[rival.taken]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            rival.model.fit(rival.rows[rival.taken], labels)
        start = time.perf_counter()
        predicted = rival.model.predict(rival.queries)
        yield RivalAnswers(
            rival.name, len(labels), predicted, (time.perf_counter() - start) / test.size
        )


def contenders(tested: Tested, names: Array, notices: Notices) -> list[Contender]:
    """Return the k-NN classifier and its rivals. The test rows' class indices are among `names`."""
    training, answers = tested.training, tested.answers
    is_known = answers.truth >= 0
    truth, own_classes = answers.truth[is_known], classes.indices_among(names, training.classes)
    kept, seconds = training.predictor.size, tested.predict_seconds / len(is_known)
    rivals = rival_answers(training, tested.values.take(is_known), notices)
    return [
        Contender("k-NN", kept, answers.winners[is_known] == truth, seconds),
        *(
            Contender(name, rows, own_classes[found] == truth, took)
            for name, rows, found, took in rivals
        ),
    ]

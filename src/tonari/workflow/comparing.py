"""scikit-learn's support vector machines and trees on the same split, for comparison."""

import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.model import classes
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
    yield _Rival("linear SVM", LinearSVC(class_weight=weights, random_state=0), X, Q)
    few = _rbf_rows(training.class_indices, options.seed)
    yield _Rival("RBF SVM", SVC(class_weight=weights), X, Q, few)


def _trees(training: Training, X: Table, Q: Table, notices: Notices) -> Iterator[_Rival]:
    options, sizes = training.tuned.options, np.bincount(training.class_indices)
    weights, seed = weights_by_index(options, training.classes), options.seed % 2**32
    forest = RandomForestClassifier(
        FOREST_TREES, class_weight=weights, random_state=seed, n_jobs=options.jobs or -1
    )
    yield _Rival("random forest", forest, X, Q)
    if scipy.sparse.issparse(X) or len(sizes) > MAX_BOOSTED_CLASSES:
        notices.add(
            f"Left out boosting, which takes dense rows of {MAX_BOOSTED_CLASSES} classes at most."
        )
        return
    stops_early = "auto" if sizes.min() > 1 else False  # it would have to split a class of one row
    boosting = HistGradientBoostingClassifier(
        class_weight=weights, early_stopping=stops_early, random_state=seed
    )
    yield _Rival("boosted trees", boosting, X, Q)


_RIVALS = {"svm": _svms, "trees": _trees}


def contenders(tested: Tested, names: Array, notices: Notices) -> list[Contender]:
    """Return the k-NN model, and those that `--compare` names, trained on label-free features.

    The test rows' class indices are among `names`.
    """
    training, tuned, answers = tested.training, tested.training.tuned, tested.answers
    is_known = answers.truth >= 0
    truth, own_classes = answers.truth[is_known], classes.indices_among(names, training.classes)
    kept, seconds = len(training.predictor.contents.ids), tested.predict_seconds / len(is_known)
    found = [Contender("k-NN", kept, answers.winners[is_known] == truth, seconds)]
    X = tuned.plain_features()
    Q = tuned.plain.encoder.encode(tested.values.take(is_known), tuned.options.jobs)
    for rival in _RIVALS[str(tuned.options.compare)](training, X, Q, notices):
        labels = training.class_indices[rival.taken]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            rival.model.fit(rival.rows[rival.taken], labels)
        start = time.perf_counter()
        predicted = rival.model.predict(rival.queries)
        seconds = (time.perf_counter() - start) / len(truth)
        found.append(Contender(rival.name, len(labels), own_classes[predicted] == truth, seconds))
    return found

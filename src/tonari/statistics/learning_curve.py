"""Error against the number of training rows."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.classifier import single_output
from tonari.selection.cross_validation import is_leave_one_out, rising_counts
from tonari.selection.outcomes import outcomes, spread
from tonari.selection.splits import held_out
from tonari.statistics.classifier_splits import fitted_copy, splits_for
from tonari.voting.rule import Rule

DEFAULT_FOLDS = 5
DEFAULT_STEPS = 8
DEFAULT_RANGE = 100  # the largest default size, over the smallest
MIN_DEFAULT_ROWS = 10


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """A classifier's errors for each number of training rows. A reject is no error.

    Attributes
    ----------
    sizes : rising int array, of numbers of training rows
    train_error : on the training rows, or on as many of them as the split has test rows
    cv_error, cv_std, reject_rate : on held-out rows, as in an error curve
    """

    sizes: Array
    train_error: Array
    cv_error: Array
    cv_std: Array
    reject_rate: Array


def _as_count(size: Any, most: int) -> Any:
    if not isinstance(size, numbers.Real) or isinstance(size, numbers.Integral):
        return size
    if not 0 < float(size) <= 1:
        raise ValueError(f"sizes holds {size}; use whole numbers, or shares above 0 and up to 1.0.")
    return max(1, round(float(size) * most))


def _sizes(sizes: Any, k: int, most: int) -> Array:
    if sizes is None:
        least = min(most, max(2 * k, MIN_DEFAULT_ROWS, most // DEFAULT_RANGE))
        sizes = np.geomspace(least, most, DEFAULT_STEPS).round().astype(int)
    listed = sizes if np.iterable(sizes) else [sizes]
    asked = rising_counts("sizes", [_as_count(size, most) for size in listed])
    usable = asked[(k <= asked) & (asked <= most)]
    if not len(usable):
        raise ValueError(
            f"sizes is {asked.tolist()}, but a size must be at least n_neighbors, {k}, and at "
            f"most the {most} training rows of the smallest split."
        )
    return np.asarray(usable)


def learning_curve(
    classifier: Any,
    X: Any,
    y: Any,
    sizes: Any = None,
    *,
    cv: Any = None,
    groups: Any = None,
    random_state: Any = 0,
) -> LearningCurve:
    """The error of models of more and more rows, drawn at random from each split's training rows.

    Parameters
    ----------
    classifier : KNeighborsClassifier
        It is not changed, and need not be fitted.
    X : array or sparse matrix of shape (rows, columns)
    y : array of shape (rows,)
    sizes : ints or floats, optional
        Numbers of rows, or fractions of the smallest split's training rows. Any below n_neighbors
        or above that split is dropped. By default, up to 8 sizes that grow by a constant factor.
    cv, groups
        As for `KNeighborsClassifierCV` and its `fit`, except that None means 5 folds.
    random_state : int, Generator or None
        Draws the rows. Each size's rows include those of the smaller sizes.

    Returns
    -------
    LearningCurve
        With `sizes`, `train_error` and `cv_error`.

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> tonari.learning_curve(tonari.KNeighborsClassifier(), X, y, [20, 0.5, 1.0]).sizes
    array([ 20,  80, 160])
    """
    if cv is not None and is_leave_one_out(cv):
        raise ValueError("cv is LeaveOneOut(), which a learning curve cannot use; try cv=10.")
    model = fitted_copy(classifier, X, y)
    reference, k = single_output(model), checks.check_count("n_neighbors", model.n_neighbors)
    splits = splits_for(model, X, y, DEFAULT_FOLDS if cv is None else cv, groups, None)
    sizes = _sizes(sizes, k, min(split.size for split in splits))
    rng = np.random.default_rng(random_state)
    smaller = []
    for split in splits:
        order = rng.permutation(split.training_rows())
        for size in sizes:
            # One index answers for both the test rows and the training rows.
            train = order[:size]
            smaller.append(held_out(reference.size, train, split.test))
            smaller.append(smaller[-1]._replace(test=np.sort(train[: len(split.test)])))
    found = outcomes(reference, smaller, np.array([k]), [Rule.of(model)])
    errors, rejected = (rates.reshape(len(splits), len(sizes), 2) for rates in found[1:])
    return LearningCurve(
        sizes=sizes,
        train_error=errors[..., 1].mean(axis=0),
        cv_error=errors[..., 0].mean(axis=0),
        cv_std=spread(errors[..., 0], splits),
        reject_rate=rejected[..., 0].mean(axis=0),
    )

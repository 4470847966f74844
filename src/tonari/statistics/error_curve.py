"""Error against k."""

from dataclasses import dataclass
from typing import Any

from tonari._utils.arrays import Array
from tonari.estimators.classifier import single_output
from tonari.selection.cross_validation import rising_counts
from tonari.selection.outcomes import outcomes, spread
from tonari.selection.setting_grid import best_setting
from tonari.selection.splits import Split, fitting_ks, on_itself
from tonari.statistics.classifier_splits import fitted_copy, splits_for
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule

DEFAULT_KS = range(1, 51)


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """A classifier's errors for each k, as fractions of all rows. A reject is no error.

    Attributes
    ----------
    ks : rising int array
    train_error : of the model of all rows, on those same rows
    cv_error, reject_rate : on held-out rows, as means over the splits
    cv_std : the standard deviation of the splits' errors; for leave-one-out or a single split,
        the binomial standard error
    best_k : the k with most right answers on held-out rows, and the largest of equals
    """

    ks: Array
    train_error: Array
    cv_error: Array
    cv_std: Array
    reject_rate: Array
    best_k: int


def error_curve(
    classifier: Any,
    X: Any,
    y: Any,
    ks: Any = None,
    *,
    cv: Any = None,
    groups: Any = None,
    validation: Any = None,
) -> ErrorCurve:
    """The training error and the cross-validated error for every k, from one search.

    With eps=0, the result is that of refitting for each k on each split's training rows.

    Parameters
    ----------
    classifier : KNeighborsClassifier
        Gives every option but k. It is not changed, and need not be fitted.
    X : array or sparse matrix of shape (rows, columns)
    y : array of shape (rows,)
    ks : ints, optional
        1 to 50 by default. Any that is too large for the smallest split is dropped.
    cv, groups
        As for `KNeighborsClassifierCV` and its `fit`. By default, leave one out.
    validation : (rows, labels), optional
        Test on these, in place of splitting X.

    Returns
    -------
    ErrorCurve
        With `ks`, `train_error`, `cv_error` and `best_k`.

    Examples
    --------
    >>> import tonari
    >>> X, y = tonari.datasets.problem("moons").sample(200, random_state=0)
    >>> curve = tonari.error_curve(tonari.KNeighborsClassifier(), X, y, [1, 5, 15])
    >>> curve.cv_error.shape, float(curve.train_error[0])
    ((3,), 0.0)
    """
    asked = rising_counts("ks", DEFAULT_KS if ks is None else ks)
    model = fitted_copy(classifier, X, y)
    reference, splits = single_output(model), splits_for(model, X, y, cv, groups, validation)
    return curve_over(reference, splits, on_itself(reference.size), asked, Rule.of(model))


def curve_over(
    reference: ReferenceSet, splits: list[Split], training: Split, ks: Array, rule: Rule
) -> ErrorCurve:
    """Return the error curve over `splits`. The split `training` gives the training error."""
    ks = fitting_ks(ks, splits, "k")
    found = outcomes(reference, [*splits, training], ks, [rule])
    errors = found.error[:-1, :, 0]
    return ErrorCurve(
        ks=ks,
        train_error=found.error[-1, :, 0],
        cv_error=errors.mean(axis=0),
        cv_std=spread(errors, splits),
        reject_rate=found.reject_rate[:-1, :, 0].mean(axis=0),
        best_k=int(ks[best_setting(found.accuracy[:-1].mean(axis=0))[0]]),
    )

"""`train` as a scikit-learn estimator."""

import inspect
from typing import Any, Self

import narwhals.dependencies
import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tonari._utils.arrays import Array
from tonari.estimators.deciding import draw_seed
from tonari.estimators.lifecycle import Estimator
from tonari.model import classes
from tonari.model.options import FOR_TRAINING, names_in
from tonari.voting import labels
from tonari.workflow.training import train

_SCIKIT_LEARN_NAMES = {"random_state": "seed", "n_jobs": "jobs"}
_OPTIONS = [
    *(name for name in names_in(*FOR_TRAINING) if name != "as_classes"),
    *_SCIKIT_LEARN_NAMES,
]


class AutoClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A k-NN classifier that chooses its own distance and vote, as `tonari.train` does.

    A data frame may hold text, dates and missing values, and its columns match by name. As with
    `train`, a learned distance is tried on frames, and on arrays only with `distance="learned"`.

    Parameters
    ----------
    **options
        Those of `tonari.train`, such as `distance`, `k` and `class_weight`. None leaves the choice
        to training. `random_state` and `n_jobs` are other names for `seed` and `jobs`.

    Attributes
    ----------
    model_ : Model
        It explains its answers, gives prediction sets, and can be saved.
    classes_ : array of the sorted labels
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import pandas as pd
    >>> from tonari import AutoClassifier
    >>> X = pd.DataFrame({"grams": [5, 7, 150, 170], "skin": ["thin", "thin", "thick", None]})
    >>> clf = AutoClassifier(k=1).fit(X, ["grape", "grape", "apple", "apple"])
    >>> clf.predict(pd.DataFrame({"skin": ["thick"], "grams": [155]})).tolist()
    ['apple']
    """

    def __init__(self, **options: Any) -> None:
        if unknown := options.keys() - _OPTIONS:
            raise TypeError(f"{min(unknown)} is not an option. Use any of: {', '.join(_OPTIONS)}.")
        for name in _OPTIONS:
            setattr(self, name, options.get(name))

    # scikit-learn reads an estimator's parameters from this.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in _OPTIONS),
        ]
    )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on X, (rows, columns), with labels y and any `groups`, each of shape (rows,)."""
        with self._unchanged_on_failure():
            rows = self._rows(X, reset=True)
            y = labels.as_one_output(y, rows.shape[0])
            self.classes_ = labels.encode(y)[0]
            if len(self.classes_) < 2:
                raise ValueError("y holds only one class, so there is nothing to tell apart.")
            self.model_ = train(rows, y, **self._options(groups))
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row of X, or the reject label: (rows,)."""
        check_is_fitted(self)
        found = self.model_.decide(self._rows(X, reset=False))
        answers = classes.answers(self.classes_, vars(self)["reject_label"])
        choices = np.where(found.rejected, -1, classes.indices_among(self.classes_, found.label))
        return np.asarray((answers if found.rejected.any() else self.classes_)[choices])

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`: (rows, classes)."""
        check_is_fitted(self)
        found = self.model_.predict_proba(self._rows(X, reset=False))
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, classes.indices_among(self.classes_, self.model_.classes)] = found
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fraction of rows whose label is right. A reject is never right."""
        check_is_fitted(self)
        found = self.model_.decide(self._rows(X, reset=False))
        truth = labels.indices_among(self.classes_, y, len(found.label))
        is_right = (classes.indices_among(self.classes_, found.label) == truth) & ~found.rejected
        return float(np.average(is_right, weights=labels.row_weights(sample_weight, len(truth))))

    def _options(self, groups: Any) -> dict[str, Any]:
        options = {name: value for name in _OPTIONS if (value := getattr(self, name)) is not None}
        if isinstance(options.get("random_state"), np.random.RandomState | np.random.Generator):
            options["random_state"] = draw_seed(options["random_state"])
        options = {_SCIKIT_LEARN_NAMES.get(name, name): value for name, value in options.items()}
        return options | {"as_classes": True} | ({} if groups is None else {"group": groups})

    def _rows(self, X: Any, *, reset: bool) -> Any:
        if not narwhals.dependencies.is_into_dataframe(X):
            checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
            return validate_data(self, X, reset=reset, **checks)
        return validate_data(self, X, skip_check_array=True) if reset else X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

"""`train` as scikit-learn estimators."""

import inspect
from typing import Any, Self

import narwhals.dependencies
import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from tonari._utils.arrays import Array
from tonari.api.functions import train
from tonari.data import label_text
from tonari.estimators.lifecycle import Estimator
from tonari.estimators.vote_options import draw_seed
from tonari.options.definitions import FOR_TRAINING, names_in
from tonari.targets.classes.class_vote import with_reject
from tonari.voting import labels

MAX_TABLE_COLUMNS = 200  # a wider array is more likely pixels or an embedding
_SCIKIT_LEARN_NAMES = {"random_state": "seed", "n_jobs": "jobs"}
_OPTIONS = [
    *(name for name in names_in(*FOR_TRAINING) if name != "task"),
    *_SCIKIT_LEARN_NAMES,
]


class _Auto(Estimator):
    """Takes the options of `train` as parameters, and rows as it does."""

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

    def _options(self, X: Any, rows: Any, groups: Any) -> dict[str, Any]:
        options = {name: value for name in _OPTIONS if (value := getattr(self, name)) is not None}
        if isinstance(options.get("random_state"), np.random.RandomState | np.random.Generator):
            options["random_state"] = draw_seed(options["random_state"])
        options = {_SCIKIT_LEARN_NAMES.get(name, name): value for name, value in options.items()}
        if rows is not X and isinstance(rows, pd.DataFrame):  # no column of an array is an ID
            options.setdefault("use", list(rows.columns))
        return options | ({} if groups is None else {"group": groups})

    def _rows(self, X: Any, *, reset: bool) -> Any:
        if not narwhals.dependencies.is_into_dataframe(X):
            checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
            X = validate_data(self, X, reset=reset, **checks)
            is_table = isinstance(X, np.ndarray) and X.shape[1] <= MAX_TABLE_COLUMNS
            if not (is_table and reset):
                return X
            return pd.DataFrame(X, columns=[str(at + 1) for at in range(X.shape[1])])
        return validate_data(self, X, skip_check_array=True) if reset else X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class AutoClassifier(ClassifierMixin, _Auto):  # type: ignore[misc]
    """A k-NN classifier that chooses its own distance and vote, as `tonari.train` does.

    A data frame may hold text, dates and missing values, and its columns match by name. A dense
    array of up to 200 columns is a table too, since pipelines turn frames into arrays. A wider one
    counts as an embedding. A sparse one gets a learned distance only with `distance="learned"`.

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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on X, (rows, columns), with labels y and any `groups`, each of shape (rows,)."""
        with self._unchanged_on_failure():
            rows = self._rows(X, reset=True)
            y = labels.as_one_output(y, rows.shape[0])
            self.classes_ = labels.encode(y)[0]
            if len(self.classes_) < 2:
                raise ValueError("y holds only one class, so there is nothing to tell apart.")
            self.model_ = train(rows, y, task="classify", **self._options(X, rows, groups))
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row of X, or the reject label: (rows,)."""
        check_is_fitted(self)
        found = self.model_.decide(self._rows(X, reset=False))
        answers = with_reject(self.classes_, vars(self)["reject_label"])
        choices = np.where(found.rejected, -1, label_text.indices_among(self.classes_, found.label))
        return np.asarray((answers if found.rejected.any() else self.classes_)[choices])

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`: (rows, classes)."""
        check_is_fitted(self)
        found = self.model_.predict_proba(self._rows(X, reset=False))
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, label_text.indices_among(self.classes_, self.model_.classes)] = found
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fraction of rows whose label is right. A reject is never right."""
        check_is_fitted(self)
        found = self.model_.decide(self._rows(X, reset=False))
        truth = labels.indices_among(self.classes_, y, len(found.label))
        is_right = (label_text.indices_among(self.classes_, found.label) == truth) & ~found.rejected
        return float(np.average(is_right, weights=labels.row_weights(sample_weight, len(truth))))


class AutoRegressor(RegressorMixin, _Auto):  # type: ignore[misc]
    """A k-NN regressor that chooses its own distance, k and weights, as `tonari.train` does.

    Parameters
    ----------
    **options
        As for `AutoClassifier`. Those that are for classes, such as `class_weight`, are refused.

    Attributes
    ----------
    model_ : Model
        It explains its answers, gives intervals, and can be saved.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from tonari import AutoRegressor
    >>> X, y = [[0], [1], [8], [9]], [10, 20, 70, 90]
    >>> AutoRegressor(k=2, weights="uniform").fit(X, y).predict([[9]])
    array([80.])
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on X, (rows, columns), with targets y and any `groups`, each of shape (rows,)."""
        with self._unchanged_on_failure():
            rows = self._rows(X, reset=True)
            y = column_or_1d(labels.as_targets(y, rows.shape[0]), warn=True)
            if len(y) < 2:
                raise ValueError("There is only one sample, and so nothing to predict from.")
            self.model_ = train(rows, y, task="regress", **self._options(X, rows, groups))
        return self

    def predict(self, X: Any) -> Array:
        """The estimate for each row of X, or NaN for a reject: (rows,)."""
        check_is_fitted(self)
        return self.model_.predict(self._rows(X, reset=False))

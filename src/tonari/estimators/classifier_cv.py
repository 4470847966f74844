"""The classifier that chooses its own k and weighting."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tonari._utils.arrays import Array
from tonari.estimators import scoring
from tonari.estimators.classifier import Decisions, KNeighborsClassifier
from tonari.estimators.cross_validation import make_splits, rising_counts
from tonari.selection.outcomes import SCORE_ROUNDING, best_place, outcomes, spread
from tonari.selection.splits import fitting_ks

DEFAULT_KS = (*range(1, 16), 17, 19, 21, 25, 31, 37, 43, 51, 61, 71, 85, 101)
OWN_OPTIONS = ("n_neighbors", "weights", "cv", "scoring")
FIXED_BY_FIT = ("metric", "p", "metric_params")


class KNeighborsClassifierCV(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A `KNeighborsClassifier` whose k and weighting are cross-validated, from one search.

    Equal scores go to the larger k, and then to the earlier weighting.

    Parameters
    ----------
    n_neighbors : ints, optional
        The k to try; by default 27 values from 1 to 101, and only the odd ones for two classes.
        Any that is too large for the smallest split is dropped.
    weights : sequence of weightings, or one
    cv : None, int, splitter or iterable of (train, test) row numbers
        None leaves one row out, and scores all rows together. With groups, it leaves one group
        out, or one of 100 folds of groups. An int is that many stratified folds, or group folds.
    scoring : str or scorer, optional
        Any of scikit-learn's that reads labels or probabilities; by default, accuracy.
    Others
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    best_params_ : dict of n_neighbors and weights
    best_score_, best_index_, cv_results_, n_splits_ : as in scikit-learn's GridSearchCV
    best_estimator_ : the KNeighborsClassifier that predicts, fitted on all rows
    classes_, n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        n_neighbors: Any = None,
        *,
        weights: Any = ("uniform", "distance"),
        cv: Any = None,
        scoring: Any = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "smallest",
        reject_distance: float | None = None,
        reject_confidence: float | None = None,
        reject_label: Any = None,
        class_weight: Any = None,
        temperature: float = 0.07,
        eps: float = 0.0,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.cv = cv
        self.scoring = scoring
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties
        self.reject_distance = reject_distance
        self.reject_confidence = reject_confidence
        self.reject_label = reject_label
        self.class_weight = class_weight
        self.temperature = temperature
        self.eps = eps
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score every k and weighting, and keep the best. Splits keep each group on one side."""
        model = self._untuned()
        weightings = self._weightings()
        rules = [dataclasses.replace(model._rule(), weights=weights) for weights in weightings]
        ks = rising_counts(
            "n_neighbors", DEFAULT_KS if self.n_neighbors is None else self.n_neighbors
        )
        sample = model.fit(X, y)._sample()
        if self.n_neighbors is None and len(model.classes_) == 2:
            ks = ks[ks % 2 == 1]
        splits = make_splits(self.cv, sample, X, y, groups)
        ks = fitting_ks(ks, splits, "n_neighbors")

        if self.scoring is None or self.scoring == "accuracy":
            scores = outcomes(sample, splits, ks, rules).accuracy
            means, spreads = scores.mean(axis=0), spread(scores, splits)
        else:
            scorer = scoring.as_scorer(self.scoring, model.classes_)
            labels = model.classes_, model._answers()[0]
            scores = scoring.split_scores(scorer, X, *labels, sample, splits, ks, rules)
            means, spreads = self._over_scorable_splits(scores)

        params = [{"n_neighbors": k, "weights": w} for k in ks.tolist() for w in weightings]
        step, place = best_place(means)
        self.cv_results_ = _results(params, scores, means.ravel(), spreads.ravel())
        self.best_index_ = step * len(weightings) + place
        self.best_params_ = dict(params[self.best_index_])
        self.best_score_ = float(means[step, place])
        self.best_estimator_ = model.set_params(**self.best_params_)
        self.n_splits_ = len(splits)
        return self

    def predict(self, X: Any) -> Array:
        """As `KNeighborsClassifier.predict`."""
        return self._best().predict(X)

    def predict_proba(self, X: Any) -> Any:
        """As `KNeighborsClassifier.predict_proba`."""
        return self._best().predict_proba(X)

    def decide(self, X: Any) -> Decisions:
        """As `KNeighborsClassifier.decide`."""
        return self._best().decide(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, whatever `scoring` is; as `KNeighborsClassifier.score`."""
        return self._best().score(X, y, sample_weight)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """As `KNeighborsClassifier.kneighbors`."""
        return self._best().kneighbors(X, n_neighbors, return_distance)

    def set_params(self, **params: Any) -> Self:
        """Options such as `device` and `reject_distance` reach a fitted model at once."""
        super().set_params(**params)
        if hasattr(self, "best_estimator_"):
            names = (params.keys() & self._passed_on().keys()).difference(FIXED_BY_FIT)
            self.best_estimator_.set_params(**{name: params[name] for name in names})
        return self

    @property
    def classes_(self) -> Array:
        return np.asarray(self._best().classes_)

    @property
    def n_features_in_(self) -> int:
        return int(self._best().n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self._best().feature_names_in_)

    def _best(self) -> KNeighborsClassifier:
        check_is_fitted(self)
        best: KNeighborsClassifier = self.best_estimator_
        return best

    def _passed_on(self) -> dict[str, Any]:
        options = self.get_params(deep=False)
        return {name: value for name, value in options.items() if name not in OWN_OPTIONS}

    def _untuned(self) -> KNeighborsClassifier:
        return KNeighborsClassifier(**self._passed_on())

    def _weightings(self) -> list[Any]:
        is_one = isinstance(self.weights, str) or not np.iterable(self.weights)
        weightings = [self.weights] if is_one else list(self.weights)
        if not weightings:
            raise ValueError("weights is empty; give at least one, such as ['uniform'].")
        return weightings

    def _over_scorable_splits(self, scores: Array) -> tuple[Array, Array]:
        """Mean and deviation. A split with one class has no ROC AUC, for any k: pass over it."""
        scores = scores[~np.isnan(scores).all(axis=(1, 2))]
        if np.isnan(scores).any(axis=0).all() or not len(scores):
            raise ValueError(
                f"scoring={self.scoring!r} gave NaN for every k. "
                "Use another scorer, or a cv whose test rows hold every class."
            )
        with np.errstate(invalid="ignore"):  # a score may be infinite
            return scores.mean(axis=0), scores.std(axis=0)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), self._untuned().__sklearn_tags__()
        tags.input_tags = inner.input_tags
        tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags


def _results(
    params: list[dict[str, Any]], scores: Array, means: Array, stds: Array
) -> dict[str, Any]:
    # A rank is 1 more than the number of clearly better scores.
    comparable = np.where(np.isnan(means), -np.inf, means)
    not_better = np.searchsorted(np.sort(comparable), comparable + SCORE_ROUNDING, side="right")
    return {
        "params": params,
        "param_n_neighbors": np.array([each["n_neighbors"] for each in params]),
        "param_weights": np.array([each["weights"] for each in params], object),
        **{f"split{number}_test_score": scores[number].ravel() for number in range(len(scores))},
        "mean_test_score": means,
        "std_test_score": stds,
        "rank_test_score": 1 + len(means) - not_better,
    }

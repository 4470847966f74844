"""The classifier that chooses its own k and weighting."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier, single_output
from tonari.estimators.lifecycle import Estimator
from tonari.selection import setting_grid
from tonari.selection.cross_validation import default_ks, make_splits, rising_counts
from tonari.selection.held_out import HeldOut, search_splits
from tonari.selection.outcomes import outcomes, spread
from tonari.selection.setting_grid import SCORE_ROUNDING, best_setting
from tonari.selection.splits import fitting_ks
from tonari.voting.decider import Decisions
from tonari.voting.rule import Rule

OWN_OPTIONS = ("n_neighbors", "weights", "cv", "scoring")
FIXED_BY_FIT = ("metric", "p", "metric_params")


class KNeighborsClassifierCV(ClassifierMixin, Estimator):  # type: ignore[misc]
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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tonari import KNeighborsClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> KNeighborsClassifierCV([1, 5, 15], weights="uniform").fit(X, y).best_params_
    {'n_neighbors': 15, 'weights': 'uniform'}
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
        tied_neighbors: str = "first",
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
        self.tied_neighbors = tied_neighbors
        self.reject_distance = reject_distance
        self.reject_confidence = reject_confidence
        self.reject_label = reject_label
        self.class_weight = class_weight
        self.temperature = temperature
        self.eps = eps
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Score every k and weighting, and keep the best. Splits keep each group on one side.

        A row's `sample_weight` multiplies its vote, and its part in the score when it is held out.
        """
        model = self._untuned()
        weightings = self._weightings()
        rules = [dataclasses.replace(Rule.of(model), weights=weights) for weights in weightings]
        for rule in rules:
            rule.check_metric(self.metric)
        asked = None if self.n_neighbors is None else rising_counts("n_neighbors", self.n_neighbors)
        reference = single_output(model.fit(X, y, sample_weight))
        splits = make_splits(self.cv, reference, X, y, groups)
        ks = default_ks(len(model.classes_)) if asked is None else asked
        ks = fitting_ks(ks, splits, "n_neighbors")

        if self.scoring is None or self.scoring == "accuracy":
            scores = outcomes(reference, splits, ks, rules).accuracy
            means, spreads = self._over_scorable_splits(scores)
            spreads = spread(scores, splits) if len(splits) == 1 else spreads
        else:
            rows = X if hasattr(X, "iloc") else reference.searcher.rows
            scorer = setting_grid.scikit_learn_scorer(
                self.scoring, rows, model.decider().outputs[0]
            )
            parts = search_splits(reference, splits, int(ks[-1]))
            scores = np.array(
                [setting_grid.grid_scores(HeldOut([p]), ks, rules, scorer) for p in parts]
            )
            means, spreads = self._over_scorable_splits(scores)

        params = [{"n_neighbors": k, "weights": w} for k in ks.tolist() for w in weightings]
        step, place = best_setting(means)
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
        """Set options. Those such as `device` and `reject_distance` reach a fitted model too."""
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

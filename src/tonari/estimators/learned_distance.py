"""A learned distance as a scikit-learn transformer."""

import dataclasses
import warnings
from typing import Any, Self

import narwhals.dependencies
import numpy as np
import scipy.sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tonari._utils import checks
from tonari._utils.arrays import Array, sample_of
from tonari._utils.notices import Notices
from tonari.data.reading import read
from tonari.data.rows import Layout, Request
from tonari.encoding.columns.column_encoder import Batch, Use
from tonari.encoding.encoder import Encoder, from_format_2
from tonari.encoding.learned import ClassLoss, learn, plain_map, why_too_small
from tonari.encoding.schema import Column, Schema, Values
from tonari.encoding.survey import survey
from tonari.estimators.lifecycle import Estimator
from tonari.estimators.vote_options import checked_seed, draw_seed, new_voters
from tonari.selection.cross_validation import group_numbers
from tonari.selection.split_plan import split_plan
from tonari.voting import labels

MEDIAN_SAMPLE_ROWS = 2000


class LearnedDistance(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Map rows to a space in which Euclidean neighbours share their class.

    Small networks are trained so that a vote with weights exp(-distance) predicts well. Columns
    need no scaling. A data frame may hold text, dates and missing values; an array, NaN. A row maps
    to the same bits alone or in any batch.

    The map has seen its training rows' labels, so leaving one of them out says nothing of new
    rows. Cross-validate the whole pipeline, or use `tonari.train`, which cross-fits.

    Parameters
    ----------
    random_state : int, RandomState or Generator, optional
        None is the same as 0.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    class_weight : dict or "balanced", optional
        How much each class counts in training.

    Attributes
    ----------
    classes_ : array of the sorted labels
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from tonari import KNeighborsClassifier, LearnedDistance
    >>> X = np.random.default_rng(0).normal(size=(600, 20))
    >>> y = X[:, 0] * X[:, 1] > 0  # the other 18 columns are noise
    >>> learned = make_pipeline(LearnedDistance(), KNeighborsClassifier())
    >>> learned.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
    True
    >>> KNeighborsClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.7
    False
    """

    def __init__(
        self, random_state: Any = None, n_jobs: int | None = None, *, class_weight: Any = None
    ) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the map. With too few rows, warn, and only scale the columns.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
        y : array of shape (rows,)
        groups : array of shape (rows,), optional
            Rows of one group, such as one patient's, never vote on each other in training.
        """
        checks.check_n_jobs(self.n_jobs)
        seed = checked_seed(self.random_state, draw_seed(self.random_state))
        with self._unchanged_on_failure():
            encoder, values = self._fit_encoder(X)
            self.classes_, class_indices = labels.encode(labels.as_one_output(y, values.size))
            sizes = np.bincount(class_indices)
            voters = new_voters(self.classes_, class_indices, sizes, self.class_weight)
            loss = ClassLoss(class_indices, len(sizes), voters.vote_factors())
            groups = None if groups is None else group_numbers(groups, values.size)
            plan = split_plan(class_indices, groups, seed)
            if reason := why_too_small(loss, plan):
                warnings.warn(
                    f"Only scaled the columns. No distance can be learned: {reason}.", stacklevel=2
                )
                learned = plain_map(encoder.features(values, self.n_jobs), encoder.is_numeric)
            else:
                encoder = encoder.extended(values, Use.LEARNED)
                learned = learn(
                    encoder.features(values, self.n_jobs),
                    loss,
                    plan,
                    owners=encoder.owners,
                    is_numeric=encoder.is_numeric,
                    is_level=encoder.is_level,
                    n_jobs=self.n_jobs,
                    wants_folds=False,
                ).map
            self._keep(dataclasses.replace(encoder, learned=learned), values)
            self._n_features_out = learned.width
        return self

    def transform(self, X: Any) -> Array:
        """The rows of X in the learned space: float32, of shape (rows, coordinates)."""
        check_is_fitted(self)
        checks.check_n_jobs(self.n_jobs)
        columns, width, is_sparse = self._schema
        schema = Schema(tuple(Column(*column) for column in columns), width, is_sparse)
        if self._layout is None:
            features = self._as_numbers(X, reset=False)
        else:
            features = read(X, Request(is_labelled=False, like=Layout(**self._layout))).features
        encoder, batch = Encoder.restored(schema, self._stored), _batch(schema, features)
        values = encoder.accept(batch)
        Notices().add(*batch.remarks.values())
        return np.asarray(encoder.encode(values, self.n_jobs))

    def _as_numbers(self, X: Any, *, reset: bool) -> Any:
        finite = True if scipy.sparse.issparse(X) else "allow-nan"
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _fit_encoder(self, X: Any) -> tuple[Encoder, Values]:
        self._layout: dict[str, Any] | None = None
        if narwhals.dependencies.is_into_dataframe(X):
            validate_data(self, X, skip_check_array=True)
            rows, notices = read(X, Request(is_labelled=False)), Notices()
            notices.add(*rows.notices)
            features, self._layout = rows.features, dataclasses.asdict(rows.layout)
            schema = Schema(tuple(survey(features, rows.layout.kinds, notices)[0]))
        else:
            features = self._as_numbers(X, reset=True)
            schema = Schema(width=features.shape[1], is_sparse=scipy.sparse.issparse(features))
        encoder = Encoder.fit(schema, batch := _batch(schema, features))
        Notices().add(*batch.remarks.values())
        return encoder, batch.values

    def _keep(self, encoder: Encoder, values: Values) -> None:
        """Hold on to plain values alone, so that a pickle names none of the inner classes."""
        schema, self._stored = encoder.schema, dict(encoder.stored())
        columns: list[Any] = [tuple(column) for column in schema.columns]
        self._schema = columns, schema.width, schema.is_sparse
        if "fill" not in self._stored and not schema.is_sparse:  # a test fold may hold the only NaN
            sample = values.numbers[sample_of(values.size, MEDIAN_SAMPLE_ROWS)]
            self._stored["fill"] = np.median(sample.astype(np.float64), axis=0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_map_arrays" in state:  # as release 0.1.0 pickled it
            state = dict(state)
            (columns, *shape), fill = state["_schema"], state.pop("_fill")
            columns, stored = from_format_2(columns)
            learned = {f"learned.{name}": each for name, each in state.pop("_map_arrays").items()}
            numbers = zip(("fill", "marked", "mark_sizes"), fill.values(), strict=True)
            state |= {
                "_schema": (columns, *shape),
                "_stored": {**stored, **learned, **dict(numbers)},
            }
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _batch(schema: Schema, features: Any) -> Batch:
    values = schema.values(features)
    if schema.is_sparse and not np.isfinite(values.numbers.data).all():
        raise ValueError("X holds NaN, but a map that was fitted on sparse rows takes none.")
    return Batch(values, np.arange(values.size))

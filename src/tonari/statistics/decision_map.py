"""A classifier's answers over a grid in the plane."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.estimators.classifier_cv import KNeighborsClassifierCV
from tonari.voting.tally import REJECTED

Bounds: TypeAlias = tuple[float, float, float, float]  # x from, x to, y from, y to

MAX_CELLS = 1 << 26


@dataclass(frozen=True, eq=False)
class DecisionMap:
    """A classifier's answers on a grid. Entry [i, j] is for the cell centred at (xs[j], ys[i]).

    Attributes
    ----------
    label : (height, width), as from `predict`
    rejected : bool (height, width)
    class_index : int (height, width), each label's position in `classes`, or -1 if rejected
    classes, xs, ys : arrays
    bounds : (x_min, x_max, y_min, y_max), the outer edges of the cells
    """

    label: Array
    rejected: Array
    class_index: Array
    classes: Array
    xs: Array
    ys: Array
    bounds: Bounds


def as_bounds(bounds: Any) -> Bounds:
    """Check a user's view of the plane, and return it as four floats."""
    try:
        left, right, bottom, top = np.asarray(bounds, np.float64).ravel().tolist()
        is_valid = 0 < right - left < np.inf and 0 < top - bottom < np.inf
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise ValueError(
            f"bounds is {bounds!r}; use (x_min, x_max, y_min, y_max), finite and with each "
            "minimum below its maximum."
        )
    return left, right, bottom, top


def grid(bounds: Bounds, resolution: Any) -> tuple[Array, Array, Array]:
    """The cells' centres along x and along y, and all of them, row by row, as (cells, 2)."""
    pair = tuple(resolution) if np.shape(resolution) == (2,) else (resolution, resolution)
    width, height = (checks.check_count("resolution", count) for count in pair)
    if width * height > MAX_CELLS:
        raise ValueError(f"resolution is {resolution!r}; use at most {MAX_CELLS:,} cells in all.")
    xs, ys = (
        low + (np.arange(count) + 0.5) * ((high - low) / count)
        for low, high, count in ((*bounds[:2], width), (*bounds[2:], height))
    )
    points = np.empty((height, width, 2))
    points[..., 0], points[..., 1] = xs, ys[:, None]
    return xs, ys, points.reshape(-1, 2)


def _answers(classifier: Any, points: Any) -> tuple[Array, Array]:
    """Return each point's label and class index."""
    if isinstance(classifier, KNeighborsClassifier):
        choices = classifier.choices(points)
        return classifier.decider().labels(choices), choices
    import pandas as pd

    found = np.asarray(classifier.predict(points))
    return found, pd.Index(classifier.classes_).get_indexer(found)


def decision_map(classifier: Any, bounds: Any, resolution: Any = 256) -> DecisionMap:
    """Label the centre of each cell of a grid, rejects included.

    Parameters
    ----------
    classifier : fitted on two columns
        Any classifier or pipeline. An answer that is not in its `classes_` counts as a reject.
    bounds : (x_min, x_max, y_min, y_max), or ((x_min, x_max), (y_min, y_max))
    resolution : int or (width, height)

    Returns
    -------
    DecisionMap
        With grids of shape (height, width), such as `label` and `rejected`.

    Examples
    --------
    >>> import tonari
    >>> classifier = tonari.KNeighborsClassifier(1).fit([[0, 0], [3, 0]], ["a", "b"])
    >>> tonari.decision_map(classifier, (0, 4, -1, 1), (2, 1)).label.tolist()
    [['a', 'b']]
    """
    check_is_fitted(classifier)
    if isinstance(classifier, KNeighborsClassifierCV):
        classifier = classifier.best_estimator_
    if (columns := getattr(classifier, "n_features_in_", 2)) != 2:
        raise ValueError(
            f"The classifier was fitted on {columns} columns, but a map has 2. "
            "Fit it on two columns, or on two principal components."
        )
    if isinstance(classifier.classes_, list):
        raise ValueError("The classifier has several outputs; fit it on one column of y to map it.")
    bounds = as_bounds(bounds)
    xs, ys, points = grid(bounds, resolution)
    if hasattr(classifier, "feature_names_in_"):
        import pandas as pd

        points = pd.DataFrame(points, columns=classifier.feature_names_in_)
    label, index = (found.reshape(len(ys), len(xs)) for found in _answers(classifier, points))
    return DecisionMap(label, index == REJECTED, index, classifier.classes_.copy(), xs, ys, bounds)

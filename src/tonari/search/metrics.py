"""From scikit-learn's metric names and parameters to everything that searches need of a metric."""

import functools
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.search import distances
from tonari.search.geometry import CENTRED_UNIT, CHORD, LINEAR, ROOT, UNIT, Embedding, Rounding

ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",  # the same formula; SciPy has dropped the first name
}
SCIPY_BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCIPY_NUMERIC = ("braycurtis", "canberra")

LARGEST = sys.float_info.max
EPSILON = sys.float_info.epsilon
UNDERFLOW = 1e-322  # more than one product can lose near zero
LARGEST_WHOLE_P = 16
# p: its name, its function, and its function with column weights
NAMED_POWERS: dict[float, tuple[str, distances.Distance, distances.Distance]] = {
    1.0: ("manhattan", distances.manhattan, distances.weighted_manhattan),
    2.0: ("euclidean", distances.euclidean, distances.weighted_euclidean),
    math.inf: ("chebyshev", distances.chebyshev, distances.weighted_chebyshev),
}


@dataclass(frozen=True)
class Metric:
    """It has a compiled `function`, or delegates to `pairwise`, or else is precomputed."""

    name: str
    function: distances.Distance | None = None
    parameters: Array = field(default_factory=lambda: np.zeros(1))
    pairwise: Callable[[Any, Any], Array] | None = None
    rounding: Rounding | None = None  # given if the curve of the distance is a true metric
    embedding: Embedding | None = None
    largest_value: float = LARGEST  # beyond it, distances could overflow
    smallest_row: float = 0.0  # a row that is not all zero needs a value this large
    cost: float = 1.0  # per column, against Euclidean distance
    is_python: bool = False

    @property
    def is_precomputed(self) -> bool:
        return self.name == "precomputed"

    @property
    def allows_nan(self) -> bool:
        return self.name == "nan_euclidean"

    @property
    def is_discrete(self) -> bool:
        return self.name in ("hamming", "jaccard")


def _relative_error(columns: int, p: float = 1.0) -> float:
    # 1,000 covers `pow`, whose exponent 1/p is itself rounded.
    return (columns + 1000) * 4 * EPSILON / min(p, 1.0)


def _array_parameter(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"metric_params[{name!r}] must be numbers: {error}") from None
    if array.shape != shape:
        raise ValueError(
            f"metric_params[{name!r}] has shape {array.shape}; for these columns it needs {shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"metric_params[{name!r}] contains NaN or infinity; use finite values.")
    return array


def _weights(w: Any, columns: int) -> Array:
    if w is None:
        return np.ones(columns)
    weights = _array_parameter("w", w, (columns,))
    if weights.min() < 0 or not 0 < weights.max() < 1e150:
        raise ValueError(
            f"metric_params['w'] runs from {weights.min():g} to {weights.max():g}; "
            "weights must be from 0 to 1e150, and not all 0."
        )
    return weights


def _minkowski(columns: int, *, p: Any, w: Any = None) -> Metric:
    if not isinstance(p, numbers.Real) or not float(p) > 0:
        raise ValueError(f"p is {p!r}; use a number above 0, such as 1, 2 or float('inf').")
    p = float(p)
    power = 1.0 if p == math.inf else p
    name, cost, scales, total_weight = "minkowski", 1.0, None, float(columns)
    if w is None and p in NAMED_POWERS:
        (name, function, _), parameters = NAMED_POWERS[p], np.zeros(1)
    else:
        weights = _weights(w, columns)
        if p == math.inf:
            weights = (weights > 0).astype(np.float64)  # the limit as p grows, as in SciPy
        parameters, total_weight = np.append(weights, p), columns * max(1.0, float(weights.max()))
        with np.errstate(over="ignore", under="ignore"):
            scales = np.minimum(weights ** (1 / power), 1e150)
        scales[scales < 1e-150] = 0
        if p in NAMED_POWERS:
            function = NAMED_POWERS[p][2]
        elif p.is_integer() and p <= LARGEST_WHOLE_P:
            function, cost = distances.whole_minkowski, p
        else:
            function, cost = distances.minkowski, 100.0

    with np.errstate(over="ignore", under="ignore"):
        largest = (LARGEST ** min(power, 1.0) / total_weight) ** np.float64(1 / power) / 4
        pad = np.float64(total_weight * UNDERFLOW) ** (1 / power) + 1e-300
    return Metric(
        name,
        function,
        parameters,
        rounding=Rounding(LINEAR, float(pad), _relative_error(columns, p)),
        embedding=Embedding(p, column_scales=scales),
        largest_value=min(float(largest), LARGEST / 4),
        cost=cost,
    )


def _fixed_p(p: float) -> Callable[..., Metric]:
    def make(columns: int, *, w: Any = None) -> Metric:
        return _minkowski(columns, p=p, w=w)

    return make


def _sqeuclidean(columns: int) -> Metric:
    return replace(
        _minkowski(columns, p=2),
        name="sqeuclidean",
        function=distances.sqeuclidean,
        rounding=Rounding(ROOT, columns * UNDERFLOW, _relative_error(columns)),
    )


def _seuclidean(columns: int, *, V: Any) -> Metric:
    variances = _array_parameter("V", V, (columns,))
    if variances.min() <= 1e-150:
        raise ValueError(
            f"metric_params['V'] is {variances.min():g} for column {variances.argmin()}; "
            "variances must be above 1e-150, so drop constant columns."
        )
    return replace(_minkowski(columns, p=2, w=1 / variances), name="seuclidean")


def _angular(name: str, function: distances.Distance, row_scaling: int, columns: int) -> Metric:
    # The limits keep the product of two rows' sums of squares inside float64.
    return Metric(
        name,
        function,
        rounding=Rounding(ROOT, (columns + 32) * EPSILON, _relative_error(columns)),
        embedding=Embedding(2.0, factor=math.sqrt(2), row_scaling=row_scaling),
        largest_value=1e76 / math.sqrt(columns),
        smallest_row=1e-50,
        cost=2.0,
    )


def _mahalanobis(columns: int, *, VI: Any = None, V: Any = None) -> Metric:
    if (VI is None) == (V is None):
        raise ValueError(
            "metric='mahalanobis' needs exactly one of metric_params['VI'] (the inverse "
            "covariance) and metric_params['V'] (the covariance)."
        )
    if VI is None:
        try:
            VI = np.linalg.inv(_array_parameter("V", V, (columns, columns)))
        except np.linalg.LinAlgError:
            raise ValueError(
                "metric_params['V'] is singular; pass VI=numpy.linalg.pinv(V) instead."
            ) from None
    inverse = _array_parameter("VI", VI, (columns, columns))
    total_weight = columns**2 * max(1.0, float(np.abs(inverse).max()))
    metric = Metric(
        "mahalanobis",
        distances.mahalanobis,
        inverse.ravel(),
        largest_value=math.sqrt(LARGEST / total_weight) / 4,
        cost=float(columns),
    )
    if np.diag(inverse).min() <= 0:
        return metric
    # Rounding depends on the condition of the matrix once the columns' units are taken out.
    units = np.sqrt(np.diag(inverse))
    balanced = inverse / units / units[:, None]
    spectrum, axes = np.linalg.eigh((balanced + balanced.T) / 2)
    noise = 8 * columns**2 * EPSILON * max(spectrum[-1], np.abs(balanced).max())
    if spectrum[0] <= 1000 * noise:
        return metric  # nearly singular, or no metric at all: only a full scan is safe
    whitening = units[:, None] * axes * np.sqrt(spectrum)
    pad = math.sqrt(total_weight * UNDERFLOW)
    return replace(
        metric,
        rounding=Rounding(LINEAR, pad, _relative_error(columns) + float(noise / spectrum[0])),
        embedding=Embedding(2.0, transform=lambda rows, origin: (rows - origin) @ whitening),
    )


def _hamming(columns: int, *, w: Any = None) -> Metric:
    weights = _weights(w, columns)
    return Metric(
        "hamming",
        distances.hamming,
        np.append(weights, weights.sum()),
        rounding=Rounding(LINEAR, 1e-300, _relative_error(columns)),
    )


def _jaccard(columns: int, *, w: Any = None) -> Metric:
    return replace(_hamming(columns, w=w), name="jaccard", function=distances.jaccard)


def _on_sphere(rows: Array, _origin: Array) -> Array:
    latitude, longitude = rows.T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _haversine(columns: int) -> Metric:
    if columns != 2:
        raise ValueError(
            f"metric='haversine' got {columns} columns; it needs 2, latitude and longitude."
        )
    return Metric(
        "haversine",
        distances.haversine,
        rounding=Rounding(CHORD, 4e-7, _relative_error(columns)),
        embedding=Embedding(2.0, transform=_on_sphere),
        largest_value=2 * math.pi + 1e-6,
        cost=100.0,
    )


def _nan_euclidean(columns: int, *, missing_values: float = math.nan) -> Metric:
    return Metric(
        "nan_euclidean",
        distances.nan_euclidean,
        np.array([missing_values], np.float64),
        largest_value=math.sqrt(LARGEST / columns) / 4,
        cost=2.0,
    )


def _from_scipy(name: str, columns: int, *, w: Any = None) -> Metric:
    from scipy.spatial.distance import cdist

    dtype = bool if name in SCIPY_BOOLEAN else np.float64
    options = {} if w is None else {"w": _weights(w, columns)}

    def pairwise(queries: Array, rows: Array) -> Array:
        return np.asarray(cdist(queries.astype(dtype), rows.astype(dtype), name, **options))

    return Metric(name, pairwise=pairwise, cost=10.0)


def _from_callable(function: Callable[..., float], options: Mapping[str, Any]) -> Metric:
    def pairwise(queries: Any, rows: Any) -> Array:
        if isinstance(rows, np.ndarray):
            from scipy.spatial.distance import cdist

            bound = functools.partial(function, **options)
            return np.asarray(cdist(queries, rows.astype(np.float64), bound))
        each_row = list(rows)
        return np.array([[function(q, row, **options) for row in each_row] for q in queries], float)

    return Metric("a callable", pairwise=pairwise, is_python=True)


def _from_pyfunc(_columns: int, *, func: Callable[..., float], **options: Any) -> Metric:
    return _from_callable(func, options)


MAKERS: dict[str, Callable[..., Metric]] = {
    "minkowski": _minkowski,
    "euclidean": _fixed_p(2),
    "manhattan": _fixed_p(1),
    "chebyshev": _fixed_p(math.inf),
    "sqeuclidean": _sqeuclidean,
    "seuclidean": _seuclidean,
    "cosine": functools.partial(_angular, "cosine", distances.cosine, UNIT),
    "correlation": functools.partial(_angular, "correlation", distances.correlation, CENTRED_UNIT),
    "mahalanobis": _mahalanobis,
    "hamming": _hamming,
    "jaccard": _jaccard,
    "haversine": _haversine,
    "nan_euclidean": _nan_euclidean,
    **{name: functools.partial(_from_scipy, name) for name in SCIPY_BOOLEAN + SCIPY_NUMERIC},
    "precomputed": lambda _columns: Metric("precomputed"),
    "pyfunc": _from_pyfunc,
}
WEIGHTED_MAKERS: dict[str, Callable[..., Metric]] = {
    name: functools.partial(_from_scipy, name) for name in ("sqeuclidean", "cosine", "correlation")
}
_signature = functools.cache(inspect.signature)


def resolve(metric: Any, p: Any, metric_params: Mapping[str, Any] | None, columns: int) -> Metric:
    """Look a metric up and check its parameters. As in scikit-learn, `metric_params["p"]` wins."""
    if not isinstance(metric_params, Mapping | None):
        raise ValueError(f"metric_params is {metric_params!r}; pass a dict or None.")
    options = dict(metric_params or {})
    if callable(metric):
        return _from_callable(metric, options)
    name = ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name not in MAKERS:
        raise ValueError(f"metric is {metric!r}; use a callable or one of {', '.join(MAKERS)}.")
    if name == "minkowski":
        options.setdefault("p", p)
    make = WEIGHTED_MAKERS.get(name, MAKERS[name]) if "w" in options else MAKERS[name]
    try:
        _signature(make).bind(columns, **options)
    except TypeError as error:
        raise ValueError(f"metric_params does not suit metric={metric!r}: {error}.") from None
    return make(columns, **options)

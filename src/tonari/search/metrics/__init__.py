"""The registry of metrics, by scikit-learn's names.

Each family of metrics has a file. It holds the family's distance functions, which compute every
distance that Tonari returns, and a maker that checks the parameters and returns a `Metric`.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from tonari.search.metrics.angular import make_correlation, make_cosine
from tonari.search.metrics.delegated import (
    SCIPY_BOOLEAN,
    SCIPY_NUMERIC,
    from_callable,
    from_object,
    from_pyfunc,
    from_scipy,
)
from tonari.search.metrics.discrete import make_hamming, make_jaccard
from tonari.search.metrics.haversine import make_haversine
from tonari.search.metrics.inner_product import make_inner_product
from tonari.search.metrics.mahalanobis import make_mahalanobis
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.minkowski import (
    fixed_p,
    make_minkowski,
    make_seuclidean,
    make_sqeuclidean,
)
from tonari.search.metrics.nan_euclidean import make_nan_euclidean

ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",  # the same formula; SciPy has dropped the first name
}
# Each takes the number of columns, and `metric_params` as keywords.
MAKERS: dict[str, Callable[..., Metric]] = {
    "minkowski": make_minkowski,
    "euclidean": fixed_p(2),
    "manhattan": fixed_p(1),
    "chebyshev": fixed_p(math.inf),
    "sqeuclidean": make_sqeuclidean,
    "seuclidean": make_seuclidean,
    "cosine": make_cosine,
    "correlation": make_correlation,
    "inner_product": make_inner_product,
    "mahalanobis": make_mahalanobis,
    "hamming": make_hamming,
    "jaccard": make_jaccard,
    "haversine": make_haversine,
    "nan_euclidean": make_nan_euclidean,
    **{name: functools.partial(from_scipy, name) for name in SCIPY_BOOLEAN + SCIPY_NUMERIC},
    "precomputed": lambda _columns: Metric("precomputed"),
    "pyfunc": from_pyfunc,
}
# With column weights, SciPy computes these.
WEIGHTED_MAKERS: dict[str, Callable[..., Metric]] = {
    name: functools.partial(from_scipy, name) for name in ("sqeuclidean", "cosine", "correlation")
}
_signature = functools.cache(inspect.signature)


def resolve(metric: Any, p: Any, metric_params: Mapping[str, Any] | None, columns: int) -> Metric:
    """Look a metric up and check its parameters. As in scikit-learn, `metric_params["p"]` wins."""
    if not isinstance(metric_params, Mapping | None):
        raise ValueError(f"metric_params is {metric_params!r}; pass a dict or None.")
    options = dict(metric_params or {})
    if callable(metric):
        return from_callable(metric, options)
    if hasattr(metric, "pairwise") and not options:
        return from_object(metric)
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

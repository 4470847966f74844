"""The registry of search algorithms."""

from tonari.search.algorithms.ball_tree import BallTree
from tonari.search.algorithms.brute import Brute
from tonari.search.algorithms.delegated import Delegated
from tonari.search.algorithms.float_scan import FloatScan
from tonari.search.algorithms.kd_tree import KdTree
from tonari.search.algorithms.masked import Masked
from tonari.search.algorithms.naive import Naive
from tonari.search.algorithms.product_scan import ProductScan
from tonari.search.algorithms.projection import Projection
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.algorithms.sparse import Sparse
from tonari.search.algorithms.sweep import Sweep
from tonari.search.metrics.metric import Metric

# Each name runs as the first of its algorithms that serves the metric.
DENSE: dict[str, tuple[type[Algorithm], ...]] = {
    "naive": (Naive, Delegated),
    "brute": (Brute, FloatScan, ProductScan, Masked, Naive, Delegated),
    "projection": (Projection,),
    "kd_tree": (KdTree,),
    "ball_tree": (BallTree,),
    "sweep": (Sweep,),
}
NAMES = ("auto", *DENSE)


def serving(metric: Metric, *, is_sparse: bool) -> dict[str, type[Algorithm]]:
    """What each name that can serve this metric and kind of rows would run."""
    if is_sparse:
        if Sparse.serves(metric):
            return {"brute": Sparse}
        return {"brute": Delegated} if metric.is_python or metric.is_precomputed else {}
    able = {}
    for name, chain in DENSE.items():
        for algorithm in chain:
            if algorithm.serves(metric):
                able[name] = algorithm
                break
    return able

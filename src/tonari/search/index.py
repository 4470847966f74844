"""The public search structure."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

from tonari._utils.arrays import Array
from tonari._utils.recent import Recent
from tonari._utils.torch_input import on_host
from tonari.search import filtering, spliced
from tonari.search.searcher import Searcher


class Index:
    """An index for exact nearest-neighbor search in the rows of `X`, of which it keeps a copy.

    Parameters
    ----------
    X : array, PyTorch tensor or SciPy sparse matrix of shape (rows, columns)
        Any real dtype and layout.
    metric : str or callable, default "minkowski"
        Any name that scikit-learn's neighbor estimators take, or a function of two rows.
        Under "inner_product", the distance is minus the product.
    p : float, default 2
        The power of the Minkowski metric.
    metric_params : dict, optional
        The metric's own parameters, such as column weights `w`.
    algorithm : {"auto", "naive", "brute", "projection", "kd_tree", "ball_tree", "sweep"}
        Changes the speed, never an exact result.
    n_jobs : int, optional
        Threads. None means every core that the process may use.
    device : {"cpu", "cuda"}
        "cuda" gives the same results from an NVIDIA GPU, for Euclidean and cosine distance and the
        inner product, on dense rows. It needs the `gpu` extra.

    Attributes
    ----------
    algorithm : str
        The algorithm in use; never "auto".
    device : str
        Set it to move the index, as when a pickle opens where there is no GPU.

    Raises
    ------
    ValueError
        If `X` holds NaN, infinity or values whose distances could overflow, or if the algorithm or
        the device cannot serve the metric. The message gives the remedy.

    Examples
    --------
    >>> import tonari
    >>> index = tonari.Index([[0, 0], [3, 4], [6, 8]])
    >>> distances, indices = index.query([[3, 0]], k=2)
    >>> distances.tolist(), indices.tolist()
    ([[3.0, 4.0]], [[0, 1]])
    """

    def __init__(
        self,
        X: Any,
        metric: str | Callable[..., float] = "minkowski",
        *,
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        options: dict[str, Any] = {
            "metric": metric,
            "p": p,
            "metric_params": copy.deepcopy(metric_params),
            "algorithm": algorithm,
            "n_jobs": n_jobs,
            "device": device,
        }
        self._options, self._searcher = options, Searcher(X, **options)
        self._searcher.engine()

    @functools.cached_property
    def _searcher(self) -> Searcher:
        """Rebuild the searcher on first use, so that a pickle opens where its device is missing."""
        try:
            searcher = Searcher(self._rows, **self._options)
        except ValueError as error:  # all else was checked when the index was first built
            raise ValueError(f"{error} To move this index, set index.device = 'cpu'.") from None
        self._rows: Any = searcher.stored
        return searcher

    @property
    def algorithm(self) -> str:
        """The algorithm in use; never "auto"."""
        return self._searcher.algorithm

    @property
    def device(self) -> str:
        """Where searches run. Setting it builds the index anew there."""
        return str(self._options["device"])

    @device.setter
    def device(self, device: str) -> None:
        options = {**self._options, "device": device}
        searcher = Searcher(self._stored_rows(), **options)
        searcher.engine()
        self._options, self._searcher, self._rows = options, searcher, searcher.stored
        vars(self).pop("_filters", None)

    def _stored_rows(self) -> Any:
        return self._searcher.stored if "_searcher" in vars(self) else self._rows

    def query(self, Q: Any, k: int, eps: float = 0.0, *, where: Any = None) -> tuple[Array, Array]:
        """Find each query's `k` nearest rows, ordered by distance and then by row number.

        Parameters
        ----------
        Q : array, PyTorch tensor or SciPy sparse matrix of shape (queries, columns), or None
            None asks for each row of `X`, with that row left out.
        k : int
            From 1 to the number of rows that a query can find.
        eps : float, default 0
            Above 0, the search may be approximate: the i-th distance returned is then at most
            1 + eps times the true i-th.
        where : bool array of shape (rows,), optional
            The rows that may be neighbors. There must be at least k. The latest few masks keep
            their indexes, so using one again is cheap.

        Returns
        -------
        distances : float64 array of shape (queries, k)
        indices : int64 array of shape (queries, k)
            Row numbers in `X`.

        Examples
        --------
        >>> import tonari
        >>> distances, indices = tonari.Index([[0], [1], [5]]).query(None, k=1)
        >>> distances.tolist(), indices.tolist()
        ([[1.0], [1.0], [4.0]], [[1], [0], [1]])
        """
        queries, searcher = self._searcher.checked_queries(Q), self._searcher
        if where is None:
            return searcher.nearest(queries, k, eps)[:2]
        mask = filtering.checked_mask(where, len(searcher))
        filtering.check_enough(mask, k, leaves_one_out=queries is None)
        allowed = self._filters.get(mask.tobytes(), lambda: filtering.Filter(searcher, mask))
        return allowed.nearest(queries, k, eps)[:2]

    @functools.cached_property
    def _filters(self) -> Recent[filtering.Filter]:
        return filtering.recent_filters(len(self._searcher), lambda each: len(each.allowed))

    def with_rows(self, X: Any) -> "Index":
        """Make an index of these rows too, at a cost in proportion to them. This one stays valid.

        Parameters
        ----------
        X : array, PyTorch tensor or SciPy sparse matrix of shape (rows, columns)
            They are numbered after the others.

        Examples
        --------
        >>> import tonari
        >>> tonari.Index([[0], [9]]).with_rows([[4]]).query([[5]], k=2)[1].tolist()
        [[2, 1]]
        """
        grown = object.__new__(type(self))
        vars(grown).update(_options=self._options, _searcher=spliced.with_rows(self._searcher, X))
        return grown

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": on_host(self._stored_rows()), "options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._options, self._rows = state["options"], state["rows"]

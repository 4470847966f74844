"""Condensing: keep only the rows that shape the boundary between classes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.reduction import boundary, fcnn, hart
from tonari.reduction.prototypes import Prototypes
from tonari.reduction.sampler import Sampler, listed
from tonari.reduction.subsets import TrainingRows
from tonari.voting.tally import Voters

METHODS = ("fcnn", "hart", "boundary")


class CondensedNearestNeighbors(Sampler):
    """Keep a subset of the rows on which 1-NN classifies every training row correctly.

    The subset is meant for `n_neighbors=1`, with the same metric. Mislabelled rows are all kept, so
    apply `EditedNearestNeighbors` first if there may be any.

    Parameters
    ----------
    method : {"fcnn", "hart", "boundary"}, default "fcnn"
        "fcnn" is Angiulli's fast condensation. "hart" passes over the rows in order, keeping each
        that those kept so far get wrong, until a pass keeps none. "boundary" does the same in
        falling order of the rows' conditional Bayes error.
    boundary_neighbors : int, default 10
        How many neighbors "boundary" estimates that error from.
    metric, p, metric_params, algorithm, n_jobs, device
        As for `tonari.Index`.

    Attributes
    ----------
    sample_indices_ : int64 array of shape (kept,)
        The kept rows' numbers, rising.
    conflict_indices_ : int64 array of shape (conflicts,)
        The rows that 1-NN on the kept rows gets wrong, rising; a warning counts them. 1-NN on all
        rows gets them wrong too, since each is at distance 0 from an earlier row with another
        label or, under an odd metric, is not its own nearest row.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import tonari
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> tonari.CondensedNearestNeighbors().fit_resample(X, y)
    ([[1], [8]], ['a', 'b'])
    """

    def __init__(
        self,
        method: str = "fcnn",
        *,
        boundary_neighbors: int = 10,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.boundary_neighbors = boundary_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.device = device

    def _check_options(self) -> None:
        checks.check_true_distance(self.metric, "Condensing")
        checks.check_choice("method", self.method, METHODS)
        checks.check_count("boundary_neighbors", self.boundary_neighbors)

    def _choose(self, training: TrainingRows, classes: Array, names: Array) -> str | None:
        prototypes = Prototypes(training, classes)
        condense = self._method(prototypes, Voters(classes, len(names)))
        condense()
        while len(true_neighbors := _true_neighbors(prototypes)):
            prototypes.is_kept[true_neighbors] = True
            prototypes.update_all(true_neighbors)
            condense()
        self.sample_indices_ = np.flatnonzero(prototypes.is_kept)
        self.conflict_indices_ = conflicts = prototypes.misclassified()
        if not len(conflicts):
            return None
        return (
            f"1-NN gets {len(conflicts):,} of the {training.count:,} training rows wrong, "
            f"condensed or not (conflict_indices_: {listed(conflicts)}). Each is at distance 0 "
            "from an earlier row with another label, or is not its own nearest row under this "
            "metric. Correct the labels, or apply EditedNearestNeighbors first."
        )

    def _method(self, prototypes: Prototypes, voters: Voters) -> Callable[[], None]:
        """Return the function that keeps rows until keeping no other would put it right."""
        if self.method == "fcnn":
            return functools.partial(fcnn.condense, prototypes)
        order = prototypes.all_rows
        if self.method == "boundary":
            order = boundary.by_falling_risk(prototypes.training, voters, self.boundary_neighbors)
        return functools.partial(hart.condense, prototypes, order)


def _true_neighbors(prototypes: Prototypes) -> Array:
    """Find the nearest of all rows to those still wrong, where it would put them right.

    Keeping a row puts it right only if it is its own nearest row, which a metric need not grant.
    """
    wrong = prototypes.misclassified()
    if not len(wrong):
        return wrong
    nearest = prototypes.true_nearest(wrong)
    true_neighbors = np.unique(nearest[prototypes.agree(wrong, nearest)])
    # Only a function that answers differently each time can name a kept row here.
    return np.asarray(true_neighbors[~prototypes.is_kept[true_neighbors]])

"""How far new rows will lie from their nearest: the reject distance, and the mark of drift."""

import math

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.checks import INNER_PRODUCT
from tonari._utils.notices import Notices
from tonari._utils.number_text import amount, percent
from tonari.model import drift
from tonari.search.searcher import Searcher
from tonari.selection.split_plan import among
from tonari.training.tuned_space import Tuned

DRIFT_QUERIES = 500


def _nearest_distances(tuned: Tuned, kept: Array, is_asked: Array) -> Array:
    """From held-out rows to the nearest `kept` row."""
    space, features, nearest = tuned.space, tuned.features, []
    for split in among(space.plan.tuning_splits(), is_asked):
        members = kept[split.repeats[kept] > 0]
        if len(members) > split.leaves_one_out:
            is_whole = np.array_equal(members, np.arange(features.shape[0]))
            rows = features if is_whole else features[members]
            searcher = Searcher(rows, **tuned.options.searching(), copy=False)
            queries = searcher.checked_queries(features[split.test])
            distances, indices, _ = searcher.nearest(queries, 1 + split.leaves_one_out)
            is_own = members[indices[:, 0]] == split.test
            nearest.append(np.where(is_own, distances[:, -1], distances[:, 0]))
    return np.concatenate(nearest or [np.zeros(1)])


def held_out_distance(tuned: Tuned, kept: Array) -> float | None:
    """The distance to the nearest row that few new rows should exceed, if the rows can tell."""
    is_asked = tuned.space.few_queries(DRIFT_QUERIES)
    if is_asked.sum() < drift.MIN_ROWS or tuned.options.metric == INNER_PRODUCT:
        return None
    found = [_nearest_distances(tuned, kept, is_asked)]
    if tuned.space.folds:  # the last map has drawn these rows together, and a fold's has not
        found.append(np.hstack([n.distances[:, 0] for _, n in tuned.space.held_out(is_asked, 1)]))
    far = max(np.quantile(np.nan_to_num(each), 1 - drift.FAR_SHARE) for each in found)
    return float(f"{far * 1.01:.3g}")  # rounded up, so that it tells of no one row


def distance_for_rate(tuned: Tuned, kept: Array, notices: Notices) -> float:
    """The least distance that rejects at most `reject_rate` of training rows, each held out.

    Only the `kept` rows serve as neighbours, as in the model.
    """
    is_asked = tuned.is_asked if tuned.space.is_unseen is None else tuned.space.is_unseen
    options, distances = tuned.options, np.sort(_nearest_distances(tuned, kept, is_asked))
    distances = np.where(np.isfinite(distances), distances, 0)
    wanted = math.floor((options.reject_rate or 0) * len(distances))
    last_accepted = distances[-1 - wanted]
    beyond = distances[distances > last_accepted]
    if 2 * len(beyond) < wanted:
        notices.say(
            "reject-rate-unmet",
            f"--reject-rate {options.reject_rate:g} cannot be met, since many rows are equally far "
            f"from their nearest ({amount(last_accepted)}). Anything farther is rejected, which is "
            f"{percent(len(beyond) / len(distances))} of the training rows. See "
            "--reject-confidence.",
        )
    return float(beyond[0] if len(beyond) else np.nextafter(last_accepted, math.inf))

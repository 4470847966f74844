"""Decides which near pairs of two tables are the same thing, by a threshold from the data.

Runners-up show what near pairs look like that are no match, and so serve as decoys.
"""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.cleaning.closeness import ratio, ratio_by_chance
from tonari.cleaning.points import NO_ROW, Points

AROUND = 5  # runners-up whose mean distance a pair is held against
SHORTLIST = AROUND + 2
CLEAR_RATIO, MAX_RATIO = 0.5, 0.8  # the threshold lies between them, unless chance says less
CHANCE_ODDS = 0.01
# The best of many wrong rows stands out more than the second best: by this much, in a Gumbel tail.
FIRST_CHOICE_LEAD, ROUNDS = 0.7, 5
DECOY_COST = 2.5  # at 2, the last pairs to be accepted would be wrong half the time
# If so much of the one-way pairs is clear, a table has several rows for one thing.
MIN_CLEAR_SHARE = 0.15


class Shortlists(NamedTuple):
    """Some rows, rising, and the nearest ones in the other table."""

    rows: Array
    distances: Array
    others: Array

    @property
    def first_pairs(self) -> Array:
        return np.column_stack([self.rows, self.others[:, 0]])

    def around(self, unrelated: float) -> Array:
        own = np.nan_to_num(self.distances[:, 1 : 1 + AROUND], posinf=unrelated)
        return np.asarray(own.mean(axis=1))

    def ratios(self, unrelated: float) -> Array:
        return ratio(self.distances[:, 0], self.around(unrelated))

    def without_first(self, is_cut: Array) -> "Shortlists":
        cut = (np.where(is_cut[:, None], own[:, 1:], own[:, :-1]) for own in self[1:])
        return Shortlists(self.rows, *cut)

    def is_mutual(self, back: "Shortlists") -> Array:
        """Whether each row is its own first choice's first choice."""
        at = np.minimum(back.rows.searchsorted(self.others[:, 0]), len(back.rows) - 1)
        return np.asarray((back.rows[at] == self.others[:, 0]) & (back.others[at, 0] == self.rows))


class Verdict(NamedTuple):
    """The pairs that may match, each as a left row and a right row."""

    shortlists: Shortlists  # of the left rows
    mutual: Array  # (pairs, 2): each row is the other's nearest
    ratios: Array  # of those
    one_way: Array  # (pairs, 2): the other pairs that match
    one_way_ratios: Array
    threshold: float

    def with_threshold(self, threshold: float) -> "Verdict":
        """The verdict under which no pair above this ratio matches."""
        is_near = self.one_way_ratios <= threshold
        one_way, ratios = self.one_way[is_near], self.one_way_ratios[is_near]
        return self._replace(one_way=one_way, one_way_ratios=ratios, threshold=threshold)

    @property
    def matches(self) -> Array:
        return np.vstack([self.mutual[self.ratios <= self.threshold], self.one_way])


def _threshold(ratios: Array, decoys: Array, least: float) -> float:
    """Go on past `least` for as long as the pairs well outnumber the wrong ones among them."""
    decoys, steps = np.sort(decoys[np.isfinite(decoys) & (decoys > least)]), np.sort(ratios)
    steps = steps[(steps > least) & (steps <= MAX_RATIO)]
    if not (len(steps) and len(decoys)):
        return least
    share = 1.0  # of the pairs that are wrong
    for _ in range(ROUNDS):
        like_wrong = decoys ** (1 + FIRST_CHOICE_LEAD * share)
        # Nearly all pairs that are as far as the farthest decoys are wrong, and so count them.
        far = like_wrong[len(decoys) * 3 // 4]
        wrong_per_decoy = (np.sum(ratios >= far) + 1) / np.sum(like_wrong >= far)
        share = min(1.0, wrong_per_decoy * len(decoys) / len(ratios))
    wrong = wrong_per_decoy * (
        1 + np.diff(like_wrong.searchsorted([least, *steps], "right")).cumsum()
    )
    gains = np.arange(1, len(steps) + 1) - DECOY_COST * wrong
    return float(steps[gains.argmax()]) if gains.max() > 0 else least


def _mutual(ahead: Shortlists, back: Shortlists, unrelated: float) -> tuple[Array, Array]:
    is_mutual = ahead.is_mutual(back)
    pairs = ahead.first_pairs[is_mutual]
    theirs = back.around(unrelated)[back.rows.searchsorted(pairs[:, 1])]
    around = (ahead.around(unrelated)[is_mutual] + theirs) / 2
    return pairs, ratio(ahead.distances[is_mutual, 0], around)


def _one_way(
    own: Shortlists, is_mutual: Array, unrelated: float, clear: float
) -> tuple[Array, Array]:
    """The matches of rows whose first choice prefers another row."""
    own = Shortlists(*(each[~is_mutual & (own.others[:, 0] != NO_ROW)] for each in own))
    ratios, threshold = own.ratios(unrelated), clear / 2
    if np.sum(ratios <= clear) > MIN_CLEAR_SHARE * len(ratios):
        decoys = own.without_first(np.ones(len(ratios), bool)).ratios(unrelated)
        threshold = _threshold(ratios, decoys, clear)
    return own.first_pairs[ratios <= threshold], ratios[ratios <= threshold]


def judge(points: Points, left: Array, right: Array) -> Verdict:
    """Judge the pairs of some left and right rows. No two rows of one side may be equal."""
    ahead, unrelated = Shortlists(left, *points.nearest(left, right, SHORTLIST)), points.unrelated
    if not len(listed := np.setdiff1d(ahead.others, NO_ROW)):
        none = np.empty((0, 2), int), np.empty(0)
        return Verdict(ahead, *none, *none, 0.0)
    nearest, back = ahead, Shortlists(listed, *points.nearest(listed, left, SHORTLIST))
    ahead, back = (own._replace(distances=points.in_shared_fields(*own)) for own in (ahead, back))
    clear = min(CLEAR_RATIO, ratio_by_chance(nearest.distances, AROUND / 2 + 1, CHANCE_ODDS))
    is_taken, is_chosen = ahead.is_mutual(back), back.is_mutual(ahead)
    pairs, ratios = _mutual(ahead, back, unrelated)
    _, decoys = _mutual(ahead.without_first(is_taken), back.without_first(is_chosen), unrelated)
    from_left, left_ratios = _one_way(ahead, is_taken, unrelated, clear)
    from_right, right_ratios = _one_way(back, is_chosen, unrelated, clear)
    return Verdict(
        shortlists=nearest,
        mutual=pairs,
        ratios=ratios,
        one_way=np.vstack([from_left, from_right[:, ::-1]]),
        one_way_ratios=np.append(left_ratios, right_ratios),
        threshold=_threshold(ratios, decoys, clear),
    )

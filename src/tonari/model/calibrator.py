"""Keeps the held-out scores behind a coverage true, as rows change and under a filter.

A plain distance saw no label, so any row can be held out of it again. A learned one did, so its
rows can be judged only under the maps of their folds, which a model keeps if it may need them.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tonari._utils.arrays import Array, Table, stacked
from tonari.encoding.columns.column_encoder import check_fit
from tonari.encoding.learned.map import LearnedMap
from tonari.targets.target import Vote
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import Calibration
from tonari.voting.reference_set import ReferenceRows

if TYPE_CHECKING:
    from tonari.encoding.learned import Fold
    from tonari.model.contents import Contents

MAX_CHANGED = 0.02  # of the rows. So few move a coverage by about as little, whatever they are.
MAX_FOLD_BYTES = 1 << 24  # of all the maps, unless the first alone is larger


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibrator:
    calibration: Calibration | None = None  # None if it must be measured anew
    changed: int = 0  # rows that were added, removed or relabelled since it was
    maps: tuple[LearnedMap, ...] = ()
    fold_of: Array | None = None  # for each row, a map that never saw its label, or -1

    def with_folds(self, folds: "Sequence[Fold]", rows: int) -> Self:
        sizes = [sum(array.nbytes for array in fold.map.to_arrays().values()) for fold in folds]
        folds = folds[: max(1, int(np.sum(np.cumsum(sizes) <= MAX_FOLD_BYTES)))]
        fold_of = np.full(rows, -1, np.int8)
        for at, fold in enumerate(folds):
            fold_of[fold.test] = at
        return self.replaced(maps=tuple(f.map for f in folds), fold_of=fold_of if folds else None)

    def replaced(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def after_change(self, count: int, rows: int) -> Self:
        """The calibrator of a model in which `count` of the `rows` have just changed."""
        if self.changed + count > MAX_CHANGED * rows:
            return self.replaced(calibration=None, changed=0)
        return self.replaced(changed=self.changed + count)

    def with_rows(self, count: int, groups: Array | None) -> Self:
        """New rows join the folds at the rate of the old. `groups` are those of all the rows."""
        if (old := self.fold_of) is None:
            return self
        fold_of = np.append(old, np.random.default_rng(len(old)).choice(old, count))
        if groups is not None:
            _, firsts, indices = np.unique(groups, return_index=True, return_inverse=True)
            fold_of[len(old) :] = fold_of[firsts[indices[len(old) :]]]
        return self.replaced(fold_of=fold_of)

    def stored(self) -> dict[str, Array | None]:
        scores, _, edges, bands = self.calibration or (None,) * 4
        held_out = {"held_out_scores": scores, "band_edges": edges, "held_out_bands": bands}
        return (
            held_out
            | {"folds": self.fold_of}
            | {
                f"fold.{at}.{name}": array
                for at, each in enumerate(self.maps)
                for name, array in each.to_arrays().items()
            }
        )

    @classmethod
    def restored(cls, stored: Mapping[str, Any], rows: int, features: int) -> Self:
        """The reverse of `stored`, which also holds `least_spread` and `rows_changed`."""
        scores, fold_of = stored.get("held_out_scores"), stored.get("folds")
        edges, bands = stored.get("band_edges"), stored.get("held_out_bands")
        maps: list[LearnedMap] = []
        while f"{(start := f'fold.{len(maps)}.')}linear" in stored:
            own = {key.removeprefix(start): stored[key] for key in stored if key.startswith(start)}
            maps.append(LearnedMap.from_arrays(own, features))
        check_fit(
            scores is None or scores.ndim == 1,
            edges is None
            or (
                edges.ndim == 1
                and np.shape(stored["held_out_bands"]) == np.shape(stored["held_out_scores"])
            ),
            np.shape(stored.get("folds", 0)) == (rows,) * bool(maps),
        )
        return cls(
            calibration=None
            if scores is None
            else Calibration(scores, float(stored["least_spread"]), edges, bands),
            changed=int(stored["rows_changed"]),
            maps=tuple(maps),
            fold_of=fold_of,
        )


def can_measure(contents: "Contents") -> bool:
    """Whether some rows can be held out of all that saw a label."""
    has_folds = contents.encoder.learned is None or bool(contents.calibrator.maps)
    return has_folds and not contents.history.reduce and not contents.lacks_groups


def measured(
    contents: "Contents",
    vote: Vote,
    voter_sets: Sequence[Array],
    reference_of: Callable[[Array, Table], ReferenceRows],
) -> Calibration:
    """In each set of rows, hold some out as training would, and let the others vote on them."""
    each = [
        part
        for rows in voter_sets
        for part in _held_out(contents, rows, reference_of, is_one=len(voter_sets) == 1)
    ]
    if not each:
        return Calibration(np.empty(0))
    found, features = zip(*each, strict=True)
    return vote.calibration(found, stacked(*features))


def _held_out(
    contents: "Contents",
    rows: Array,
    reference_of: Callable[[Array, Table], ReferenceRows],
    *,
    is_one: bool,
) -> Iterator[tuple[Neighbors, Table]]:
    """Held-out rows' neighbors and features. One of many sets is tested with what k it can fill."""
    from tonari.selection.shared_search import by_split
    from tonari.selection.split_plan import among, split_plan
    from tonari.statistics.duplicate_rate import duplicate_groups

    encoder, options, calibrator = contents.encoder, contents.options, contents.calibrator
    values, k = contents.values.take(rows), options.k or 1
    groups, times = (
        each if each is None else each[rows] for each in (contents.groups, contents.times)
    )
    groups = duplicate_groups(values) if groups is None and times is None else groups
    plan = split_plan(np.zeros(len(rows), int), groups, options.seed, times)
    try:
        splits = [s for s in plan.tuning_splits() if s.largest_k >= (k if is_one else 1)]
    except ValueError:  # the rows are of one group, or of one moment
        splits = []
    plain = encoder.plain_features(encoder.cleaned(values), options.jobs)
    k = min([k, *(split.largest_k for split in splits)])
    for at, learned in enumerate(calibrator.maps or [None]):
        fold_of = calibrator.fold_of
        is_asked = plan.tuning_queries(plain.size) if fold_of is None else fold_of[rows] == at
        if own := among(splits, is_asked):
            features = learned.transform(plain, options.jobs) if learned else plain
            for each in by_split(reference_of(rows, features), own, k):
                found = each._replace(queries=rows[each.queries], indices=rows[each.indices])
                yield found, plain[each.queries]

"""Applies `--reduce` to tuned training rows."""

import warnings

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices, counted, listed
from tonari.reduction.condensing import CondensedNearestNeighbors
from tonari.reduction.editing import EditedNearestNeighbors
from tonari.training.tuned_space import Tuned

EDITING_NEIGHBORS = 3


def _edited(tuned: Tuned) -> Array:
    """The rows that their neighbors agree with. No row is judged under a map that saw its label."""
    space, class_indices = tuned.space, tuned.space.target.y
    editor = EditedNearestNeighbors(
        min(EDITING_NEIGHBORS, len(space) - 1), **tuned.options.searching()
    )

    def kept_among(rows: Array, features: Table) -> Array:
        return np.intersect1d(rows, editor.fit(features, class_indices).sample_indices_)

    kept = [kept_among(fold.test, space.features(fold)) for fold in space.folds]
    if len(others := np.flatnonzero(~space.is_testable()) if kept else np.arange(len(space))):
        kept.append(kept_among(others, tuned.plain_features()))
    return np.sort(np.concatenate(kept))


def kept_rows(tuned: Tuned, notices: Notices) -> Array:
    """The numbers of the rows to keep."""
    options, class_indices = tuned.options, tuned.space.target.y
    kept = np.arange(len(class_indices))
    if not options.reduce:
        return kept
    progress.begin("Reducing the rows")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # reworded below
        if options.reduce != "condense":
            kept = _edited(tuned)
            if len(lost := np.delete(tuned.space.target.classes, np.unique(class_indices[kept]))):
                notices.say(
                    "lost-classes",
                    f"Editing dropped every row of {listed(lost)}, so none is predicted.",
                )
        if options.reduce != "edit":
            condenser = CondensedNearestNeighbors(**options.searching())
            kept = kept[condenser.fit(tuned.features[kept], class_indices[kept]).sample_indices_]
            if conflicts := len(condenser.conflict_indices_):
                notices.say(
                    "conflicting-rows",
                    f"Other rows with the same values outvote {counted(conflicts, 'row')}.",
                )
    notices.say(
        "reduced",
        f"--reduce {options.reduce} kept {len(kept):,} of the {len(class_indices):,} rows.",
    )
    return kept

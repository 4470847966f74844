"""A model in which only the training rows with certain tags may vote."""

import hashlib
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted
from tonari.model import tags
from tonari.model.predictor import Predictor, reference_rows
from tonari.model.tags import Conditions
from tonari.search.filtering import Filter
from tonari.targets.target import Coverage


def _mask(whole: Predictor, conditions: Conditions) -> Array:
    mask = np.ones(len(whole.contents.rows), bool)
    for name, values in conditions:
        cells = whole.contents.rows.column(lambda rows, name=name: rows.tags[name])  # type: ignore[misc]
        mask &= tags.is_among(cells, values)
    return mask


class FilteredPredictor(Predictor):
    """Answers from the allowed rows, which keep their numbers. If they are under k, all vote."""

    def __init__(self, whole: Predictor, conditions: Conditions) -> None:
        mask, options, notices = _mask(whole, conditions), whole.contents.options, Notices()
        count, wanted = int(mask.sum()), tags.in_words(conditions)
        if not count:
            raise ValueError(f"No training row has {wanted}, so there is nobody to vote.")
        if count < whole.k:
            notices.say(
                "smaller-k",
                f"k is {count}, not {whole.k}: {wanted} allows {counted(count, 'row')}.",
            )
        if options.coverage:
            notices.say(
                "no-coverage",
                "The model's coverage does not hold under a filter, so it is left out.",
            )
        options = options.changed(k=min(count, whole.k), coverage=None)
        super().__init__(whole.contents.changed(options=options))
        allowed = Filter(whole.reference_set().searcher, mask)
        self.allowed, self.size = allowed.allowed, count
        self._reference = reference_rows(
            allowed.searcher, self.contents.target, options, self.allowed
        )

    def coverage(self, rate: float) -> Coverage:
        raise ValueError(
            "A coverage cannot be promised under a filter, since it was measured with every row "
            "voting. Ask for only one of them, or train a model on those rows."
        )


def among(predictor: Predictor, where: Any) -> Predictor:
    """The predictor under a user's filter, or under none. The latest few keep their indexes."""
    if where is None or not (conditions := tags.conditions_of(where, predictor.contents.tag_names)):
        return predictor
    key = hashlib.sha256(repr(conditions).encode()).digest()  # the values may be megabytes
    return predictor.filters.get(key, lambda: FilteredPredictor(predictor, conditions))

"""A model in which only the training rows with certain tags may vote."""

import hashlib
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted
from tonari.model import tags
from tonari.model.contents import Contents
from tonari.model.predictor import Predictor, reference_rows
from tonari.model.tags import Conditions
from tonari.search.filtering import Filter
from tonari.targets.target import Coverage


def _mask(whole: Predictor, conditions: Conditions) -> Array:
    mask = np.ones(len(whole.contents.rows), bool)
    for name, values in conditions:
        mask &= tags.is_among(whole.contents.tag(name), values)
    return mask


class RestrictedPredictor(Predictor):
    """One in which not every row votes. `wanted` says which do."""

    def __init__(self, contents: Contents, wanted: str) -> None:
        super().__init__(contents)
        self._wanted, self._notices = wanted, Notices()

    def coverage(self, rate: float) -> Coverage:
        try:
            return super().coverage(rate)
        except ValueError as error:
            raise ValueError(f"Under the filter {self._wanted}: {error}") from None

    def asked_coverage(self, rate: float | None = None) -> Coverage | None:
        """A model's own coverage must not keep a small filter from being answered."""
        try:
            return super().asked_coverage(rate)
        except ValueError as error:
            if rate:
                raise
            self._notices.say("no-coverage", f"The coverage is left out. {error}")
            return None


class FilteredPredictor(RestrictedPredictor):
    """Answers from the allowed rows, which keep their numbers. If they are under k, all vote."""

    def __init__(self, whole: Predictor, mask: Array, wanted: str = "") -> None:
        count, calibrator = int(mask.sum()), whole.contents.calibrator
        options = whole.contents.options.changed(k=min(count, whole.k))
        if count < whole.size:  # the stored scores came from the vote of all rows
            calibrator = calibrator.replaced(calibration=None)
        super().__init__(whole.contents.changed(options=options, calibrator=calibrator), wanted)
        allowed = Filter(whole.reference_set().searcher, mask)
        self.allowed, self.size = allowed.allowed, count
        self._reference = reference_rows(
            allowed.searcher, whole.contents.voting_target, options, self.allowed
        )


def _filtered(whole: Predictor, conditions: Conditions) -> Predictor:
    mask, notices = _mask(whole, conditions), Notices()
    count, wanted = int(mask.sum()), tags.in_words(conditions)
    if not count:
        raise ValueError(f"No training row has {wanted}, so there is nobody to vote.")
    if count < whole.k:
        text = f"k is {count}, not {whole.k}: {wanted} allows {counted(count, 'row')}."
        notices.say("smaller-k", text)
    return FilteredPredictor(whole, mask, wanted)


def cache_key(conditions: Any) -> bytes:
    """A hash, since a filter's values may be megabytes."""
    return hashlib.sha256(repr(conditions).encode()).digest()


def among(predictor: Predictor, where: Any) -> Predictor:
    """The predictor under a user's filter, or under none. The latest few keep their indexes."""
    if where is None or not (conditions := tags.conditions_of(where, predictor.contents.tag_names)):
        return predictor
    return predictor.filters.get(cache_key(conditions), lambda: _filtered(predictor, conditions))

"""Chooses the scaling, k, the weighting and the reject distance, from training rows alone."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.encoder import Encoder
from tonari.encoding.learning import with_scale
from tonari.encoding.schema import Values
from tonari.model.deciding import new_reference_set, new_voters
from tonari.model.options import Options
from tonari.search.searcher import Searcher
from tonari.selection import grid, scores
from tonari.selection.cross_validation import default_ks
from tonari.selection.grid import SCORE_ROUNDING, best_setting
from tonari.selection.held_out import HeldOut, search_splits
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters
from tonari.workflow import splitting

# These compare values as they are: angles, or whether two are equal.
UNSCALED_METRICS = ("haversine", "hamming", "jaccard")


class Trial(NamedTuple):
    """How the best k and weighting did on training rows that were held out."""

    k: int
    weights: str
    score: float
    truth: Array
    choices: Array


class Tuned(NamedTuple):
    encoder: Encoder
    features: Table
    options: Options  # with k and the weighting settled
    trial: Trial | None


def _scales(encoder: Encoder, options: Options) -> tuple[str, ...]:
    """The earlier wins a tie. Pixels and embeddings have one unit; a table's columns seldom do."""
    schema = encoder.schema
    if options.scale != "auto":
        return (options.scale,)
    if encoder.image_shape or options.metric in UNSCALED_METRICS or not schema.number_count:
        return ("none",)
    if options.reject_distance is not None and schema.width:
        return ("none",)  # the distance was meant for the rows as they are
    if options.reject_distance is not None:
        return ("standard",)
    return ("none", "standard") if schema.width else ("standard", "range", "none")


def _grid(options: Options, class_count: int) -> tuple[Array, list[str]]:
    ks = np.array([options.k]) if options.k else default_ks(class_count)
    if options.weights:
        return ks, [options.weights]
    return ks, ["uniform"] if options.k == 1 else ["uniform", "distance"]


def _trial(reference: ReferenceSet, groups: Array | None, options: Options) -> Trial | None:
    splits = splitting.tuning_splits(reference, groups, options.seed)
    ks, weightings = _grid(options, reference.voters.class_count)
    ks = ks[ks <= min(split.largest_k for split in splits)]
    if not len(ks):
        return None
    rules = [Rule.of(options.changed(weights=each)).without_rejects() for each in weightings]
    held_out = HeldOut(list(search_splits(reference, splits, int(ks[-1]))))
    found = grid.grid_scores(held_out, ks, rules, grid.named_scorer(options.scoring))
    if np.isnan(found).all():
        raise ValueError(
            f"The rows held out for tuning are of one class, so they have no {options.scoring}."
        )
    step, place = best_setting(found)
    winners = held_out.votes(ks[[step]], rules[place]).winners[:, 0]
    score = abs(float(found[step, place]))
    return Trial(int(ks[step]), weightings[place], score, held_out.truth, winners)


def tune(
    encoder: Encoder,
    values: Values,
    labels: tuple[Array, Array],
    groups: Array | None,
    options: Options,
    *,
    wants_trial: bool,
) -> Tuned:
    """`labels` are the classes, and each row's number. With nothing to choose, no trial is run."""
    cleaned, scales = encoder.cleaned(values, options.jobs), _scales(encoder, options)
    ks, weightings = _grid(options, len(labels[0]))
    has_choice = len(scales) * len(ks) * len(weightings) > 1
    sign, best = -1 if options.scoring in scores.LOSSES else 1, None
    for scale in scales:
        scaled = with_scale(encoder, cleaned, scale, options.pca)
        features, trial = scaled.features(cleaned, options.jobs), None
        if has_choice or wants_trial:
            trial = _trial(
                new_reference_set(options, features, new_voters(options, *labels)), groups, options
            )
        k, weights = trial[:2] if trial else (int(ks[0]), weightings[0])
        tuned = Tuned(scaled, features, dataclasses.replace(options, k=k, weights=weights), trial)
        if best is None or (
            trial and best.trial and sign * (trial.score - best.trial.score) > SCORE_ROUNDING
        ):
            best = tuned
    assert best
    return best


def distance_for_rate(
    tuned: Tuned, classes: Array, groups: Array | None, kept: Array, notices: Notices
) -> float:
    """The least distance that rejects at most `reject_rate` of training rows, each held out.

    Only the `kept` rows serve as neighbours, as in the model.
    """
    options, features = tuned.options, tuned.features
    searcher = Searcher(features, **options.searching())
    reference = ReferenceSet(searcher, Voters(classes, int(classes.max()) + 1))
    nearest = []
    for split in splitting.tuning_splits(reference, groups, options.seed):
        members = kept[split.repeats[kept] > 0]
        if len(members) > split.leaves_one_out:
            among = Searcher(features[members], **options.searching())
            lists = among.nearest(
                among.checked_queries(features[split.test]), 1 + split.leaves_one_out
            )
            is_own = members[lists.indices[:, 0]] == split.test
            nearest.append(np.where(is_own, lists.distances[:, -1], lists.distances[:, 0]))
    distances = np.sort(np.concatenate([[0.0][: not nearest], *nearest]))
    distances = np.where(np.isfinite(distances), distances, 0)
    wanted = math.floor((options.reject_rate or 0) * len(distances))
    last_accepted = distances[-1 - wanted]
    beyond = distances[distances > last_accepted]
    if 2 * len(beyond) < wanted:
        notices.add(
            f"--reject-rate {options.reject_rate:g} cannot be met, since many rows are equally far "
            f"from their nearest ({last_accepted:.4g}). Anything farther is rejected, which is "
            f"{len(beyond) / len(distances):.1%} of the training rows. See --reject-confidence."
        )
    return float(beyond[0] if len(beyond) else np.nextafter(last_accepted, math.inf))

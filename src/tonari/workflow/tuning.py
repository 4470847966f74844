"""Chooses the scaling, k, the weighting and the reject distance, from training rows alone."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari import voting
from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices
from tonari.encoding.encoder import Encoder
from tonari.encoding.learning import with_scale
from tonari.encoding.schema import Values
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.estimators.classifier_cv import DEFAULT_KS
from tonari.search.searcher import Searcher
from tonari.selection import sharing
from tonari.selection.outcomes import SCORE_ROUNDING, best_place
from tonari.selection.splits import Sample, Split
from tonari.voting import Ballots, Rule
from tonari.workflow import scores, splitting
from tonari.workflow.deciding import new_classifier
from tonari.workflow.options import Options

# These compare values as they are: angles, or whether two are equal.
UNSCALED_METRICS = ("haversine", "hamming", "jaccard")
MAX_SHARES = 1 << 26  # rows × classes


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
    ks = np.array([options.k] if options.k else [k for k in DEFAULT_KS if class_count > 2 or k % 2])
    if options.weights:
        return ks, [options.weights]
    return ks, ["uniform"] if options.k == 1 else ["uniform", "distance"]


def _try_grid(
    sample: Sample, splits: Sequence[Split], ks: Array, rules: list[Rule], scoring: str
) -> Trial:
    """The test rows of all splits are scored together."""
    polls: list[tuple[voting.Voters, Ballots]] = []

    def keep(number: int, ballots: Ballots) -> None:
        polls.append((splits[number].voters(sample), ballots))

    sharing.each_split(sample, splits, int(ks[-1]), keep)
    truth = sample.voters.classes[np.concatenate([ballots.queries for _, ballots in polls])]
    choices = [np.vstack([voting.vote_at(ks, rule, *p).winners for p in polls]) for rule in rules]
    if scoring in scores.OF_SHARES and len(truth) * sample.voters.class_count > MAX_SHARES:
        raise ValueError(f"There are too many classes for --scoring {scoring}; use macro-f1.")

    found = np.empty((len(ks), len(rules)))
    for step, place in np.ndindex(found.shape):
        chosen = choices[place][:, step]
        if scoring in scores.OF_CHOICES:
            found[step, place] = scores.OF_CHOICES[scoring](truth, chosen)
        elif scoring == "weighted-accuracy":
            found[step, place] = scores.weighted_accuracy(truth, chosen, sample.voters.factors)
        else:
            shares = [
                voting.shares(rules[place], voters, voting.shortened(ballots, int(ks[step])))
                for voters, ballots in polls
            ]
            found[step, place] = scores.OF_SHARES[scoring](truth, np.vstack(shares))
    if np.isnan(found).all():
        raise ValueError(
            f"The rows held out for tuning are of one class, so they have no {scoring}."
        )
    step, place = best_place(-found if scoring in scores.LOSSES else found)
    weights = str(rules[place].weights)
    return Trial(int(ks[step]), weights, float(found[step, place]), truth, choices[place][:, step])


def _trial(
    classifier: KNeighborsClassifier, groups: Array | None, options: Options
) -> Trial | None:
    sample = classifier._sample()
    splits = splitting.tuning_splits(sample, groups, options.seed)
    ks, weightings = _grid(options, sample.voters.class_count)
    ks = ks[ks <= min(split.largest_k for split in splits)]
    # The most right answers are wanted, so nothing is rejected. A limit of 0 allows for no votes.
    ties = "nearest" if options.ties == "reject" else options.ties
    rules = [Rule(each, options.temperature, ties, reject_confidence=0) for each in weightings]
    return _try_grid(sample, splits, ks, rules, options.scoring) if len(ks) else None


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
        features, trial = scaled.placed(cleaned, options.jobs), None
        if has_choice or wants_trial:
            trial = _trial(new_classifier(options, features, *labels), groups, options)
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
    sample = Sample(searcher, lambda _: searcher, voting.Voters(classes, int(classes.max()) + 1))
    nearest = []
    for split in splitting.tuning_splits(sample, groups, options.seed):
        members = kept[split.copies[kept] > 0]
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

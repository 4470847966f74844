"""Chooses the distance and the vote, from training rows alone."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.checks import INNER_PRODUCT
from tonari._utils.notices import Notices
from tonari.encoding.encoder import Encoder
from tonari.encoding.learning import with_centred_vectors, with_scale
from tonari.model.options import Options
from tonari.selection import average_tuning, scores
from tonari.selection.average_tuning import AverageTrial
from tonari.selection.cross_validation import default_ks
from tonari.selection.held_out import HeldOut
from tonari.selection.vote_tuning import (
    Goal,
    Trial,
    best_trial,
    best_vote,
    finer_rules,
    temperatures,
)
from tonari.voting.rule import DEFAULT_TEMPERATURE, Rule
from tonari.workflow import splitting
from tonari.workflow.spaces import Space, learned_space

# These compare values as they are: angles, products, or whether two are equal.
UNSCALED_METRICS = ("haversine", "hamming", "jaccard", INNER_PRODUCT)
LEARNED_TEMPERATURE = 1.0  # that of the soft vote which a learned map is trained for
TEXT_BALANCES = (2, 4, 1, 8, 32, 0.25)  # a text's length, over the spread of the other columns
LEARNED_TEXT_WEIGHT = 10.0  # brings a word's feature to the size of a standardised column

AnyTrial: TypeAlias = Trial | AverageTrial


class Tuned(NamedTuple):
    """The distance and the vote that training chose."""

    space: Space
    features: Table  # of the training rows, in that space
    options: Options  # with the vote settled
    trial: AnyTrial | None
    plain: Space  # the best space that saw no label; it may be `space` itself
    is_asked: Array  # for each row, whether tuning held it out
    distance_trial: dict[str, Any] | None  # as `--json` prints it

    def plain_features(self) -> Table:
        return self.features if self.plain is self.space else self.plain.features()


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


def _weighted(encoder: Encoder, weight: float) -> Encoder:
    assert encoder.documents
    documents = dataclasses.replace(encoder.documents, weight=weight)
    return dataclasses.replace(encoder, documents=documents)


def _plain_spaces(unscaled: Space) -> Iterator[Space]:
    """Yield the spaces that need no label: each scaling or, beside text, each balance."""
    encoder, cleaned, options = unscaled.encoder, unscaled.cleaned, unscaled.options
    choices = [(encoder, scale) for scale in _scales(encoder, options)]
    if encoder.schema.is_all_documents and not options.names_metric:
        unscaled = unscaled._replace(options=options.changed(metric="cosine", distance="plain"))
    elif encoder.documents and not encoder.schema.is_all_documents:
        scale = choices[0][1]
        table = with_scale(encoder.table_part, cleaned, scale, None).unprojected(cleaned)
        spread = float(f"{np.sqrt(np.sort(table, axis=0).var(axis=0).sum()):.2g}") or 1.0
        choices = [(_weighted(encoder, spread * times), scale) for times in TEXT_BALANCES]
    for each, scale in choices:
        yield unscaled._replace(encoder=with_scale(each, cleaned, scale, options.pca))
    is_embedded = encoder.schema.is_all_documents and not encoder.is_sparse
    is_named = options.names_metric or options.pca or options.reject_distance is not None
    if is_embedded and options.scale == "auto" and not is_named:
        yield unscaled._replace(encoder=with_centred_vectors(encoder, cleaned))


def _to_learn_from(unscaled: Space) -> Space:
    """Sparse rows are not centred in learning, so a table beside words is standardised first."""
    encoder = unscaled.encoder
    if not (encoder.documents and encoder.is_sparse) or encoder.schema.is_all_documents:
        return unscaled
    weighted = _weighted(encoder, LEARNED_TEXT_WEIGHT)
    return unscaled._replace(encoder=with_scale(weighted, unscaled.cleaned, "standard", None))


def _ks(space: Space) -> Array:
    k = space.options.k
    return (
        np.array([k])
        if k
        else default_ks(0 if space.options.is_regression else space.voters.class_count)
    )


def _is_vote_open(options: Options) -> bool:
    """Whether training may shape the vote freely. Who gives k or the weights gets a plain vote."""
    return options.k is None and options.weights is None


def _rules(space: Space, held_out: HeldOut | None = None) -> list[Rule]:
    """The votes to try. Softmax temperatures are drawn from the held-out rows' distances."""
    options, is_learned = space.options, space.encoder.learned is not None
    usual = options.temperature or (LEARNED_TEMPERATURE if is_learned else DEFAULT_TEMPERATURE)
    rule = Rule.of(options.changed(weights=options.weights or "uniform", temperature=usual))
    rules = [rule]
    if options.weights is None and options.k != 1 and options.metric != INNER_PRODUCT:
        rules.append(dataclasses.replace(rule, weights="distance"))
    if held_out and (_is_vote_open(options) or (is_learned and options.weights == "softmax")):
        tried = [usual] if options.temperature else temperatures(held_out)
        rules += [dataclasses.replace(rule, weights="softmax", temperature=t) for t in tried]
    return [rule.without_rejects() for rule in rules]


def _trial(space: Space, is_asked: Array, goal: Goal) -> AnyTrial | None:
    ks = _ks(space)
    if not len(ks := ks[ks <= space.largest_k(is_asked)]):
        return None
    held_out = space.held_out(is_asked, int(ks[-1]))

    def best_of(rules: list[Rule]) -> AnyTrial:
        if space.options.is_regression:
            return average_tuning.best_average(held_out, ks, rules, goal.scoring)
        return best_vote(held_out, ks, rules, goal)

    trial = best_of(rules := _rules(space, held_out))
    has_tuned_temperature = sum(rule.weights == "softmax" for rule in rules) > 2
    is_softmax = trial.rule.weights == "softmax"
    return best_of(finer_rules(trial.rule)) if has_tuned_temperature and is_softmax else trial


def _best(space: Space, trials: list[Any], goal: Goal) -> int:
    if space.options.is_regression:
        return average_tuning.best_trial(trials)
    return best_trial(trials, goal, space.voters.factors)


def _settled(space: Space, trial: AnyTrial | None) -> Options:
    k, rule = (trial.k, trial.rule) if trial else (int(_ks(space)[0]), _rules(space)[0])
    return space.options.changed(
        k=k, weights=rule.weights, temperature=rule.temperature, prior=rule.prior
    )


def _wants_learning(encoder: Encoder, options: Options) -> bool:
    schema = encoder.schema
    is_table = bool(schema.columns) and not (encoder.image_shape or schema.is_all_documents)
    return options.distance == "learned" or (options.distance == "auto" and is_table)


def _compared(plain: AnyTrial, learned: AnyTrial, scoring: str) -> dict[str, Any]:
    sign = -1 if scoring in scores.LOSSES else 1
    return {"scoring": scoring, "rows": len(plain.rows)} | {
        name: {"score": sign * trial.score, "log_loss": getattr(trial, "log_loss", None)}
        for name, trial in (("plain", plain), ("learned", learned))
    }


def tune(unscaled: Space, notices: Notices, *, wants_trial: bool) -> Tuned:
    """Choose among the scalings and a learned distance. With no choice, a trial is optional."""
    encoder, cleaned, _, groups, options = unscaled[:5]
    wants_learning = _wants_learning(encoder, options)
    learned = learned_space(_to_learn_from(unscaled), notices) if wants_learning else None
    if learned:
        is_asked = learned.is_testable()
    else:
        width = options.pca or len(encoder.owners)
        values = encoder.unprojected(cleaned).nnz if encoder.is_sparse else cleaned.size * width
        is_asked = splitting.sample_for_tuning(cleaned.size, values, options.seed)
    # With a prior no row is certain, and --reject-confidence 1 would reject them all.
    goal = Goal(options.scoring, groups, _is_vote_open(options) and options.reject_confidence != 1)

    def best_of(spaces: list[Space]) -> tuple[Space, AnyTrial | None]:
        settings = len(spaces) * len(_ks(spaces[0])) * len(_rules(spaces[0]))
        if settings == 1 and not (wants_trial or learned):
            return spaces[0], None
        trials = [trial for space in spaces if (trial := _trial(space, is_asked, goal))]
        best = _best(unscaled, trials, goal) if trials else 0
        return spaces[best], trials[best] if trials else None

    distance_trial = None
    if learned and options.distance == "learned":
        plain, (space, trial) = next(_plain_spaces(unscaled)), best_of([learned])
    else:
        space, trial = best_of(list(_plain_spaces(unscaled)))
        plain = space
        if learned and trial and (rival := _trial(learned, is_asked, goal)):
            distance_trial = _compared(trial, rival, options.scoring)
            if rival.score > trial.score and _best(unscaled, [trial, rival], goal):
                space, trial = learned, rival
    settled = _settled(space, trial)
    return Tuned(space, space.features(), settled, trial, plain, is_asked, distance_trial)

"""Chooses the distance and the vote, from training rows alone."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.checks import INNER_PRODUCT
from tonari._utils.notices import Notices
from tonari.options.definitions import Options
from tonari.targets.score_text import LOSSES
from tonari.targets.target import Searched, Trial
from tonari.training.candidate_spaces import learned_if_wanted, plain_spaces, with_derived_features
from tonari.training.spaces import TrainingSpace
from tonari.voting.rule import DEFAULT_TEMPERATURE, Rule

LEARNED_TEMPERATURE = 1.0  # that of the soft vote which a learned map is trained for
TEMPERATURE_STEPS = 2.0 ** np.arange(-4, 3)  # in typical gaps between near and further neighbors
FINER_STEPS = (1, 0.7, 1.4)
GAP_NEIGHBORS = 20
LARGER_KS = 151, 201, 301  # noisy labels may want more, and softmax weights keep the vote readable
ROWS_PER_LARGER_K = 20
SCREENING_QUERIES = 1000
HALF_LIVES = 3.0 ** -np.arange(1, 5)  # as shares of the time that the rows span
SCALING = "Scaling the columns"
TUNING_PLAIN, TUNING_LEARNED = "Tuning the plain distance", "Tuning the learned distance"


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuned:
    """The distance and the vote that training chose."""

    space: TrainingSpace
    features: Table  # of the training rows, in that space
    options: Options  # with the vote settled
    trial: Trial | None
    plain: TrainingSpace  # the best space that saw no label; it may be `space` itself
    is_asked: Array  # for each row, whether tuning held it out
    distance_trial: dict[str, Any] | None  # as `--json` prints it

    def plain_features(self) -> Table:
        return self.features if self.plain is self.space else self.plain.features()


def _ks(space: TrainingSpace) -> Array:
    return np.array([space.options.k]) if space.options.k else space.tuner().default_ks


def _temperatures(found: Searched) -> list[float]:
    """The softmax temperatures worth trying, which depend on the unit of distance."""
    nearest = np.vstack([neighbors.distances[:, :GAP_NEIGHBORS] for _, neighbors in found])
    with np.errstate(invalid="ignore"):
        gaps = nearest[:, -1] - nearest[:, 0]
    gaps = gaps[(gaps > 0) & np.isfinite(gaps)]
    return [float(f"{np.median(gaps) * step:.2g}") for step in TEMPERATURE_STEPS if len(gaps)]


def _rules(space: TrainingSpace, found: Searched | None = None) -> list[Rule]:
    """The votes to try. Softmax temperatures are drawn from the held-out rows' distances."""
    options, is_learned = space.options, space.encoder.learned is not None
    usual = options.temperature or (LEARNED_TEMPERATURE if is_learned else DEFAULT_TEMPERATURE)
    rule = Rule.of(options.changed(weights=options.weights or "uniform", temperature=usual))
    rules = [rule]
    if options.weights is None and options.k != 1 and options.metric != INNER_PRODUCT:
        rules.append(dataclasses.replace(rule, weights="distance"))
    if found and (options.is_vote_open or (is_learned and options.weights == "softmax")):
        tried = [usual] if options.temperature else _temperatures(found)
        rules += [dataclasses.replace(rule, weights="softmax", temperature=t) for t in tried]
    return [rule.without_rejects() for rule in rules]


def _best_vote(space: TrainingSpace, is_asked: Array, ks: Array) -> Trial:
    tuner, found = space.tuner(), space.held_out(is_asked, int(ks[-1]))
    trial = tuner.best_vote(found, ks, rules := _rules(space, found))
    if space.repeated and (exact := [rule for rule in rules if rule.weights == "distance"]):
        # Under these weights, rows that equal the query decide alone, which held-out groups cannot
        # show. Another vote is taken to make half its usual errors on such queries.
        rival, best = tuner.best_vote(found, ks, exact), float(space.options.scoring not in LOSSES)
        share = space.repeated
        if (1 - share) * (best - rival.score) <= (1 - share / 2) * (best - trial.score):
            return rival
    if trial.rule.weights != "softmax" or sum(rule.weights == "softmax" for rule in rules) <= 2:
        return trial
    finer = (float(f"{trial.rule.temperature * step:.2g}") for step in FINER_STEPS)
    rules = [
        dataclasses.replace(trial.rule, temperature=each, prior=0.0, curve=None) for each in finer
    ]
    return tuner.best_vote(found, ks, rules)


def _trial(space: TrainingSpace, is_asked: Array) -> Trial | None:
    """The best vote in a space, or None if the rows are too few for any k."""
    ks, largest = _ks(space), space.largest_k(is_asked)
    if space.folds and not space.options.k:
        ks = np.append(ks, [k for k in LARGER_KS if k * ROWS_PER_LARGER_K <= largest]).astype(int)
    return _best_vote(space, is_asked, ks) if len(ks := ks[ks <= largest]) else None


def _with_fading(
    space: TrainingSpace, trial: Trial, is_asked: Array
) -> tuple[TrainingSpace, Trial]:
    """Under time, shorten the half-life of the votes for as long as that is clearly better."""
    options, weights = space.options, space.target.weights
    times = space.encoder.schema.times(space.cleaned, options.time)
    if times is None or not options.is_vote_open:
        return space, trial
    shares = HALF_LIVES.tolist() if np.ptp(times) else []
    for share in progress.steps(shares, "Choosing how fast old rows fade"):
        half_life = float(f"{share * np.ptp(times):.2g}")
        faded = space.changed(
            target=space.target.weighted(weights.faded(times, half_life)),
            options=options.changed(half_life=half_life),
        )
        if not (rival := _trial(faded, is_asked)) or not space.tuner().best_trial([trial, rival]):
            break
        space, trial = faded, rival
    return space, trial


def _settled(space: TrainingSpace, trial: Trial | None) -> Options:
    k, rule = (trial.k, trial.rule) if trial else (int(_ks(space)[0]), _rules(space)[0])
    return space.options.changed(
        k=k, weights=rule.weights, temperature=rule.temperature, prior=rule.prior, curve=rule.curve
    )


def _compared(plain: Trial, learned: Trial, scoring: str) -> dict[str, Any]:
    sign = -1 if scoring in LOSSES else 1
    return {"scoring": scoring, "rows": len(plain.rows)} | {
        name: {"score": sign * trial.score, "log_loss": trial.log_loss}
        for name, trial in (("plain", plain), ("learned", learned))
    }


def tune(unscaled: TrainingSpace, notices: Notices, *, wants_trial: bool) -> Tuned:
    """Choose among the scalings and a learned distance. With no choice, a trial is optional."""
    options, tuner = unscaled.options, unscaled.tuner()
    learned = learned_if_wanted(derived := with_derived_features(unscaled), notices)
    is_asked = (unscaled if learned is None else learned).tuning_queries()

    def best_of(
        spaces: list[TrainingSpace], stage: str, is_asked: Array = is_asked
    ) -> tuple[TrainingSpace, Trial | None]:
        settings = len(spaces) * len(_ks(spaces[0])) * len(_rules(spaces[0]))
        if settings == 1 and not (wants_trial or learned):
            return spaces[0], None
        each = (_trial(space, is_asked) for space in progress.steps(spaces, stage))
        trials = list(filter(None, each))
        best = tuner.best_trial(trials) if trials else 0
        return spaces[best], trials[best] if trials else None

    distance_trial = None
    if learned and options.distance == "learned":
        space, trial = best_of([learned], TUNING_LEARNED)
        plain = next(plain_spaces(unscaled, derived))
    else:
        progress.begin(SCALING)
        spaces = list(plain_spaces(unscaled, derived))
        if learned and len(spaces) > 1 and is_asked.sum() > 2 * SCREENING_QUERIES:
            # The learned distance nearly always wins, so few rows pick the one that it must beat.
            spaces = [best_of(spaces, SCALING, learned.few_queries(SCREENING_QUERIES))[0]]
        space, trial = best_of(spaces, TUNING_PLAIN)
        plain = space
        if learned and trial and (rival := best_of([learned], TUNING_LEARNED)[1]):
            distance_trial = _compared(trial, rival, options.scoring)
            if tuner.best_trial([trial, rival]):
                space, trial = learned, rival
    if trial:
        space, trial = _with_fading(space, trial, is_asked)
    return Tuned(
        space=space,
        features=space.features(),
        options=_settled(space, trial),
        trial=trial,
        plain=plain,
        is_asked=is_asked,
        distance_trial=distance_trial,
    )

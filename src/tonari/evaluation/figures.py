"""The figures of an evaluation, as `--json` prints them."""

from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, codes_of
from tonari.audit import doubts
from tonari.evaluation.bayes_bracket import bounds_of
from tonari.evaluation.evidence import Evidence
from tonari.statistics.bayes_bounds import BayesBounds
from tonari.targets.score_text import Facts
from tonari.targets.target import Answers, Scorer
from tonari.voting.tally import Voters

SIGNIFICANCE = 0.05


def _comparison(
    evidence: Evidence, scorer: Scorer, scored: Answers, groups: Array | None
) -> list[Facts]:
    """Each model's scores, and whether it differs from the first by more than noise."""
    found: list[Facts] = []
    for name, n_train, predicted, seconds in evidence.contenders:
        scores, p_value = scorer.compared(scored, predicted[evidence.answers.is_scored], groups)
        found.append(
            {
                "model": name,
                "n_train": n_train,
                **scores,
                "seconds_per_prediction": seconds,
                "p_value": p_value if found else None,
                "is_significant": p_value < SIGNIFICANCE if found else None,
            }
        )
    return found


def figures_of(evidence: Evidence, notices: Notices) -> tuple[dict[str, Any], BayesBounds | None]:
    """All figures but the model's own settings, and any bracket on the Bayes error behind them."""
    training, answers, is_scored = evidence.training, evidence.answers, evidence.answers.is_scored
    scorer, is_cv = training.target.scorer(training.tuned.options), len(evidence.folds) > 1
    scored, test, bounds = answers.take(is_scored), evidence.rows.take(is_scored), None

    def bayes(voters: Voters) -> Facts:
        nonlocal bounds
        models = {"k-NN": answers.predicted} | {
            each.name: each.predicted for each in evidence.contenders
        }
        errors = {name: float(np.mean(y[is_scored] != scored.truth)) for name, y in models.items()}
        progress.begin("Finding the least possible error")
        bounds = bounds_of(training, voters, errors)
        found = {key: getattr(bounds, key) for key in ("lower", "upper", "space", "warnings")}
        return found | {"warning_codes": codes_of(bounds.warnings)}

    own = scorer.figures(answers, evidence.rows, bayes, notices)
    progress.begin("Checking the test rows for leaks")
    counted = scored if own["n_test"] == len(scored.truth) else answers
    warnings = [
        *training.predictor.contents.history.warnings,
        *doubts.of_overlap(training, test, evidence.values, evidence.fold_of if is_cv else None),
        *([evidence.drift.notice()] if evidence.drift else []),
        *doubts.of_answers(training, scored, test.groups),
    ]
    figures = {
        **own,
        "reject_rate": counted.mean(counted.is_rejected),
        "cv": evidence.folds if is_cv else None,
        "drift": evidence.drift and evidence.drift._asdict(),
        "expected": None
        if training.tuned.trial
        else training.predictor.contents.history.validation,
        "n_train": len(training.rows),
        "n_kept": len(training.kept),
        "seconds": evidence.seconds,
        "comparison": _comparison(evidence, scorer, scored, test.groups),
        "warnings": warnings,
        "warning_codes": codes_of(warnings),
        "notices": list(notices),
        "notice_codes": codes_of(notices),
    }
    return figures, bounds

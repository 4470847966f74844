"""The classifier that a set of options describes. It knows classes by their numbers."""

from tonari._utils.arrays import Array, Table
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.workflow.classes import texts_of
from tonari.workflow.options import Options


def weights_by_number(options: Options, classes: Array) -> dict[int, float] | str | None:
    if not isinstance(options.class_weight, dict):
        return options.class_weight and str(options.class_weight)
    return {at: options.class_weight.get(text, 1.0) for at, text in enumerate(texts_of(classes))}


def new_classifier(
    options: Options, features: Table, classes: Array, numbers: Array
) -> KNeighborsClassifier:
    """Fitted. Every one of `classes` must be among the rows' `numbers`."""
    return KNeighborsClassifier(
        options.k or 1,
        weights=options.weights or "uniform",
        temperature=options.temperature,
        ties=options.ties,
        reject_distance=options.reject_distance,
        reject_confidence=options.reject_confidence,
        class_weight=weights_by_number(options, classes),
        eps=options.eps,
        random_state=options.seed,
        **options.searching(),
    ).fit(features, numbers)

"""What the curves start from: a fitted copy of the user's classifier, and rows to test it on."""

from typing import Any

from sklearn.base import clone

from tonari.estimators.classifier import KNeighborsClassifier, single_output
from tonari.estimators.classifier_cv import KNeighborsClassifierCV
from tonari.estimators.inputs import as_table
from tonari.selection.cross_validation import make_splits
from tonari.selection.splits import Split, ValidationRows, on_validation_rows
from tonari.voting import labels
from tonari.voting.tally import UNSEEN


def fitted_copy(classifier: Any, X: Any, y: Any) -> KNeighborsClassifier:
    """Fit a copy of the user's classifier, or of the best one of a fitted search."""
    if isinstance(classifier, KNeighborsClassifierCV) and hasattr(classifier, "best_estimator_"):
        classifier = classifier.best_estimator_
    if not isinstance(classifier, KNeighborsClassifier):
        kind = type(classifier)
        raise ValueError(
            f"classifier is a {kind.__name__} from {kind.__module__.partition('.')[0]}; use "
            "tonari.KNeighborsClassifier, or a fitted tonari.KNeighborsClassifierCV. "
            "For a pipeline, pass its last step and the transformed X."
        )
    copy: KNeighborsClassifier = clone(classifier)
    return copy.fit(X, y)


def _validation_rows(model: KNeighborsClassifier, validation: Any) -> ValidationRows:
    if not (isinstance(validation, tuple | list) and len(validation) == 2):
        raise ValueError(
            f"validation is a {type(validation).__name__}; pass a pair, (rows, their labels)."
        )
    table = as_table(model, validation[0], reset=False)
    truth = labels.indices_among(model.classes_, validation[1], table.shape[0])
    if (truth == UNSEEN).all():
        example = labels.as_one_output(validation[1], len(truth)).tolist()[0]
        raise ValueError(
            f"No validation label, such as {example!r}, is a class in y, such as "
            f"{model.classes_.tolist()[0]!r}. Write both in the same way."
        )
    return ValidationRows(table, truth)


def splits_for(
    model: KNeighborsClassifier, X: Any, y: Any, cv: Any, groups: Any, validation: Any
) -> list[Split]:
    """Make the splits that a user's `cv`, `groups` or `validation` describe."""
    reference = single_output(model)
    if validation is None:
        return make_splits(cv, reference, X, y, groups)
    if cv is not None or groups is not None:
        raise ValueError("With validation rows, X is not split; leave out cv and groups.")
    return [on_validation_rows(reference.size, _validation_rows(model, validation))]

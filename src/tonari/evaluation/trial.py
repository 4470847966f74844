"""What the curves start from: a fitted copy of the user's classifier, and rows to test it on."""

from typing import Any

import numpy as np
from sklearn.base import clone

from tonari.estimators import labels
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.estimators.classifier_cv import KNeighborsClassifierCV
from tonari.estimators.cross_validation import make_splits
from tonari.selection.splits import UNSEEN, Outsiders, Split, on_outsiders


def fitted_copy(classifier: Any, X: Any, y: Any) -> KNeighborsClassifier:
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


def _outsiders(model: KNeighborsClassifier, validation: Any) -> Outsiders:
    if not (isinstance(validation, tuple | list) and len(validation) == 2):
        raise ValueError(
            f"validation is a {type(validation).__name__}; pass a pair, (rows, their labels)."
        )
    table = model._as_table(validation[0], reset=False)
    names, numbers = labels.encode(labels.as_one_output(validation[1], table.shape[0]))
    known = {label: number for number, label in enumerate(model.classes_)}
    classes = np.array([known.get(label, UNSEEN) for label in names], np.int32)
    if (classes == UNSEEN).all():
        raise ValueError(
            f"No validation label, such as {names.tolist()[0]!r}, is a class in y, such as "
            f"{model.classes_.tolist()[0]!r}. Write both in the same way."
        )
    return Outsiders(table, classes[numbers])


def splits_for(
    model: KNeighborsClassifier, X: Any, y: Any, cv: Any, groups: Any, validation: Any
) -> list[Split]:
    sample = model._sample()
    if validation is None:
        return make_splits(cv, sample, X, y, groups)
    if cv is not None or groups is not None:
        raise ValueError("With validation rows, X is not split; leave out cv and groups.")
    return [on_outsiders(sample.size, _outsiders(model, validation))]

"""Fits a classifier on training rows and scores it on test rows, for `tonari evaluate`."""

import time
from dataclasses import dataclass

import numpy as np

from tonari.arrays import Array
from tonari.data.labelled import Labelled
from tonari.estimators.classifier import KNeighborsClassifier

TEST_SHARE = 0.25
MOST_CLASSES = 5000  # the confusion matrix grows with the square


@dataclass(frozen=True)
class Assessment:
    accuracy: float
    k: int
    n_train: int
    n_test: int
    algorithm: str
    seconds: float  # to fit and predict
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class, a column for each predicted one


def hold_out(rows: Labelled) -> tuple[Labelled, Labelled]:
    """A seeded, stratified split. A class with a single row stays in training."""
    _, classes, sizes = np.unique(rows.y, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    place_in_class = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    is_test = np.zeros(len(classes), bool)
    is_test[by_class] = place_in_class < np.repeat(np.floor(sizes * TEST_SHARE + 0.5), sizes)
    if not is_test.any():
        raise ValueError(
            f"All {len(classes)} labels differ, so they are not classes. Name another with --label."
        )
    return Labelled(rows.X[~is_test], rows.y[~is_test]), Labelled(rows.X[is_test], rows.y[is_test])


def _reading_order(classes: Array) -> Array:
    """Labels that are numbers in text sort as numbers, so that 2 comes before 10."""
    try:
        return np.argsort(classes.astype(np.float64), kind="stable")
    except ValueError:
        return np.arange(len(classes))


def assess(train: Labelled, test: Labelled, k: int, device: str) -> Assessment:
    classes, places = np.unique(np.concatenate([train.y, test.y]), return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"There are {len(classes):,} different labels, and the limit is {MOST_CLASSES:,}. "
            "Name a column of classes with --label."
        )
    order = _reading_order(classes)
    known, truth = np.split(np.argsort(order)[places], [len(train.y)])
    if not np.isin(truth, known).any():
        raise ValueError(
            f"No test label, such as {str(test.y[0])!r}, is among the training labels, such as "
            f"{str(train.y[0])!r}. Spell them the same way in both."
        )
    if not 1 <= k <= len(known):
        raise ValueError(f"-k is {k}; use 1 to {len(known)}, the number of training rows.")

    start = time.perf_counter()
    model = KNeighborsClassifier(k, device=device).fit(train.X, known)
    predicted = model.predict(test.X)
    seconds = time.perf_counter() - start

    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, (truth, predicted), 1)
    return Assessment(
        accuracy=float(np.mean(predicted == truth)),
        k=k,
        n_train=len(known),
        n_test=len(truth),
        algorithm=model.algorithm_,
        seconds=seconds,
        classes=[str(label) for label in classes[order]],
        confusion=confusion.tolist(),
    )

"""Digits: k-NN on degraded images, whose distance is the sum of squared pixel differences."""

import functools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tonari._utils.arrays import Array
from tonari.datasets import digit_images
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer import handwriting, questions
from tonari.explorer.drawn_digit import rendered
from tonari.explorer.questions import Question
from tonari.explorer.wire import Answer, packed
from tonari.images import Denoise
from tonari.statistics.error_curve import error_curve

KS = 1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 17, 19, 25, 50, 100
GENERATED_EACH = 200  # of all ten digits, beside the scans
TESTED_EACH = {4: 4, 10: 2}  # by the number of digits
SPLITS = {4: 200, 10: 50}

Point = tuple[Annotated[int, Field(ge=0, le=100)], Annotated[int, Field(ge=0, le=100)]]
Stroke = Annotated[tuple[Point, ...], Field(min_length=1, max_length=300)]


class Noise(Question):
    noise: Annotated[float, Field(ge=0, le=3)]
    digits: Literal[4, 10]


class Images(Noise):
    denoise: bool


class SplitQuestion(Question):
    images: Images
    seed: questions.Seed
    k: Annotated[int, Field(ge=1, le=KS[-1])]


class DrawingQuestion(SplitQuestion):
    strokes: Annotated[tuple[Stroke, ...], Field(min_length=1, max_length=20)]


def _as_shown(images: Array, denoise: bool) -> Array:
    """Flatten and round the images, so that the distances are those of the pixels on show."""
    cleaned = Denoise().transform(images) if denoise else images
    return np.asarray(np.rint(cleaned).astype(np.uint8).reshape(len(images), -1))


@functools.lru_cache(maxsize=16)
def _digits(images: Images) -> tuple[Array, Array]:
    small, y = digit_images.first_digits(images.digits, digit_images.IMAGES_PER_CLASS)
    if images.digits > digit_images.CLASS_COUNT:
        small = np.concatenate([small, *handwriting.generated(GENERATED_EACH)])
        y = np.append(y, np.arange(images.digits).repeat(GENERATED_EACH))
    return _as_shown(digit_images.degraded(small, images.noise, 0), images.denoise), y


def split_of(y: Array, seed: int) -> tuple[Array, Array]:
    """Split the rows into training and test, with a few test images of each digit."""
    rng = np.random.default_rng(seed)
    each = TESTED_EACH[len(names := np.unique(y))]
    drawn = [rng.choice(np.flatnonzero(y == digit), each, replace=False) for digit in names]
    test = np.sort(np.concatenate(drawn))
    return np.delete(np.arange(len(y)), test), test


def _classifier(k: int) -> KNeighborsClassifier:
    return KNeighborsClassifier(k, metric="sqeuclidean", ties="nearest")


@functools.lru_cache(maxsize=4)
def _fitted(images: Images, seed: int, k: int) -> tuple[KNeighborsClassifier, Array]:
    X, y = _digits(images)
    train, _ = split_of(y, seed)
    return _classifier(k).fit(X[train], y[train]), train


def _votes(question: SplitQuestion, queries: Array) -> list[Answer]:
    y = _digits(question.images)[1]
    classifier, train = _fitted(question.images, question.seed, question.k)
    found, probabilities = classifier.decide(queries), classifier.predict_proba(queries)
    return [
        {
            "rows": train[indices],
            "labels": y[train[indices]],
            "distances": found.distances[at],
            "probabilities": probabilities[at],
            "verdict": found.label[at],
        }
        for at, indices in enumerate(found.indices)
    ]


def split(question: SplitQuestion) -> Answer:
    """All the images, and the vote on each test image."""
    X, y = _digits(question.images)
    test = split_of(y, question.seed)[1]
    return {"pixels": packed(X), "labels": y, "test": test, "votes": _votes(question, X[test])}


def drawing(question: DrawingQuestion) -> Answer:
    """The vote on a drawing, wherever and however large it was drawn."""
    image = rendered([np.array(stroke, float) for stroke in question.strokes])
    query = _as_shown(digit_images.degraded(image[None], 0, 0), question.images.denoise)
    return {"pixels": packed(query[0]), "vote": _votes(question, query)[0]}


@functools.lru_cache(maxsize=32)
def errors(question: Noise) -> Answer:
    """The error for each k, with and without denoising, as a mean over many splits."""
    curves = {}
    for name, denoise in (("plain", False), ("denoised", True)):
        X, y = _digits(Images(**question.model_dump(), denoise=denoise))
        splits = [split_of(y, seed) for seed in range(SPLITS[question.digits])]
        curves[name] = error_curve(_classifier(1), X, y, KS, cv=splits).cv_error
    return {"ks": KS, "splits": len(splits), **curves}


ROUTES = {"digits/split": split, "digits/drawing": drawing, "digits/errors": errors}

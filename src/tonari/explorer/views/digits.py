"""Digits: k-NN on degraded images, whose distance is the sum of squared pixel differences."""

import functools
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

from tonari._utils.arrays import Array
from tonari.datasets import digits
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.evaluation.error_curve import error_curve
from tonari.explorer import questions
from tonari.explorer.questions import Question
from tonari.explorer.wire import Answer, packed
from tonari.images import Denoise

KS = 1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 17, 19, 25, 50, 100
TESTED_EACH = 4
SPLITS = 200
# A drawing is brought to the look of the digits: as tall as the frame, with a broad pen.
PAD_SIDE, PEN_WIDTH, MAX_WIDTH_FRACTION = 128, 26, 0.55

Point = tuple[Annotated[int, Field(ge=0, le=100)], Annotated[int, Field(ge=0, le=100)]]
Stroke = Annotated[tuple[Point, ...], Field(min_length=1, max_length=300)]


class Noise(Question):
    noise: Annotated[float, Field(ge=0, le=3)]


class Images(Noise):
    denoise: bool


class SplitQuestion(Question):
    images: Images
    seed: questions.Seed
    k: Literal[KS]  # type: ignore[valid-type]


class DrawingQuestion(SplitQuestion):
    strokes: Annotated[tuple[Stroke, ...], Field(min_length=1, max_length=20)]


def _as_shown(images: Array, denoise: bool) -> Array:
    """Flatten and round the images, so that the distances are those of the pixels on show."""
    cleaned = Denoise().transform(images) if denoise else images
    return np.asarray(np.rint(cleaned).astype(np.uint8).reshape(len(images), -1))


@functools.lru_cache(maxsize=16)
def _digits(noise: float, denoise: bool) -> tuple[Array, Array]:
    found = digits.noisy_digits(noise)
    return _as_shown(found.images, denoise), found.y


def split_of(y: Array, seed: int) -> tuple[Array, Array]:
    """Split the rows into training and test, with a few test images of each digit."""
    rng = np.random.default_rng(seed)
    drawn = [
        rng.choice(np.flatnonzero(y == digit), TESTED_EACH, replace=False) for digit in np.unique(y)
    ]
    test = np.sort(np.concatenate(drawn))
    return np.delete(np.arange(len(y)), test), test


def _classifier(k: int) -> KNeighborsClassifier:
    return KNeighborsClassifier(k, metric="sqeuclidean", ties="nearest")


def _votes(question: SplitQuestion, queries: Array) -> list[Answer]:
    X, y = _digits(question.images.noise, question.images.denoise)
    train, _ = split_of(y, question.seed)
    classifier = _classifier(question.k).fit(X[train], y[train])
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
    X, y = _digits(question.images.noise, question.images.denoise)
    test = split_of(y, question.seed)[1]
    return {"pixels": packed(X), "labels": y, "test": test, "votes": _votes(question, X[test])}


def _drawn(strokes: tuple[Stroke, ...]) -> Array:
    """Render the strokes as an 8 × 8 image, with values from 0 to 1."""
    points = np.concatenate(strokes).astype(float)
    middle, (width, height) = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    stretch = (PAD_SIDE - PEN_WIDTH) / max(height, width / 2, 1)
    factors = min(stretch, MAX_WIDTH_FRACTION * PAD_SIDE / max(width, 1)), stretch
    pad = Image.new("L", (PAD_SIDE, PAD_SIDE))
    pen = ImageDraw.Draw(pad)
    for stroke in strokes:
        corners = [(x, y) for x, y in (np.array(stroke) - middle) * factors + PAD_SIDE / 2]
        pen.line(corners, 255, PEN_WIDTH)
        for corner in corners:
            pen.circle(corner, PEN_WIDTH / 2, 255)
    return np.asarray(np.array(pad.resize((8, 8), Image.Resampling.BOX)) / 255)


def drawing(question: DrawingQuestion) -> Answer:
    """The user's drawing as a degraded image, and the vote on it."""
    image = digits.degraded(_drawn(question.strokes)[None], question.images.noise, 0)
    query = _as_shown(image, question.images.denoise)
    return {"pixels": packed(query), "vote": _votes(question, query)[0]}


def errors(question: Noise) -> Answer:
    """The error for each k, with and without denoising, as a mean over many splits."""
    curves = {}
    for name, denoise in (("plain", False), ("denoised", True)):
        X, y = _digits(question.noise, denoise)
        splits = [split_of(y, seed) for seed in range(SPLITS)]
        curves[name] = error_curve(_classifier(1), X, y, KS, cv=splits).cv_error
    return {"ks": KS, "splits": SPLITS, **curves}


ROUTES = {"digits/split": split, "digits/drawing": drawing, "digits/errors": errors}

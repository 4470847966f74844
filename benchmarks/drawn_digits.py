"""How many digits the explorer's pad knows, at random sizes and places, with its first settings.

python -m benchmarks.drawn_digits

The pad was tuned on the training files of MNIST and pendigits, and these are their test files, by
other writers. MNIST's digits are thinned to strokes, which needs scikit-image. A row of pendigits
has just eight points, and no lifting of the pen, so many are unclear even to a person. A digit
counts as clear if its ten nearest training rows, in its own data set, all have its label.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import CubicSpline

import tonari
from benchmarks import data
from benchmarks.timing import print_header, print_row
from tonari._utils.arrays import Array
from tonari.explorer.views import digits

Digit = tuple[Sequence[Array], int]  # strokes with y up, and the label
MNIST_DIGITS = 3000
STEPS = [(dx, dy) for dx in (0, -1, 1) for dy in (0, -1, 1)]


def pendigits(X: Array, y: Array) -> Iterator[Digit]:
    for row, label in zip(X, y, strict=True):
        yield [CubicSpline(range(8), row.reshape(8, 2))(np.linspace(0, 7, 30))], label


def _walk(point: tuple[int, int], ink: set[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Go over all the ink that touches a point, and come back along each branch."""
    ink.discard(point)
    yield point
    for dx, dy in STEPS:
        if (following := (point[0] + dx, point[1] + dy)) in ink:
            yield from _walk(following, ink)
            yield point


def mnist(X: Array, y: Array) -> Iterator[Digit]:
    from skimage.morphology import skeletonize

    for image, label in zip(X[:MNIST_DIGITS].reshape(-1, 28, 28), y, strict=False):
        ink, strokes = {(x, -y) for y, x in np.argwhere(skeletonize(image > 100)).tolist()}, []
        while ink:
            strokes.append(np.array(list(_walk(min(ink), ink)), float))
        yield strokes, int(label)


def on_the_pad(strokes: Sequence[Array], random: np.random.Generator) -> list[list[list[int]]]:
    lean = [random.uniform(-0.15, 0.15), 0]
    strokes = [(each + np.outer(each[:, 1], lean)) * [1, -1] for each in strokes]
    low, (across, down) = np.vstack(strokes).min(axis=0), np.ptp(np.vstack(strokes), axis=0)
    size = random.uniform(25, 90) * np.array([min(across / down, random.uniform(0.5, 0.8)), 1])
    corner, factors = random.uniform(0, 100 - size), size / [across or 1, down]
    return [np.rint((each - low) * factors + corner).astype(int).tolist() for each in strokes]


def accuracy(written: Sequence[Digit], known: int) -> float:
    images, random = digits.Images(noise=1, digits=known, denoise=False), np.random.default_rng(0)
    are_right = []
    for strokes, label in written:
        if label < known:
            points = tuple(tuple(map(tuple, each)) for each in on_the_pad(strokes, random))
            question = digits.DrawingQuestion(images=images, seed=0, k=5, strokes=points)
            are_right.append(digits.drawing(question)["vote"]["verdict"] == label)
    return float(np.mean(are_right))


if __name__ == "__main__":
    print_header("Strokes", "Digits", "0 to 3", "All ten")
    for source, (X, y, X_test, y_test) in ((mnist, data.mnist()), (pendigits, data.pendigits())):
        written = list(source(X_test, y_test))
        near = y[tonari.Index(X).query(X_test[: len(written)], 10)[1]]
        clear = [each for each, labels in zip(written, near, strict=True) if all(labels == each[1])]
        for which, some in (("clear", clear), ("all", written)):
            scores = (f"{accuracy(some, known):.1%}" for known in (4, 10))
            print_row(f"{source.__name__}, {which}", f"{len(some):,}", *scores)

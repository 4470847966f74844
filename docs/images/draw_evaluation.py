"""Draws the pictures of deciding, choosing k and the Bayes error, into this folder.

python docs/images/draw_evaluation.py
"""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits

import tonari
from tonari import KNeighborsClassifier, datasets, plot


def panels(count, height=3.6):
    return Figure((4.6 * count, height), dpi=90, layout="constrained").subplots(1, count)


def save(ax, name):
    path = Path(__file__).with_name(name)
    ax.figure.savefig(path)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def maps():
    left, right = panels(2, 4.2)
    problem = datasets.problem("three-classes")
    X, y = problem.sample(240, 0)
    model = KNeighborsClassifier(15, reject_distance=1, reject_confidence=0.6).fit(X, y)
    plot.decision_map(
        tonari.decision_map(model, problem.bounds, 400), X, y, problem=problem, ax=left
    )
    plot.voronoi(*datasets.problem("moons").sample(80, 0), ax=right)
    left.set(title="k = 15, with both reject rules", aspect="equal")
    right.set(title="Voronoi cells: k = 1", aspect="equal")
    save(left, "maps.png")


def curves():
    left, right = panels(2)
    problem = datasets.problem("moons")
    X, y = problem.sample(1000, 0)
    model, best = KNeighborsClassifier(15), problem.bayes_error()
    plot.error_curve(
        tonari.error_curve(model, X, y, range(1, 500, 2), cv=10), bayes_error=best, ax=left
    )
    plot.learning_curve(tonari.learning_curve(model, X, y), bayes_error=best, ax=right)
    left.set_title("1,000 rows of moons, 10 folds")
    right.set_title("k = 15")
    save(left, "curves.png")


def rejects():
    left, right = panels(2, 4)
    X, y = load_digits(return_X_y=True)
    model = KNeighborsClassifier(15, reject_confidence=0.6).fit(X[:900], y[:900])
    plot.reject_curve(tonari.reject_curve(model, X[:900], y[:900], (X[900:], y[900:])), ax=left)
    found = model.decide(X[900:])
    plot.confusion_matrix(y[900:], found.label, rejected=found.rejected, ax=right)
    left.set_title("Digits, k = 15")
    right.set_title("reject_confidence=0.6")
    save(left, "rejects.png")


def chains():
    for ax, noise, rows in zip(panels(2), (0, 200), (200_000, 2000), strict=True):
        problem = datasets.two_gaussians(noise)
        bounds = tonari.bayes_bounds(*problem.sample(rows, 0), spaces="given")
        plot.error_chain(bounds, bayes_error=problem.bayes_error(), ax=ax)
        ax.set_title(f"{rows:,} rows, {noise or 'no'} noise columns")
    save(ax, "chains.png")


def problems():
    axes = Figure((8.4, 7.8), dpi=90, layout="constrained").subplots(3, 3).ravel()
    for ax, name in zip(axes, datasets.NAMES, strict=True):
        problem = datasets.problem(name)
        X, y = problem.sample(400, 0)
        regions = tonari.decision_map(KNeighborsClassifier(9).fit(X, y), problem.bounds)
        plot.decision_map(regions, X, y, problem=problem, legend=False, ax=ax)
        ax.set(title=f"{name}: {problem.bayes_error():.1%}", xticks=[], yticks=[])
    save(ax, "problems.png")


if __name__ == "__main__":
    for draw in (maps, curves, rejects, chains, problems):
        draw()

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import tonari
from tonari import KNeighborsClassifier, datasets, plot
from tonari.plot import style

AWKWARD = np.array([r"$\broken{$", "_hidden", "$5 to $10"])


@pytest.fixture
def ax():
    """Whatever a test draws must also render."""
    figure = Figure((4, 3), dpi=40)
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="raw")


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def texts(artists):
    return [text.get_text() for text in artists]


@pytest.mark.slow
def test_matplotlib_loads_only_with_plot():
    code = (
        "import sys, tonari; assert not {'numpy', 'numba', 'sklearn'} & set(sys.modules);"
        "from tonari import *; tonari.datasets; assert 'matplotlib' not in sys.modules;"
        "tonari.plot; assert 'matplotlib' in sys.modules and 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_map_shows_classes_rejects_rows_and_the_bayes_boundary(ax):
    problem = datasets.problem("three-classes")
    X, y = problem.sample(60, 0)
    X, y = pd.DataFrame(X, columns=AWKWARD[:2]), AWKWARD[y]
    model = KNeighborsClassifier(reject_distance=1).fit(X, y)
    regions = tonari.decision_map(model, problem.bounds, 30)
    assert plot.decision_map(regions, X, y, problem=problem, ax=ax) is ax

    image = ax.images[0].get_array()
    for number, label in enumerate(model.classes_):
        points = ax.collections[number]
        np.testing.assert_array_equal(points.get_offsets(), X[y == label])
        assert np.allclose(
            image[regions.label == label], style.tints(points.get_facecolor()[:, :3])
        )
    assert not np.ptp(image[regions.rejected])  # grey
    assert texts(ax.get_legend().get_texts()) == [*sorted(AWKWARD), "rejected", "Bayes boundary"]
    contours = [each for each in ax.collections if isinstance(each, ContourSet)]
    edge = np.vstack([path.vertices for each in contours for path in each.get_paths()])
    _, second, first = np.sort(problem.posterior(edge)).T
    assert np.abs(first - second).max() < 0.02
    assert set(problem.posterior(edge).argmin(axis=1)) == {0, 1, 2}  # all three arms


def test_voronoi_cells_take_the_maps_view_and_skip_copies(ax):
    X, y = [[0, 0], [1, 0], [1, 0], [2, 0]], [0, 1, 0, 0]
    plot.decision_map(
        tonari.decision_map(KNeighborsClassifier(1).fit(X, y), (-1, 3, -2, 2), 8), ax=ax
    )
    plot.voronoi(X, ax=ax)
    boxes = [path.get_extents().extents for path in ax.collections[-1].get_paths()]
    np.testing.assert_allclose(boxes, [[-1, -2, 0.5, 2], [0.5, -2, 1.5, 2], [1.5, -2, 3, 2]])


def test_one_point_has_the_whole_view(ax):
    plot.voronoi([[5, 5]], AWKWARD[:1], ax=ax)
    box = ax.collections[-1].get_paths()[0].get_extents()
    assert (tuple(box.intervalx), tuple(box.intervaly)) == (ax.get_xlim(), ax.get_ylim())


@pytest.fixture
def trial():
    return KNeighborsClassifier(4, ties="reject"), *datasets.problem("moons").sample(300, 0)


@pytest.mark.parametrize(("name", "across"), [("error_curve", "ks"), ("learning_curve", "sizes")])
def test_curves_show_their_values(ax, trial, name, across):
    curve = getattr(tonari, name)(*trial)
    drawn = lines(getattr(plot, name)(curve, bayes_error=0.9, ax=ax))
    for label, values in (
        ("training error", curve.train_error),
        ("held-out error, ± spread", curve.cv_error),
        ("rejected", curve.reject_rate),
    ):
        np.testing.assert_array_equal(drawn[label].T, [getattr(curve, across), values])
    assert drawn["Bayes error"][0, 1] == 0.9 < ax.get_ylim()[1]


def test_the_reject_curve_shows_both_rules(ax, trial):
    curve = tonari.reject_curve(*trial)
    drawn = lines(plot.reject_curve(curve, ax=ax))
    for label, tradeoff in (
        ("by distance", curve.by_distance),
        ("by confidence", curve.by_confidence),
    ):
        points = np.column_stack([tradeoff.reject_rate, tradeoff.accepted_error])
        np.testing.assert_array_equal(drawn[label], points[tradeoff.reject_rate <= 0.95])


def test_the_chain_parts_odd_from_even_k_and_flags_warnings(ax):
    bounds = tonari.bayes_bounds(*datasets.two_gaussians(50).sample(300, 0), spaces="given")
    drawn = lines(plot.error_chain(bounds, ax=ax))
    np.testing.assert_array_equal(drawn["odd k"].T, [[1, 3], bounds.errors[::2]])
    np.testing.assert_array_equal(drawn["even k, ties rejected"].T, [[2, 4], bounds.errors[1::2]])
    assert "warnings" in texts(ax.get_legend().get_texts())[0]


def cells(ax):
    rows, columns = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    places = [text.get_position() for text in ax.texts]
    return {
        (rows[y], columns[x]): int(n) for (x, y), n in zip(places, texts(ax.texts), strict=True)
    }


def test_the_confusion_matrix_counts_rejects_apart(ax):
    a, b, c = AWKWARD
    rejected = [False] * 4 + [True]
    plot.confusion_matrix([a, a, a, b, b], [a, a, b, c, -1], rejected=rejected, ax=ax)
    assert cells(ax) == {(a, a): 2, (a, b): 1, (b, c): 1, (b, "(rejected)"): 1}


def test_of_many_classes_the_most_confused_are_shown(ax):
    y = np.repeat(np.arange(150), 5)
    predicted = y.copy()
    predicted[[500, 501, 502, 35]] = 7, 7, 7, 149
    plot.confusion_matrix(y, predicted, max_classes=2, ax=ax)
    assert cells(ax) == {("7", "7"): 4, ("7", "(other)"): 1, ("100", "7"): 3, ("100", "100"): 2}
    with pytest.raises(ValueError, match="one label and one bool a row"):
        plot.confusion_matrix(y, predicted, rejected=[3], ax=ax)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, datasets, decision_map
from tonari.statistics.voronoi import voronoi_cells


def test_a_map_labels_the_centres_of_its_cells():
    model = KNeighborsClassifier(1, reject_distance=1.1).fit([[0.5, 11], [3.5, 13]], ["b", "a"])
    found = decision_map(model, ((0, 4), (10, 14)), (4, 2))
    assert (found.xs.tolist(), found.ys.tolist()) == ([0.5, 1.5, 2.5, 3.5], [11, 13])
    assert found.label.tolist() == [["b", "b", *["rejected"] * 2], [*["rejected"] * 2, "a", "a"]]
    assert found.class_index.tolist() == [[1, 1, -1, -1], [-1, -1, 0, 0]]
    np.testing.assert_array_equal(found.rejected, found.label == "rejected")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsClassifierCV])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_maps_of_data_frames_and_pipelines(kind, in_pipeline):
    X, y = datasets.problem("three-classes").sample(100, 0)
    model = kind(reject_distance=0.5, reject_label="?")
    model = make_pipeline(StandardScaler(), model) if in_pipeline else model
    found = decision_map(model.fit(pd.DataFrame(X, columns=["u", "v"]), y), (-4, 4, -3, 3), 20)
    points = pd.DataFrame([(u, v) for v in found.ys for u in found.xs], columns=["u", "v"])
    np.testing.assert_array_equal(found.label.ravel(), model.predict(points))
    assert found.rejected.any()
    np.testing.assert_array_equal(found.class_index, np.where(found.label == "?", -1, found.label))


LAYOUTS = {
    "scattered": lambda rng, rows: rng.normal(0, 2, (rows, 2)),
    "lattice with copies": lambda rng, rows: rng.integers(-2, 3, (rows, 2)),
    "collinear": lambda rng, rows: np.outer(rng.integers(-9, 9, rows) / 3, rng.integers(0, 3, 2)),
    "cocircular": lambda rng, rows: np.exp(2j * np.pi * np.arange(rows) / rows)[:, None].view(
        float
    ),
    "far outlier": lambda rng, rows: np.vstack([rng.normal(0, 1, (rows, 2)), [[1e12, 0]]]),
    "all outside": lambda rng, rows: rng.normal((30, 0), 2, (rows, 2)),
}


def area(polygon):
    x, y = (polygon - polygon[:1]).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 30),
    scale=st.sampled_from([1, 1e-9, 1e9]),
    shift=st.sampled_from([0, 1e5]),
)
def test_cells_tile_the_view_and_agree_with_the_nearest_row_map(layout, seed, rows, scale, shift):
    X = (LAYOUTS[layout](np.random.default_rng(seed), rows) + shift) * scale
    bounds = (np.array([-2.1237, 2.8763, -1.7719, 2.2281]) + shift) * scale
    cells = voronoi_cells(X, bounds)
    assert sum(map(area, cells)) == pytest.approx(20 * scale**2, rel=1e-6, abs=0)
    found = decision_map(KNeighborsClassifier(1).fit(X, np.arange(len(X))), bounds, 23)
    points = np.stack(np.meshgrid(found.xs, found.ys), axis=-1).reshape(-1, 2)
    for row, cell in enumerate(cells):
        is_inside = Path(cell).contains_points(points) if len(cell) else False
        np.testing.assert_array_equal(found.label.ravel() == row, is_inside)


def test_points_too_close_to_tell_apart_leave_no_hole(rng):
    X = rng.random((20, 2))
    cells = voronoi_cells(np.vstack([X, X + 1e-15, X - 1e-13]), (0, 1, 0, 1))
    assert sum(map(area, cells)) == pytest.approx(1)


def test_bad_input_is_named():
    model = KNeighborsClassifier(1)
    with pytest.raises(NotFittedError):
        decision_map(model, (0, 1, 0, 1))
    with pytest.raises(ValueError, match="fitted on 3 columns"):
        decision_map(model.fit(np.eye(3), [0, 1, 2]), (0, 1, 0, 1))
    with pytest.raises(ValueError, match="several outputs"):
        decision_map(model.fit(np.eye(2), np.eye(2)), (0, 1, 0, 1))
    model.fit(np.eye(2), [0, 1])
    for bounds in ((0, 0, 1, 1), (0, 1), (0, np.inf, 0, 1), "auto"):
        with pytest.raises(ValueError, match=r"bounds is .*use \(x_min, x_max, y_min, y_max\)"):
            decision_map(model, bounds)
    for resolution in (0, 2.5, (1, 2, 3), 10**6):
        with pytest.raises(ValueError, match="resolution is"):
            decision_map(model, (0, 1, 0, 1), resolution)
    with pytest.raises(ValueError, match="Row 1 of X"):
        voronoi_cells([[0, 0], [np.nan, 1]], (0, 1, 0, 1))

"""A trace must account for every row, and justify every skip."""

import numpy as np
import pytest
import reference

from tonari.search.searcher import Searcher
from tonari.search.tracing import trace

ALGORITHMS = ["naive", "kd_tree", "ball_tree", "sweep"]


@pytest.fixture
def rows(rng):
    return rng.standard_normal((300, 2)) * [30, 10] + 500


def subjects(traced, *actions):
    return [step.subject for step in traced.steps if step.action in actions]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("eps", [0, 1])
def test_every_row_is_measured_or_skipped_once_for_a_true_reason(rows, algorithm, metric, eps):
    query = np.array([510.0, 495.0])
    traced = trace(Searcher(rows, metric), algorithm, query, 5, eps)
    true = reference.distance_matrix(rows, [query], metric)[0]
    if not eps:
        reference.assert_same(
            (traced.distances, traced.indices), [p[0] for p in reference.nearest_in(true[None], 5)]
        )

    skipped = subjects(traced, "skip_row")
    for node in subjects(traced, "skip_node"):
        skipped += traced.nodes[node].rows.tolist()
    assert sorted([*skipped, *set(subjects(traced, "visit_row", "verify_row"))]) == list(range(300))
    assert (true[skipped] > traced.distances[-1] / (1 + eps)).all()
    assert len(skipped) == 0 if algorithm == "naive" else len(skipped) > 150
    for step in traced.steps:
        assert step.value > step.limit or not step.action.startswith("skip")
        assert step.value == true[step.subject] or step.action != "verify_row"


def test_kd_tree_boxes_hold_their_rows_and_give_the_bounds(rows):
    query = np.array([480.0, 503.0])
    traced = trace(Searcher(rows), "kd_tree", query, 3)
    for node in traced.nodes.values():
        np.testing.assert_allclose(node.geometry["low"], rows[node.rows].min(axis=0), rtol=1e-6)
        np.testing.assert_allclose(node.geometry["high"], rows[node.rows].max(axis=0), rtol=1e-6)
    for step in traced.steps:
        if step.action == "skip_node":
            box = traced.nodes[step.subject].geometry
            nearest_corner = query.clip(box["low"], box["high"])
            assert step.value == pytest.approx(np.linalg.norm(query - nearest_corner), rel=1e-4)


def test_approximate_search_visits_cells_nearest_first_and_stops_at_the_shrunken_circle(rows):
    traced = trace(Searcher(rows), "kd_tree", np.array([560.0, 530.0]), 20, eps=0.25)
    visits = [step.value for step in traced.steps if step.action == "visit_node"]
    assert len(visits) > 10
    assert visits == sorted(visits)
    limits = [step.limit for step in traced.steps if step.action == "skip_node"]
    assert limits == pytest.approx([traced.distances[-1] / 1.25] * len(limits), rel=1e-4)


def test_balls_have_their_mean_and_farthest_row(rows):
    query = np.array([480.0, 503.0])
    traced = trace(Searcher(rows), "ball_tree", query, 3)
    for node in traced.nodes.values():
        centre = node.geometry["centre"]
        np.testing.assert_allclose(centre, rows[node.rows].mean(axis=0))
        farthest = np.linalg.norm(rows[node.rows] - centre, axis=1).max()
        assert node.geometry["radius"] == pytest.approx(farthest, abs=1e-9)
    last = [step for step in traced.steps if step.action == "skip_node"][-1]
    ball = traced.nodes[last.subject].geometry
    assert last.value == pytest.approx(np.linalg.norm(query - ball["centre"]))
    assert last.limit == pytest.approx(ball["radius"] + traced.distances[-1])


def test_the_sweep_goes_outward_on_the_widest_axis(rows):
    traced = trace(Searcher(rows), "sweep", np.array([500.0, 500.0]), 3)
    gaps = np.abs(rows[subjects(traced, "verify_row"), 0] - 500)
    assert (np.diff(gaps) > -1e-4).all()
    assert [node.geometry for node in traced.nodes.values()] == [{"axis": 0}] * 2


def test_other_algorithms_are_refused(rows):
    with pytest.raises(ValueError, match="'brute'; use one of naive, kd_tree, ball_tree, sweep"):
        trace(Searcher(rows), "brute", rows[0], 1)

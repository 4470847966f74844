"""The Search, Digits, Limits and Distance views, beside the library's answers."""

import itertools
import re

import numpy as np
import pytest
from pages import X, in_every_browser
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tonari
from tonari.explorer import truth
from tonari.explorer.views import distance
from tonari.explorer.views.digits import SPLITS, split_of
from tonari.images import Denoise


def walk_through(explorer):
    """The words of each step of a search."""
    return explorer.part("forward").evaluate(
        """(button, count) => Array.from({ length: count }, () => {
            button.click();
            return document.querySelector("[data-part=step]").innerText;
        })""",
        int(explorer.text("stepTitle").split()[-1]),
    )


@pytest.mark.parametrize("algorithm", ["naive", "sweep", "kd_tree", "ball_tree"])
def test_a_search_ends_with_the_true_neighbours_and_every_skip_has_its_reason(explorer, algorithm):
    explorer.open(f"search?algorithm={algorithm}&n=50&k=4&x=-1&y=0.5")
    expected = tonari.Index(X[:50]).query([[-1, 0.5]], 4)[1][0]
    assert explorer.rows("plane") == expected.tolist()
    counts, steps = explorer.figures(), walk_through(explorer)
    distances = int(counts["Distances"].split()[0])
    centres = sum("distance to centre" in step for step in steps)
    assert bool(centres) == (algorithm == "ball_tree")
    assert distances - centres + int(counts["Skipped"]) == int(counts["Points, n"]) == 50
    assert int(explorer.find(f"[data-method={algorithm}] b").inner_text()) == distances
    skips = [re.search(r"([\d.]+) > ([\d.]+)", step) for step in steps if "skip" in step.lower()]
    assert bool(skips) == (algorithm != "naive")
    assert all(float(found[1]) > float(found[2]) for found in skips)


def test_eps_shrinks_the_circle_and_saves_work(explorer):
    explorer.open("search?n=1000&k=10&eps=2")
    radii = (
        explorer.find(f"circle.{kind}").get_attribute("r") for kind in ("neighborhood", "threshold")
    )
    assert float(next(radii)) / float(next(radii)) == pytest.approx(3)
    exact, rough = re.findall(r"\d+", explorer.find("[data-method=kd_tree] b").inner_text())
    assert int(rough) < int(exact)


def test_digits_show_the_librarys_verdicts_neighbours_and_error(explorer):
    explorer.open("digits?digits=4&k=7&noise=2").find("[data-next=seed]").click()
    explorer.find("[name=denoise]").check()
    digits = tonari.datasets.noisy_digits(2)
    pixels, (train, test) = np.rint(Denoise().transform(digits.X)), split_of(digits.y, 1)
    assert np.bincount(digits.y[test]).tolist() == [4] * 4
    classifier = tonari.KNeighborsClassifier(7, ties="nearest").fit(pixels[train], digits.y[train])
    found = classifier.decide(pixels[test])
    marks = np.where(found.label == digits.y[test], "✓", "✗")
    assert explorer.text("tests").split() == [*np.column_stack([found.label, marks]).flat]
    explorer.part("tests").locator("button").nth(9).click()
    rows = train[found.indices[9]]
    assert explorer.rows("neighbors") == rows.tolist()
    sums = np.square(pixels[rows] - pixels[test[9]]).sum(axis=1)
    assert explorer.find(".gallery small").all_inner_texts() == [f"{each:,.0f}" for each in sums]
    splits = [split_of(digits.y, seed) for seed in range(SPLITS[4])]
    error = tonari.error_curve(classifier, pixels, digits.y, [7], cv=splits).cv_error[0]
    assert float(explorer.text("average").split("%")[0]) == pytest.approx(100 * error, abs=0.051)


@in_every_browser
def test_a_small_seven_in_a_corner_is_known_among_ten_digits(explorer):
    mouse, box = explorer.open("digits").page.mouse, explorer.part("pad").bounding_box()
    sheet = explorer.part("sheets").locator("canvas").first.element_handle()
    seven = np.array([[0.1, 0.1], [0.3, 0.1], [0.18, 0.42]])
    for number, place in enumerate(seven * box["width"] + [box["x"], box["y"]]):
        mouse.move(*place.tolist(), steps=3)
        if not number:
            mouse.down()
    mouse.up()
    assert explorer.text("vote").split()[:4] == ["7", "for", "your", "drawing"]
    assert sheet.evaluate("(canvas) => canvas.isConnected")  # so it was not painted anew
    framed = explorer.find(".framed").evaluate_all("all => all.map((each) => +each.dataset.row)")
    assert sorted(framed) == sorted(explorer.rows("neighbors"))


def test_the_bracket_holds_in_the_plane_and_fails_among_noise(explorer):
    problem = tonari.datasets.problem("two-gaussians", noise_columns=254)
    rows, labels = problem.sample(2000, 0)
    explorer.open("limits")
    for key, columns, outcome in (("Home", 2, "holds"), ("End", 256, "misses")):
        explorer.find("[name=dimensions]").press(key)
        bounds = tonari.bayes_bounds(rows[:, :columns], labels, spaces="given")
        assert explorer.text("verdict") == f"{bounds.lower:.1%} to {bounds.upper:.1%} {outcome} ε*"
        assert explorer.part("warning").is_visible() == bool(bounds.warnings)
    assert "ε* = 15.9%" in explorer.text("chain")
    assert explorer.part("chain").locator(".dot").count() == 30


def test_the_kd_trees_inequality_has_the_kth_distance_of_that_moment(explorer):
    explorer.open("search?n=1000&k=10&x=1&y=0.1")
    steps = walk_through(explorer)
    kth, boxes = "∞", 0
    for step, following in itertools.pairwise(steps):
        if "distance to box" in step and "Measure" in following:
            kth, boxes = re.search(r"(\S+) = k-th", step)[1], boxes + 1
            assert re.search(r"(\S+) = k-th", following)[1] == kth
    assert boxes > 1
    sides = [found for step in steps for found in re.findall(r"([\d.]+) > ([\d.]+)", step)]
    assert all(float(left) > float(right) for left, right in sides)
    assert any(len(left) > len("0.167") for left, _ in sides)
    assert kth != "∞"


def percent(text):
    return float(text.removesuffix("%"))


@in_every_browser
def test_a_spoilt_distance_is_mended_by_standardising_and_then_by_learning(explorer):
    table = distance.TableQuestion(problem="xor", seed=0, stretch=100, noise=10)
    rows, y, tests = distance._rows(table)
    classifier = make_pipeline(StandardScaler(), tonari.KNeighborsClassifier(distance.K))
    shown = explorer.open("distance?stretch=100&noise=10").figures()
    answers = classifier.fit(rows, y).predict(tests)
    error = truth.true_error(tonari.datasets.problem("xor"), tests[:, :2], answers)
    assert shown["Standardised"] == f"{error:.1%}"
    assert "Upward\n100%" in explorer.text("columns")
    assert explorer.part("play").bounding_box()["y"] < 700
    explorer.part("play").click()
    explorer.page.wait_for_selector("nav [href*='step=']:not([href*='step=0'])")
    explorer.part("position").press("End")
    raw, standardised, learned, bayes = map(percent, explorer.figures().values())
    assert raw > standardised + 5 > learned + 10
    assert learned < bayes + 6
    explorer.part("position").press("Home")
    assert percent(explorer.figures()["Learned"]) > learned + 5
    assert len(explorer.rows("points")) == distance.K


def test_luck_puts_no_error_below_the_bayes_error_and_learning_helps_a_rare_class(explorer):
    *errors, bayes = (
        explorer.open("distance?problem=mislabelled&seed=5&space=learned").figures().values()
    )
    assert min(map(percent, errors)) >= percent(bayes)
    shown = explorer.follow("distance?problem=imbalanced&noise=10&space=learned").figures()
    raw, standardised, learned, bayes = map(percent, shown.values())
    assert min(raw, standardised) > learned >= bayes

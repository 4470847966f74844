"""The Classify view, beside the library's answers."""

import re

import numpy as np
import pytest
from pages import FRAME, MOONS, X, Y, assert_shows_the_vote, in_every_browser

import tonari


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("k=7", {"n_neighbors": 7, "ties": "nearest"}),
        (
            "k=9&metric=manhattan&weights=distance",
            {"n_neighbors": 9, "p": 1, "weights": "distance"},
        ),
        (
            "k=2&ties=reject&threshold=0.5",
            {"n_neighbors": 2, "ties": "reject", "reject_distance": 0.5},
        ),
    ],
)
def test_pointing_shows_the_librarys_vote_and_errors(explorer, settings, options):
    classifier = tonari.KNeighborsClassifier(**options).fit(X, Y)
    explorer.open(f"classify?{settings}")
    for place in ((0.3, 0.2), (-1.5, 1), (3.9, 2.9)):
        pixel, query = explorer.pixel("points", place, FRAME)
        explorer.page.mouse.move(*pixel)
        assert_shows_the_vote(explorer, classifier, query)
    curve = tonari.error_curve(classifier, X, Y, [classifier.n_neighbors])
    shown = {name: text.split()[0] for name, text in explorer.figures().items()}
    assert shown["Training error"] == f"{curve.train_error[0]:.1%}"
    assert shown["Cross-validated"] == f"{curve.cv_error[0]:.1%}"
    assert shown["Bayes error"] == f"{MOONS.bayes_error():.1%}"


def map_colours(explorer):
    colours = (
        explorer.settled()
        .part("map")
        .locator("canvas")
        .evaluate(
            """(canvas) => Array.from({ length: 1200 }, (_, at) => {
                const x = (((at % 40) + 0.5) * canvas.width) / 40;
                const y = ((Math.floor(at / 40) + 0.5) * canvas.height) / 30;
                return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
            })"""
        )
    )
    return np.reshape(colours, (30, 40, 4))


def test_the_map_is_the_librarys_and_shows_rejects_among_sets_too(explorer):
    classifier = tonari.KNeighborsClassifier(15, reject_distance=0.9).fit(X, Y)
    expected = tonari.decision_map(classifier, FRAME, (40, 30)).label[::-1]
    colours = map_colours(explorer.open("classify?k=15&threshold=0.9"))
    redness = colours @ [1, 0, -1, 0]
    shown = np.select([redness > 20, redness < -20], [1, 0], -1)
    assert set(expected.flat) == {-1, 0, 1}
    assert np.mean(shown == expected) > 0.96  # points and the dotted line cover some cells
    grey = np.median(colours[expected == -1], axis=0)
    among_sets = map_colours(explorer.follow("classify?k=15&threshold=0.9&coverage=0.9"))
    assert np.mean((among_sets == grey).all(axis=2) == (expected == -1)) > 0.96
    assert explorer.part("rejectKey").is_visible()


@in_every_browser
def test_points_can_be_added_dragged_and_removed(explorer):
    page = explorer.open("classify?k=1").page
    pixel, query = explorer.pixel("points", (0.3, 0.2), FRAME)
    page.mouse.move(*pixel)
    assert_shows_the_vote(explorer, tonari.KNeighborsClassifier(1).fit(X, Y), query)
    corner, moved = (explorer.pixel("points", at, FRAME)[0] for at in ((-4, 2.8), (4, 2.8)))
    explorer.part("add1").click()
    page.mouse.click(*corner)
    assert (explorer.rows("points"), explorer.text("vote").split()[0]) == ([200], "Red")
    explorer.find("label:has([value=move])").click()
    page.mouse.move(*corner)
    page.mouse.down()
    page.mouse.move(*moved, steps=3)
    page.mouse.up()
    assert explorer.rows("points") == [200]
    page.mouse.move(*corner)
    assert explorer.rows("points") != [200]
    explorer.find("label:has([value=remove])").click()
    page.mouse.click(*moved)
    assert explorer.settled().part("clear").is_disabled()


def test_thinning_keeps_the_samplers_points(explorer):
    explorer.open("classify?k=1&voronoi=true")
    before = explorer.figures()
    explorer.find("[name=edit]").check()
    explorer.find("[name=condense]").check()
    edited = tonari.EditedNearestNeighbors().fit_resample(X, Y)
    kept = tonari.CondensedNearestNeighbors().fit_resample(*edited)
    assert explorer.text("thinning") == f"{len(kept[1])} of 200 points are kept."
    error = 1 - tonari.KNeighborsClassifier(1).fit(*kept).score(X, Y)
    assert explorer.figures()["Training error"] == f"{error:.1%}" != before["Training error"]


def test_a_click_on_the_plot_sets_k_and_the_address_keeps_it(explorer):
    explorer.open("classify").part("curve").locator(".frame").click(position={"x": 700, "y": 60})
    explorer.page.wait_for_url(re.compile(r"k=\d+"))
    k = int(explorer.page.url.rpartition("=")[2])
    explorer.page.reload()
    assert 10 < k == len(explorer.open(f"classify?k={k}").rows("points"))
    assert explorer.text("mapTitle") == f"k = {k}"


def test_keyboard_and_touch(explorer):
    classifier = tonari.KNeighborsClassifier(8, ties="nearest").fit(X, Y)
    explorer.open("classify").find("[name=k]").press("ArrowRight")
    pixel, query = explorer.pixel("points", (1, -1), FRAME)
    explorer.page.touchscreen.tap(*pixel)
    assert_shows_the_vote(explorer, classifier, query)
    explorer.part("points").press("Shift+ArrowLeft")
    assert_shows_the_vote(explorer, classifier, query - [(FRAME[1] - FRAME[0]) / 12, 0])


def share(text):
    return float(re.search(r"[\d.]+(?=%)", text)[0]) / 100


def test_rejects_stand_beside_every_error_and_do_not_sway_the_advice(explorer):
    advice = explorer.open("classify").text("advice")
    shown = explorer.open("classify?threshold=0.05").figures()
    assert all("rejected" in text for text in shown.values())
    classifier = tonari.KNeighborsClassifier(7, reject_distance=0.05).fit(X, Y)
    error, rejected = map(share, shown["True error"].splitlines())
    assert rejected == pytest.approx(MOONS.reject_rate(classifier), abs=0.02)
    assert error < share(shown["Bayes error"])
    assert "below the Bayes error" in explorer.text("rejectNote")
    assert explorer.text("advice").split()[-1] == advice.split()[-1]


def test_placed_points_outlast_a_new_draw_and_each_step_can_be_undone(explorer):
    explorer.open("classify?added=4_2.8_1&removed=3").part("again").click()
    assert (explorer.setting("added"), explorer.setting("seed")) == ("4_2.8_1", "1")
    explorer.part("problem").select_option("xor")
    assert explorer.setting("added") == "4_2.8_1"
    explorer.part("undo").click()
    assert (explorer.setting("problem"), explorer.setting("seed")) == (None, "1")
    explorer.page.keyboard.press("Control+z")
    assert (explorer.setting("removed"), explorer.setting("seed")) == ("3", None)
    assert explorer.part("undo").is_disabled()
    explorer.page.keyboard.press("Control+Shift+Z")
    assert (explorer.setting("removed"), explorer.setting("seed")) == (None, "1")
    explorer.part("redo").click()
    assert explorer.setting("problem") == "xor"

    explorer.part("problem").select_option("three-classes")
    explorer.part("add2").click()
    explorer.part("undo").click()
    assert explorer.find("[name=tool]:checked").get_attribute("value") == "look"
    assert explorer.setting("tool") is None

    explorer.follow("classify?problem=ring&k=1&seed=7&added=0_0_1*1_1_0")
    for keys in ("Control+z", "Control+y"):
        explorer.page.keyboard.press(keys)
        assert (explorer.setting("added"), explorer.setting("seed")) == ("0_0_1*1_1_0", "7")


def test_an_undo_puts_down_the_point_that_the_keys_were_moving(explorer):
    explorer.open(f"classify?tool=move&added=4_2.8_1&x={X[0, 0]:.3f}&y={X[0, 1]:.3f}")
    for key in ("Enter", "ArrowLeft"):
        explorer.part("points").press(key)
    assert explorer.setting("removed") == "0"
    for key in ("Control+z", "ArrowLeft"):
        explorer.part("points").press(key)
    assert (explorer.setting("added"), explorer.setting("removed")) == ("4_2.8_1", None)


def test_looking_and_slipping_edit_nothing(explorer):
    x, y = explorer.open("classify").pixel("points", X[0], FRAME)[0]
    assert explorer.drag((x, y), (x + 30, y)).setting("added") is None
    assert explorer.choose("move").drag((x, y), (x + 2, y)).setting("added") is None
    assert explorer.drag((x, y), (x + 30, y)).setting("removed") == "0"


def test_a_change_that_leaves_too_few_points_is_all_that_is_taken_back(explorer, errors):
    removed = "*".join(map(str, range(5)))
    explorer.open(f"classify?n=10&tool=remove&removed={removed}")
    explorer.page.mouse.click(*explorer.pixel("points", X[9], FRAME)[0])
    assert "taken back" in explorer.text("problems")
    assert explorer.setting("removed") == removed
    removed += "*5*6"
    explorer.follow(f"classify?n=20&removed={removed}")
    explorer.follow(f"classify?n=20&removed={removed}&k=3").find("[name=n]").press("Home")
    assert "taken back" in explorer.text("problems")
    assert (explorer.setting("n"), explorer.setting("removed")) == ("20", removed)
    errors[:] = [error for error in errors if "status of 422" not in error]


def test_a_pin_is_seen_stays_and_can_be_released_and_a_bookmark_has_its_own(explorer):
    classifier = tonari.KNeighborsClassifier(7).fit(X, Y)
    pixel, query = explorer.open("classify").pixel("points", (-2, 1), FRAME)
    explorer.page.mouse.click(*pixel)
    explorer.part("map").hover()
    explorer.page.mouse.move(5, 5, steps=4)
    explorer.page.wait_for_url(f"**x={explorer.setting('x')}&*")
    explorer.page.reload()
    explorer.page.wait_for_selector(".verdict")
    assert_shows_the_vote(explorer, classifier, query)
    assert explorer.find(".pin").count() == 2
    explorer.page.mouse.move(*pixel)
    explorer.follow("classify?x=1&y=-1&pinned=true").page.mouse.move(5, 5)
    assert_shows_the_vote(explorer, classifier, [1, -1])
    explorer.page.keyboard.press("Escape")
    assert (explorer.find(".pin").count(), explorer.part("unpin").is_hidden()) == (0, True)
    explorer.page.mouse.move(*pixel)
    assert_shows_the_vote(explorer, classifier, query)


def test_sets_hold_the_truth_as_often_as_asked(explorer):
    note = explorer.open("classify?k=25&coverage=0.99&n=1000&x=0&y=0").text("setsNote")
    assert share(note.partition("true class")[2]) > 0.98
    assert explorer.part("severalKey").is_visible()
    assert explorer.find(".set").inner_text().startswith("set: ")

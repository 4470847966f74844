"""Drives every view in Chromium, and compares what it shows with the library's answers."""

import re

import numpy as np
import pytest
from samples import houses

import tonari
from tonari.explorer import truth
from tonari.explorer.views.digits import SPLITS, split_of
from tonari.images import Denoise

PATIENCE_MILLISECONDS = 180_000  # the first answers may wait for the compiler
NAMES = "Blue", "Red"


class Explorer:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def open(self, view):
        self.page.goto(f"{self.address}#{view}")
        self.page.wait_for_selector(f"#{view.partition('?')[0]}-view:not([hidden]) figure")
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        return self

    def find(self, selector):
        return self.page.locator(f".view:not([hidden]) {selector}")

    def part(self, name):
        return self.find(f"[data-part={name}]")

    def text(self, name):
        return self.settled().part(name).inner_text()

    def rows(self, name):
        marked = self.settled().part(name).locator("[data-row]")
        return marked.evaluate_all("all => all.map((each) => Number(each.dataset.row))")

    def figures(self):
        names, values = (self.settled().find(f".figures {tag}") for tag in ("dt", "dd"))
        return dict(zip(names.all_inner_texts(), values.all_inner_texts(), strict=True))

    def pixel(self, name, place, bounds):
        """The whole pixel nearest to a place in a plane, and the place of that pixel."""
        self.part(name).scroll_into_view_if_needed()
        box, (left, right, bottom, top) = self.part(name).bounding_box(), bounds
        size = self.part(name).evaluate("(plane) => [plane.clientWidth, plane.clientHeight]")
        corner, scale = (
            np.array([box["x"], box["y"]]),
            np.divide(size, [right - left, bottom - top]),
        )
        pixel = np.round(corner + (np.array(place) - [left, top]) * scale)
        return pixel.tolist(), (pixel - corner) / scale + [left, top]


@pytest.fixture
def errors():
    return []


@pytest.fixture
def explorer(browser, address, errors):
    page = browser.new_page(viewport={"width": 1400, "height": 950}, has_touch=True)
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("dialog", errors.append)
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or errors.append(asked.url))
    yield Explorer(page, address)
    page.close()
    assert errors == []


MOONS, FRAME = tonari.datasets.problem("moons"), truth.frame("moons", 1.0)
X, Y = truth.first_points(MOONS, 200, 0)


def assert_shows_the_vote(explorer, classifier, query):
    expected = classifier.decide([query])
    assert explorer.rows("points") == expected.indices[0].tolist()
    verdict = "Rejected" if expected.rejected[0] else NAMES[expected.label[0]]
    assert explorer.find(".verdict strong").inner_text() == verdict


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
    curve, shown = (
        tonari.error_curve(classifier, X, Y, [classifier.n_neighbors]),
        explorer.figures(),
    )
    assert shown["Training error"] == f"{curve.train_error[0]:.1%}"
    assert shown["Cross-validated"] == f"{curve.cv_error[0]:.1%}"
    assert shown["Bayes error"] == f"{MOONS.bayes_error():.1%}"


def test_the_map_is_the_librarys(explorer):
    explorer.open("classify?k=15&threshold=0.9")
    classifier = tonari.KNeighborsClassifier(15, reject_distance=0.9).fit(X, Y)
    expected = tonari.decision_map(classifier, FRAME, (40, 30)).label[::-1]
    colours = (
        explorer.part("map")
        .locator("canvas")
        .evaluate(
            """(canvas) => Array.from({ length: 1200 }, (_, at) => {
                const x = (((at % 40) + 0.5) * canvas.width) / 40;
                const y = ((Math.floor(at / 40) + 0.5) * canvas.height) / 30;
                return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
            })"""
        )
    )
    redness = np.reshape(np.dot(colours, [1, 0, -1, 0]), (30, 40))
    shown = np.select([redness > 20, redness < -20], [1, 0], -1)
    assert set(expected.flat) == {-1, 0, 1}
    assert np.mean(shown == expected) > 0.96  # points and the dotted line cover some cells


def test_points_can_be_added_dragged_and_removed(explorer):
    page = explorer.open("classify?k=1").page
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
    assert explorer.settled().part("undo").is_disabled()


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


def test_a_late_reply_never_overwrites_a_newer_one(explorer):
    held, page = [], explorer.open("classify").page
    page.route("**/classify/vote", lambda route: held.append(route), times=1)
    with page.expect_request("**/classify/vote"):
        page.mouse.move(*explorer.pixel("points", (-2, 1), FRAME)[0])
    pixel, query = explorer.pixel("points", (2, -1), FRAME)
    page.mouse.move(*pixel)
    page.wait_for_selector("#progress:not([hidden])")
    held[0].continue_()
    assert_shows_the_vote(explorer, tonari.KNeighborsClassifier(7).fit(X, Y), query)


def test_compilation_shows_as_progress(explorer):
    status = {"compiling": True, "compiled": 12, "has_data": False}
    explorer.page.route("**/status", lambda route: route.fulfill(json=status))
    explorer.page.route("**/classify/points", lambda _route: None)
    explorer.page.goto(explorer.address)
    assert "done: 12" in explorer.page.locator("#progress:has-text('Compiling')").inner_text()
    explorer.page.unroute_all(behavior="ignoreErrors")


def test_a_refusal_is_shown_until_it_is_mended(explorer, errors):
    assert "n: Input should be less than" in explorer.open("classify?n=99999").text("problems")
    explorer.find("[name=n]").press("Home")
    assert explorer.text("problems") == ""
    errors[:] = [error for error in errors if "status of 422" not in error]


@pytest.mark.parametrize("algorithm", ["naive", "sweep", "kd_tree", "ball_tree"])
def test_a_search_ends_with_the_true_neighbours_and_every_skip_has_its_reason(explorer, algorithm):
    explorer.open(f"search?algorithm={algorithm}&n=50&k=4&x=-1&y=0.5")
    expected = tonari.Index(X[:50]).query([[-1, 0.5]], 4)[1][0]
    assert explorer.rows("plane") == expected.tolist()
    counts = explorer.figures()
    assert int(counts["Distances"]) + int(counts["Skipped"]) == int(counts["Points, n"]) == 50
    assert explorer.find(f"[data-method={algorithm}] b").inner_text() == counts["Distances"]
    steps = explorer.part("forward").evaluate(
        """(button, count) => Array.from({ length: count }, () => {
            button.click();
            return document.querySelector("[data-part=step]").innerText;
        })""",
        int(explorer.text("stepTitle").split()[-1]),
    )
    skips = [re.search(r"([\d.]+) > ([\d.]+)", step) for step in steps if "skip" in step.lower()]
    assert bool(skips) == (algorithm != "naive")
    assert all(float(found[1]) >= float(found[2]) for found in skips)


def test_eps_shrinks_the_circle_and_saves_work(explorer):
    explorer.open("search?n=1000&k=10&eps=2")
    radii = (
        explorer.find(f"circle.{kind}").get_attribute("r") for kind in ("neighborhood", "threshold")
    )
    assert float(next(radii)) / float(next(radii)) == pytest.approx(3)
    exact, rough = re.findall(r"\d+", explorer.find("[data-method=kd_tree] b").inner_text())
    assert int(rough) < int(exact)


def test_digits_show_the_librarys_verdicts_neighbours_and_error(explorer):
    explorer.open("digits?k=7&noise=2").find("[data-next=seed]").click()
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
    splits = [split_of(digits.y, seed) for seed in range(SPLITS)]
    error = tonari.error_curve(classifier, pixels, digits.y, [7], cv=splits).cv_error[0]
    assert float(explorer.text("average").split("%")[0]) == pytest.approx(100 * error, abs=0.051)


def test_a_drawn_digit_is_classified(explorer):
    mouse, box = explorer.open("digits?noise=0").page.mouse, explorer.part("pad").bounding_box()
    turns = np.linspace(0, 2 * np.pi, 16)
    ring = np.column_stack([0.5 + 0.25 * np.sin(turns), 0.5 + 0.4 * np.cos(turns)])
    for number, place in enumerate(ring * box["width"] + [box["x"], box["y"]]):
        mouse.move(*place.tolist())
        if not number:
            mouse.down()
    mouse.up()
    assert explorer.text("vote").split()[:4] == ["0", "for", "your", "drawing"]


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


def test_your_data_shows_true_neighbours_and_keeps_text_as_text(explorer, table, markup):
    found = tonari.evaluate(table, id="customer")
    explorer.open("data")
    assert f"{found.accuracy:.2%}" in explorer.text("facts")
    assert len(explorer.rows("mistakes")) == found.n_test - found.n_correct
    explorer.part("mistakes").locator("button").last.click()
    explorer.part("x").select_option(label=f"income {markup}")
    explorer.find("[name=map]").check()
    assert "2-D projection only" in explorer.text("caption")
    own, *ids = explorer.find("tr[data-row] td:first-child").all_inner_texts()
    expected = found.model.explain(table)[int(own.removeprefix("C0-"))]
    assert ids == [neighbor.id for neighbor in expected.neighbors][:30]
    assert explorer.text("summary") == expected.summary
    assert markup in explorer.text("classes")
    assert explorer.find("img").count() == 0


def test_your_images_are_shown_as_images(explorer, explore):
    explorer.address = explore("noisy-digits", "-k", 3)
    explorer.open("data").part("plane").click()
    assert explorer.settled().part("neighbors").locator("img").count() == 4


def test_your_numbers_are_coloured_by_value(explorer, explore, tmp_path):
    houses(300).to_csv(table := tmp_path / "houses.csv", index=False)
    found = tonari.evaluate(table, "price")
    explorer.address = explore(table, "--label", "price")
    assert f"{found.rmse:.4g}" in explorer.open("data").text("facts")
    bands = explorer.part("classes").locator("li")
    assert [float(text.split()[0]) for text in bands.all_inner_texts()] == pytest.approx(
        np.quantile(houses(300).price, np.arange(7) / 7), rel=0.02
    )
    assert len({band.locator("path").get_attribute("fill") for band in bands.all()}) == 7
    explorer.find("[name=map]").check()
    assert "mean of the" in explorer.text("summary")
    assert explorer.text("curveTitle").startswith("RMSE")


@pytest.mark.parametrize("width", [380, 800, 2560])
def test_every_view_fits_the_screen(explorer, width):
    explorer.page.set_viewport_size({"width": width, "height": 900})
    for view in ("classify", "search", "digits", "limits", "data"):
        figures = explorer.open(view).find("figure").all()
        assert min(figure.bounding_box()["width"] for figure in figures) > 240
        assert explorer.page.evaluate("document.documentElement.scrollWidth") == width

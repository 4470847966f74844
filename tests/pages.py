"""Drives the explorer's page, and says what it should show."""

from urllib.parse import parse_qsl

import numpy as np
import pytest

import tonari
from tonari.explorer import truth

PATIENCE_MILLISECONDS = 180_000  # the first answers may wait for the compiler
NAMES = "Blue", "Red"
MOONS, FRAME = tonari.datasets.problem("moons"), truth.frame("moons", 1.0)
X, Y = truth.first_points(MOONS, 200, 0)

# Playwright's own wait looks ever more seldom, and so ends up to half a second late.
SETTLED = """(patience) => new Promise((done, fail) => {
    const main = document.querySelector("main");
    const look = () => main.ariaBusy === "false" && done(watcher.disconnect());
    const watcher = new MutationObserver(look);
    watcher.observe(main, { attributeFilter: ["aria-busy"] });
    setTimeout(fail, patience, new Error("The page stays busy."));
    look();
})"""

# Marks a main flow, which runs in each browser.
in_every_browser = pytest.mark.parametrize(
    "any_browser", ["browser", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)


class Explorer:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def open(self, view):
        bare = self.address.partition("?")[0]  # a page that is open has its cookie
        self.page.goto(f"{bare if self.page.url.startswith(bare) else self.address}#{view}")
        self.page.wait_for_selector(f"#{view.partition('?')[0]}-view:not([hidden]) figure")
        return self.settled()

    def follow(self, bookmark):
        """Open another address of the view that is on show, once the page has taken it."""
        self.page.evaluate(
            """(hash) => new Promise((done) => {
                addEventListener("hashchange", done, { once: true });
                location.hash = hash;
            }).then(() => null)""",
            bookmark,
        )
        return self.settled()

    def settled(self):
        self.page.evaluate(SETTLED, PATIENCE_MILLISECONDS)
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
        texts = self.settled().find(".figures > div").all_inner_texts()
        return dict(text.split("\n", 1) for text in texts)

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

    def choose(self, value):
        self.find(f"label:has([value={value}])").click()
        return self.settled()

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        return self.settled()

    def setting(self, name):
        """A value that the view's link remembers, as the address soon will."""
        link = self.settled().page.locator("nav [aria-current=page]").get_attribute("href")
        return dict(parse_qsl(link.partition("?")[2])).get(name)


def assert_shows_the_vote(explorer, classifier, query):
    expected = classifier.decide([query])
    assert explorer.rows("points") == expected.indices[0].tolist()
    verdict = "Rejected" if expected.rejected[0] else NAMES[expected.label[0]]
    assert explorer.find(".verdict strong").inner_text() == verdict

"""What every view shares: requests, the address, the layout and the keyboard."""

from pages import FRAME, X, Y, assert_shows_the_vote, in_every_browser

import tonari

VIEWS = "classify", "distance", "search", "digits", "limits", "data"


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
    status = {"compiling": True, "compiled": 12, "has_data": False, "run": "first"}
    explorer.page.route("**/status", lambda route: route.fulfill(json=status))
    explorer.page.route("**/classify/points", lambda _route: None)
    explorer.page.goto(explorer.address)
    assert "done: 12" in explorer.page.locator("#progress:has-text('Compiling')").inner_text()


def test_settings_out_of_range_are_mended_and_explained(explorer):
    said = explorer.open("classify?n=99999&metric=fast&k=x").text("problems")
    assert "“n” must be a whole number from 10 to 2,000. So it is now 2,000." in said
    assert "“metric” must be one of euclidean, manhattan, chebyshev" in said
    assert (explorer.setting("n"), len(explorer.rows("points"))) == ("2000", 7)
    explorer.find("[name=n]").press("Home")
    assert explorer.text("problems") == ""


def test_the_page_says_when_the_server_stops_and_follows_its_restart(explorer, errors):
    page = explorer.open("classify?k=3").page
    page.route("**/status", lambda route: route.abort())
    page.wait_for_selector("#server:has-text('has stopped')")
    status = {"compiling": False, "compiled": 0, "has_data": False, "run": "second"}
    page.route("**/status", lambda route: route.fulfill(json=status))
    page.wait_for_selector("#server:has-text('was restarted')")
    page.wait_for_selector(".verdict")
    assert len(explorer.rows("points")) == 3
    page.unroute_all(behavior="ignoreErrors")
    errors[:] = [error for error in errors if "ERR_FAILED" not in error]


@in_every_browser
def test_every_view_fits_the_screen(explorer):
    for view in VIEWS:
        explorer.open(view)
        for width in (380, 800, 2560):
            explorer.page.set_viewport_size({"width": width, "height": 900})
            figures = explorer.find("figure:visible").all()
            assert min(figure.bounding_box()["width"] for figure in figures) > 240
            # A bare expression would be evaluated again on each poll, which the page's policy bars.
            explorer.page.wait_for_function(
                "() => document.documentElement.scrollWidth <= innerWidth"
            )


# A group of radio buttons is one stop, and the arrow keys move within it.
UNREACHED = """() => [...document.querySelectorAll(
    `.view:not([hidden])
     :is(button, select, input:not([type=radio]), :checked, .plane:not(.passive))`
)].filter((each) => each.checkVisibility() && each.matches(":not(:disabled, option)"))
    .filter((each) => !each.dataset.wasReached).map((each) => each.outerHTML)"""


def test_the_tab_key_reaches_every_control(explorer):
    page = explorer.open(VIEWS[0]).page
    page.evaluate("addEventListener('focusin', ({ target }) => (target.dataset.wasReached = 1))")
    for view in VIEWS:
        controls = explorer.open(view).page.evaluate(UNREACHED)
        page.locator("nav a").last.focus()
        for _ in range(len(controls) + 4):
            page.keyboard.press("Tab")
        assert controls
        assert page.evaluate(UNREACHED) == []


def test_a_bookmark_shows_the_data_once_the_printed_address_was_opened(browser, address):
    with browser.new_context() as context:
        page, other, bookmark = context.new_page(), context.new_page(), address.partition("?")[0]
        page.goto(f"{bookmark}#data")
        page.wait_for_selector("#server:has-text('open the address')")
        assert page.locator("nav [data-view=data]").is_hidden()
        other.goto(f"{address}#limits")
        assert other.url.startswith(f"{bookmark}#limits")
        page.wait_for_selector("nav [data-view=data]")

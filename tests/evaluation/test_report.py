import base64
import io
import re

import numpy as np
import pandas as pd
import pypdf
import pytest
from commands import result_of
from samples import blobs, ledger, loans
from sklearn.datasets import load_digits

import tonari

MARKUP = "<img src=x onerror=alert(1)>$\\frac{"


@pytest.fixture(scope="module")
def show(browser):
    """Opens a report at a phone's width. It must load nothing, run nothing, and fit."""
    page, events = browser.new_page(), []
    for kind in ("request", "console", "dialog"):
        page.on(kind, lambda event: events.append(event))

    def show(path):
        page.set_viewport_size({"width": 380, "height": 800})
        page.emulate_media(media="screen")
        events.clear()
        page.goto(path.as_uri())
        assert [getattr(event, "url", event) for event in events] == [path.as_uri()]
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        return page

    yield show
    page.close()


def test_a_tables_report_has_every_part_and_keeps_text_as_text(show, tmp_path):
    frame = loans().replace({"bad": MARKUP, "rents": MARKUP}).rename(columns={"debt": MARKUP})
    frame.to_csv(tmp_path / "a.csv")
    flags = "--report", tmp_path / "a.html", "--compare", "svm", "--id", "customer"
    result = result_of(
        "evaluate", tmp_path / "a.csv", *flags, "--class-weight", "good=99", "-k", 25
    )
    page = show(tmp_path / "a.html")
    text = page.inner_text("body")
    assert result["warnings"]
    for part in (f"{result['accuracy']:.2%}", MARKUP, "RBF SVM", "C0-0", *result["warnings"]):
        assert part in text
    assert page.locator("img[src=x], script").count() == 0
    assert page.locator("img[src^='data:image/svg']").count() == 7
    assert page.locator("table.confusion th[scope=row]").first.inner_text().startswith("<img")
    assert page.locator("article").count() == 16


def test_images_are_shown_as_pictures(show, tmp_path):
    digits = tonari.datasets.noisy_digits(2)
    tonari.evaluate(digits.images, digits.y, k=5).save_report(tmp_path / "a.html")
    assert show(tmp_path / "a.html").locator("article").first.locator("img").count() == 6


def test_a_flipped_label_is_the_first_suspect(show, tmp_path):
    X, y = blobs(90, 16)
    y[41] = (y[41] + 1) % 3
    tonari.evaluate(X, y, test=blobs(30, 16, seed=1)).save_report(tmp_path / "a.html")
    titles = show(tmp_path / "a.html").locator("article h3").all_inner_texts()
    assert titles == ["Row 42 is labelled “0”. But 10 of the 10 most similar rows are '2'."]


@pytest.mark.parametrize("as_table", [True, False])
def test_flat_pixels_are_shown_as_pictures_and_other_squares_are_not(show, tmp_path, as_table):
    def pictures(X, y):
        rows = pd.DataFrame(X).add_prefix("p") if as_table else X
        tonari.evaluate(rows, y, k=9, distance="plain").save_report(tmp_path / "a.html")
        return show(tmp_path / "a.html").locator("article").first.locator("img").count()

    X, y = load_digits(return_X_y=True)
    assert pictures(X[:300], y[:300]) == 6
    assert pictures(np.random.default_rng(0).integers(17, size=(300, 64)), y[:300]) == 0


@pytest.fixture(scope="module")
def wide_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    ledger().to_csv(folder / "a.csv", index=False)
    found = tonari.evaluate(folder / "a.csv", id="key", distance="plain", reject_rate=0.2)
    found.save_report(folder / "a.html")
    return found, folder / "a.html"


def test_a_phone_shows_the_whole_class_table(show, wide_report):
    recall = show(wide_report[1]).get_by_role("columnheader", name="recall").bounding_box()
    assert recall["x"] + recall["width"] <= 380


def test_paper_holds_every_cell_as_the_file_spelt_it_and_the_marks(show, wide_report):
    page = show(wide_report[1])
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1000})  # A4, within its margins
    tables = page.locator("table:visible").all()
    assert max(box["x"] + box["width"] for box in (each.bounding_box() for each in tables)) <= 720
    assert "underline" in page.locator("mark").first.evaluate(
        "(mark) => getComputedStyle(mark).textDecorationLine"
    )
    shown = page.locator("article table").first
    keys = shown.locator("tr").first.inner_text().split()[1:]
    columns = shown.locator("tr > th:first-child").all_inner_texts()[3:]
    cells = ledger().set_index("key").loc[keys, columns]
    assert columns[0] == "decider"
    pages = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(each.extract_text().split()) for each in pages)
    assert all(name + "".join(cells[name]) in printed for name in columns)


def test_charts_leave_text_to_the_browser_and_repeat_no_tick(show, wide_report):
    charts = show(wide_report[1]).locator("figure img").all()
    assert len(charts) >= 4
    for chart in charts:
        svg = base64.b64decode(chart.get_attribute("src").partition(",")[2]).decode()
        for axis in "xy":
            ticks = re.findall(
                rf'id="{axis}tick_\d+"(?:(?!id="\wtick).)*?>([^<>]+)</text>', svg, re.S
            )
            assert len(set(ticks)) == len(ticks) > 1


def test_the_bayes_caption_gives_the_rejects(show, wide_report):
    found, path = wide_report
    caption = show(path).locator("figcaption", has_text="Bayes error").inner_text()
    assert found.n_rejected
    assert f"error is {found.error:.1%}, and it rejects {found.reject_rate:.1%}" in caption
    assert "answering every row" in caption


@pytest.mark.parametrize(
    ("rows", "classes", "options"),
    [
        (8, 2, {}),
        (900, 150, {"reject_rate": 0.1}),
        (120, 3, {"reduce": "both", "ties": "reject"}),
        (120, 3, {"group": np.arange(120) // 30, "k": 50}),
    ],
    ids=["tiny", "many-classes", "reduced", "groups"],
)
def test_awkward_evaluations_have_reports_too(show, tmp_path, rows, classes, options):
    found = tonari.evaluate(*blobs(rows, classes=classes), **options)
    found.save_report(tmp_path / "a.html")
    assert f"{found.accuracy:.2%}" in show(tmp_path / "a.html").inner_text("dl")

import numpy as np
import pytest
from commands import result_of
from samples import blobs, loans

import tonari

MARKUP = "<img src=x onerror=alert(1)>$\\frac{"


@pytest.fixture
def show(browser):
    """Opens a report at a phone's width. It must load nothing, run nothing, and fit."""
    page, events = browser.new_page(viewport={"width": 380, "height": 800}), []
    for kind in ("request", "console", "dialog"):
        page.on(kind, events.append)

    def show(path):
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
    assert page.locator("img[src^='data:image/svg']").count() == 6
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
    assert titles == ["Row 42 is labelled '0', but 10 of the 10 most similar rows are '2'."]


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

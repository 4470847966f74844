import base64
import io
import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pypdf
import pytest
from commands import error_of, result_of, run
from matplotlib.figure import Figure
from samples import blobs, houses, ledger, loans, messages
from sklearn.datasets import load_digits

import tonari
from tonari.plot import regression
from tonari.report import cautions, charts

# The words that a line's end cuts in two, other than at an underscore or a hyphen.
BROKEN_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  const range = document.createRange();
  while (texts.nextNode())
    for (const word of texts.currentNode.data.matchAll(/[a-z]{2,24}|\\d[\\d.,]*\\d/gi)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  return broken;
}"""
RIGHTMOST = "(all) => Math.max(...all.map((each) => each.getBoundingClientRect().right))"
JARGON = re.compile(r"--|Bayes|temperature|softmax|\bk\b|RMSE|recall|fold|log loss|distance")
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


def chart_text(page, title):
    address = page.get_by_alt_text(title).get_attribute("src")
    return base64.b64decode(address.partition(",")[2]).decode()


def printed_pages(page):
    page.emulate_media(media="print")
    pages = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return ["".join(each.extract_text().split()) for each in pages]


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
    opening = page.inner_text("h1 + .opening")
    assert not JARGON.search(opening)
    for part in (
        "predicts “outcome”",
        f"right {result['accuracy']:.1%} of the time",
        f"would be right {result['baseline']:.1%}",
        f"misses most rows that are truly “{MARKUP}”",
        "The test was small",
    ):
        assert part in opening
    assert "this model: k = 25" in chart_text(page, "Error against k")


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
    assert page.evaluate(BROKEN_WORDS) == []
    printed = "".join(printed_pages(page))
    assert all(name + "".join(cells[name]) in printed for name in columns)


def test_a_printed_matrix_stays_with_its_headings_wherever_it_starts(show, wide_report):
    page = show(wide_report[1])
    page.evaluate("""() => {
      const matrix = document.querySelector(".confusion");
      matrix.querySelector("thead td").append("HEAD");
      matrix.querySelector("tbody tr:last-child th").append("FOOT");
      const kept = [document.createElement("header"), matrix.closest(".scroll").parentNode];
      document.body.replaceChildren(...kept);
    }""")
    assert page.locator(".confusion th[scope=row]").count() == 20
    for height in (0, 900):
        page.evaluate(f"document.querySelector('header').style.height = '{height}px'")
        assert ["HEAD" in text for text in printed_pages(page) if "FOOT" in text] == [True]


def test_a_plain_distance_names_the_column_that_matters(show, wide_report):
    clear = show(wide_report[1]).locator(".parts tr:not(.unclear) th").all_inner_texts()
    assert clear == ["decider"]


@pytest.mark.parametrize(
    ("others", "distance"), [(1, "learned"), (5, "plain")], ids=["by-row", "by-column"]
)
def test_a_phone_keeps_names_whole_and_text_in_view(show, tmp_path, rng, others, distance):
    rows = messages(90).rename(columns={"text": "what_the_customer_wrote"})
    rows.loc[::9, "intent"] = "a_complaint_about_something_else"
    for at in range(others):
        rows[f"number_customer_service_calls{at}"] = rng.integers(10**7, size=90) / 100
    rows["office"] = rng.choice(["Telecommunications", "Transportation"], 90)
    found = tonari.evaluate(rows, "intent", text="what_the_customer_wrote", k=3, distance=distance)
    assert found.distance == distance
    found.save_report(tmp_path / "a.html")
    page = show(tmp_path / "a.html")
    assert page.evaluate(BROKEN_WORDS) == []
    texts = page.locator("article td", has_text="what_the_customer_wrote")
    assert texts.count() >= 6
    assert texts.evaluate_all(RIGHTMOST) <= 380
    assert page.locator(".parts th").first.inner_text() == "what_the_customer_wrote"
    assert "did best" not in page.inner_text("body")


def test_a_reduced_model_is_not_given_the_curves_of_all_rows(show, tmp_path):
    X, y = blobs(160, 2)
    found = tonari.evaluate(X, y, reduce="condense", scale="none")
    found.save_report(tmp_path / "a.html")
    page = show(tmp_path / "a.html")
    for title in ("Before reducing: error against k", "Before reducing: would more rows help?"):
        assert f"this model: {found.error:.2%}" in chart_text(page, title)
    saved = tonari.evaluate(*blobs(60, 2, seed=1), model=found.model)
    saved.save_report(tmp_path / "a.html")
    assert "reduced-rows" in saved.bayes["warning_codes"]
    assert not re.search("against k|Suspect", show(tmp_path / "a.html").inner_text("body"))


def test_a_report_without_rows_has_no_trace_of_one(show, tmp_path):
    rows = houses(200).filter(["area", "town", "price"]).eval("price = price * 1000")
    rows = rows.assign(owner=[f"Secret{at}" for at in range(200)]).astype({"area": object})
    rows.loc[3, "price"], rows.loc[5, "area"] = 9e12, "Secret"
    rows.to_csv(table := tmp_path / "a.csv", index=False)
    flags = "evaluate", table, "--label", "price", "--id", "owner", "--distance", "plain"
    done = run(*flags, "--report", tmp_path / "a.html", "--report-rows", "none")
    assert "Secret3" in done.stdout
    page = show(tmp_path / "a.html")
    assert not re.search("Secret|Kyoto|<article", page.content())
    assert "Some rows were left out" in page.inner_text(".opening")
    assert re.search(r"off by \d\d,\d{3} on.*within \d+\.\d%", page.inner_text(".opening"), re.S)
    points = re.findall("<use [^>]*fill", chart_text(page, "Predicted against true"))
    assert 2 <= len(points) <= 6  # of 50 rows; one is the legend's
    assert "needs a --report" in error_of(*flags, "--report-rows", "none")
    assert "worst, none" in error_of(*flags, "--report", "b.html", "--report-rows", "all")


def test_every_warning_has_plain_words():
    manual = (Path(__file__).parents[2] / "docs/codes.md").read_text("utf-8")
    lines = manual.partition("| Warnings |")[2].partition("| Notices |")[0].splitlines()
    codes = re.findall(
        "`([a-z-]+)`[, ]", "".join(x.partition(" | ")[0] + " " for x in lines if "Bayes" not in x)
    )
    assert sorted(codes) == sorted(cautions.OF_WARNINGS)
    assert not JARGON.search(
        " ".join([*cautions.OF_WARNINGS.values(), *cautions.OF_NOTICES.values()])
    )


@pytest.mark.parametrize(
    ("low", "high"), [(0, 8e5), (-3e7, 4e7), (0, 9e12), (1e6, 1e6 + 0.5), (0, 4e-6)]
)
def test_the_ticks_of_prices_stay_apart(low, high):
    figure, prices = Figure(charts.SIZE, layout="constrained"), np.linspace(low, high, 9)
    regression.predicted_against_true(prices, prices, "rows", ax=(ax := figure.subplots()))
    figure.draw_without_rendering()
    left, right = ax.get_xlim()
    ticks = [each for each in ax.get_xticklabels() if left <= each.get_position()[0] <= right]
    assert len(ticks) >= 2
    for tick in ticks:
        assert float(tick.get_text().replace(",", "")) == pytest.approx(
            tick.get_position()[0], rel=1e-9
        )
    boxes = [each.get_window_extent() for each in ticks]
    assert all(one.x1 + 4 < other.x0 for one, other in itertools.pairwise(boxes))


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

"""The view of the user's own data."""

import numpy as np
import pandas as pd
import pytest
from pages import in_every_browser
from samples import houses, ledger, messages
from sklearn.datasets import load_digits

import tonari


@in_every_browser
def test_your_data_shows_true_neighbours_and_keeps_text_as_text(explorer, table, markup):
    found = tonari.evaluate(table, id="customer")
    explorer.open("data")
    assert f"{found.accuracy:.2%}" in explorer.text("facts")
    assert len(explorer.rows("listed")) == found.n_test - found.n_correct
    explorer.part("listed").locator("button").last.click()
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
    bands = explorer.part("classes").locator("li.class")
    assert [float(text.split()[0]) for text in bands.all_inner_texts()] == pytest.approx(
        np.quantile(houses(300).price, np.arange(7) / 7), rel=0.02
    )
    assert len({band.locator("path").get_attribute("fill") for band in bands.all()}) == 7
    explorer.find("[name=map]").check()
    assert "mean of the" in explorer.text("summary")
    assert explorer.text("curveTitle").startswith("RMSE")


@pytest.fixture(scope="module")
def ledger_address(explore, tmp_path_factory):
    ledger().to_csv(path := tmp_path_factory.mktemp("ledger") / "ledger.csv", index=False)
    return explore(path, "--id", "key", "-k", 2, "--weights", "uniform", "--scale", "standard")


@pytest.fixture
def wide(explorer, ledger_address):
    explorer.address = ledger_address
    return explorer.open("data")


def own_cells(explorer):
    titles, own = (explorer.settled().find(".neighbors tr").nth(at) for at in (0, 1))
    texts = titles.locator("th").all_inner_texts(), own.locator("td").all_inner_texts()
    return dict(zip(*texts, strict=True))


def test_a_wide_table_shows_what_matters_first_and_all_as_the_file_spelt_it(wide):
    wide.find("[name=id]").fill("K-017")
    assert wide.text("rowTitle").endswith(f"K-017, labelled {ledger().region[17]}")
    assert list(own_cells(wide))[3] == "decider"
    assert "12 of 44 columns" in wide.text("marks")
    wide.find("[name=all]").check()
    shown, row = own_cells(wide), ledger().iloc[17].drop(["key", "region"])
    assert {name: shown[name] for name in row.index} == row.to_dict()
    assert "K-017" in wide.part("plane").text_content()
    assert "last column" in wide.text("warnings")


def test_a_class_and_a_cell_of_the_matrix_lead_to_their_rows(wide):
    name = ledger().region[0]
    wide.part("label").select_option(label=name)
    assert wide.text("listTitle") == f"{(ledger().region == name).sum()} rows of {name}"
    assert name in wide.text("classes")
    cell = wide.find(".confusion button.wrong").first
    count, _, label, *_, verdict = cell.get_attribute("aria-label").replace(",", "").split()
    cell.click()
    assert len(wide.rows("listed")) == int(count)
    assert wide.text("listTitle").endswith(f"of {label} taken for {verdict}")
    assert wide.text("rowTitle").endswith(label)


def test_a_tied_vote_is_explained(wide):
    summaries = []
    for button in wide.part("listed").locator("button").all()[:4]:
        button.click()
        summaries.append(wide.text("summary"))
    assert any("it ties with" in summary for summary in summaries)


def test_a_tap_on_a_phone_brings_the_neighbours_into_view(wide):
    wide.page.set_viewport_size({"width": 380, "height": 700})
    wide.part("plane").tap()
    assert 0 <= wide.settled().part("neighbors").bounding_box()["y"] < 600


def test_the_learned_space_is_a_click_away(wide):
    before = wide.text("facts")
    after = wide.choose("learned").text("facts")
    assert "learned" in after
    assert "learned" not in before
    assert wide.choose("plain").text("facts") == before


def test_pixels_in_a_table_are_shown_as_pictures_after_a_reduction(explorer, explore, tmp_path):
    digits = load_digits(n_class=3)
    pd.DataFrame(digits.data).add_prefix("p").assign(y=digits.target).to_csv(
        path := tmp_path / "pixels.csv", index=False
    )
    found = tonari.evaluate(path, reduce="condense", distance="plain")
    explorer.address = explore(path, "--reduce", "condense", "--distance", "plain")
    assert explorer.open("data").part("neighbors").locator("img").count() == 2
    assert f"{found.n_kept} " in explorer.text("facts")
    assert found.n_kept == len(found.model.ids) < found.n_train


def test_shared_words_are_marked_and_text_stays_text(explorer, explore, tmp_path, markup):
    frame = messages().assign(text=lambda rows: rows.text + " " + markup)
    frame.to_csv(path := tmp_path / "messages.csv", index=False)
    explorer.address = explore(path, "-k", 3)
    own, nearest, *_ = explorer.open("data").find("td.prose").all_inner_texts()
    assert {own, nearest} <= set(frame.text)
    marked = " ".join(explorer.find("td.prose").nth(1).locator("mark").all_inner_texts()).split()
    assert set(own.split()[:6]) & set(nearest.split()) <= set(marked)
    assert explorer.find("img").count() == 0

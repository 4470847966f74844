"""The view of the user's own data."""

import re

import numpy as np
import pandas as pd
import pytest
from commands import run
from pages import in_every_browser
from samples import houses, ledger, loans, messages
from sklearn.datasets import load_digits

import tonari
from tonari.api.model import predictor_of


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


def test_your_images_are_shown_as_images(explorer, serve):
    explorer.address = serve("noisy-digits", k=3)
    explorer.open("data").part("plane").click()
    assert explorer.settled().part("neighbors").locator("img").count() == 4
    assert explorer.part("plane").locator("svg > *").last.get_attribute("class") == "symbol own"


def test_your_numbers_are_coloured_by_value_and_written_in_full(explorer, serve, tmp_path):
    frame = houses(300).assign(price=lambda rows: 4000 * rows.price)
    frame.to_csv(table := tmp_path / "houses.csv", index=False)
    found = tonari.evaluate(table, "price")
    explorer.address = serve(table, label="price")
    assert f"{found.rmse:,.0f}" in explorer.open("data").text("facts")
    bands = explorer.part("classes").locator("li.class")
    assert [
        float(text.split()[0].replace(",", "")) for text in bands.all_inner_texts()
    ] == pytest.approx(np.quantile(frame.price, np.arange(7) / 7), rel=0.02)
    assert len({band.locator("path").get_attribute("fill") for band in bands.all()}) == 7
    explorer.find("[name=map]").check()
    assert "mean of the" in explorer.text("summary")
    assert explorer.text("curveTitle").startswith("RMSE")
    explorer.part("newNumber").fill("1234567.5")
    explorer.part("relabel").click()
    assert "to 1,234,568" in explorer.text("markList")
    assert re.search(r"\d,\d{3}, taken for [\d,]+,\d{3}\b", explorer.text("listed"))
    assert not re.search(r"\de\+\d", explorer.find(".stage").inner_text() + explorer.text("listed"))


@pytest.fixture(scope="module")
def ledger_address(serve, tmp_path_factory):
    frame = ledger()
    frame.insert(1, "owner", [f"Ms Ō{row}x" for row in range(len(frame))])
    frame.to_csv(path := tmp_path_factory.mktemp("ledger") / "ledger.csv", index=False)
    return serve(path, id="key", drop="owner", k=2, weights="uniform", scale="standard")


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
    wide.find("[name=id]").fill("ms ō25x")
    assert own_cells(wide)["owner (unused)"] == "Ms Ō25x"
    assert own_cells(wide)["row"] == "K-025"
    assert wide.text("unused") == "owner: Ms Ō25x" in wide.text("listed")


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

    # The matrix's filter ends with a search, and even a chosen class hides no exact ID.
    others = ledger().key[ledger().region != label].tolist()
    wide.find("[name=id]").fill(others[0])
    assert wide.text("listTitle") == f"1 row with “{others[0]}”"
    wide.part("label").select_option(label=label)
    wide.find("[name=id]").fill(others[1])
    assert wide.text("listTitle").endswith("1 other with this very ID")
    assert others[1] in wide.text("rowTitle")


def test_each_line_of_a_cut_matrix_counts_all_its_test_rows(wide):
    before = wide.text("confusion")
    cell = wide.find(".confusion button[aria-label$='(other)']").first
    count, (label, _) = int(cell.inner_text()), cell.get_attribute("data-cell").split()
    line = sum(map(int, wide.find(f"[data-cell^='{label} ']").all_inner_texts()))
    cell.click()
    assert (len(wide.rows("listed")), wide.text("confusion")) == (count, before)
    verdicts = {text.split()[-1] for text in wide.part("listed").locator("li").all_inner_texts()}
    assert not verdicts & set(before.split())
    listed = wide.follow(f"data?label={label}").text("listed")
    assert line == listed.count("taken for") + listed.count("a test row")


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


def test_pixels_in_a_table_are_shown_as_pictures_after_a_reduction(explorer, serve, tmp_path):
    digits = load_digits(n_class=3)
    pd.DataFrame(digits.data).add_prefix("p").assign(y=digits.target).to_csv(
        path := tmp_path / "pixels.csv", index=False
    )
    found = tonari.evaluate(path, reduce="condense", distance="plain")
    explorer.address = serve(path, reduce="condense", distance="plain")
    assert explorer.open("data").part("neighbors").locator("img").count() == 2
    assert f"{found.n_kept} " in explorer.text("facts")
    assert found.n_kept == len(found.model.ids) < found.n_train


def test_the_row_stays_when_another_distance_keeps_other_rows(explorer, serve, table):
    explorer.address = serve(table, id="customer", reduce="condense", distance="plain")
    title = explorer.open("data").text("rowTitle")
    assert explorer.choose("learned").text("rowTitle") == title
    explorer.find("tr[data-row] button").last.click()
    cells = own_cells(explorer)
    assert own_cells(explorer.choose("plain")) == cells
    assert explorer.part("remove").is_disabled()
    assert "reduced model" in explorer.text("refusals")


def test_marks_download_as_files_that_change_a_model(
    explorer, serve, errors, tmp_path, monkeypatch
):
    frame = loans().replace({"bad": "=1+1"}).assign(customer=lambda rows: "@" + rows.customer)
    monkeypatch.chdir(tmp_path)
    frame.to_csv("loans.csv", index=False)
    explorer.address = serve("loans.csv", id="customer", k=9, distance="plain")
    explorer.open("data").part("relabel").click()
    assert explorer.text("refusals") == "Choose another label first."
    errors[:] = [error for error in errors if "status of 422" not in error]
    explorer.part("correct").click()
    mistake, relabelled, removed, spared = explorer.find("tr[data-row] button").all_inner_texts()[
        :4
    ]
    labels = frame.set_index("customer").outcome
    other = {"good": "=1+1", "=1+1": "good"}[labels[relabelled]]
    for id, action in ((spared, "remove"), (removed, "remove"), (relabelled, "relabel")):
        explorer.find("[name=id]").fill(id)
        explorer.settled().part("newClass").select_option(other)
        explorer.part(action).click()
    assert explorer.settled().find("tr[data-row] .badge").first.inner_text() == "relabel"
    explorer.page.reload()
    explorer.part("markList").locator("li", has_text=spared).get_by_text("Take back").click()
    for button in explorer.settled().part("downloads").locator("button").all():
        with explorer.page.expect_download() as download:
            button.click()
        download.value.save_as(tmp_path / download.value.suggested_filename)

    assert (tmp_path / "remove.csv").read_text().splitlines()[1].startswith(f"'{removed},")
    assert {f"'{relabelled}", "'=1+1"} < set(
        re.split("[,\n]", (tmp_path / "relabel.csv").read_text())
    )
    before = tonari.train("loans.csv", id="customer", k=9, distance="plain")
    before.save("MODEL")
    run(*explorer.text("command").split()[1:])
    after, row = tonari.load("MODEL"), frame[frame.customer == mistake]
    assert before.predict(row)[0] != labels[mistake] == after.predict(row)[0]
    expected = labels.drop(removed).to_dict() | {relabelled: other}
    assert dict(zip(after.ids, predictor_of(after).contents.target.labels, strict=True)) == expected


def test_shared_words_are_marked_and_text_stays_text(explorer, serve, tmp_path, markup):
    frame = messages().assign(text=lambda rows: rows.text + " " + markup)
    frame.to_csv(path := tmp_path / "messages.csv", index=False)
    explorer.address = serve(path, k=3)
    own, nearest, *_ = explorer.open("data").find("td.prose").all_inner_texts()
    assert {own, nearest} <= set(frame.text)
    marked = " ".join(explorer.find("td.prose").nth(1).locator("mark").all_inner_texts()).split()
    assert set(own.split()[:6]) & set(nearest.split()) <= set(marked)
    assert explorer.find("img").count() == 0

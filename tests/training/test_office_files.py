"""What the readers find reaches the model, its file and the server."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import text_of

import tonari
from tonari.server.request_rows import values_of

PLAIN = {"k": 1, "distance": "plain"}


@pytest.fixture
def model_of(write, tmp_path):
    def model_of(cells, labels=None, **options):
        """A model, saved and opened again, in which each cell is by default a class of its own."""
        rows = [*zip(cells, labels or [f"c{at}" for at in range(len(cells))], strict=True)] * 3
        path = write(text_of([["x", "y"], *rows], ";"))
        tonari.train(path, "y", **PLAIN, **options).save(tmp_path / "model")
        return tonari.load(tmp_path / "model")

    return model_of


def served(model, *cells):
    return values_of(model._predictor, [{"x": cell} for cell in cells])


def test_the_server_reads_a_cell_by_the_model_and_itself(model_of):
    model = model_of(["1.040,5 min", "310,5 min"])
    found = served(model, "2.500", "350 min", 100, 2.125, "1,5", None, "NA").numbers.ravel()
    np.testing.assert_array_equal(found, [2500, 350, 100, 2.125, 1.5, np.nan, np.nan])
    for cell, cause in (("12 kg", "is in 'kg'"), ("1 or 2", "not a number"), ("-", "not a number")):
        with pytest.raises(ValueError, match=f"row 2, has '{cell}', which .*{cause}"):
            served(model, 100, cell)


def test_the_server_takes_local_forms(model_of):
    model = model_of(["5 maja 2023", "5 listopada 2023"])
    assert served(model, "6 listopada 2023").numbers == served(model, "2023-11-06").numbers
    with pytest.raises(ValueError, match="not in the calendar"):
        served(model, "2023-02-31")


def test_mixed_units_tell_rows_apart(model_of):
    sizes = [f"{amount} {unit}" for amount in (100, 250, 400) for unit in ("g", "ml")]
    model = model_of(sizes)
    assert model.predict([{"x": "260 ml"}, {"x": "260 grams"}]).tolist() == ["c3", "c2"]
    found = values_of(model._predictor, [{"x": "260 ml"}, {"x": 260, "x (unit)": "g"}])
    assert found.categories.tolist() == [["mL"], ["g"]]


def test_percentages_as_features_and_as_labels(model_of, write):
    model = model_of(["10%", "50%", "90%"], ["20%", "40,5%", "60%"], task="regress")
    for rows in ({"x": "45%"}, {"x": 0.45}, pd.DataFrame({"x": [0.45]})):
        assert model.predict(rows).tolist() == [0.405]
    with pytest.raises(ValueError, match="Write 45% or"):
        model.predict(pd.DataFrame({"x": [45]}))
    assert model.with_rows(write("x,y\n0.7,25%\n")).predict({"x": 0.7}).tolist() == [0.25]


def test_a_later_label_takes_the_decimal_mark_of_training(model_of, write):
    model = model_of(["1,5", "2,5"], ["1.040,5", "310,5"], task="regress")
    for rows in (pd.DataFrame({"x": [9], "y": ["2.500"]}), write("x;y\n9;2.500\n")):
        assert model.with_rows(rows).predict({"x": 9}).tolist() == [2500]
    assert model.with_rows(write("x,y\n9.5,2.500\n")).predict({"x": 9}).tolist() == [2.5]


def test_a_label_in_mixed_units_is_no_number(model_of):
    with pytest.raises(ValueError, match="regression predicts a number"):
        model_of([1, 2, 3, 4], ["1 kg", "200 g", "2 kg", "300 g"], task="regress")


def test_categories_match_in_any_typography_that_can_mean_only_one(model_of):
    model = model_of(["Val-d'Oise", "Hérault", "pêche", "péché", "b'high'"])
    typed = ["Val–d\u2019Oise", "HERAULT", "PÊCHE", "high", "peche"]
    found = model.decide([{"x": each} for each in typed])
    assert found.label[:4].tolist() == ["c0", "c1", "c2", "c4"]
    assert (found.distances[:, 0] == 0).tolist() == [True] * 4 + [False]


def test_labels_match_in_any_typography_that_can_mean_only_one(model_of):
    model = model_of([1, 2, 3], ["Val-d'Oise", "Hérault", "pêche"])
    added = pd.DataFrame({"x": [4, 5, 6], "y": ["Val-d\u2019Oise", "Herault", "péché"]})
    assert set(model.with_rows(added).classes) == {*model.classes, "péché"}


def test_words_match_without_their_accents(model_of):
    model = model_of(["l\u2019écran est cassé", "le colis est perdu"], text=["x"])
    found = model.decide(["l'ecran est casse"])
    assert found.label.tolist() == ["c0"]
    np.testing.assert_allclose(found.distances, 0, atol=1e-6)


def test_a_model_keeps_the_range_of_deep_images(tmp_path):
    for name, level in (("dim", 40), ("dimmer", 37), ("bright", 4000)):
        (tmp_path / "set" / name).mkdir(parents=True)
        for at in range(2):
            picture = Image.fromarray(np.full((4, 4), level + at, np.uint16))
            picture.save(tmp_path / "set" / name / f"{at}.tiff")
    tonari.train(tmp_path / "set", **PLAIN).save(tmp_path / "model")
    model = tonari.load(tmp_path / "model")
    for name in ("dim", "dimmer"):
        assert model.predict(tmp_path / "set" / name).tolist() == [name] * 2
    assert model.predict(np.full((1, 4, 4), 37, np.uint16)).tolist() == ["dimmer"]

"""The workflow on real files, against published and independently computed values."""

import numpy as np
import pytest
from commands import error_of, result_of

import tonari


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        ("tables/heart_scale", [], 0.75),
        ("tables/labor.arff", [], 0.8),
        ("tables/vote.arff", [], 0.85),
        ("tables/penguins_raw.csv", ["--label", "species"], 0.95),
        ("tables/winequality-red.csv", [], 0.6),
        ("adult/adult.data.gz", [], 0.83),
        ("pendigits/pendigits.tra", [], 0.98),
        ("ripley/synth.tr", [], 0.8),
        ("esl-mixture.npz", [], 0.7),
    ],
)
def test_every_table_evaluates(data_folder, name, options, least):
    assert result_of("evaluate", data_folder / name, *options)["accuracy"] >= least


@pytest.mark.slow
def test_penguins_over_twenty_seeds(data_folder):
    path = data_folder / "tables/penguins.csv"
    assert np.mean([tonari.evaluate(path, "species", seed=s).accuracy for s in range(20)]) >= 0.97


@pytest.mark.parametrize(
    ("train", "test", "correct"),
    [
        ("optdigits/optdigits.tra", "optdigits/optdigits.tes", 1761),
        ("pendigits/pendigits.tra", "pendigits/pendigits.tes", 3419),
        ("ripley/synth.tr", "ripley/synth.te", 850),
    ],
)
def test_published_nearest_neighbour_results(data_folder, train, test, correct):
    files = data_folder / train, "--test", data_folder / test
    assert result_of("evaluate", *files, "-k", 1, "--scale", "none")["n_correct"] == correct


@pytest.mark.slow
def test_mnist(data_folder):
    plain = result_of("evaluate", data_folder / "mnist", "-k", 1)
    assert (plain["n_train"], plain["n_test"], plain["n_correct"]) == (60_000, 10_000, 9691)
    assert result_of("evaluate", data_folder / "mnist", "--deskew")["error"] <= 0.017


def test_adults_test_labels_end_in_a_full_stop(data_folder):
    train, test = (data_folder / f"adult/adult.{part}.gz" for part in ("data", "test"))
    message = error_of("evaluate", train, "--test", test, "-k", 1, "--scale", "standard")
    assert "'<=50K.', '>50K.'; the training labels are '<=50K', '>50K'" in message


@pytest.mark.slow
def test_skin_is_mostly_copies(data_folder):
    (warning,) = result_of("evaluate", data_folder / "skin.npz", "-k", 1)["warnings"]
    assert "85% of the test rows duplicate" in warning


@pytest.mark.slow
def test_out_of_scope_intents(data_folder):
    flags = "--reject-distance 0.5217 --metric cosine --scale none --weights uniform -k 10"
    path = data_folder / "clinc150-minilm.npz"
    result = result_of("evaluate", path, "--unknown-label", "oos", *flags.split())
    assert (result["n_test"], result["n_correct_without_rejecting"]) == (4500, 4046)
    assert result["unknown"] == {
        "label": "oos",
        "rows": 1000,
        "rejected": 572,
        "false_rejections": 66,
    }

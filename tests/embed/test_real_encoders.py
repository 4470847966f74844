"""Two public encoders, which are downloaded. `python -m benchmarks.documents` has the full sets."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import tonari

pytestmark = pytest.mark.slow


def test_minilm_gives_the_neighbors_of_the_published_vectors(data_folder):
    texts, some = pd.read_csv(data_folder / "clinc150/train.csv.gz"), np.arange(0, 2000, 20)
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    model = tonari.train(texts.iloc[some], embed=encoder, k=5, scale="none")
    with np.load(data_folder / "clinc150-minilm.npz") as arrays:
        expected = tonari.Index(arrays["X"][some], "cosine").query(arrays["X"][some[:9] + 1], 5)[0]
    np.testing.assert_allclose(
        model.decide(texts.text[some[:9] + 1]).distances, expected, atol=2e-3
    )


def test_dinov2_tells_ships_from_horses_by_three_photos_each(data_folder, tmp_path):
    with zipfile.ZipFile(data_folder / "cifar10-sample.zip") as archive:
        for folder in ("train/ship", "train/horse", "test/ship", "test/horse"):
            archive.extractall(tmp_path / "a", [n for n in archive.namelist() if folder in n][:3])
    assert tonari.evaluate(tmp_path / "a", embed="facebook/dinov2-small", k=1).accuracy == 1

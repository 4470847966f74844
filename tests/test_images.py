import numpy as np
import pytest
from scipy import ndimage
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import tonari
from tonari.images import Denoise, Deskew


def stroke(lean, shift=0):
    y, x = np.mgrid[:21, :21] - 10.0
    return np.exp(-((x - lean * y - shift) ** 2) / 3 - y**2 / 20)


@pytest.mark.parametrize(("lean", "shift"), [(0, 0), (0.5, 0), (-0.4, 2.5)])
def test_a_leaning_stroke_comes_out_upright_and_centred(lean, shift):
    found = Deskew().fit_transform(stroke(lean, shift)[None])[0]
    np.testing.assert_allclose(found, stroke(0), atol=0.09)


def test_deskewing_is_the_affine_map_of_the_moments(rng):
    image = np.pad(rng.random((7, 9)) * np.tri(7, 9), 5)
    places = np.indices(image.shape).reshape(2, -1)
    centre, spread = ndimage.center_of_mass(image), np.cov(places, aweights=image.ravel())
    shear = np.array([[1, 0], [spread[0, 1] / spread[0, 0], 1]])
    offset = centre - shear @ (np.subtract(image.shape, 1) / 2)
    expected = ndimage.affine_transform(image, shear, offset, order=1, mode="grid-constant")
    np.testing.assert_allclose(Deskew().fit_transform(image[None])[0], expected, atol=1e-5)


def test_ink_may_be_dark_or_coloured():
    light = Deskew().fit_transform(stroke(0.5)[None])
    np.testing.assert_allclose(Deskew().fit_transform(1 - stroke(0.5)[None]), 1 - light, atol=1e-4)
    coloured = Deskew().fit_transform(stroke(0.5)[None, ..., None] * [1, 0.5, 0])
    np.testing.assert_allclose(coloured, light[..., None] * [1, 0.5, 0], atol=1e-5)


@pytest.mark.parametrize("step", [Deskew(), Denoise()], ids=repr)
def test_blank_images_stay_and_neighbours_in_a_batch_do_not_matter(step, rng):
    X = np.vstack([np.full(64, 7.0), rng.random((5, 64))])
    whole = clone(step).fit_transform(X)
    np.testing.assert_allclose(whole[0], 7)
    np.testing.assert_array_equal(whole[3:4], clone(step).fit_transform(X[3:4]))


def test_denoising_helps_on_noisy_digits():
    digits, knn = tonari.datasets.noisy_digits(1.5), tonari.KNeighborsClassifier(1)
    plain = np.mean(knn.fit(digits.X, digits.y).predict(None) != digits.y)
    pipeline = make_pipeline(Denoise(), knn).fit(digits.X, digits.y)
    assert np.mean(pipeline[-1].predict(None) != digits.y) < 0.7 * plain


def test_rows_that_are_no_images_are_refused():
    with pytest.raises(ValueError, match="Rows of 12 values"):
        Deskew().fit(np.ones((2, 12)))
    assert Deskew((3, 4)).fit_transform(np.ones((2, 12))).shape == (2, 12)

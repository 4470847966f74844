"""The pad of the Digits view."""

import numpy as np
import pytest

from benchmarks import drawn_digits
from tonari.explorer.drawn_digit import rendered

SEVEN = [np.array([[0.0, 0], [60, 0], [25, 100]])]


def test_size_place_and_slant_do_not_matter():
    changed = [0.3 * (stroke + np.outer(stroke[:, 1], [0.3, 0])) + 40 for stroke in SEVEN]
    np.testing.assert_allclose(rendered(changed), rendered(SEVEN), atol=0.1)


@pytest.mark.parametrize("points", [[[5, 5]], [[5, 5], [5, 5]], [[0, 5], [90, 5]]])
def test_a_dot_or_a_dash_is_drawn_too(points):
    assert 0 < rendered([np.array(points, float)]).mean() < 0.3


def test_other_peoples_strokes_are_known(pendigits):
    written = list(drawn_digits.pendigits(pendigits[0][-200:], pendigits[1][-200:]))
    assert drawn_digits.accuracy(written, 10) > 0.8

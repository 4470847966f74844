"""The trial by which a projection's width is chosen."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tonari._utils.workers import Workers
from tonari.search.costs import TRIAL_QUERIES
from tonari.search.quantized.components import _surviving_fractions


@pytest.mark.parametrize(("rows", "queries"), [(8, 4), (700, TRIAL_QUERIES)])
def test_the_fraction_that_survives_each_width(rows, queries, rng):
    trial = (rng.normal(size=(rows, 20)) * 1000 / np.arange(1, 21) ** 0.5).astype(np.float32)
    counts, margin = np.array([1, 7, 19]), 5.0
    limits = cdist(trial[:queries], trial[queries:]).min(axis=1, keepdims=True) + margin
    expected = []
    for count in counts:
        points = np.column_stack([trial[:, :count], np.linalg.norm(trial[:, count:], axis=1)])
        expected.append(np.mean(cdist(points[:queries], points[queries:]) <= limits))
    found = _surviving_fractions(trial, np.eye(20)[:19], counts, margin, Workers(1))
    np.testing.assert_allclose(found, expected, atol=2e-4)

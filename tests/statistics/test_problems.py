import numpy as np
import pytest
from scipy import stats

from tonari import KNeighborsClassifier, datasets
from tonari.datasets import Problem

MEANS = [[0, 0], [2, 1], [-1, 2], [1, -1]]
COVARIANCES = [np.eye(2), [[2, 0.9], [0.9, 0.5]], np.diag([0.2, 3]), 0.5 * np.eye(2)]


@pytest.fixture
def uneven():
    options = {"priors": [5, 3, 2], "weights": [1, 7, 3, 1], "label_noise": 0.1}
    return Problem(MEANS, [0, 1, 0, 2], covariances=COVARIANCES, noise_columns=1, **options)


def test_the_posterior_is_bayes_rule(uneven, rng):
    X = rng.normal(0, 2, (50, 3))
    a, b, c, d = (
        stats.multivariate_normal(*component).pdf(X[:, :2])
        for component in zip(MEANS, COVARIANCES, strict=True)
    )
    joint = np.column_stack([5 * (a + 3 * c) / 4, 3 * b, 2 * d])
    clean = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(uneven.posterior(X), 0.9 * clean + 0.05 * (1 - clean))
    assert uneven.posterior([[1e6, -1e6, 0]]).sum() == pytest.approx(1)


def test_samples_follow_the_posterior(uneven):
    X, y = uneven.sample(100_000, 0)
    assert np.bincount(y) / len(y) == pytest.approx([0.475, 0.305, 0.22], abs=0.005)
    assert np.mean(uneven.predict(X) != y) == pytest.approx(uneven.bayes_error(), abs=0.005)
    assert uneven.generalisation_error(uneven) == pytest.approx(uneven.bayes_error(), abs=0.002)
    np.testing.assert_array_equal(uneven.sample(100_000, 0)[0], X)


@pytest.mark.parametrize(("columns", "tolerance"), [(1, 1e-4), (2, 1e-4), (5, 1e-4), (40, 1e-3)])
def test_bayes_errors_match_the_closed_form(columns, tolerance):
    gap, prior = 2.0, 0.8
    means = np.outer([0, gap], np.ones(columns) / columns**0.5)
    cut = gap / 2 + np.log(prior / (1 - prior)) / gap
    expected = prior * stats.norm.sf(cut) + (1 - prior) * stats.norm.cdf(cut - gap)
    found = Problem(means, priors=[prior, 1 - prior]).bayes_error()
    assert found == pytest.approx(expected, abs=tolerance)


def test_the_two_gaussians_have_the_reference_error():
    for problem in (datasets.two_gaussians(200), datasets.problem("two-gaussians")):
        assert problem.bayes_error() == pytest.approx(0.1587, abs=1e-4)


@pytest.mark.parametrize("name", datasets.NAMES)
def test_named_problems_fit_their_bounds_and_get_harder_with_overlap(name):
    problem = datasets.problem(name)
    X, (left, right, bottom, top) = problem.sample(2000, 0)[0], problem.bounds
    assert np.mean(((left, bottom) < X) & ((right, top) > X)) > 0.99
    assert 0.02 < problem.bayes_error() < datasets.problem(name, overlap=1.5).bayes_error()


def test_fresh_draws_are_never_the_training_rows_and_rejects_are_no_errors():
    problem = datasets.two_gaussians()
    model = KNeighborsClassifier(1, reject_distance=1e-12).fit(*problem.sample(20_000, 0))
    assert problem.reject_rate(model, 20_000, 0) == 1
    model.set_params(n_neighbors=2, reject_distance=None, ties="reject", reject_label="?")
    assert problem.generalisation_error(model, 20_000) == pytest.approx(0.1124, abs=0.007)
    assert problem.reject_rate(model, 20_000) == pytest.approx(0.2248, abs=0.015)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Problem([1, 2]), r"means has shape \(2,\)"),
        (lambda: Problem([[0], [np.nan]]), "means contains NaN"),
        (lambda: Problem([[0], [1]], [0, 2]), r"classes is \[0, 2\]"),
        (lambda: Problem([[0]]), "at least two classes"),
        (lambda: Problem([[0], [1]], priors=[1, 0]), r"priors is \[1, 0\]"),
        (lambda: Problem([[0], [1]], covariances=[1, 2, 3]), r"covariances has shape \(3,\)"),
        (lambda: Problem([[0], [1]], covariances=-1), "variances above 0"),
        (lambda: Problem(MEANS, covariances=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Problem(MEANS, label_noise=10), "label_noise is 10"),
        (lambda: Problem(MEANS).sample(0), "rows is 0"),
        (lambda: Problem(MEANS).posterior([[0]]), "X has 1 columns; this problem has 2"),
        (lambda: datasets.two_gaussians(-1), "noise_columns is -1"),
        (lambda: datasets.problem("moon"), "name is 'moon'; use one of two-gaussians"),
        (lambda: datasets.problem("moons", overlap=0), "overlap is 0"),
        (
            lambda: Problem(MEANS).generalisation_error(
                KNeighborsClassifier(1).fit(MEANS, list("abcd"))
            ),
            "knows the class 'a'",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()

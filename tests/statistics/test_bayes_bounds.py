import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist

from benchmarks import known_problems
from tonari import bayes_bounds, datasets
from tonari.statistics.bayes.bracket import cover_hart

TRUTH = 0.1587


def test_the_two_gaussian_reference_table():
    found = bayes_bounds(*datasets.two_gaussians().sample(200_000, 0))
    errors = [0.2248, 0.1124, 0.1915, 0.1322, 0.1802, 0.1402]
    assert found.errors[:6] == pytest.approx(errors, abs=0.005)
    assert found.reject_rate[:6] == pytest.approx([0, 0.2248, 0, 0.1187, 0, 0.0800], abs=0.005)
    assert found.lower <= TRUTH <= found.upper <= found.lower + 0.03
    assert 10 <= found.ks[-1] <= 30
    assert found.warnings == []


def test_it_warns_in_many_dimensions_and_not_in_one():
    noisy = bayes_bounds(*datasets.two_gaussians(200).sample(2000, 0), spaces="given")
    assert noisy.lower > TRUTH  # which is what the warning is for
    assert len(noisy.warnings) == 1
    assert f"nearest row is typically {noisy.distance_ratio:.0%} as far" in noisy.warnings[0]
    plain = bayes_bounds(*datasets.two_gaussians().sample(20_000, 0))
    assert plain.warnings == []
    assert plain.lower <= TRUTH <= plain.upper


@pytest.mark.parametrize("name", datasets.NAMES)
def test_the_bracket_holds_and_narrows_with_more_rows(name):
    problem = datasets.problem(name)
    few, many = (bayes_bounds(*problem.sample(rows, 0)) for rows in (300, 10_000))
    for found in (few, many):
        assert found.lower <= problem.bayes_error() <= found.upper
    assert many.upper - many.lower < (few.upper - few.lower) / 2


def test_more_confidence_widens_it():
    X, y = datasets.two_gaussians().sample(2000, 0)
    loose, sure = (bayes_bounds(X, y, confidence=level) for level in (0.5, 0.999))
    assert sure.lower < loose.lower < loose.upper < sure.upper


def test_many_classes_use_cover_and_harts_bound():
    assert cover_hart(2 * 0.1 * 0.9, 2) == pytest.approx(0.1)
    assert cover_hart(0.1 * (2 - 10 / 9 * 0.1), 10) == pytest.approx(0.1)
    assert cover_hart(1.0, 4) == 0.75
    found = bayes_bounds(*datasets.problem("three-classes").sample(20_000, 0))
    assert 0 < cover_hart(found.errors[0], 3) - found.lower < 0.01


def test_separable_and_hopeless_labels(rng):
    X = rng.random((4000, 2))
    apart = bayes_bounds(X + 9 * (X[:, :1] > 0.5), X[:, 0] > 0.5)
    assert apart.lower == 0 < apart.upper < 0.005
    hopeless = bayes_bounds(X, rng.permutation(4000) % 2)
    assert 0.3 < hopeless.lower < hopeless.upper == 0.5
    tiny = bayes_bounds([[0], [1]], ["a", "b"])
    assert tiny.lower < tiny.upper == 0.5


def test_tied_distances_in_rows_sorted_by_class_favour_no_class(rng):
    X = rng.integers(0, 20, (6000, 1))
    y = (rng.random(6000) < 0.9).astype(int)
    order = np.argsort(y, kind="stable")
    found = bayes_bounds(X[order], y[order])
    assert found.lower <= 0.1 <= found.upper
    assert found.errors[-1] < 0.15


def test_copies_are_warned_of_and_groups_undo_them():
    X, y = datasets.two_gaussians().sample(2000, 0)
    X, y, groups = np.repeat(X, 2, axis=0), np.repeat(y, 2), np.arange(4000) // 2
    leaky = bayes_bounds(X, y)
    assert leaky.upper < TRUTH
    assert any("100% of the rows are at distance 0" in text for text in leaky.warnings)
    apart = bayes_bounds(X, y, groups=groups)
    assert apart.warnings == []
    assert apart.errors[0] == pytest.approx(0.2248, abs=0.03)


def test_duplicates_that_chance_explains_are_no_warning_and_no_miss():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 2, (3000, 2))
        found = bayes_bounds(X, rng.random(3000) < np.where(X[:, 0], 0.75, 0.15))
        assert found.lower <= 0.2 <= found.upper
        assert found.warnings == []


def test_a_shift_of_low_variance_is_found(rng):
    X, y, truth, _ = known_problems.low_variance_shift(rng, 30, 2000, shift=1.96)
    assert truth == pytest.approx(0.025, abs=1e-4)
    assert bayes_bounds(X, y, spaces="given").lower > 0.2
    found = bayes_bounds(X, y, spaces="linear")
    assert 0 < found.lower <= truth <= found.upper < 0.06
    assert found.space == "discriminant"


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_one_huge_noise_column_hides_nothing(form, rng):
    y = rng.integers(0, 2, 2000)
    X = rng.normal(size=(2000, 2)) * [1, 10_000] + np.outer(y, [6.18, 0])
    found, textbook = (bayes_bounds(form(X), y, spaces=each) for each in ("auto", "given"))
    assert found.lower <= 0.001 <= found.upper < 0.02 < textbook.lower
    assert found.warnings == []
    assert found.errors.tolist() == textbook.errors.tolist()


@pytest.mark.slow
def test_a_learned_space_finds_curved_classes_among_noise():
    problem = datasets.problem("moons", noise_columns=20)
    X, y = problem.sample(1000, 0)
    linear, found = (bayes_bounds(X, y, spaces=each) for each in ("linear", "auto"))
    assert found.lower <= problem.bayes_error() <= found.upper < linear.upper
    assert found.space == "learned"


@pytest.mark.parametrize("spaces", ["linear", pytest.param("all", marks=pytest.mark.slow)])
@pytest.mark.parametrize("group_size", [1, 3])
def test_no_space_finds_a_pattern_in_random_labels(spaces, group_size, rng):
    groups = np.arange(300) // group_size
    X = rng.normal(size=(300, 60))[groups] + 0.01 * rng.normal(size=(300, 60))
    assert bayes_bounds(X, groups % 2, groups=groups, spaces=spaces).upper == 0.5


def test_forty_patients_count_as_forty():
    groups, widths = np.arange(800) // 20, []
    for seed in range(20):
        X, y = datasets.two_gaussians().sample(40, seed)
        noise = 1e-3 * np.random.default_rng(seed).normal(size=(800, 1))
        found = bayes_bounds(X[groups] + noise, y[groups], groups=groups)
        assert found.lower <= TRUTH <= found.upper
        widths.append(found.upper - found.lower)
    assert np.median(widths) > 0.3


def test_an_error_that_is_still_falling_is_warned_of(rng):
    X = rng.random((1000, 2))
    y = np.floor(30 * X.sum(axis=1)) % 2  # fine stripes, with no noise
    found = bayes_bounds(X, y, spaces="given")
    assert found.lower > 0
    assert "still falling with more rows" in found.warnings[0]


def test_useless_neighbors_are_warned_of_only_where_rows_are_sparse(rng):
    y = rng.integers(2, size=2000)
    assert not bayes_bounds(rng.random((2000, 1)), y, spaces="given").warnings
    clumps = rng.random((2000, 3)) + 1e6 * rng.random((400, 3)).repeat(5, axis=0)
    for X in (rng.random((2000, 3)), clumps):
        assert "says little more" in bayes_bounds(X, y, spaces="given").warnings[0]


@pytest.mark.slow
def test_few_misses_are_silent_and_few_easy_problems_are_warned_of(rng):
    results = []
    for draw in [*known_problems.FAMILIES.values()] * 12:
        trial = draw(rng)
        found = bayes_bounds(trial.X, trial.y, groups=trial.groups, spaces="linear")
        results.append((found.lower <= trial.truth <= found.upper, found.warnings, trial.is_easy))
    assert np.mean([not holds and not warnings for holds, warnings, _ in results]) <= 0.03
    assert np.mean([bool(warnings) for _, warnings, is_easy in results if is_easy]) <= 0.2


@pytest.mark.parametrize("rows", [2, 3, 7, 12])
def test_few_rows_and_useless_columns_give_a_bracket(rows, rng):
    X, y = rng.normal(size=(rows, 2)), np.arange(rows) % 2
    for table in (X, np.zeros_like(X), X[:, [0, 0]], X * [1e-140, 1e140]):
        for groups in (None, np.arange(rows) * 2 // rows):
            found = bayes_bounds(table, y, groups=groups)
            assert 0 <= found.lower <= found.upper == 0.5


def test_tiny_classes_are_warned_of(rng):
    found = bayes_bounds(rng.random((300, 1)), np.arange(300) // 2)
    assert any("100% of the rows are in classes of fewer than 5" in t for t in found.warnings)


def test_every_form_of_one_distance_gives_one_result():
    X, y = datasets.problem("moons", noise_columns=3).sample(400, 0)
    expected = bayes_bounds(X, y, spaces="given")
    for found in (
        bayes_bounds(X, y, "sqeuclidean", spaces="given"),
        bayes_bounds(cdist(X, X), y, "precomputed"),
        bayes_bounds(scipy.sparse.csr_array(X), y, spaces="given"),
    ):
        assert (found.lower, found.upper) == (expected.lower, expected.upper)
        assert found.distance_ratio == pytest.approx(expected.distance_ratio)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "confidence is 95"),
        ({"spaces": "best"}, "spaces is 'best'; use one of auto, given"),
        ({"groups": list("aaa")}, "groups has one group"),
        ({"groups": [1, 2]}, "give one group a row"),
        ({"y": [1, 1, 1]}, "y has one class, 1"),
        ({"y": [[0, 1]] * 3}, "one label a row"),
        ({"X": [[0], [1], [np.nan]]}, "NaN at row 2"),
        ({"X": scipy.sparse.eye(3, format="csr"), "metric": "precomputed"}, "sparse graph"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        bayes_bounds(**{"X": [[0], [1], [2]], "y": [0, 1, 1]} | options)

"""`--distance`: when a distance is learned, how it is judged, and that it works everywhere."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from commands import error_of, result_of, run
from samples import blobs, loans, two_of_many

import tonari
from tonari.audit.suspect_labels import audit_labels
from tonari.evaluation import error_curves
from tonari.training import features, spaces

ROWS, NEW = two_of_many(), two_of_many(500, seed=1)


@pytest.fixture(scope="module")
def evaluation():
    return tonari.evaluate(ROWS, test=NEW, compare="trees")


@pytest.fixture
def learning(monkeypatch):
    """The arguments of every call of the learner."""
    calls, learn = [], spaces.learn
    monkeypatch.setattr(spaces, "learn", lambda *a, **k: calls.append((a, k)) or learn(*a, **k))
    return calls


@pytest.mark.slow
def test_auto_finds_the_two_columns_that_tell(evaluation):
    trial = evaluation.distance_trial
    assert evaluation.distance == "learned"
    assert evaluation.accuracy > 0.9 > 0.75 > trial["plain"]["score"]
    assert trial["learned"]["score"] == pytest.approx(evaluation.accuracy, abs=0.06)
    assert set(list(evaluation.column_importance)[:2]) == {"x0", "x1"}
    assert sum(evaluation.column_importance.values()) == pytest.approx(1)
    assert [row["model"] for row in evaluation.comparison] == [
        "k-NN",
        "random forest",
        "boosted trees",
    ]
    assert min(row["accuracy"] for row in evaluation.comparison) > 0.6


def test_auto_keeps_the_plain_distance_where_that_does_as_well():
    X, y = blobs(150, classes=2)
    described = tonari.train(pd.DataFrame(X + 20 * y[:, None]), y).describe()
    assert (described["distance"], described["column_importance"]) == ("plain", None)
    assert described["distance_trial"]["learned"]["score"] == 1


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard"},
        {"metric": "euclidean"},
        {"pca": 3},
        {"reject_distance": 9},
        {"distance": "plain"},
    ],
    ids=str,
)
def test_an_option_that_names_a_space_keeps_its_meaning(options, learning):
    assert tonari.train(ROWS[:100], **options).describe()["distance"] == "plain"
    assert not learning


def test_arrays_and_images_learn_on_request_alone(learning, monkeypatch):
    X, y = blobs(90, columns=16)
    for rows in (X, X.reshape(-1, 4, 4)):
        assert tonari.train(rows, y).describe()["distance"] == "plain"
    assert not learning
    monkeypatch.setattr(features, "MAX_DENSIFIED", 0)
    for rows in (X, X.reshape(-1, 4, 4), scipy.sparse.csr_matrix(X)):
        model = tonari.train(rows, y, distance="learned")
        assert model.describe()["distance"] == "learned"
        assert [each.prediction for each in model.explain(rows[:3])] == y[:3].tolist()


@pytest.mark.parametrize("flags", ["--pca 2", "--scale range", "--metric cosine"])
def test_an_option_that_a_learned_distance_cannot_honour_is_refused(flags):
    message = error_of("evaluate", "digits", "--distance", "learned", *flags.split())
    assert message.startswith(f"--distance learned cannot honour {flags}")


@pytest.mark.parametrize("distance", ["auto", "learned"])
def test_a_small_table_keeps_the_plain_distance_with_a_notice(distance):
    model = tonari.train(ROWS[:20], distance=distance)
    assert model.describe()["distance"] == "plain"
    assert any("too small to learn" in notice for notice in model.notices)


def test_on_random_labels_confidence_sits_near_chance(rng):
    rows = ROWS[:400].assign(y=rng.choice(["a", "b"], 400))
    model = tonari.train(rows, distance="learned")
    assert model.describe()["validation"]["score"] < 0.6
    assert model.decide(NEW).confidence.mean() < 0.6


def test_no_row_judges_a_map_that_saw_its_group(rng):
    # A patient's rows are nearly alike, and the label is random, so only a leak could score.
    patients = np.repeat(np.arange(60), 5)
    X = rng.standard_normal((60, 8))[patients] + 0.01 * rng.standard_normal((300, 8))
    model = tonari.train(X, rng.integers(2, size=60)[patients], group=patients, distance="learned")
    assert model.describe()["validation"]["score"] < 0.75


@pytest.mark.slow
def test_the_reject_distance_comes_from_rows_that_the_map_never_saw(learning):
    model = tonari.train(two_of_many(1200, 8), distance="learned", reject_rate=0.2)
    (((features, *_), _),) = learning
    assert (len(features), len(model.ids)) == (pytest.approx(900, abs=2), 1200)
    assert model.decide(two_of_many(2000, 8, seed=1)).rejected.mean() == pytest.approx(
        0.2, abs=0.07
    )


@pytest.mark.slow
def test_class_weights_reach_the_learner_and_the_vote(learning):
    rows, new = loans(400), loans(600, seed=1)
    even, tilted = (
        tonari.train(rows, distance="learned", class_weight=weights)
        for weights in (None, {"bad": 6})
    )
    _, loss, _ = learning[1][0]
    np.testing.assert_allclose(loss.factors, np.array([1, 1 / 6])[loss.class_indices], 1e-6)
    assert (tilted.predict(new) == "bad").mean() > (even.predict(new) == "bad").mean() + 0.08


def test_a_row_gets_the_same_bits_alone_or_in_a_batch(evaluation):
    together = evaluation.model.decide(NEW)
    for at in (0, 17, 499):
        alone = evaluation.model.decide(NEW[at : at + 1])
        np.testing.assert_array_equal(alone.distances[0], together.distances[at])
        assert alone.confidence[0] == together.confidence[at]


def test_explanations_show_original_values_and_the_vote_that_decided(evaluation):
    model, rows = evaluation.model, NEW[:20]
    for found, probabilities in zip(model.explain(rows), model.predict_proba(rows), strict=True):
        nearest = found.neighbors[0]
        assert nearest.values == ROWS.drop(columns="y").iloc[nearest.id - 1].to_dict()
        votes = [sum(n.vote for n in found.neighbors if n.label == name) for name in model.classes]
        with_prior = np.multiply(votes, 1 - evaluation.prior) + evaluation.prior / 2
        np.testing.assert_allclose(with_prior, probabilities)
        assert found.prediction == model.classes[np.argmax(votes)]


def test_the_columns_that_differ_most_follow_the_learned_distance(evaluation):
    # The query is furthest from every row along x9, but only x0 and x1 count in the learned space.
    query = ROWS[:1].assign(x0=5.0, x9=9.0)
    (found,) = evaluation.model.explain(query)
    assert found.neighbors[0].differences[0]["column"] in ("x0", "x1")
    (plain,) = tonari.train(ROWS, scale="standard").explain(query)
    assert plain.neighbors[0].differences[0]["column"] == "x9"


def test_a_saved_or_pickled_model_answers_alike_from_plain_arrays(evaluation, tmp_path):
    model, path = evaluation.model, tmp_path / "model"
    model.save(path)
    with np.load(path, allow_pickle=False) as members:
        assert any(name.startswith("encoder.learned.") for name in members)
    for copy in (tonari.load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(vars(copy.decide(NEW)), vars(model.decide(NEW)))
        assert copy.describe()["column_importance"] == evaluation.column_importance


def test_new_rows_leave_the_map_as_it_is(evaluation):
    before = evaluation.model.decide(NEW[:5]).distances
    grown = evaluation.model.with_rows(NEW[5:6].assign(y="third"))
    assert grown.decide(NEW[5:6]).distances[0, 0] == 0
    np.testing.assert_array_equal(grown.decide(NEW[:5]).distances[:, 0], before[:, 0])


def test_editing_and_suspects_find_labels_that_the_map_was_taught():
    is_flipped = np.arange(len(ROWS)) % 15 == 0
    noisy = ROWS.assign(y=np.where(is_flipped ^ (ROWS.y == "same"), "same", "differ"))
    found = tonari.evaluate(
        noisy.iloc[:, [0, 1, 2, 3, 4, -1]], test=NEW, distance="learned", reduce="both"
    )
    assert found.accuracy > 0.85
    assert len(found.model.ids) < len(ROWS) / 3
    assert is_flipped[found.model.ids - 1].sum() < is_flipped.sum() / 4
    assert is_flipped[audit_labels(found.evidence.training).suspects.rows[:30]].mean() > 0.7


def test_the_curves_are_cross_fitted(evaluation):
    curve = error_curves.error_curve_of(evaluation.evidence.training)
    at = curve.ks.tolist().index(evaluation.k)
    assert curve.cv_error[at] == pytest.approx(
        1 - evaluation.distance_trial["learned"]["score"], abs=0.005
    )


@pytest.mark.slow
def test_the_command_and_the_report_say_which_distance_won(tmp_path):
    ROWS.to_csv(table := tmp_path / "rows.csv", index=False)
    printed = run("evaluate", table, "--report", tmp_path / "report.html").stdout
    assert "learned, which beat the plain one on 449 held-out rows: accuracy" in printed
    assert "Relies on x" in " ".join(printed.split())
    page = (tmp_path / "report.html").read_text("utf-8")
    for heading in ("has learnt how much", "Can the confidence be trusted?", "more rows help?"):
        assert heading in page
    assert result_of("train", table, "-o", tmp_path / "model")["distance"] == "learned"


@pytest.mark.slow
def test_the_learning_curve_learns_the_distance_anew_at_each_size(evaluation):
    curve = error_curves.learning_curve_of(evaluation.evidence.training)
    assert curve.sizes.tolist() == [75, 150, 300, 600]
    assert curve.cv_error[0] > curve.cv_error[-1] + 0.1

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, loans, patients
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, LeaveOneOut

import tonari
from tonari.selection.split_plan import split_plan
from tonari.training import features

LOANS = loans()


def said(found):
    return " ".join([*found.notices, *found.warnings])


@pytest.mark.slow
def test_the_figures_are_scikit_learns_for_the_models_predictions():
    test = loans(150, seed=1)
    for scoring in ("roc-auc", "log-loss"):
        found = tonari.evaluate(LOANS, test=test, scoring=scoring)
        truth, predicted = test["outcome"], found.model.predict(test)
        shares = found.model.predict_proba(test)
        expected = {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced-accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "macro-f1": metrics.f1_score(truth, predicted, average="macro"),
            "roc-auc": metrics.roc_auc_score(truth, shares[:, 1]),
            "log-loss": metrics.log_loss(truth, shares),
        }
        expected["average-precision"] = metrics.average_precision_score(
            truth == found.positive, shares[:, found.classes.index(found.positive)]
        )
        assert {name: found.scores[name] for name in expected} == pytest.approx(expected)
        assert scoring in found.scores
    assert found.confusion == metrics.confusion_matrix(truth, predicted).tolist()
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, predicted)
    assert [row["precision"] for row in found.per_class] == pytest.approx(precision)
    assert [row["recall"] for row in found.per_class] == pytest.approx(recall)
    wilson = binomtest(found.n_correct, 150).proportion_ci(method="wilson")
    assert found.accuracy_interval == pytest.approx([wilson.low, wilson.high])
    assert (found.baseline_label, found.baseline) == ("good", np.mean(truth == "good"))
    json.dumps(found.to_dict(), allow_nan=False)


def test_k_and_the_weighting_are_the_best_by_leave_one_out():
    X, y = blobs(40, 2)
    model = tonari.train(X, y, scale="none")
    grid = {"n_neighbors": [1, 2, 3, 5, 9, 15], "weights": ["uniform", "distance"]}
    search = GridSearchCV(tonari.KNeighborsClassifier(), grid, cv=LeaveOneOut()).fit(X, y)
    chosen = model.describe()
    own = tonari.KNeighborsClassifier(chosen["k"], weights=chosen["weights"]).fit(X, y)
    assert chosen["validation"]["score"] == np.mean(own.predict(None) == y) >= search.best_score_


def test_scaling_is_chosen_by_what_it_does():
    X, y = blobs(200)
    assert tonari.train(X * [1, 1, 1, 1e4], y).describe()["scale"] == "standard"
    faint_noise = 0.01 * np.random.default_rng(0).standard_normal((200, 60))
    assert tonari.train(np.hstack([X, faint_noise]), y).describe()["scale"] == "none"


def test_nothing_is_learnt_from_test_rows():
    test = loans(60, seed=1)
    odd = test.assign(income=test["income"] * 1e3, home="boat", debt=np.nan)
    options = {"reject_rate": 0.1, "reduce": "edit", "pca": 3}
    usual, unusual = (tonari.evaluate(LOANS, test=rows, **options).model for rows in (test, odd))
    np.testing.assert_array_equal(usual.decide(test).distances, unusual.decide(test).distances)
    assert usual.describe() == unusual.describe()


@pytest.mark.slow
def test_the_seed_settles_the_split():
    first, again, other = (tonari.evaluate(LOANS, seed=seed).model.ids for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@given(
    st.lists(st.integers(0, 4), min_size=20, max_size=80),
    st.sampled_from([None, 3, 7, 15]),
    st.integers(0, 99),
)
def test_a_split_keeps_classes_in_training_and_groups_together(classes, group_count, seed):
    classes = np.unique(classes, return_inverse=True)[1]
    groups = group_count and np.arange(len(classes)) % group_count
    _, is_test = split_plan(classes, groups, seed).hold_out(0.25)
    assert 0 < is_test.sum() < len(classes)
    if group_count:
        assert not set(groups[is_test]) & set(groups[~is_test])
    else:
        assert set(classes[~is_test]) == set(classes)
        tested = np.bincount(classes, is_test)
        assert np.abs(tested - np.bincount(classes) / 4).max() <= 0.75


def test_groups_stay_on_one_side_of_the_test_of_tuning_and_of_the_threshold():
    frame = patients()
    naive = tonari.evaluate(frame, drop="patient", reject_rate=0.1)
    honest = tonari.evaluate(frame, group="Patient", reject_rate=0.1)
    assert naive.n_correct_without_rejecting == naive.n_test
    assert honest.n_correct_without_rejecting < 0.8 * honest.n_test
    assert honest.dropped_columns == {"patient": "the group"}
    assert honest.model.describe()["validation"]["score"] < 0.8
    assert honest.reject_distance > 20 * naive.reject_distance
    assert honest.bayes["upper"] > 0.3 > naive.bayes["upper"]
    assert np.ptp(honest.accuracy_interval) > 0.4
    assert "better than the baseline" in said(honest)


def test_groups_that_a_test_file_shares_are_a_leak():
    frame = patients()
    assert "also have training rows" in said(
        tonari.evaluate(frame[::2], test=frame[1::2], group="patient")
    )


def test_a_rare_class_gets_advice_that_helps():
    X, y = tonari.datasets.problem("imbalanced", overlap=1.5).sample(2000, 0)
    plain = tonari.evaluate(X, y)
    assert "Poor recall" in said(plain)
    assert "Try --costs to say what a miss costs, as in '1:0=5,0:1=1'." in said(plain)
    advised = tonari.evaluate(X, y, costs="1:0=5,0:1=1")
    assert advised.per_class[1]["recall"] > plain.per_class[1]["recall"] + 0.2
    weighted = tonari.evaluate(X, y, class_weight="balanced")
    assert weighted.scores["balanced-accuracy"] > plain.scores["balanced-accuracy"] + 0.08
    assert weighted.warnings == []
    costly = tonari.evaluate(X, y, class_weight="1=20")
    assert costly.per_class[1]["recall"] > 0.7 > 0.3 > plain.per_class[1]["recall"]
    (right, _), (_, found) = costly.confusion
    weight = np.dot(np.sum(costly.confusion, axis=1), [1, 20])
    assert costly.scores["weighted-accuracy"] == pytest.approx((right + 20 * found) / weight)
    undone = tonari.evaluate(X, y, class_weight="balanced", scoring="accuracy")
    assert "Try --scoring balanced-accuracy." in said(undone)


@pytest.mark.parametrize(
    ("leak", "message"),
    [
        (lambda good, rng: np.where(good, rng.integers(16, size=240), np.nan), "'boat' is missing"),
        (lambda good, rng: good + 0.2 * rng.random(240), "by column 'boat' alone"),
        (lambda good, rng: np.where(good, rng.choice(["a", "b"], 240), "c"), "by column 'boat'"),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(leak, message, rng):
    frame = LOANS.assign(boat=leak(LOANS["outcome"] == "good", rng))
    assert message in said(tonari.evaluate(frame, "outcome"))
    assert message in said(tonari.train(frame, "outcome"))


@pytest.mark.slow
def test_copies_across_the_split_are_a_leak_and_plain_rows_are_not():
    assert tonari.evaluate(loans(600)).warnings == []
    copied = pd.concat([LOANS.drop(columns="customer")] * 4)
    assert "duplicate a training row" in said(tonari.evaluate(copied))


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_the_reject_rate_is_reached_and_the_shares_add_up(rate):
    found = tonari.evaluate(*blobs(4000), reject_rate=rate)
    assert found.reject_rate == pytest.approx(rate, abs=0.035)
    assert found.accuracy + found.error + found.reject_rate == pytest.approx(1)
    assert np.sum(found.confusion) == found.n_test - found.n_rejected


def test_a_class_that_the_reject_rule_shuts_out_is_named():
    X, y = blobs(300)
    X[y == 2] *= 10
    assert "most rows of '2'" in said(tonari.evaluate(X, y, reject_distance=2.0))


def test_out_of_scope_rows_are_never_trained_on_and_are_counted_apart():
    X, y = blobs(200)
    X, y = np.vstack([X, X[:20] + 50]), [*map(str, y), *["other"] * 20]
    found = tonari.evaluate(X, y, unknown_label="other", reject_distance=2.0)
    assert found.classes == ["0", "1", "2"]
    assert found.unknown == {
        "label": "other",
        "rows": 20,
        "rejected": 20,
        "false_rejections": found.n_rejected,
    }
    assert found.n_train + found.n_test == 200
    assert "No reject rule" in said(tonari.evaluate(X, y, unknown_label="other"))


def test_test_labels_that_no_training_row_has():
    test = loans(40, seed=1)
    test.loc[:4, "outcome"] = "pending"
    found = tonari.evaluate(LOANS, test=test)
    assert (found.unseen_labels, found.n_test) == ({"pending": 5}, 35)
    with pytest.raises(ValueError, match=r"'bad\.', 'good\.'.*'bad', 'good'"):
        tonari.evaluate(LOANS, test=LOANS.assign(outcome=LOANS["outcome"] + "."))


def test_useless_columns_are_dropped_with_their_reasons(rng):
    words = np.array(["late", "paid", "called", "twice", "never", "moved", "home", "again"])
    frame = LOANS.assign(
        bank="ours",
        blank=np.nan,
        serial=np.arange(240) + 1000,
        notes=[" ".join(rng.choice(words, 6)) for _ in range(240)],
        rate=np.arange(240) + 0.5,
        savings=np.sort(rng.choice(10**5, 240, replace=False)),
        price=10**6 + rng.choice(10**6, 240, replace=False),
    )
    found = tonari.evaluate(frame, "outcome", drop="opened")
    assert found.columns == ["income", "debt", "home", "rate", "savings", "price"]
    assert found.dropped_columns == {
        "customer": "ID-like",
        "bank": "constant",
        "blank": "empty",
        "serial": "ID-like",
        "notes": "free text",
        "opened": "named by --drop",
    }
    assert "serial" in tonari.evaluate(frame, "outcome", use=["serial"]).columns


def test_odd_labels_get_a_notice_and_break_nothing():
    frame = LOANS.astype({"outcome": object})
    frame.loc[:5, "outcome"] = [None, "Good", "Good", "None", "None", "fraud"]
    found = tonari.evaluate(frame)
    assert found.classes == ["Good", "None", "bad", "fraud", "good"]
    assert found.n_train + found.n_test == 239
    for part in ("1 row with no label", "letter case", "look like missing", "one row: 'fraud'"):
        assert part in said(found)


@pytest.mark.parametrize(
    ("last", "message"),
    [("income", "looks continuous.*'home', 'outcome'"), ("customer", "looks like an ID")],
)
def test_a_label_that_is_not_classes_is_refused_with_the_likely_ones(last, message):
    with pytest.raises(ValueError, match=message):
        tonari.evaluate(LOANS[[*LOANS.columns.drop(last), last]])


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "whiten"},
        {"scale": "range", "pca": 2},
        {"reduce": "edit"},
        {"reduce": "condense"},
        {"reduce": "both", "reject_rate": 0.02},
        {"metric": "manhattan", "algorithm": "ball_tree", "eps": 0.5},
        {"metric": "cosine", "weights": "softmax"},
        {"ties": "random", "k": 2, "jobs": 1},
        {"ties": "reject", "reject_confidence": 0.5},
    ],
    ids=str,
)
def test_every_option_gives_a_good_model(options, tmp_path):
    X, y = blobs(300)
    found = tonari.evaluate(X, y, **options)
    assert found.accuracy > 0.85
    assert (len(found.model.ids) < found.n_train) == ("reduce" in options)
    found.model.save(tmp_path / "model")
    loaded, own = tonari.load(tmp_path / "model").decide(X), found.model.decide(X)
    np.testing.assert_equal(vars(loaded), vars(own))


@pytest.mark.parametrize("options", [{"scale": "none"}, {"scale": "standard"}, {"pca": 3}], ids=str)
def test_sparse_rows_stay_sparse_and_give_the_dense_result(monkeypatch, tmp_path, options):
    X, y = blobs(100, 12)
    X[X < 1] = 0
    dense = tonari.train(X, y, k=3, **{"scale": "none"} | options)
    monkeypatch.setattr(features, "MAX_DENSIFIED", 0)
    rows = scipy.sparse.csr_matrix(X)
    tonari.train(rows, y, k=3, **{"scale": "none"} | options).save(tmp_path / "model")
    sparse = tonari.load(tmp_path / "model")
    assert scipy.sparse.issparse(sparse._contents.values.numbers)
    np.testing.assert_allclose(sparse.decide(rows).distances, dense.decide(X).distances, atol=1e-6)


def test_the_svms_see_the_same_split():
    X, y = tonari.datasets.problem("ring").sample(600, 0)
    found = tonari.evaluate(X, y, compare="svm")
    ours, linear, rbf = found.comparison
    assert ours["accuracy"] == found.accuracy
    assert {row["n_train"] for row in found.comparison} == {found.n_train}
    assert linear["accuracy"] < 0.7 < rbf["accuracy"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "^k is 0"),
        ({"k": 999}, "use 1 to 180"),
        ({"label": "result"}, "Its columns are: customer, income"),
        ({"drop": "age"}, "drop='age' is not in"),
        ({"scale": "robust"}, "^scale is 'robust'"),
        ({"metric": "near"}, "metric is 'near'"),
        ({"class_weight": "ugly=2"}, "the classes are 'bad', 'good'"),
        ({"class_weight": "bad:2"}, "such as A=5,B=1"),
        ({"reject_rate": 5}, "such as 0.2 for 20%"),
        ({"reject_rate": 0.1, "reject_distance": 1}, "only one of them"),
        ({"reject_label": "bad"}, "also a class"),
        ({"unknown_label": "oos"}, "No test row has"),
        ({"pca": 50}, "^pca is 50"),
        ({"deskew": True}, "are for images"),
        ({"group": "home"}, "takes at least 3"),
        ({"group": "debt"}, "has no value for group="),
        ({"sed": 1}, "Did you mean seed"),
    ],
    ids=str,
)
def test_a_bad_option_gets_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        tonari.evaluate(LOANS, **options)


@pytest.mark.slow
def test_ages_are_refused_and_numbered_classes_get_a_notice():
    X, y = blobs(600, classes=50)
    with pytest.raises(ValueError, match="looks continuous"):
        tonari.train(pd.DataFrame(X).assign(age=y + 18))
    assert "50 different numbers" in said(tonari.train(pd.DataFrame(X).assign(kind=y)))


def test_a_reject_rate_that_ties_put_out_of_reach_gets_a_notice(rng):
    X = rng.integers(4, size=(900, 3))
    assert "cannot be met" in said(tonari.train(X, X[:, 0] > 1, reject_rate=0.1))


def test_only_real_copies_and_real_overlaps_are_leaks():
    X, y = blobs(200)
    assert "duplicate" not in said(tonari.evaluate(X, y, metric="jaccard"))
    frame = patients().assign(ill=np.tile(list("aabbabcc"), 40))
    assert "also have" not in said(tonari.evaluate(frame, group="patient", unknown_label="c"))


def test_frames_as_people_hold_them():
    X, y = blobs(60)
    frame = pd.DataFrame({"vector": list(X), "y": y.astype(object)})
    frame.index = pd.Index([f"row {n}" for n in range(60)], name="key")
    model = tonari.train(frame, id="key", k=1)
    assert model.ids.tolist() == frame.index.tolist()
    assert model.predict(frame).tolist() == model.predict(X).tolist() == y.tolist()

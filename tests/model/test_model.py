import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, loans

import tonari

LOANS, NEW = loans(), loans(30, seed=1)


@pytest.fixture(scope="module")
def model():
    return tonari.train(LOANS, k=7, weights="uniform", scale="standard", id="customer")


def by_hand(frame):
    """The documented features: scaled numbers, a mark for a gap, and a 0 or 1 for each category."""

    def numbers(rows):
        days = (rows["opened"] - pd.Timestamp(0)).dt.days
        return pd.concat([rows["income"], rows["debt"], days], axis=1)

    known = numbers(LOANS)
    scaled = (numbers(frame).fillna(known.median()) - known.mean()) / known.std(ddof=0)
    flags = [frame["debt"].isna(), frame["home"] == "owns", frame["home"] == "rents"]
    return np.column_stack([scaled, *flags]).astype(float)


def test_a_model_is_the_classifier_on_the_documented_features(model):
    plain = tonari.KNeighborsClassifier(7).fit(by_hand(LOANS), LOANS["outcome"])
    rows = NEW.assign(home=["boat", *NEW["home"][1:]])
    found, expected = model.decide(rows), plain.decide(by_hand(rows))
    np.testing.assert_allclose(found.distances, expected.distances)
    assert found.label.tolist() == model.predict(rows).tolist() == expected.label.tolist()
    np.testing.assert_array_equal(model.predict_proba(rows), plain.predict_proba(by_hand(rows)))


def test_rows_may_come_in_any_form(model, tmp_path):
    expected = model.decide(NEW).distances
    NEW.to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    forms = (
        NEW[NEW.columns[::-1]].assign(extra=1).rename(columns=str.upper),
        NEW.assign(home=NEW["home"].str.title().astype("category")),
        NEW.astype({"opened": str, "income": str, "debt": "Float64"}),
        NEW.to_dict("records"),
        tmp_path / "new.csv",
    )
    for rows in forms:
        np.testing.assert_array_equal(model.decide(rows).distances, expected)
    np.testing.assert_array_equal(model.decide(NEW.iloc[3].to_dict()).distances, expected[3:4])
    assert model.predict(NEW[:0]).shape == (0,)
    with pytest.raises(ValueError, match="lacks the training column 'debt'"):
        model.predict(NEW.drop(columns="debt"))


@pytest.mark.slow
@given(st.integers(1, 29), st.sampled_from([{"pca": 3}, {"scale": "whiten"}, {"ties": "random"}]))
def test_a_rows_answer_does_not_depend_on_its_batch(cut, options):
    model = tonari.train(LOANS[:60], k=2, **options)
    whole, parts = model.decide(NEW), (model.decide(NEW[:cut]), model.decide(NEW[cut:]))
    np.testing.assert_array_equal(np.vstack([part.distances for part in parts]), whole.distances)
    assert [label for part in parts for label in part.label] == whole.label.tolist()


@pytest.mark.parametrize(
    ("classes", "rejected"),
    [
        (["01", "1"], "rejected"),
        (["accepted", "rejected"], "(rejected)"),
        ([-1, 1], -2),
        (np.array([0, 255], np.uint8), -1),
        ([False, True], "rejected"),
    ],
)
def test_labels_keep_their_type_and_the_reject_label_is_never_one(classes, rejected):
    X, y = blobs(40, classes=2)
    model = tonari.train(X, np.array(classes)[y], k=1, reject_distance=5.0)
    for each in (model, pickle.loads(pickle.dumps(model))):
        found = each.predict(np.vstack([X[:2], X[:1] + 99])).tolist()
        assert repr(found) == repr([*np.array(classes).tolist(), rejected])


def test_an_explanation_gives_the_vote_and_the_original_rows(model):
    query = LOANS[10:11].assign(income=LOANS["income"][10] + 900)
    (found,) = model.explain(query)
    rows = LOANS.iloc[model.decide(query).indices[0]]
    votes = (rows["outcome"] == found.prediction).sum()
    assert found.summary == f"{votes} of the 7 most similar rows are '{found.prediction}'."
    assert [neighbor.id for neighbor in found.neighbors] == rows["customer"].tolist()
    assert [neighbor.label for neighbor in found.neighbors] == rows["outcome"].tolist()
    nearest, original = found.neighbors[0], LOANS.iloc[10]
    assert nearest.values == {
        **original[["income", "debt", "home"]],
        "opened": str(original["opened"].date()),
    }
    assert nearest.differences == [
        {"column": "income", "query": query["income"].item(), "neighbor": original["income"]}
    ]
    assert nearest.id in str(found)


def test_an_explanation_says_why_a_row_was_rejected():
    model = tonari.train(LOANS, reject_distance=3.0)
    assert "Rejected: the nearest is at" in model.explain(NEW.assign(debt=99.0))[0].summary


@pytest.mark.parametrize("reduce", [None, "edit", "both"])
def test_ids_are_row_numbers_of_the_original_after_dropping_and_reduction(reduce):
    frame = LOANS.astype({"outcome": object})
    frame.loc[:9, "outcome"] = None
    for found in tonari.evaluate(frame, reduce=reduce).model.explain(NEW):
        for neighbor in found.neighbors:
            assert neighbor.values["income"] == frame["income"][neighbor.id - 1]


def test_more_rows_equal_a_fresh_fit_with_the_same_encoder(model):
    more = NEW.assign(outcome=["fraud"] * 10 + NEW["outcome"][10:].tolist())
    grown, both, queries = model.with_rows(more), pd.concat([LOANS, more]), loans(80, seed=2)
    fresh = tonari.KNeighborsClassifier(7).fit(by_hand(both), both["outcome"])
    assert grown.classes.tolist() == ["bad", "fraud", "good"]
    assert grown.ids.tolist() == both["customer"].tolist()
    expected = fresh.predict_proba(by_hand(queries))
    np.testing.assert_array_equal(grown.predict_proba(queries), expected)
    assert (len(model.ids), len(model.classes)) == (240, 2)


def test_more_rows_keep_the_settings_and_number_on():
    X, y = blobs(90)
    options = {"k": 4, "weights": "distance", "scale": "none", "class_weight": "balanced"}
    first = tonari.train(X[:50], y[:50], reject_rate=0.2, **options)
    limit = first.describe()["reject_distance"]
    grown = first.with_rows(X[50:], y[50:] + 1)
    fresh = tonari.train(X, [*y[:50], *y[50:] + 1], reject_distance=limit, **options)
    assert grown.ids.tolist() == list(range(1, 91))
    np.testing.assert_equal(vars(grown.decide(X + 0.7)), vars(fresh.decide(X + 0.7)))


def test_a_model_owns_its_rows(tmp_path):
    X, y = blobs()
    queries, frame = X + 0.1, pd.DataFrame(X).assign(y=y)
    models = tonari.train(X, y, scale="none"), tonari.train(frame, scale="none")
    expected = models[0].decide(queries)
    grown = models[0].with_rows(X[:1] + 99, y[:1])
    X[:], y[:], frame.iloc[:] = 0, 0, 0
    for model in (*models, grown):
        model.save(tmp_path / "model")
        np.testing.assert_equal(
            vars(tonari.load(tmp_path / "model").decide(queries)), vars(expected)
        )


def test_a_printed_explanation_sums_up_neighbors_that_hardly_vote():
    X = np.arange(60.0)[:, None]
    options = {"task": "regress", "k": 40, "scale": "none"}
    sharp = tonari.train(X, X[:, 0] / 3, weights="softmax", temperature=1, **options)
    (explanation,) = sharp.explain([[1.0]])
    _, *lines = str(explanation).splitlines()
    assert (len(explanation.neighbors), len(lines)) == (40, 7)
    assert lines[0].startswith("  2: 0.333333 at distance 0, with 51.3% of the vote")
    assert lines[-1] == "  34 more rows have 0.5% of the vote together."
    (even,) = tonari.train(X, X[:, 0], weights="uniform", **options).explain([[1.0]])
    assert len(str(even).splitlines()) == 41

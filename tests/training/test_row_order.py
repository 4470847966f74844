"""What a user did not mean to matter does not: the order of rows, and the spelling of classes."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import loans, passengers

import tonari
from tonari.audit.suspect_labels import audit_labels
from tonari.training import features


def orders_of(frame, label):
    by_label = frame.sort_values(label, kind="stable")
    return frame, by_label, by_label[::-1]


def test_sorting_by_the_label_costs_no_accuracy():
    rows = passengers()
    orders = orders_of(rows[:3000], "y")
    shared = [tonari.evaluate(each, test=rows[3000:], distance="plain") for each in orders]
    assert len({found.accuracy for found in shared}) == 1
    assert shared[0].accuracy > 0.77
    saved = shared[1].model.predict_proba(pd.DataFrame({"deck": "A", "sex": ["f", "m"]}))[:, 1]
    np.testing.assert_allclose(saved, [0.75, 0.15], atol=0.04)
    first = tonari.evaluate(orders[1], test=rows[3000:], distance="plain", tied_neighbors="first")
    assert first.accuracy < 0.6


def test_explain_says_when_tied_rows_share():
    rows = passengers(400)
    alike = rows[(rows.deck == "A") & (rows.sex == "f")]
    saved, model = (alike.y == "saved").sum(), tonari.train(rows, k=5, distance="plain")
    (found,) = model.explain({"deck": "A", "sex": "f"})
    assert found.summary == (
        f"{saved} of the {len(alike)} most similar rows are 'saved', with {saved / len(alike):.0%} "
        f"of the weighted vote. {len(alike)} rows are tied at distance 0, and share 5 votes."
    )
    assert [each.vote for each in found.neighbors] == pytest.approx([1 / len(alike)] * 5)


@pytest.mark.parametrize(
    "options", [{"scale": "standard"}, {"scale": "range"}, {"scale": "whiten"}, {"pca": 2}], ids=str
)
def test_order_and_spelling_change_no_bit_of_a_plain_vote(options, rng):
    # Small whole numbers make many ties, which the last bit of a mean or a scale would break.
    rows = pd.DataFrame(rng.integers(7, size=(900, 3)) + 0.1, columns=list("abc"))
    rows = rows.mask(rng.random(rows.shape) < 0.05).assign(y=rng.choice(list("pqr"), 900))
    models = [
        tonari.train(each, k=6, weights="distance", **options) for each in orders_of(rows, "y")
    ]
    first, *others = (model.predict_proba(rows[:200]) for model in models)
    for other in others:
        np.testing.assert_array_equal(other, first)
    respelt = rows.replace({"y": {"p": "z", "r": "a"}})
    model = tonari.train(respelt, k=6, weights="distance", **options)
    np.testing.assert_allclose(model.predict_proba(rows[:200])[:, ::-1], first, atol=1e-15)


def test_order_changes_no_bit_of_scaled_sparse_rows(rng, monkeypatch):
    monkeypatch.setattr(features, "MAX_DENSIFIED", 0)
    X = scipy.sparse.random(300, 30, 0.2, "csr", random_state=0)
    y, order = rng.integers(2, size=300), rng.permutation(300)
    first, second = (
        tonari.train(X[at], y[at], k=4, scale="standard") for at in (order, order[::-1])
    )
    np.testing.assert_array_equal(first.decide(X).distances, second.decide(X).distances)


def test_order_changes_no_learned_distance():
    first, _, second = (
        tonari.train(each, distance="learned") for each in orders_of(loans(), "outcome")
    )
    np.testing.assert_array_equal(
        first.predict_proba(loans(40, 1)), second.predict_proba(loans(40, 1))
    )


@pytest.mark.parametrize("scoring", ["accuracy", "macro-f1"])
def test_no_class_gains_by_its_spelling_in_tuning_or_among_suspects(scoring, rng):
    X, y, found = rng.random((300, 2)), rng.integers(3, size=300), []
    for labels in (y, 2 - y):
        result = tonari.evaluate(
            X, labels, test=(X[:9], labels[:9]), weights="uniform", scoring=scoring
        )
        found.append((result.k, audit_labels(result.evidence.training).suspects.rows.tolist()))
    assert found[0] == found[1]

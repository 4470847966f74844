"""No answer comes from nothing: blank rows, and columns that are empty throughout."""

import numpy as np
import pandas as pd
import pytest
from commands import error_of, run, table_of
from samples import houses, loans

import tonari
from tonari.model import predictions

LOANS = loans().drop(columns="customer")


@pytest.fixture(scope="module")
def model():
    return tonari.train(LOANS, "outcome", distance="plain")


def with_blanks(rows):
    return rows.reindex([0, -1, 1, -2])


@pytest.mark.parametrize(
    "options", [{}, {"k": 1}, {"k": 5, "weights": "uniform", "ties": "random"}]
)
def test_a_blank_row_is_rejected_and_the_others_keep_their_answers(options):
    model, rows = tonari.train(LOANS, "outcome", distance="plain", **options), with_blanks(LOANS)
    found = model.decide(rows)
    assert found.reason.tolist() == ["", "blank", "", "blank"]
    assert found.label[1] == model.predict(dict.fromkeys(LOANS))[0] == "rejected"
    np.testing.assert_equal(model.predict_proba(rows)[::2], model.predict_proba(LOANS[:2]))
    assert model.predict_proba(rows)[1].tolist() == pytest.approx([0.5, 0.5])
    assert sorted(model.predict_set(rows)[1]) == ["bad", "good"]
    assert model.explain(rows)[1].summary == "Rejected as blank: every value is missing."
    assert not model.decide(dict.fromkeys(LOANS) | {"home": "owns"}).rejected[0]


def test_a_blank_row_has_no_number_and_counts_as_a_reject():
    rows = with_blanks(houses()).assign(price=100)
    result = tonari.evaluate(houses(200), "price", test=rows, distance="plain")
    assert result.n_rejected == 2
    assert np.isnan(result.model.predict_interval(rows)).all(axis=1).tolist() == [0, 1, 0, 1]
    test = with_blanks(LOANS).assign(outcome="good")
    assert tonari.evaluate(LOANS, "outcome", test=test, distance="plain").reject_rate == 0.5


def test_truth_values_keep_their_type_in_every_batch(tmp_path, monkeypatch):
    model = tonari.train(
        LOANS.assign(outcome=LOANS["outcome"] == "bad"), "outcome", k=3, scale="none"
    )
    assert model.predict(LOANS).dtype == bool
    model.save(tmp_path / "model")
    with_blanks(LOANS).to_parquet(tmp_path / "in.parquet", index=False)
    monkeypatch.setattr(predictions, "STEP_VALUES", 1)
    command = "predict", tmp_path / "model", tmp_path / "in.parquet"
    run(*command, "-o", tmp_path / "out.parquet")
    first, second = model.predict(LOANS[:2])
    assert pd.read_parquet(tmp_path / "out.parquet")["prediction"].tolist() == [
        first,
        None,
        second,
        None,
    ]
    assert [row["prediction"] for row in table_of(*command)] == [str(first), "", str(second), ""]


@pytest.mark.parametrize("column", ["income", "home", "opened"])
def test_a_column_that_is_empty_throughout_is_refused(model, column, write, tmp_path):
    rows, message = LOANS.assign(**{column: None}), f"empty in 1 column .*'{column}'"
    for call in (model.predict, model.with_rows):
        with pytest.raises(ValueError, match=message):
            call(rows)
    with pytest.raises(ValueError, match=message):
        tonari.evaluate(LOANS, "outcome", test=rows, k=3, scale="none")
    model.save(tmp_path / "model")
    assert f"'{column}'" in error_of("predict", tmp_path / "model", write(rows.to_csv(index=False)))


def test_few_rows_single_rows_and_columns_with_gaps_may_be_empty(model):
    rows = LOANS.assign(income=None)
    for allowed in (rows[:19], rows.to_dict("records"), pd.concat([rows, LOANS[:1]])):
        assert not model.decide(allowed).rejected.any()
    assert not model.decide(LOANS.assign(debt=None)).rejected.any()

"""What every encoder of columns must do, over a table that has all kinds of column."""

import json

import numpy as np
import pytest
from samples import loans, messages

from tonari._utils.arrays import dense
from tonari._utils.notices import Notices
from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.encoding.columns import REGISTRY
from tonari.encoding.columns.column_encoder import Batch, Use
from tonari.encoding.columns.embedded_columns import EmbeddedColumns
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Schema
from tonari.encoding.survey import survey

TABLE = loans(120).drop(columns=["customer", "outcome"])
TABLE = TABLE.assign(note=messages(120).text, title=np.tile(messages(40, seed=1).text, 3))
TABLE = TABLE.assign(postcode=10_000 + np.arange(120) % 40)
TABLE = TABLE.assign(lat=np.linspace(34, 36, 120), lon=np.linspace(135, 140, 120)[::-1])
KINDS = [kind for kind in REGISTRY if kind is not EmbeddedColumns]  # tests/embed has that one


def fitted(frame):
    """An encoder and the rows' values, with no label anywhere."""
    features = read(frame, Request(is_labelled=False)).features
    schema = Schema(tuple(survey(features, (), Notices(), texts=["note"])[0]))
    batch = Batch(schema.values(features), np.arange(len(frame)))
    encoder = Encoder.fit(schema, batch)
    return encoder.extended(batch.values, Use.DERIVED).extended(
        batch.values, Use.LEARNED
    ), batch.values


ENCODER, VALUES = fitted(TABLE)


@pytest.fixture(params=KINDS, ids=lambda kind: kind.__name__)
def columns(request):
    (found,) = (each for each in ENCODER.columns if type(each) is request.param)
    return found.scaled(VALUES, "standard")


def test_each_feature_has_a_column_and_depends_on_its_row_alone(columns):
    features = dense(columns.encode(VALUES))
    assert (
        features.shape == (len(TABLE), len(columns.owners)) == (len(TABLE), len(columns.is_numeric))
    )
    assert features.dtype == np.float64
    assert np.isfinite(features).all()
    assert np.array_equal(dense(columns.encode(VALUES.take([7]))), features[[7]])


def test_what_is_stored_is_plain_and_gives_the_same_features(columns):
    stored = {
        key: value if isinstance(value, np.ndarray) else json.loads(json.dumps(value))
        for key, value in columns.stored().items()
    }
    restored = type(columns).restored(ENCODER.schema, stored)
    assert np.array_equal(dense(restored.encode(VALUES)), dense(columns.encode(VALUES)))


def test_the_order_of_the_rows_changes_no_feature():
    encoder, values = fitted(TABLE[::-1])
    assert np.array_equal(dense(encoder.encode(values))[::-1], dense(ENCODER.encode(VALUES)))


def test_a_row_is_shown_as_it_was_given():
    expected = TABLE.iloc[3].to_dict() | {"opened": str(TABLE.opened[3].date())}
    assert list(ENCODER.shown(VALUES, 3).items()) == list(expected.items())

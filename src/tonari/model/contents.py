"""Everything that a model knows. It is all plain, and the index is rebuilt from it."""

from typing import Any, NamedTuple

from tonari._utils.arrays import Array
from tonari.data.rows import Layout
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.model.options import Options


class Contents(NamedTuple):
    layout: Layout
    encoder: Encoder
    options: Options  # with k, the weighting and any reject distance settled
    values: Values  # of the training rows
    classes: Array  # in regression, the distinct targets
    class_indices: Array  # (rows,) int32
    ids: Array
    id_column: str | None
    rows_read: int  # further rows are numbered on from this
    history: dict[str, Any]  # dropped_columns, reduce, validation, distance_trial and warnings
    held_out_scores: Array | None = None  # rising; see `voting.prediction_sets`
    least_spread: float = 0.0  # added to the neighbors' spread, in the scores of regression

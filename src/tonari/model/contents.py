"""Everything that a model knows. It is all plain, and the index is rebuilt from it."""

from typing import Any, NamedTuple

from tonari._utils.arrays import Array
from tonari._utils.splicing import Spliced
from tonari.data.rows import Layout
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.model.options import Options
from tonari.model.rows import StoredRows


class Contents(NamedTuple):
    layout: Layout
    encoder: Encoder
    options: Options  # with k, the weighting and any reject distance settled
    rows: Spliced[StoredRows]
    classes: Array  # in regression, the distinct targets
    class_indices: Array  # (rows,) int32
    id_column: str | None
    rows_read: int  # further rows are numbered on from this
    history: dict[str, Any]  # dropped_columns, reduce, validation, distance_trial and warnings
    held_out_scores: Array | None = None  # rising; see `voting.prediction_sets`
    least_spread: float = 0.0  # added to the neighbors' spread, in the scores of regression

    @property
    def values(self) -> Values:
        """Those of all the training rows. After a change, this copies them."""
        return self.rows.whole.values

    @property
    def ids(self) -> Array:
        return self.rows.column(lambda rows: rows.ids)

    @property
    def tag_names(self) -> list[str]:
        return list(self.rows.pieces[0].source.tags)

"""Everything that a model knows. It is all plain, and the index is rebuilt from it."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from tonari._utils.arrays import Array
from tonari._utils.file_access import OPEN, Access
from tonari._utils.notices import Notice, codes_of
from tonari._utils.spliced_rows import Spliced
from tonari.data.rows import Layout
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.model.stored_rows import NO_ROWS, StoredRows
from tonari.options.definitions import Options
from tonari.targets.target import Target
from tonari.voting.prediction_sets import Calibration


@dataclass(frozen=True, kw_only=True)
class History:
    """What training found. The fields' names are keys of `--json` and of the model file."""

    dropped_columns: dict[str, str]
    reduce: str | None
    validation: dict[str, Any] | None
    distance_trial: dict[str, Any] | None
    warnings: list[Notice]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"warning_codes": codes_of(self.warnings)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    layout: Layout
    encoder: Encoder
    options: Options  # with k, the weighting and any reject distance settled
    rows: Spliced[StoredRows]
    target: Target
    id_column: str | None
    rows_read: int  # further rows are numbered on from this
    history: History
    calibration: Calibration | None
    corrections: Array = field(default_factory=NO_ROWS.copy)  # their row numbers, the newest first
    access: Access = OPEN  # to the files that the rows came from; it is not stored

    def changed(self, **changes: Any) -> "Contents":
        return dataclasses.replace(self, **changes)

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

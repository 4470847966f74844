"""Everything that a model knows. It is all plain, and the index is rebuilt from it."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any

from tonari._utils.arrays import Array
from tonari._utils.file_access import OPEN, Access
from tonari._utils.notices import Notice, codes_of
from tonari._utils.spliced_rows import Spliced
from tonari.data.rows import Layout
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.model.calibrator import Calibrator
from tonari.model.stored_rows import NO_ROWS, StoredRows
from tonari.options.definitions import Options
from tonari.targets.target import Target

GROUP_ROLE, WEIGHT_ROLE = "the group", "the weight"  # why their columns are among the dropped ones


@dataclass(frozen=True, kw_only=True)
class History:
    """What training found. The fields' names are keys of `--json` and of the model file."""

    dropped_columns: dict[str, str]
    reduce: str | None
    validation: dict[str, Any] | None
    distance_trial: dict[str, Any] | None
    held_out_distance: float | None  # few held-out rows lay farther from their nearest row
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
    asked: dict[str, Any]  # the user's own values of the options that training settles
    calibrator: Calibrator
    groups: Array | None  # a hash of each row's
    corrections: Array = field(default_factory=NO_ROWS.copy)  # their row numbers, the newest first
    written_by: str | None = None  # the version of Tonari, if this was read from a file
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

    def tag(self, name: str) -> Array:
        return self.rows.column(lambda rows: rows.tags[name])

    def column_with(self, role: str) -> str | None:
        dropped = self.history.dropped_columns
        return next((name for name in dropped if dropped[name] == role), None)

    @property
    def group_column(self) -> str | None:
        return self.column_with(GROUP_ROLE)

    @functools.cached_property
    def voting_target(self) -> Target:
        """The target, with less weight on older rows if training found that better."""
        if self.options.half_life is None or (times := self.times) is None:
            return self.target
        return self.target.weighted(self.target.weights.faded(times, self.options.half_life))

    @property
    def lacks_groups(self) -> bool:
        """Whether training went by groups that the model did not keep, as before format 3."""
        return self.groups is None and self.group_column is not None

    @property
    def times(self) -> Array | None:
        """Each row's, if training went by time."""
        name = self.options.time
        return None if name is None else self.encoder.schema.times(self.values, name)

    @property
    def tag_names(self) -> list[str]:
        return list(self.rows.pieces[0].source.tags)

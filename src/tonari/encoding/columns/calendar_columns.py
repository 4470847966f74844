"""A date is also an hour of the day, a day of the week and a season."""

import functools
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tonari._utils.arrays import Array
from tonari.encoding.columns.column_encoder import Batch, ColumnEncoder, Stored, Use, check_fit
from tonari.encoding.schema import DATE, Schema, Values

CYCLES = {"day": 1, "week": 7, "year": 365}  # with their days
MIN_TURNS = 1.5  # in fewer, a cycle says nothing that the date itself does not
_DAYS_SINCE_MONDAY = 3  # of 1 January 1970
_FEATURES = 3  # of each cycle


def _phases(days: Array, cycle: str) -> Array:
    """How far each moment is through its day, week or year, from 0 to 1."""
    whole = np.floor(days)
    if cycle == "day":
        return np.asarray(np.round((days - whole) * 86_400) / 86_400)
    if cycle == "week":
        return np.asarray((whole + _DAYS_SINCE_MONDAY) % 7 / 7)
    dates = np.nan_to_num(whole).astype("datetime64[D]")
    return np.where(
        np.isnan(days), np.nan, (dates - dates.astype("datetime64[Y]")).astype(int) / 366
    )


def _comes_round(days: Array, cycle: str) -> bool:
    days = days[~np.isnan(days)]
    return len(np.unique(_phases(days, cycle))) > 1 and np.ptp(days) > MIN_TURNS * CYCLES[cycle]


@dataclass(frozen=True, eq=False)
class CalendarColumns(ColumnEncoder):
    """Each cycle gives a point on a circle, so that 23:00 is next to 0:00, and the phase itself.

    A missing date is at the circle's centre.
    """

    cycles: tuple[tuple[int, str], ...]  # a column's position, and a cycle that it goes through

    use: ClassVar[Use] = Use.DERIVED

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        dates = (at for at, column in enumerate(schema.numeric) if column.kind == DATE)
        numbers = batch.values.numbers
        cycles = tuple(
            (at, cycle) for at in dates for cycle in CYCLES if _comes_round(numbers[:, at], cycle)
        )
        return cls(schema, cycles) if cycles else None

    @functools.cached_property
    def owners(self) -> Array:
        return np.repeat([at for at, _ in self.cycles], _FEATURES)

    @property
    def aspects(self) -> Array:
        return np.arange(len(self.cycles)).repeat(_FEATURES)

    def encode(self, values: Values) -> Array:
        phases = np.column_stack(
            [_phases(values.numbers[:, at], cycle) for at, cycle in self.cycles]
        )
        # Rounding hides the last bit of a sine, which differs between NumPy's loops.
        circle = (wave(2 * np.pi * phases).astype(np.float32) for wave in (np.sin, np.cos))
        features = np.stack([phases - 0.5, *circle], axis=2)
        return np.where(np.isnan(features), 0.0, features).reshape(values.size, len(self.owners))

    def stored(self) -> Stored:
        return {"cycles": self.cycles}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        cycles = tuple((at, cycle) for at, cycle in stored.get("cycles", ()))
        check_fit(*(schema.numeric[at].kind == DATE and cycle in CYCLES for at, cycle in cycles))
        return cls(schema, cycles) if cycles else None

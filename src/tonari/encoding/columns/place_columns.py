"""A latitude and a longitude are a place: a point on the globe, with no seam at 180°."""

import functools
import re
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tonari._utils.arrays import Array
from tonari.encoding import scales
from tonari.encoding.columns.column_encoder import Batch, ColumnEncoder, Stored, Use, check_fit
from tonari.encoding.schema import NUMBER, Schema, Values

_LATITUDE = re.compile(r"latitud[eo]?|breitengrad|緯度|纬度|(?<![a-z])lat(?![a-z])")
_LONGITUDE = re.compile(r"longitud[eo]?|längengrad|経度|经度|(?<![a-z])(long?|lng)(?![a-z])")
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])")
SPREAD = 3.0  # of the points: a place counts for more than a standardised column


def _named(schema: Schema, values: Values, word: re.Pattern[str], limit: float) -> dict[str, int]:
    """The columns that have the word and lie within ±`limit`, by the rest of their names."""
    found = {}
    for at, (name, kind) in enumerate(schema.numeric):
        rest, count = word.subn("", _CAMEL_CASE.sub("_", name).casefold())
        if count and kind == NUMBER and not (np.abs(values.numbers[:, at]) > limit).any():
            found[rest] = at
    return found


def _points(values: Values, pairs: Array) -> Array:
    """Points on the unit sphere: (rows, 3 × places). Those of a missing place are NaN."""
    north, east = (np.radians(values.numbers[:, columns]) for columns in pairs.T)
    axes = np.sin(north + 0 * east), np.cos(north) * np.cos(east), np.cos(north) * np.sin(east)
    # Rounding, to under a millimetre, hides the last bit, which differs between NumPy's loops.
    return np.stack(axes, axis=2).reshape(values.size, 3 * len(pairs)).round(10)


@dataclass(frozen=True, eq=False)
class PlaceColumns(ColumnEncoder):
    """A kilometre counts the same in every direction. A missing place is at the centre of all."""

    pairs: Array  # (places, 2): the positions of a latitude and of its longitude
    centre: Array  # (3 × places,)
    spread: Array

    use: ClassVar[Use] = Use.DERIVED

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        latitudes = _named(schema, batch.values, _LATITUDE, 90)
        longitudes = _named(schema, batch.values, _LONGITUDE, 360)
        pairs = np.array(
            [(at, longitudes[key]) for key, at in latitudes.items() if key in longitudes]
        )
        if not len(pairs):
            return None
        centre, spread = np.nan_to_num(scales.standard(points := _points(batch.values, pairs)))
        spread *= np.fmin.reduce(points) < np.fmax.reduce(points)  # a constant's is given as 1
        spread = np.linalg.norm(spread.reshape(-1, 3), axis=1).repeat(3) / SPREAD
        return cls(schema, pairs, centre, np.where(spread > 0, spread, 1.0))

    @functools.cached_property
    def owners(self) -> Array:
        return self.pairs[:, [0, 1, 1]].ravel()

    @property
    def aspects(self) -> Array:
        return np.arange(len(self.pairs)).repeat(3)

    @property
    def superseded(self) -> list[int]:
        return list(self.pairs.ravel())

    def encode(self, values: Values) -> Array:
        points = (_points(values, self.pairs) - self.centre) / self.spread
        return np.where(np.isnan(points), 0.0, points)

    def stored(self) -> Stored:
        return {"places": self.pairs, "places.centre": self.centre, "places.spread": self.spread}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        if (pairs := stored.get("places")) is None:
            return None
        centre, spread = stored["places.centre"], stored["places.spread"]
        check_fit(
            pairs.shape[1:] == (2,),
            np.isin(pairs, range(schema.number_count)).all(),
            centre.shape == spread.shape == (3 * len(pairs),),
        )
        return cls(schema, pairs, centre, spread)

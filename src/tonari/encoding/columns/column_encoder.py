"""What an encoder of one kind of column must do.

It takes all the columns of its kind at once, so that a wide table costs no more calls than a narrow
one. Several encoders may draw features from the same column.
"""

import abc
import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Remarks
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.schema import Schema, Values

# Arrays, and values that JSON can hold. The keys are those of model files, so they never change.
Stored: TypeAlias = Mapping[str, Any]


class Use(enum.IntEnum):
    """Which spaces take an encoder's features. Each takes those of the ones before it too."""

    ALWAYS = 0
    DERIVED = 1  # they may only be noise, so tuning tries the plain distance with and without
    LEARNED = 2  # only a learned map can make sense of them


@dataclass
class Batch:
    """Rows on their way in. An encoder of documents adds their vectors to `values`."""

    values: Values
    names: Array  # what a message calls each row
    remarks: Remarks = field(default_factory=Remarks)
    embedder: Embedder | None = None


@dataclass(frozen=True, eq=False)
class ColumnEncoder(abc.ABC):
    """Turns the values of one kind of column into features. It never changes."""

    schema: Schema

    use: ClassVar[Use] = Use.ALWAYS

    @classmethod
    @abc.abstractmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        """Fit to training rows, whose order changes no bit. None if no column is of this kind."""

    @property
    @abc.abstractmethod
    def owners(self) -> Array:
        """For each feature, the position of its column in the schema."""

    @abc.abstractmethod
    def encode(self, values: Values) -> Table:
        """The float64 features of some rows. Each row's depend on that row alone."""

    @abc.abstractmethod
    def stored(self) -> Stored:
        """All that was fitted. None stands for an absent array."""

    @classmethod
    @abc.abstractmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        """The reverse of `stored`. Raises ValueError if the arrays do not fit each other."""

    @property
    def is_numeric(self) -> Array:
        """For each feature, whether it is a quantity, as opposed to a 0 or 1."""
        return np.ones(len(self.owners), bool)

    @property
    def is_level(self) -> Array:
        """For each feature, whether it only names a level, for a learned map to look up."""
        return np.zeros(len(self.owners), bool)

    @property
    def aspects(self) -> Array | None:
        """For each feature, a number that it shares with those that matter or not together.

        With None, a feature matters as its column does.
        """
        return None

    @property
    def keys(self) -> Array:
        """For each feature, a number that those made of the same thing keep in a `refitted` one."""
        return self.owners

    @property
    def is_sparse(self) -> bool:
        return False

    def as_given(self, values: Values) -> Table | None:
        """The features in their own type and with no copy, if encoding would only convert them."""
        return None

    def accept(self, batch: Batch) -> None:  # noqa: B027
        """Check new rows, and remark on odd ones."""

    def scaled(self, values: Values, scale: str) -> Self:
        """The encoder under a scaling that is fitted to these rows."""
        return self

    @property
    def superseded(self) -> list[int]:
        """The columns whose own features would only mislead a plain distance, beside these."""
        return []

    def muted(self, positions: list[int]) -> Self:
        """The encoder with the features of these columns at 0."""
        return self

    def with_rows(self, added: Values) -> Self:
        """The encoder of a model that has gained these rows."""
        return self

    def refitted(self, batch: Batch) -> Self | None:
        """An encoder like this one, but unscaled, that owes nothing to any rows but these."""
        return self.fit(self.schema, batch)

    def shown(self, values: Values, row: int) -> dict[str, Any]:
        """One row's values as people read them, by column name."""
        return {}

    def shared_words(
        self, query: Mapping[str, Any], row: Mapping[str, Any]
    ) -> dict[str, list[str]]:
        """What makes two `shown` rows alike, by column name, where a gap in value says nothing."""
        return {}


def check_fit(*conditions: Any) -> None:
    """Refuse stored arrays that do not fit each other, since kernels check no bounds."""
    if not all(conditions):
        raise ValueError("its arrays do not fit each other")

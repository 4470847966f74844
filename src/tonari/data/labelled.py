"""What every reader returns."""

from dataclasses import dataclass

from tonari.arrays import Array


@dataclass(frozen=True)
class Labelled:
    X: Array
    y: Array
    column_names: tuple[str, ...] | None = None
    label_name: str | None = None
    notices: tuple[str, ...] = ()  # what the reader assumed or left out

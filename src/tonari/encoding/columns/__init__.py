"""One encoder for each kind of column. Their features stand side by side, in this order."""

from tonari.encoding.columns.calendar_columns import CalendarColumns
from tonari.encoding.columns.categorical_columns import CategoricalColumns
from tonari.encoding.columns.column_encoder import ColumnEncoder
from tonari.encoding.columns.embedded_columns import EmbeddedColumns
from tonari.encoding.columns.level_columns import LevelColumns
from tonari.encoding.columns.number_columns import NumberColumns
from tonari.encoding.columns.place_columns import PlaceColumns
from tonari.encoding.columns.spelling_columns import SpellingColumns
from tonari.encoding.columns.text_columns import TextColumns

REGISTRY: tuple[type[ColumnEncoder], ...] = (
    NumberColumns,
    CategoricalColumns,
    CalendarColumns,
    PlaceColumns,
    SpellingColumns,
    LevelColumns,
    TextColumns,
    EmbeddedColumns,
)

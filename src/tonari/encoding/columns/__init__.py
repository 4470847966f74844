"""One encoder for each kind of column. Their features stand side by side, in this order."""

from tonari.encoding.columns.categorical_columns import CategoricalColumns
from tonari.encoding.columns.column_encoder import ColumnEncoder
from tonari.encoding.columns.embedded_columns import EmbeddedColumns
from tonari.encoding.columns.number_columns import NumberColumns
from tonari.encoding.columns.text_columns import TextColumns

REGISTRY: tuple[type[ColumnEncoder], ...] = (
    NumberColumns,
    CategoricalColumns,
    TextColumns,
    EmbeddedColumns,
)

"""The columns of a table that the model leaves out, such as names, by which people know a row."""

import numpy as np
import pyarrow as pa

from tonari.data.cells import Texts, as_texts
from tonari.data.examples import Examples
from tonari.evaluation.evidence import Evidence

MAX_COLUMNS = 100


def _cells(rows: Examples, column: Texts | None) -> Texts:
    if column is None:  # test rows need not have it
        return as_texts(pa.repeat("", len(rows)))
    return as_texts(column.take(np.asarray(rows.row_numbers) - 1))


def unused_columns(evidence: Evidence) -> dict[str, Texts]:
    """The cells of the training rows and then the test rows, in each such column that varies."""
    parts = known, _ = evidence.training.rows, evidence.rows
    shown = {
        *evidence.training.predictor.contents.layout.sources,
        known.layout.label,
        known.id_column,
    }
    names = [name for name in known.layout.columns if name not in shown][:MAX_COLUMNS]
    read = {
        each: each.columns(names) if each else {} for each in {part.spellings for part in parts}
    }
    columns = {
        name: pa.concat_arrays([_cells(part, read[part.spellings].get(name)) for part in parts])
        for name in names
    }
    return {name: cells for name, cells in columns.items() if len(cells.unique()) > 1}

"""Lists rows: the mistakes, those of a class, those in a cell of the confusion matrix, or by ID."""

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.explorer.views.data.row_labels import NO_VERDICT, REJECT, Labelling
from tonari.explorer.wire import Answer

ANY = NO_VERDICT  # in place of a class index
MAX_LISTED = 300


def confusion(labelling: Labelling) -> Array:
    """The cells that hold any test row, each as its class, its verdict and its count."""
    pairs = np.column_stack([labelling.indices, labelling.verdicts])
    cells, counts = np.unique(pairs[pairs[:, 1] != NO_VERDICT], axis=0, return_counts=True)
    return np.column_stack([cells, counts])


def _found(labelling: Labelling, label: int, verdict: int, id: str) -> Array:
    if max(label, verdict) >= len(labelling.names):
        raise ValueError(f"There are only {len(labelling.names):,} classes, numbered from 0.")
    if (label, verdict, id) == (ANY, ANY, ""):
        return labelling.wrong
    rows = pd.unique(np.append(labelling.wrong, np.arange(len(labelling.ids))[::-1]))
    for wanted, actual in ((label, labelling.indices), (verdict, labelling.verdicts)):
        rows = rows if wanted == ANY else rows[actual[rows] == wanted]
    if not id:
        return np.asarray(rows)
    ids, id = pd.Series(labelling.ids[rows], dtype=object).str.casefold(), id.casefold()
    has_it = ids.str.contains(id, regex=False).to_numpy(bool)
    return np.asarray(rows[has_it][np.argsort(ids[has_it].str.len(), kind="stable")])


def listing(labelling: Labelling, label: int, verdict: int, id: str) -> Answer:
    """The rows that match: mistakes first, or the closest IDs. With no filter, the mistakes."""
    rows, wrong = _found(labelling, label, verdict, id.strip()), set(labelling.wrong.tolist())

    def outcome(row: int) -> str:
        if row in wrong:
            return f"taken for {labelling.answer(row)}"
        if row < labelling.trained:
            return "a training row"
        return "rejected" if labelling.verdicts[row] == REJECT else "a test row"

    listed = [
        {
            "row": row,
            "id": labelling.ids[row],
            "label": labelling.text(row),
            "outcome": outcome(row),
        }
        for row in rows[:MAX_LISTED].tolist()
    ]
    return {"count": len(rows), "listed": listed}

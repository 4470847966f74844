"""Corrects a model's mistakes, and counts what follows and what else changes.

python -m benchmarks.corrections [tables] [paraphrases]
"""

import sys

import numpy as np

import tonari
from benchmarks import accuracy_tables, data
from benchmarks.timing import print_header, print_row

CORRECTIONS, DRAWS, MAX_TRAINING_ROWS = 30, 5, 2000
PARAPHRASE_COSINE = 0.8


def _loss(model: tonari.Model, rows: object, y: np.ndarray) -> float:
    """The error in points or, for numbers, the RMSE."""
    found = model.predict(rows)
    return float(
        100 * np.mean(found != y) if len(model.classes) else np.mean((found - y) ** 2) ** 0.5
    )


def tables() -> None:
    """Half of each table trains. Mistakes come from a quarter, and the last quarter is scored."""
    print_header("Table", "Corrections", "Mended as rows", "As corrections", "Change on other rows")
    for kind, unit in ((accuracy_tables.suite, " points"), (accuracy_tables.regression, "% RMSE")):
        totals, changes = np.zeros(3, int), []
        for name, load in kind().items():
            (frame, y), rng = load(), np.random.default_rng(0)
            order = rng.permutation(len(y))
            train, rest = np.split(order, [min(len(y) // 2, MAX_TRAINING_ROWS)])
            task = "regress" if y.dtype.kind == "f" else "classify"
            model = tonari.train(frame.iloc[train], y[train], task=task)
            counts, change = np.zeros(3, int), []
            for _ in range(DRAWS):
                pool, others = np.array_split(rng.permutation(rest), 2)
                wrong = pool[model.predict(frame.iloc[pool]) != y[pool]]
                wrong = wrong[~frame.iloc[wrong].duplicated().to_numpy()][:CORRECTIONS]
                if not len(wrong):
                    continue
                rows, labels = frame.iloc[wrong], y[wrong]
                both = model.with_rows(rows, labels), model.with_corrections(rows, labels)
                counts += [len(wrong), *(np.sum(each.predict(rows) == labels) for each in both)]
                old, new = (_loss(each, frame.iloc[others], y[others]) for each in (model, both[1]))
                change.append(old - new if task == "classify" else 100 * (new / old - 1))
            totals += counts
            changes.append(np.mean(change))
            print_row(name, *counts, f"{changes[-1]:+.2f}{unit}")
        print_row("**All**", *totals, f"{np.mean(changes):+.2f}{unit}")


def paraphrases() -> None:
    """A paraphrase is another mistake on the same intent, at a cosine of at least 0.8."""
    X, y, Q, labels = data.clinc150()
    model = tonari.train(X, y, metric="cosine")
    Q, labels = Q[labels != "oos"].astype(np.float32), labels[labels != "oos"]
    is_wrong, unit = model.predict(Q) != labels, Q / np.linalg.norm(Q, axis=1, keepdims=True)
    counts, change, rng = np.zeros(6, int), [], np.random.default_rng(0)
    for _ in range(DRAWS):
        chosen = rng.choice(np.flatnonzero(is_wrong), CORRECTIONS, replace=False)
        is_other = ~np.isin(np.arange(len(Q)), chosen)
        is_alike = (unit @ unit[chosen].T >= PARAPHRASE_COSINE) & (
            labels[:, None] == labels[chosen]
        )
        is_paraphrase = is_alike.any(axis=1) & is_wrong & is_other
        as_rows, is_right = (
            add(Q[chosen], labels[chosen]).predict(Q) == labels
            for add in (model.with_rows, model.with_corrections)
        )
        followed = (each[is_paraphrase].sum() for each in (as_rows, is_right))
        mended = (each[chosen].sum() for each in (as_rows, is_right))
        counts += [len(chosen), *mended, is_paraphrase.sum(), *followed]
        change.append(100 * (is_right[is_other].mean() - np.mean(~is_wrong[is_other])))
    print_header(
        "Corrections",
        "Mended as rows",
        "As corrections",
        "Paraphrases",
        "Follow rows",
        "Follow corrections",
        "Others",
    )
    print_row(*counts, f"{np.mean(change):+.2f} points")


if __name__ == "__main__":
    for part in (tables, paraphrases):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()

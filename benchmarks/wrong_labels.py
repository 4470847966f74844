"""Average precision of `--suspects` on labels that were made wrong, beside cleanlab.

python -m benchmarks.wrong_labels [--rows 1000]

cleanlab ranks every row, from 5-fold predictions of scikit-learn's histogram boosting. Tonari is
scored on the rows that it lists, and all others tie for last.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

import tonari
from benchmarks.data import public
from benchmarks.timing import print_header, print_row
from tonari._utils.arrays import Array

SHARES = 0.05, 0.2


def corrupted(y: Array, share: float, is_number: bool) -> tuple[Array, Array]:
    """A class becomes any other, and a number becomes that of a random row."""
    rng = np.random.default_rng(0)
    is_wrong = rng.random(len(y)) < share
    if is_number:
        y, true = np.where(is_wrong, rng.permutation(y), y), y
        return y, y != true
    classes, y = np.unique(y, return_inverse=True)
    return (y + is_wrong * rng.integers(1, len(classes), len(y))) % len(classes), is_wrong


def by_tonari(X: pd.DataFrame, y: Array, is_number: bool) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        found = tonari.evaluate(X, y, task="regress" if is_number else "classify", jobs=1)
        found.save_suspects(path := Path(folder, "suspects.csv"))
        rows = pd.read_csv(path)["id"].to_numpy(int) - 1
    scores = np.zeros(len(y))
    scores[rows] = np.arange(len(rows), 0, -1)
    return scores


def by_cleanlab(X: pd.DataFrame, y: Array, is_number: bool) -> Array:
    from cleanlab import rank
    from cleanlab.regression import rank as number_rank

    X = pd.get_dummies(X).astype(float)
    if is_number:
        predicted = cross_val_predict(HistGradientBoostingRegressor(), X, y)
        return -number_rank.get_label_quality_scores(y, predicted)
    found = cross_val_predict(HistGradientBoostingClassifier(), X, y, method="predict_proba")
    return -rank.get_label_quality_scores(y, found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="the most to take of each table")
    rows = parser.parse_args().rows
    logging.disable(logging.WARNING)
    for folder, is_number in (("suite", False), ("suite/regression", True)):
        print_header(folder, *(f"{who}, {s:.0%}" for s in SHARES for who in ("Tonari", "cleanlab")))
        table = []
        for path in sorted(public(folder).glob("*.csv.gz")):
            X, found = pd.read_csv(path, nrows=rows), []
            true = X.pop("y").to_numpy()
            for share in SHARES:
                y, is_wrong = corrupted(true, share, is_number)
                each = (rank(X, y, is_number) for rank in (by_tonari, by_cleanlab))
                found += [average_precision_score(is_wrong, scores) for scores in each]
            table.append(found)
            print_row(path.name.removesuffix(".csv.gz"), *(f"{value:.3f}" for value in found))
        print_row("Mean", *(f"{value:.3f}" for value in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()

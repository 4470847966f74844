"""Matches, duplicates and outliers with no option, beside skrub's `fuzzy_join` and PyOD.

python -m benchmarks.cleaning
"""

import logging

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import pair_confusion_matrix
from sklearn.preprocessing import scale

import tonari
from benchmarks.data import public
from benchmarks.timing import print_header, print_row


def f1(found: pd.DataFrame, true: pd.DataFrame) -> float:
    return 2 * len(found.merge(true, on=["left_id", "right_id"])) / (len(found) + len(true))


def matches() -> None:
    from skrub import fuzzy_join

    print_header("F1 of pairs", "Tonari", "fuzzy_join", "fuzzy_join at its best threshold")
    for name in ("fodors_zagats", "abt_buy"):
        paths = [public(f"matching/{name}/{side}.csv.gz") for side in ("left", "right")]
        true = pd.read_csv(public(f"matching/{name}/pairs.csv"), dtype=str)
        ours = tonari.find_matches(*paths, id="id").query("is_match")
        left, right = (pd.read_csv(path, dtype=str).fillna("") for path in paths)
        by_columns = []
        for on in (list(left.columns[1:]), list(left.columns[1:2])):  # all, or the name alone
            joined = fuzzy_join(left, right, on=on, suffix="_right", add_match_info=True)
            joined = joined.sort_values("skrub_Joiner_distance")
            pairs = joined[["id", "id_right"]].set_axis(["left_id", "right_id"], axis=1)
            by_columns.append([f1(pairs[:count], true) for count in range(1, len(pairs) + 1)])
        scores = f1(ours, true), np.max(by_columns, axis=0)[-1], np.max(by_columns)
        print_row(name, *(f"{score:.3f}" for score in scores))


def duplicates() -> None:
    found = tonari.find_duplicates(public("matching/febrl3.csv.gz"), drop="entity", keep="entity")
    (_, false), (missed, true) = pair_confusion_matrix(found["entity"], found["group"])
    print_header("F1 of pairs in groups", "Tonari")
    print_row("febrl3", f"{2 * true / (2 * true + false + missed):.4f}")


def outliers() -> None:
    from pyod.models.ecod import ECOD
    from pyod.models.iforest import IForest
    from pyod.models.knn import KNN
    from pyod.models.lof import LOF

    peers, table = (IForest(random_state=0), KNN(), LOF(), ECOD()), []
    print_header("ROC AUC", "Tonari", *(type(peer).__name__ for peer in peers))
    for path in sorted(public("outliers").glob("*.csv.gz")):
        X = pd.read_csv(path)
        y = X.pop("y")
        scores = [tonari.find_outliers(X).sort_index()["score"]]
        scores += [peer.fit(scale(X)).decision_scores_ for peer in peers]
        table.append([roc_auc_score(y, each) for each in scores])
        print_row(path.name.removesuffix(".csv.gz"), *(f"{value:.3f}" for value in table[-1]))
    print_row("Mean", *(f"{value:.3f}" for value in np.mean(table, axis=0)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    matches()
    duplicates()
    outliers()

"""Tables as businesses keep them, with dates, codes, names and skewed prices.

Tonari is told the label and the task alone. The peers are also told the IDs, codes and dates.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from sklearn.model_selection import train_test_split

import tonari
from benchmarks import data
from benchmarks.accuracy_peers import CORES
from tonari._utils.arrays import Array


class BusinessTable(NamedTuple):
    X: pd.DataFrame
    Q: pd.DataFrame
    y: Array
    truth: Array
    about: dict[str, Any]  # its entry in index.json

    @property
    def is_regression(self) -> bool:
        return self.about["task"] == "regress"


def names() -> list[str]:
    return list(_index())


def _index() -> dict[str, Any]:
    return json.loads(data.public("business/index.json").read_text())


def load(name: str) -> BusinessTable:
    """The table, of which a fixed quarter is held out."""
    about = _index()[name]
    frame = pd.read_csv(data.public(f"business/{name}.csv.gz"), keep_default_na=False, na_values="")
    y = frame.pop(about["label"]).to_numpy()
    strata = None if about["task"] == "regress" else y
    split = train_test_split(frame, y, test_size=0.25, random_state=0, stratify=strata)
    return BusinessTable(*split, about)


def _for_peers(frame: pd.DataFrame, about: dict[str, Any]) -> pd.DataFrame:
    frame = frame.drop(columns=about["ids"])
    for name in about["dates"]:
        when = pd.to_datetime(frame.pop(name), format="mixed")
        frame[f"{name} seconds"] = (when - pd.Timestamp(0)).dt.total_seconds()
        for part in ("hour", "day_of_week", "day_of_year"):
            frame[f"{name} {part}"] = getattr(when.dt, part)
    for name in {*about["codes"], *frame.select_dtypes(exclude="number")}:
        frame[name] = frame[name].astype(str).fillna("")
    return frame


def _tonari(table: BusinessTable, seed: int) -> tuple[Any, pd.DataFrame]:
    return tonari.train(table.X, table.y, task=table.about["task"], seed=seed), table.Q


def _catboost(table: BusinessTable, seed: int) -> tuple[Any, pd.DataFrame]:
    import catboost

    X, Q = (_for_peers(frame, table.about) for frame in table[:2])
    kind = catboost.CatBoostRegressor if table.is_regression else catboost.CatBoostClassifier
    model = kind(verbose=0, allow_writing_files=False, thread_count=CORES, random_seed=seed)
    return model.fit(X, table.y, cat_features=list(X.select_dtypes(exclude="number"))), Q


def _skrub(table: BusinessTable, seed: int) -> tuple[Any, pd.DataFrame]:
    import skrub

    X, Q = (_for_peers(frame, table.about) for frame in table[:2])
    model = skrub.tabular_pipeline("regressor" if table.is_regression else "classifier")
    model[-1].set_params(random_state=seed)
    return model.fit(X, table.y), Q


# Each gives a fitted model, and the test rows as it takes them.
CONTENDERS: dict[str, Callable[[BusinessTable, int], tuple[Any, pd.DataFrame]]] = {
    "Tonari": _tonari,
    "CatBoost": _catboost,
    "skrub": _skrub,
}

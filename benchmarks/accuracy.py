"""Accuracy, log-loss and time of `tonari.train` with its defaults, beside other classifiers.

python -m benchmarks.accuracy [suite] [others] [aside] [regression] [large]
                              [--only CONTENDER,...] [--splits N] [--keep FILE]

Results are added to the --keep file as they come, and those already in it are not measured again.
CatBoost must be installed, unless --only leaves it out.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import tonari
from benchmarks import accuracy_tables, data
from benchmarks.accuracy_peers import CLASSIFIERS, REGRESSORS, peer
from benchmarks.timing import print_header, print_row
from tonari._utils.arrays import Array

DISTANCES = {"Tonari": "auto", "Plain": "plain"}
TABLES = {
    "suite": accuracy_tables.suite,
    "others": accuracy_tables.others,
    "aside": accuracy_tables.kept_aside,
    "regression": accuracy_tables.regression,
}
FLOOR = 0.001  # of a probability, so that one sure mistake does not decide the log-loss


def _scores(probabilities: Array, classes: Array, truth: Array) -> dict[str, float]:
    floored = np.maximum(probabilities, FLOOR)
    true = floored[np.arange(len(truth)), np.searchsorted(classes, truth)] / floored.sum(axis=1)
    accuracy = (np.asarray(classes)[probabilities.argmax(axis=1)] == truth).mean()
    return {"accuracy": float(accuracy), "log_loss": float(-np.log(true).mean())}


def _classified(contender: str, X: Any, Q: Any, y: Array, truth: Array) -> dict[str, float]:
    if contender in DISTANCES:
        model = tonari.train(X, y, distance=DISTANCES[contender])
        return _scores(model.predict_proba(Q), model.classes, truth)
    fitted = peer(CLASSIFIERS[contender]()).fit(X, y)
    return _scores(fitted.predict_proba(Q), fitted.classes_, truth)


def _regressed(contender: str, X: Any, Q: Any, y: Array, truth: Array) -> dict[str, float]:
    if contender in DISTANCES:
        model = tonari.train(X, y, task="regress", distance=DISTANCES[contender])
    else:
        model = peer(REGRESSORS[contender]()).fit(X, y)
    return {"r2": float(r2_score(truth, model.predict(Q)))}


def _timed(job: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    wall, processor = time.perf_counter(), time.process_time()
    scores = job(*arguments)
    return scores | {"seconds": time.process_time() - processor, "wall": time.perf_counter() - wall}


def _warm_up(job: Callable[..., object]) -> None:
    """Compile or load the kernels, which a table should not be charged for."""
    X, y = accuracy_tables.others()["2 of 40 columns"]()
    job("Tonari", X, X, y, y)


def _results(part: str, contenders: list[str], splits: int, keep: Path | None) -> pd.DataFrame:
    lines = keep.read_text().splitlines() if keep and keep.exists() else []
    known = {(r["table"], r["contender"], r["split"]): r for r in map(json.loads, lines)}
    job, results = _regressed if part == "regression" else _classified, []
    _warm_up(job)
    for table, load in TABLES[part]().items():
        X, y = load()
        for key in itertools.product([table], contenders, range(splits)):
            if key not in known:
                strata = None if part == "regression" else y
                split = train_test_split(X, y, test_size=0.25, random_state=key[2], stratify=strata)
                known[key] = dict(zip(("table", "contender", "split"), key, strict=True))
                known[key] |= _timed(job, key[1], *split)
                if keep:
                    with keep.open("a") as file:
                        print(json.dumps(known[key]), file=file)
            results.append(known[key])
    return pd.DataFrame(results)


def tables(part: str, only: list[str] | None, splits: int, keep: Path | None) -> None:
    peers = REGRESSORS if part == "regression" else CLASSIFIERS
    contenders = [name for name in (*DISTANCES, *peers) if not only or name in only]
    results = _results(part, contenders, splits, keep)

    def by_table(measure: str) -> pd.DataFrame:
        return results.pivot_table(measure, "table", "contender", sort=False)[contenders]

    is_regression = part == "regression"
    scores, digits = (by_table("r2"), 3) if is_regression else (100 * by_table("accuracy"), 1)
    print_header("R²" if is_regression else "Accuracy, %", *contenders)
    for table, row in scores.iterrows():
        print_row(table, *(f"{score:.{digits}f}" for score in row))
    print_row("**Mean**", *(f"**{score:.{max(digits, 2)}f}**" for score in scores.mean()))
    if not is_regression:
        print_row("Mean log-loss", *(f"{loss:.3f}" for loss in by_table("log_loss").mean()))
    print_row("Processor seconds", *(f"{seconds:.0f}" for seconds in by_table("seconds").sum()))


def _learned(X: Array, y: Array, Q: Array, truth: Array) -> dict[str, float]:
    model = tonari.train(X, y, distance="learned")
    return _scores(model.predict_proba(Q), model.classes, truth)


def large() -> None:
    _warm_up(_classified)
    X, y, Q, truth = data.clinc150()
    sets = {
        "CLINC150 vectors": (X, y, Q[truth != "oos"], truth[truth != "oos"]),
        "Fashion-MNIST": data.fashion_mnist(),
    }
    print_header("`--distance learned`", "Accuracy", "Log-loss", "Seconds", "Processor seconds")
    for name, split in sets.items():
        accuracy, log_loss, seconds, wall = _timed(_learned, *split).values()
        print_row(name, f"{accuracy:.1%}", f"{log_loss:.3f}", f"{wall:.0f}", f"{seconds:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=[*TABLES, "large"])
    parser.add_argument("--only", type=lambda names: names.split(","))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    for part in given.parts:
        if part == "large":
            large()
        else:
            tables(part, given.only, given.splits, given.keep)


if __name__ == "__main__":
    main()

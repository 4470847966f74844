"""Accuracy, log-loss and time of `tonari.train` with its defaults, beside other classifiers.

python -m benchmarks.accuracy [business] [suite] [others] [aside] [regression] [large]
                              [--only CONTENDER,...] [--splits N] [--seeds N] [--keep FILE]

Results are added to the --keep file as they come, and those already in it are not measured again.
CatBoost and skrub must be installed, unless --only leaves them out. The business tables have one
split, on which each contender runs with --seeds seeds; the others have --splits splits.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

import tonari
from benchmarks import accuracy_business, accuracy_tables, data
from benchmarks.accuracy_business import BusinessTable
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


def _warm_up() -> None:
    """Compile or load the kernels, which a table should not be charged for."""
    X, y = accuracy_tables.others()["2 of 40 columns"]()
    _classified("Tonari", X, X, y, y)
    _regressed("Tonari", X, X, y, y)


def _results(
    tables: dict[str, Callable[[], Any]],
    job: Callable[[str, Any, int], dict[str, float]],
    contenders: list[str],
    runs: int,
    keep: Path | None,
) -> pd.DataFrame:
    """One line for each table, contender and run, which is a split or a seed."""
    lines = keep.read_text().splitlines() if keep and keep.exists() else []
    known = {(r["table"], r["contender"], r["run"]): r for r in map(json.loads, lines)}
    results = []
    _warm_up()
    for name, load in tables.items():
        table = load()
        for key in itertools.product([name], contenders, range(runs)):
            if key not in known:
                known[key] = dict(zip(("table", "contender", "run"), key, strict=True))
                known[key] |= _timed(job, key[1], table, key[2])
                if keep:
                    with keep.open("a") as file:
                        print(json.dumps(known[key]), file=file)
            results.append(known[key])
    return pd.DataFrame(results)


def _business_loss(contender: str, table: BusinessTable, seed: int) -> dict[str, float]:
    model, Q = accuracy_business.CONTENDERS[contender](table, seed)
    if table.is_regression:
        return {"loss": float(root_mean_squared_error(table.truth, model.predict(Q)))}
    return {"loss": _scores(model.predict_proba(Q), np.unique(table.y), table.truth)["log_loss"]}


def business(only: list[str] | None, seeds: int, keep: Path | None) -> None:
    contenders = [name for name in accuracy_business.CONTENDERS if not only or name in only]
    loaders = {name: partial(accuracy_business.load, name) for name in accuracy_business.names()}
    results = _results(loaders, _business_loss, contenders, seeds, keep)
    losses, worst, seconds = (
        results.pivot_table(measure, "table", "contender", summary, sort=False)[contenders]
        for measure, summary in (("loss", "median"), ("loss", "max"), ("seconds", "mean"))
    )
    print_header("Log-loss or RMSE, median over seeds", *contenders)
    for table, row in losses.iterrows():
        print_row(table, *(f"{loss:.3f}" if loss < 10 else f"{loss:,.1f}" for loss in row))
    if "CatBoost" in contenders:
        ratios = losses.div(losses["CatBoost"], axis=0)
        means = np.exp(np.log(ratios).mean())
        print_row("**Over CatBoost's, geometric mean**", *(f"**{mean:.3f}**" for mean in means))
        print_row("Over CatBoost's, at worst", *(f"{ratio:.3f}" for ratio in ratios.max()))
    if seeds > 1:
        print_row("Worst seed over the median", *(f"{r:.3f}" for r in (worst / losses).max()))
    print_row("Processor seconds", *(f"{total:.0f}" for total in seconds.sum()))


def tables(part: str, only: list[str] | None, splits: int, keep: Path | None) -> None:
    peers = REGRESSORS if part == "regression" else CLASSIFIERS
    contenders = [name for name in (*DISTANCES, *peers) if not only or name in only]
    is_regression = part == "regression"

    def job(contender: str, table: accuracy_tables.Labelled, seed: int) -> dict[str, float]:
        strata = None if is_regression else table[1]
        split = train_test_split(*table, test_size=0.25, random_state=seed, stratify=strata)
        return (_regressed if is_regression else _classified)(contender, *split)

    results = _results(TABLES[part](), job, contenders, splits, keep)

    def by_table(measure: str) -> pd.DataFrame:
        return results.pivot_table(measure, "table", "contender", sort=False)[contenders]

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
    _warm_up()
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
    parser.add_argument("parts", nargs="*", default=["business", *TABLES, "large"])
    parser.add_argument("--only", type=lambda names: names.split(","))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    for part in given.parts:
        if part == "large":
            large()
        elif part == "business":
            business(given.only, given.seeds, given.keep)
        else:
            tables(part, given.only, given.splits, given.keep)


if __name__ == "__main__":
    main()

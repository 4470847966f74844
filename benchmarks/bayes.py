"""How often `bayes_bounds` holds the true Bayes error, over a grid of known problems.

python -m benchmarks.bayes [--seeds N]
"""

import argparse
import itertools

import numpy as np
import pandas as pd

from tonari import bayes_bounds, datasets

NOISE_COLUMNS = (0, 2, 5, 10, 30)
ROWS = (200, 2000, 10_000)
OVERLAPS = (0.7, 1.0, 1.5)
RATIO_BANDS = (0, 0.1, 0.2, 0.3, 0.35, 0.4, 0.5, 1)


def _trials(seeds: int) -> pd.DataFrame:
    trials = []
    for name, overlap in itertools.product(datasets.NAMES, OVERLAPS):
        truth = datasets.problem(name, overlap=overlap).bayes_error()
        for noise, rows, _ in itertools.product(NOISE_COLUMNS, ROWS, range(seeds)):
            problem = datasets.problem(name, overlap=overlap, noise_columns=noise)
            found = bayes_bounds(*problem.sample(rows, len(trials)))
            trials.append(
                {
                    "problem": name,
                    "noise columns": noise,
                    "rows": rows,
                    "ratio": found.distance_ratio,
                    "warned": bool(found.warnings),
                    "lower holds": found.lower <= truth,
                    "upper holds": truth <= found.upper,
                    "width": found.upper - found.lower,
                }
            )
    table = pd.DataFrame(trials)
    table["holds"] = table["lower holds"] & table["upper holds"]
    table["distance ratio"] = pd.cut(table["ratio"], RATIO_BANDS, include_lowest=True)
    return table


def _summary(trials: pd.DataFrame) -> pd.Series:
    shares = trials[["holds", "lower holds", "upper holds"]].mean().map("{:.1%}".format)
    missed_silently = np.sum(~trials["holds"] & trials["quiet"])
    return pd.Series(
        {
            "trials": len(trials),
            **shares,
            "warns": f"{1 - trials['quiet'].mean():.1%}",
            "misses unwarned": missed_silently,
            "median width": f"{trials['width'].median():.3f}",
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="draws for each cell of the grid")
    trials = _trials(parser.parse_args().seeds)
    trials["quiet"] = ~trials["warned"]
    for columns in (["warned"], ["distance ratio"], ["noise columns", "rows"], ["problem"]):
        print(trials.groupby(columns, observed=True).apply(_summary).to_string(), end="\n\n")


if __name__ == "__main__":
    main()

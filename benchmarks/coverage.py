"""How often each interval, bracket and prediction set holds the truth, on simulated problems.

python -m benchmarks.coverage [intervals] [bracket] [--trials N] [--seed N] [--spaces auto|linear]
"""

import argparse
import itertools
from collections.abc import Iterable

import numpy as np
import pandas as pd

import tonari
from benchmarks import grouped_outcomes, known_problems
from benchmarks.timing import print_header, print_row
from tonari.evaluation.intervals import accuracy_interval

GROUP_COUNTS = (10, 30, 100, 1000)
ACCURACIES = (0.5, 0.8, 0.95, 0.99)


def intervals(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    """A cell is the coverage over all accuracies and both kinds of size, and that of the worst."""
    print_header("Rows of a group", *(f"{count:,} groups" for count in GROUP_COUNTS))
    widths = {count: [] for count in GROUP_COUNTS}
    for kind in grouped_outcomes.KINDS:
        cells = []
        for count in GROUP_COUNTS:
            coverages = []
            for sizes, accuracy in itertools.product(grouped_outcomes.SIZES, ACCURACIES):
                held = []
                for _ in range(10 * arguments.trials):
                    drawn = grouped_outcomes.draw_outcomes(kind, sizes, count, accuracy, rng)
                    low, high = accuracy_interval(*drawn)
                    held.append(low <= accuracy <= high)
                    if kind == "independent":
                        widths[count].append((high - low) / np.ptp(accuracy_interval(drawn[0])))
                coverages.append(np.mean(held))
            cells.append(f"{np.mean(coverages):.1%} ({min(coverages):.1%})")
        print_row(kind.capitalize(), *cells)
    medians = (f"{np.median(ratios):.2f}×" for ratios in widths.values())
    print_row("Median width for independent rows, against no groups", *medians)


def _brackets(trials: Iterable[known_problems.Trial], spaces: str) -> pd.DataFrame:
    results = []
    for trial in trials:
        found = tonari.bayes_bounds(trial.X, trial.y, groups=trial.groups, spaces=spaces)
        results.append(
            {
                "holds": found.lower <= trial.truth <= found.upper,
                "upper_holds": trial.truth <= found.upper,
                "warns": bool(found.warnings),
                "is_easy": trial.is_easy,
                "width": found.upper - found.lower,
            }
        )
    return pd.DataFrame(results)


def _print_brackets(name: str, results: pd.DataFrame) -> None:
    quiet, easy = results[~results.warns], results[results.is_easy]
    print_row(
        name,
        str(len(results)),
        f"{results.upper_holds.mean():.0%}",
        f"{results.holds.mean():.0%}",
        f"{(~quiet.holds).sum()} of {len(quiet)}",
        f"{easy.warns.sum()} of {len(easy)}",
        f"{quiet.width.median():.2f}",
    )


def bracket(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    titles = "Trials", "Upper end holds", "Both hold", "Misses among unwarned", "Warned among easy"
    print_header("Problems", *titles, "Median width, unwarned")
    families = {
        name: map(draw, itertools.repeat(rng, arguments.trials))
        for name, draw in known_problems.FAMILIES.items()
    }
    if not arguments.no_named:
        families["The named problems"] = known_problems.named(rng)
    results = []
    for name, trials in families.items():
        results.append(_brackets(trials, arguments.spaces))
        _print_brackets(name, results[-1])
    _print_brackets("All", pd.concat(results))


TABLES = {"intervals": intervals, "bracket": bracket}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--trials", type=int, default=100, help="for each kind of problem")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--spaces", default="auto", help="as for bayes_bounds; linear is far quicker"
    )
    parser.add_argument("--no-named", action="store_true", help="skip the named problems")
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        TABLES[name](arguments, np.random.default_rng(arguments.seed))
        print()


if __name__ == "__main__":
    main()

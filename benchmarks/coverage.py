"""How often each interval, bracket and prediction set holds the truth, on simulated problems.

python -m benchmarks.coverage [intervals] [evaluate] [bracket] [sets] [forest] [warnings]
                              [--trials N]

`forest` and `warnings` use the public tables of the suite instead.
"""

import argparse
import itertools
import logging
import operator
from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import tonari
from benchmarks import accuracy_tables, data, grouped_outcomes, known_problems
from benchmarks.accuracy_peers import peer
from benchmarks.timing import print_header, print_row
from tonari.statistics.intervals import accuracy_interval
from tonari.voting.prediction_sets import TIE_BREAK, least_score

GROUP_COUNTS = (10, 30, 100, 1000)
ACCURACIES = (0.5, 0.8, 0.95, 0.99)
NEW_ROWS = 3000
COVERAGES = (0.8, 0.9, 0.95)
MIN_SET_EXAMPLES = 99
SHOWN_CHARACTERS = 90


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


def _rows_and_new_rows(count: int, visits: int, rng: np.random.Generator) -> tuple:
    """A random mixture's `count` patients, with nearly equal rows, and the rows of many others."""
    X, y, *_ = known_problems.random_mixture(rng, count + NEW_ROWS)
    groups = np.repeat(np.arange(count), visits)
    rows = X[groups] + 1e-3 * rng.normal(size=(len(groups), X.shape[1]))
    return rows, y[groups], groups if visits > 1 else None, X[count:], y[count:]


def evaluate(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    """Whether the interval of a whole `evaluate` holds its model's accuracy on new rows."""
    print_header(
        "Data", "Test", "The interval holds", "Median width", "Mean distance from the truth"
    )
    for name, shape in {"200 rows": (200, 1), "40 patients of 20 rows": (40, 20)}.items():
        results = {None: [], 5: []}
        for _ in range(arguments.trials):
            X, y, groups, new_X, new_y = _rows_and_new_rows(*shape, rng)
            for cv, each in results.items():
                found = tonari.evaluate(X, y, group=groups, cv=cv, scale="none")
                truth = np.mean(found.model.predict(new_X) == new_y)
                low, high = found.accuracy_interval
                each.append((low <= truth <= high, high - low, abs(found.accuracy - truth)))
        for cv, each in results.items():
            holds, widths, gaps = np.transpose(each)
            figures = f"{holds.mean():.0%}", f"{np.median(widths):.2f}", f"{gaps.mean():.3f}"
            print_row(name, f"`--cv {cv}`" if cv else "A quarter", *figures)


def sets(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    """Train on half of each trial's rows, or groups, and count the others that their sets hold."""
    print_header("Problems", *(f"Reached, of {coverage:.0%}" for coverage in COVERAGES))
    for name, draw in known_problems.FAMILIES.items():
        reached = []
        while len(reached) < arguments.trials // 5:
            X, y, _, groups = draw(rng)
            units = np.arange(len(y)) if groups is None else groups
            if units.max() < MIN_SET_EXAMPLES:
                continue
            seen = units % 2 == 0
            model = tonari.train(X[seen], y[seen], group=None if groups is None else groups[seen])
            each_rate = (model.predict_set(X[~seen], coverage) for coverage in COVERAGES)
            reached.append([np.mean(list(map(operator.contains, s, y[~seen]))) for s in each_rate])
        cells = zip(np.mean(reached, axis=0), np.std(reached, axis=0), strict=True)
        print_row(name, *(f"{mean:.1%} ± {deviation:.1%}" for mean, deviation in cells))


def _own_sets(X: pd.DataFrame, Q: pd.DataFrame, y: np.ndarray) -> list[np.ndarray]:
    """For each coverage, whether each class is in each query's set: (queries, classes)."""
    model = tonari.train(X, y)
    each_rate = (model.predict_set(Q, coverage) for coverage in COVERAGES)
    return [np.array([np.isin(model.classes, labels) for labels in s]) for s in each_rate]


def _forest_sets(
    X: pd.DataFrame, Q: pd.DataFrame, y: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The same method on a forest, whose out-of-bag votes are its held-out scores."""
    forest = RandomForestClassifier(200, oob_score=True, random_state=0)
    scores = peer(forest).fit(X, y).predict_proba(Q) + TIE_BREAK * rng.random((len(Q), 1))
    held_out = forest.oob_decision_function_[np.arange(len(y)), y] + TIE_BREAK * rng.random(len(y))
    return [scores >= least_score(np.sort(held_out), coverage) for coverage in COVERAGES]


def forest(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    """The coverage of the default model's sets, and their mean size over that of a forest's."""
    titles = (f"{what} {c:.0%}" for what in ("Reached, of", "Size ratio at") for c in COVERAGES)
    print_header("Table", "Test rows", *titles)

    def show(name: str, rows: str, reached: np.ndarray, ratios: np.ndarray) -> None:
        print_row(name, rows, *(f"{r:.1%}" for r in reached), *(f"{r:.2f}" for r in ratios))

    results = []
    for name, load in accuracy_tables.suite().items():
        reached, sizes, table = [], [], load()
        for seed in range(arguments.splits):
            X, Q, y, truth = train_test_split(*table, random_state=seed, stratify=table[1])
            both = np.array([_own_sets(X, Q, y), _forest_sets(X, Q, y, rng)])
            reached.append(both[0][:, np.arange(len(Q)), truth].mean(axis=1))
            sizes.append(both.sum(axis=3).mean(axis=2))
        results.append((np.mean(reached, axis=0), np.divide(*np.mean(sizes, axis=0))))
        show(name, f"{len(Q):,}", *results[-1])
    show("**Mean**", "", *np.mean(results, axis=0))


def warnings(_arguments: argparse.Namespace, _rng: np.random.Generator) -> None:
    """What `evaluate` warns of on the public tables, beside their own share of repeated rows."""
    print_header("Table", "Repeated rows", "Warnings", "On the Bayes error")
    for path in sorted(data.public("suite").glob("*.csv*")):
        found = tonari.evaluate(path, "y", distance="plain")
        repeated = pd.read_csv(path).drop(columns="y").duplicated(keep=False).mean()
        starts = (
            "; ".join(text[:SHOWN_CHARACTERS] for text in texts)
            for texts in (found.warnings, found.bayes["warnings"])
        )
        print_row(path.name.partition(".")[0], f"{repeated:.0%}", *starts)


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


TABLES = {table.__name__: table for table in (intervals, evaluate, bracket, sets, forest, warnings)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--trials", type=int, default=100, help="for each kind of problem")
    parser.add_argument("--splits", type=int, default=3, help="of each public table, for forest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--spaces", default="auto", help="as for bayes_bounds; linear is far quicker"
    )
    parser.add_argument("--no-named", action="store_true", help="skip the named problems")
    arguments = parser.parse_args()
    logging.getLogger("tonari").setLevel(logging.ERROR)
    for name in arguments.tables or TABLES:
        TABLES[name](arguments, np.random.default_rng(arguments.seed))
        print()


if __name__ == "__main__":
    main()

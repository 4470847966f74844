"""Measures editing and condensing: what they do to a model, and how long they take.

python -m benchmarks.reduction [PART ...] [--rounds N]
"""

import argparse
import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

import tonari
from benchmarks import data
from benchmarks.timing import best_times, print_header, print_row, timed
from tonari import datasets
from tonari.reduction.condensing import CondensedNearestNeighbors
from tonari.reduction.editing import EditedNearestNeighbors

WARM_UP_ROWS = 20_000
RECIPES = {
    "None": [],
    "Edit": [EditedNearestNeighbors()],
    "Edit, repeated": [EditedNearestNeighbors(max_rounds=None)],
    "FCNN": [CondensedNearestNeighbors("fcnn")],
    "Hart": [CondensedNearestNeighbors("hart")],
    "Boundary": [CondensedNearestNeighbors("boundary")],
    "Edit, repeated; FCNN": [EditedNearestNeighbors(max_rounds=None), CondensedNearestNeighbors()],
}


def _best_times(rounds: int, *jobs: Callable[[], Any]) -> list[float]:
    return list(best_times(dict(enumerate(jobs)), rounds).values())


def _covertype_split() -> data.Split:
    X, X_test, y, y_test = train_test_split(*data.covertype(), test_size=0.2, random_state=0)
    return X, y, X_test, y_test


def _noisy_moons() -> data.Split:
    moons = datasets.problem("moons")
    return *moons.sample(10_000, random_state=0), *moons.sample(100_000, random_state=1)


def _reduced(samplers: list[Any], X: Any, y: Any) -> tuple[Any, Any]:
    for sampler in samplers:
        X, y = sampler.fit_resample(X, y)
    return X, y


def effects(title: str, load: Callable[[], data.Split], rounds: int) -> None:
    """1-NN after each recipe, on test rows that no sampler has seen."""
    X, y, X_test, y_test = load()
    print_header("Data", "Reduction", "Rows kept", "Test accuracy", "Prediction", "Time to reduce")
    for name, samplers in RECIPES.items():
        _reduced(samplers, X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])  # compiles the kernels
        kept, seconds = timed(_reduced, samplers, X, y)
        model = tonari.KNeighborsClassifier(n_neighbors=1).fit(*kept)
        accuracy = model.score(X_test, y_test)
        (predicting,) = _best_times(rounds, functools.partial(model.predict, X_test))
        size = f"{len(kept[1]):,} ({len(kept[1]) / len(y):.1%})"
        reducing = f"{seconds:.2f} s" if samplers else ""
        print_row(title, name, size, f"{accuracy:.2%}", f"{predicting * 1000:.0f} ms", reducing)
        title = ""


def flipped_labels(_rounds: int) -> None:
    """Pendigits, with a tenth of the training labels changed to another class."""
    X, y, X_test, y_test = data.pendigits()
    rng, noisy = np.random.default_rng(0), y.copy()
    flipped = rng.choice(len(y), len(y) // 10, replace=False)
    noisy[flipped] = (y[flipped] + rng.integers(1, 10, len(flipped))) % 10
    editor = EditedNearestNeighbors()
    sets = (X, y), (X, noisy), editor.fit_resample(X, noisy)
    scores = [tonari.KNeighborsClassifier(1).fit(*rows).score(X_test, y_test) for rows in sets]
    caught = np.isin(editor.dropped_indices_, flipped)
    print_header("Flipped", "Dropped", "Both", "Flipped, of first 500", "Clean", "Noisy", "Edited")
    counts = len(flipped), len(caught), caught.sum(), caught[:500].sum()
    print_row(*counts, *(f"{score:.2%}" for score in scores))


def condensing_speed(rounds: int) -> None:
    """The default method, against one search for every row's nearest other row."""
    print_header(
        "Data", "Rows kept", "Condensing", "`query(None, 1)`", "Ratio", "With its `Index(X)`"
    )
    for title, load in ("Fashion-MNIST", data.fashion_mnist), ("Covertype", data.covertype):
        X, y = load()[:2]
        sampler, index = CondensedNearestNeighbors(), tonari.Index(X)
        sampler.fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
        index.query(X[:WARM_UP_ROWS], 1)
        condensing, searching, building = _best_times(
            rounds,
            functools.partial(sampler.fit_resample, X, y),
            functools.partial(index.query, None, 1),
            functools.partial(tonari.Index, X),
        )
        times = f"{condensing:.2f} s", f"{searching:.2f} s"
        ratios = f"{condensing / searching:.1f}", f"{condensing / (searching + building):.1f}"
        print_row(title, f"{len(sampler.sample_indices_):,}", *times, *ratios)


def editing_speed(rounds: int) -> None:
    """Against imbalanced-learn, which runs once. Float32 puts it on scikit-learn's fast path."""
    if not importlib.util.find_spec("imblearn"):
        raise FileNotFoundError("install imbalanced-learn")
    from imblearn.under_sampling import EditedNearestNeighbours

    pixels, y, *_ = data.fashion_mnist()
    X, ours = pixels.astype(np.float32), EditedNearestNeighbors()
    ours.fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
    (our_time,) = _best_times(rounds, functools.partial(ours.fit_resample, X, y))
    peer = EditedNearestNeighbours(kind_sel="mode", sampling_strategy="all", n_jobs=-1)
    _, peer_time = timed(peer.fit_resample, X, y)
    differing = len(np.setxor1d(ours.sample_indices_, peer.sample_indices_))
    print_header("Data", "Rows kept", "Tonari", "imbalanced-learn", "Ratio", "Rows that differ")
    times = f"{our_time:.2f} s", f"{peer_time:.1f} s", f"{peer_time / our_time:.0f}×"
    print_row("Fashion-MNIST", f"{len(ours.sample_indices_):,}", *times, differing)


PARTS: dict[str, Callable[[int], None]] = {
    "mnist": functools.partial(effects, "MNIST", data.mnist),
    "covertype": functools.partial(effects, "Covertype", _covertype_split),
    "moons": functools.partial(effects, "Moons", _noisy_moons),
    "flipped": flipped_labels,
    "condensing": condensing_speed,
    "editing": editing_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many timings counts")
    arguments = parser.parse_args()
    for part in set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {part}")
    if arguments.rounds < 1:
        parser.error(f"--rounds is {arguments.rounds}; use at least 1")
    for part in arguments.parts or PARTS:
        try:
            PARTS[part](arguments.rounds)
        except FileNotFoundError as error:
            print(f"\n{part} was not run: {error}")


if __name__ == "__main__":
    main()

"""Times the commands and saved models, and measures the memory of `tonari predict`.

python -m benchmarks.workflow [one_row] [mnist] [streaming] [first_calls] [start_up] [many_rows]
"""

import functools
import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import neighbors

import tonari
from benchmarks import data
from benchmarks.timing import best_times, measured_python, print_header, print_row, timed
from tonari._utils.workers import available_cores

CALLS = 200
STREAMED_ROWS, STREAMED_COLUMNS = 500_000, 8
MODEL_ROWS, PREDICTED_ROWS = 100_000, 1_000_000


def one_row(folder: Path) -> None:
    X, y, Q, _ = data.clinc150()
    X, rows = X.astype(np.float32), Q[:CALLS, None].astype(np.float32)
    tonari.train(X, y, k=10, weights="uniform", metric="cosine", scale="none").save(folder / "m")
    ours = tonari.load(folder / "m").decide
    theirs = neighbors.KNeighborsClassifier(10, metric="cosine").fit(X, y).predict
    times = best_times({call: lambda call=call: list(map(call, rows)) for call in (ours, theirs)})
    print_header("CLINC150, one row a call", "`Model.decide`", "scikit-learn", "Ratio")
    shown = (f"{seconds / CALLS * 1e3:.3g} ms" for seconds in times.values())
    print_row("", *shown, f"{times[theirs] / times[ours]:.0f}×")


def mnist(_folder: Path) -> None:
    X, y, Q, _ = data.mnist()
    path, peer = data.public("mnist"), neighbors.KNeighborsClassifier(3, n_jobs=-1)
    floats = X.astype(np.float32), Q.astype(np.float32)
    jobs = {
        "`tonari evaluate mnist --deskew`, start to end": functools.partial(
            measured_python, "-m", "tonari", "evaluate", path, "--deskew"
        ),
        "The same in a running Python": lambda: tonari.evaluate(path, deskew=True),
        "scikit-learn's fit and predict, float32": lambda: peer.fit(floats[0], y).predict(
            floats[1]
        ),
    }
    print_header("MNIST", "Seconds")
    for name, seconds in best_times(jobs, rounds=3).items():
        print_row(name, f"{seconds:.1f}")


def _table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(rng.standard_normal((rows, STREAMED_COLUMNS)).round(4)).add_prefix("x")
    kinds = pd.Categorical.from_codes(rng.integers(3, size=rows), ["shop", "web", "phone"])
    return frame.assign(kind=kinds, id=np.arange(rows), label=frame["x0"] + frame["x1"] > 0)


def streaming(folder: Path) -> None:
    tonari.train(_table(2000), "label", k=5).save(folder / "model")
    print_header("`tonari predict`", f"{STREAMED_ROWS:,} rows", "Ten times as many", "Memory ratio")
    for suffix, save in ((".csv", pd.DataFrame.to_csv), (".parquet", pd.DataFrame.to_parquet)):
        source, output, runs = folder / f"in{suffix}", folder / f"out{suffix}", []
        for rows in (1000, STREAMED_ROWS, 10 * STREAMED_ROWS):  # the first compiles
            save(_table(rows), source, index=False)
            arguments = "predict", folder / "model", source, "--keep", "id", "-o", output
            runs.append(measured_python("-m", "tonari", *arguments))
        shown = (f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in runs[1:])
        print_row(suffix, *shown, f"{runs[2][1] / runs[1][1]:.2f}")


def _churn() -> Path:
    return data.public("business") / "churn.csv.gz"


def first_calls(folder: Path) -> None:
    """Warm is after a run that has compiled everything, however small the work."""
    fit = (
        "import numpy as np; from {} import KNeighborsClassifier;"
        "X = np.random.default_rng(0).random(({}, {}), 'f4');"
        "KNeighborsClassifier().fit(X, X[:, 0] > 0.5).predict(X)"
    )
    evaluate, bank = ("-m", "tonari", "evaluate"), _churn().with_name("bank_marketing.csv.gz")
    programs = {
        "scikit-learn, fit and predict, 500 × 10": ("-c", fit.format("sklearn.neighbors", 500, 10)),
        "Tonari, the same": ("-c", fit.format("tonari", 500, 10)),
        "`tonari evaluate digits`": (*evaluate, "digits"),
        "`tonari evaluate churn.csv.gz`": (*evaluate, _churn(), "--label", "churn"),
        "`tonari evaluate bank_marketing.csv.gz`": (*evaluate, bank, "--label", "deposit"),
        "Fit and predict, 30,000 × 64": ("-c", fit.format("tonari", 30_000, 64)),
        "Fit and predict, 100,000 × 64": ("-c", fit.format("tonari", 100_000, 64)),
    }

    def run(name: str, cache: Path | None, compiles: str = "") -> None:
        cache_dir = str(cache or tempfile.mkdtemp(dir=folder))
        measured_python(*programs[name], NUMBA_CACHE_DIR=cache_dir, TONARI_COMPILE=compiles)

    caches = None, folder / "warm"
    for name in programs:
        run(name, caches[1], compiles="1")
    cases = itertools.product(programs, caches)
    times = best_times({case: functools.partial(run, *case) for case in cases})
    print_header("A new process", "Empty kernel cache", "Warm")
    for name in programs:
        print_row(name, *(f"{times[name, cache]:.1f} s" for cache in caches))


def start_up(folder: Path) -> None:
    programs: dict[str, tuple[object, ...]] = {"`import sklearn`": ("-c", "import sklearn")}
    for path, label, what in (
        (_churn(), "churn", "5,000 rows"),
        (data.public("clinc150") / "train.csv.gz", "intent", "15,000 texts"),
    ):
        tonari.train(path, label).save(model := folder / f"{label}.tonari")
        pd.read_csv(path, nrows=2).to_csv(rows := folder / f"{label}.csv", index=False)
        title = f"`tonari predict`, two rows, a model of {what}"
        programs[title] = "-m", "tonari", "predict", model, rows
    run = functools.partial(measured_python, TONARI_COMPILE="")
    jobs = {name: functools.partial(run, *each) for name, each in programs.items()}
    print_header("A new process", "Seconds")
    for name, seconds in best_times(jobs, rounds=8).items():
        print_row(name, f"{seconds:.2f}")


def many_rows(_folder: Path) -> None:
    """The queries are drawn, with repeats, from the rows of Covertype that training leaves."""
    from catboost import CatBoostClassifier

    X, y = data.covertype()
    random = np.random.default_rng(0)
    own, others = np.split(random.permutation(len(X)), [MODEL_ROWS])
    asked = random.choice(others, PREDICTED_ROWS)
    boosting = CatBoostClassifier(
        verbose=0, allow_writing_files=False, thread_count=available_cores()
    )
    trainers = {
        "Tonari, learned distance": functools.partial(tonari.train, distance="learned"),
        "CatBoost": boosting.fit,
    }
    X, Q = X[own].astype(np.float32), X[asked].astype(np.float32)
    print_header("Covertype", f"Train on {len(X):,}", f"Predict {len(Q):,}", "Accuracy")
    for name, train in trainers.items():
        model, training = timed(train, X, y[own])
        model.predict(Q[:10_000])  # loads the kernels
        answers, seconds = timed(model.predict, Q)
        accuracy = np.mean(answers.ravel() == y[asked])
        print_row(name, f"{training:.0f} s", f"{seconds:.1f} s", f"{accuracy:.2%}")


if __name__ == "__main__":
    for part in (one_row, mnist, streaming, first_calls, start_up, many_rows):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))

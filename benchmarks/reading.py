"""The time and memory that reading a table takes, beside pandas.

python -m benchmarks.reading speed
python -m benchmarks.reading memory
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import print_header, print_row
from tonari.data.reading import read
from tonari.encoding.columns.categorical_columns import MAX_CATEGORIES

COLUMNS = 20
ROUNDS = 5
GERMAN = {"sep": ";", "decimal": ","}
STEPS = {
    "Reading": "read(path)",
    "Training with k = 5": "tonari.train(path, distance='plain', k=5, scale='standard')",
    "Training with tuning": "tonari.train(path, distance='plain')",
}
# The peak is the process's high-water mark, which Linux lets it reset after a small first run.
MEMORY_PROGRAM = """
import re, sys, tonari
from pathlib import Path
from tonari.data.reading import read

def kilobytes(key):
    return int(re.search(key + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

for path in sys.argv[2:]:
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    exec(sys.argv[1])
print(1024 * (kilobytes("VmHWM") - before))
"""


def numbers(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(500, 300, (rows, COLUMNS)).round(2)).add_prefix("x")
    return frame.assign(kind=rng.choice(["oak", "elm", "ash"], rows))


def categories(rows: int) -> pd.DataFrame:
    """Two columns of 20,000 categories each, five of numbers, and the label."""
    drawn = np.random.default_rng(0).integers(20_000, size=(rows, 2)).astype(str)
    texts = pd.DataFrame(np.char.add("v", drawn), columns=["town", "shop"])
    return pd.concat([texts, numbers(rows).iloc[:, -6:]], axis=1)


def write_cases(folder: Path, rows: int) -> dict[str, tuple[Path, Callable[[Path], Any]]]:
    """Each file, and the call that pandas needs for it when it is told the file's habits."""
    frame, cases = numbers(rows), {}

    def add(name: str, text: str, **options: Any) -> None:
        path = folder / f"{len(cases)}.csv"
        path.write_text(text, "utf-8")
        cases[name] = path, partial(pd.read_csv, **options)

    add("Clean", frame.to_csv(index=False))
    names, data = frame.to_csv(index=False, **GERMAN).split("\n", 1)
    units = "kg;" * COLUMNS
    text = f"Weights in May\n\n{names}\n{units}\n{data}"
    add("A title, decimal commas and a row of units", text, skiprows=[0, 1, 3], **GERMAN)
    text = f"Weights in May\n\n{names}\n{data.replace(';', ' kg;')}"
    add("A title, decimal commas and a unit in every cell", text, skiprows=2, **GERMAN)
    text = frame.to_csv(index=False, quoting=1) + "\nSource: us\n"
    add("Every cell quoted, and a footer", text, nrows=rows)
    lines = frame.to_csv(index=False).splitlines(keepends=True)
    text = "".join(line + "\n" * (at % 1000 == 999) for at, line in enumerate(lines))
    add("A blank line after each thousand", text)
    add("Aligned with spaces", frame.to_csv(index=False).replace(",", "   "), sep=r"\s+")
    noted = frame.assign(x0=np.where(np.arange(rows) % 100, "plain", "two\nlines"))
    add("Cells of several lines", noted.to_csv(index=False))
    times = pd.Series(pd.date_range("2020-01-01", periods=rows, freq="17min"))
    for name, form in (("ISO 8601", "%Y-%m-%d %H:%M"), ("day-first", "%d/%m/%Y %H:%M")):
        text = frame.assign(x0=times.dt.strftime(form)).to_csv(index=False)
        add(f"A column of {name} times", text, parse_dates=["x0"], date_format=form)
    return cases


def processor_seconds(*jobs: Callable[[], object]) -> list[float]:
    """Each job's least processor time, over rounds in which they take turns."""
    taken = np.empty((ROUNDS, len(jobs)))
    for times in taken:
        for at, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[at] = time.process_time() - start
    return list(taken.min(axis=0))


def speed(folder: Path) -> None:
    print_header("100,000 × 21", "Tonari, s", "pandas, s", "Ratio")
    for name, (path, with_pandas) in write_cases(folder, 100_000).items():
        ours, theirs = processor_seconds(partial(read, path), partial(with_pandas, path))
        print_row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}")


def peak_bytes(step: str, small: Path, path: Path) -> int:
    """What a step adds to a new process that has done the same for a small file."""
    command = [sys.executable, "-c", MEMORY_PROGRAM, step, str(small), str(path)]
    return int(subprocess.run(command, capture_output=True, check=True, text=True).stdout)


def memory(folder: Path) -> None:
    """A cell of the table and a feature each count 8 bytes."""
    print_header("Table", "Rows", "Table, MB", "Features, MB", *(f"{step}, MB" for step in STEPS))
    small, path = folder / "small.csv", folder / "large.csv"
    for name, make, features in (
        ("20 numbers", numbers, COLUMNS),
        ("5 numbers, 2 × 20,000 categories", categories, 5 + 2 * MAX_CATEGORIES),
    ):
        make(2000).to_csv(small, index=False)
        for rows in (100_000, 1_000_000):
            (frame := make(rows)).to_csv(path, index=False)
            peaks = (peak_bytes(step, small, path) for step in STEPS.values())
            sizes = 8 * frame.size, 8 * rows * features, *peaks
            print_row(name, f"{rows:,}", *(f"{size / 1e6:,.0f}" for size in sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "memory"])
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "memory": memory}[parser.parse_args().part](Path(scratch))

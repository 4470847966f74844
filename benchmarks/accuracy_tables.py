"""The tables of the accuracy benchmark: the suite, and others, both public and made up."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks import data
from tonari._utils.arrays import Array

Labelled = tuple[pd.DataFrame, Array]
Tables = dict[str, Callable[[], Labelled]]


def _labelled(frame: pd.DataFrame, label: object) -> Labelled:
    labels = pd.factorize(frame.pop(label), sort=True)[0]
    return frame.rename(columns=lambda name: f"c_{name}"), labels


def _of_arrays(X: Array, y: Array, rows: int | None = None) -> Labelled:
    kept = np.random.default_rng(0).permutation(len(X))[:rows]
    return _labelled(pd.DataFrame(X[kept].astype(np.float64)).assign(y=y[kept]), "y")


def _csv(name: str, label: object, **options: object) -> Labelled:
    return _labelled(pd.read_csv(data.public(name), **options), label)


def suite() -> Tables:
    return {
        path.name.partition(".")[0]: lambda path=path: _csv(
            f"suite/{path.name}", "y", keep_default_na=False
        )
        for path in sorted(data.public("suite").glob("*.csv.gz"))
    }


def _with_numbers(name: str) -> Labelled:
    frame = pd.read_csv(data.public(f"suite/regression/{name}.csv.gz"))
    return frame.drop(columns="y"), frame["y"].to_numpy(np.float64)


def regression() -> Tables:
    paths = sorted(data.public("suite/regression").glob("*.csv.gz"))
    names = [path.name.partition(".")[0] for path in paths]
    return {name: lambda name=name: _with_numbers(name) for name in names}


def _thirds(name: str) -> Labelled:
    """A regression table, whose classes are the thirds of its target."""
    frame, y = _with_numbers(name)
    return _labelled(frame.assign(y=pd.qcut(y, 3, labels=False, duplicates="drop")), "y")


def _two_of_forty() -> Labelled:
    X = np.random.default_rng(0).normal(size=(2000, 40))
    return _of_arrays(X, np.hypot(X[:, 0], X[:, 1]) > 1.18)


def _xor() -> Labelled:
    X = np.random.default_rng(0).uniform(-1, 1, size=(3000, 15))
    return _of_arrays(X, X[:, :3].prod(axis=1) > 0)


def _heavy_tails() -> Labelled:
    random = np.random.default_rng(0)
    Z = random.normal(size=(3000, 12))
    score = Z[:, 0] * Z[:, 1] + Z[:, 2] - np.abs(Z[:, 3]) + random.normal(0.8, 0.3, 3000)
    return _of_arrays(np.exp(3 * Z), score > 0)


def _many_categories() -> Labelled:
    random = np.random.default_rng(0)
    codes = (80 * random.random((4000, 6)) ** 2).astype(int)
    numbers, effects = random.normal(size=(4000, 3)), random.normal(size=(2, 80))
    score = effects[0, codes[:, 0]] + effects[1, codes[:, 1]] * numbers[:, 0] + numbers[:, 1]
    frame = pd.concat([pd.DataFrame(codes).map("v{}".format), pd.DataFrame(numbers)], axis=1)
    frame.columns = range(9)
    return _labelled(frame.assign(y=score + random.logistic(0, 0.3, 4000) > 0), "y")


def _missing_values() -> Labelled:
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6)) @ random.normal(size=(6, 14))
    y = (X[:, 0] > 0).astype(int) + (X[:, 1] * X[:, 2] > 0)
    X[random.random(X.shape) < 0.2] = np.nan
    X[(y == 2) & (random.random(3000) < 0.3), 5] = np.nan
    return _of_arrays(X, y)


def _rare_class() -> Labelled:
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 20))
    return _of_arrays(X, X[:, 0] + X[:, 1] ** 2 + random.normal(0, 0.3, 6000) > 5)


def _rules() -> Labelled:
    """Thresholds on single columns, which is where trees are at home."""
    random = np.random.default_rng(0)
    X = random.random((3000, 25))
    y = np.where(X[:, 0] > 0.6, X[:, 1] > 0.3, np.where(X[:, 2] < 0.45, 2 * (X[:, 3] > 0.7), 1))
    return _of_arrays(X, np.where(random.random(3000) < 0.05, random.integers(0, 3, 3000), y))


def _hidden_shift() -> Labelled:
    """Correlated columns, whose classes differ only where the variance is least."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2000, 10)), random.integers(0, 2, 2000)
    X[:, 0] += 2.8 * y
    rotation = np.linalg.qr(random.normal(size=(10, 10)))[0]
    return _of_arrays(X * np.geomspace(0.03, 3, 10) @ rotation, y)


def others() -> Tables:
    """Tables that, with the suite, the learner's settings were chosen on."""
    return {
        "adult": lambda: _csv(
            "adult/adult.data.gz", 14, header=None, skipinitialspace=True, na_values="?"
        ),
        "covertype, 20,000 rows": lambda: _of_arrays(*data.covertype(), 20_000),
        "red wine": lambda: _csv("tables/winequality-red.csv", "quality", sep=";"),
        "concrete, thirds": lambda: _thirds("concrete"),
        "2 of 40 columns": _two_of_forty,
        "XOR of 3 in 15": _xor,
        "heavy tails": _heavy_tails,
        "many categories": _many_categories,
        "missing values": _missing_values,
        "rare class": _rare_class,
        "rules": _rules,
        "hidden shift": _hidden_shift,
    }


def kept_aside() -> Tables:
    """Tables on which no setting was chosen."""
    return {
        "penguins": lambda: _csv("tables/penguins.csv", "species"),
        "pendigits": lambda: _of_arrays(*data.pendigits()[:2]),
        "optdigits": lambda: _csv("optdigits/optdigits.tra", 64, header=None),
        **{
            f"{name}, thirds": lambda name=name: _thirds(name)
            for name in ("airfoil", "compactiv", "power-plant", "protein", "white-wine")
        },
    }

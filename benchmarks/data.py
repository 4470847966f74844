"""Public data sets, read in place from the folders that TONARI_DATA and FASHION_MNIST name."""

import os
from pathlib import Path

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.reading import read

Split = tuple[Array, Array, Array, Array]  # X, y, X_test, y_test

DEBIAN_FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def public(name: str) -> Path:
    path = Path(os.environ.get("TONARI_DATA", "../shared/data"), name)
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; set TONARI_DATA to the folder of data sets")
    return path


def _idx_folder(folder: Path) -> Split:
    train = read(folder)
    return train.features, train.labels, train.test.features, train.test.labels


def fashion_mnist() -> Split:
    """Pixels are uint8."""
    folder = Path(os.environ.get("FASHION_MNIST", DEBIAN_FASHION_MNIST))
    if not folder.is_dir():
        raise FileNotFoundError("install Debian's dataset-fashion-mnist, or set FASHION_MNIST")
    return _idx_folder(folder)


def mnist() -> Split:
    """Pixels are uint8."""
    return _idx_folder(public("mnist"))


def pendigits() -> Split:
    train, test = (
        np.loadtxt(public(f"pendigits/pendigits.{part}"), delimiter=",") for part in ("tra", "tes")
    )
    return train[:, :-1], train[:, -1].astype(int), test[:, :-1], test[:, -1].astype(int)


def clinc150() -> Split:
    """Vectors are float16. The last 1,000 test rows are out of scope."""
    with np.load(public("clinc150-minilm.npz")) as arrays:
        return arrays["X"], arrays["y"], arrays["X_test"], arrays["y_test"]


def covertype() -> tuple[Array, Array]:
    """Unscaled int16, in the published order."""
    with np.load(public("covertype.npz")) as arrays:
        return arrays["X"], arrays["y"]


def skin() -> tuple[Array, Array]:
    """Sorted by class."""
    with np.load(public("skin.npz")) as arrays:
        return arrays["X"], arrays["y"]

"""Classification on a Dask cluster, for tables that are larger than one machine."""

import importlib.util

if not all(map(importlib.util.find_spec, ("dask", "distributed", "pyarrow"))):
    raise ModuleNotFoundError(
        "Running on a cluster needs the dask extra. In your clone of Tonari, run: "
        'pip install ".[dask]"',
        name="dask",
    )

from tonari.dask.classifier import KNeighborsClassifier

__all__ = ["KNeighborsClassifier"]

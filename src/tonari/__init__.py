"""Fast, exact k-nearest-neighbour search and classification."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tonari.estimators.classifier import KNeighborsClassifier
    from tonari.estimators.nearest_neighbors import NearestNeighbors
    from tonari.search.index import Index

__version__ = "0.1.0"
__all__ = [
    "Index",
    "KNeighborsClassifier",
    "NearestNeighbors",
]

# Each name loads on first use, so that `import tonari` pays for neither Numba nor scikit-learn.
_HOMES = {
    "Index": "tonari.search.index",
    "KNeighborsClassifier": "tonari.estimators.classifier",
    "NearestNeighbors": "tonari.estimators.nearest_neighbors",
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tonari' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
        return value


def __dir__() -> list[str]:
    return sorted({*__all__, "__version__"})

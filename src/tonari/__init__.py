"""Fast, exact k-nearest-neighbour search and classification."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from tonari._utils.moved_modules import MovedModules

if TYPE_CHECKING:
    from tonari import dask as dask
    from tonari import datasets as datasets
    from tonari import images as images
    from tonari import plot as plot
    from tonari.api.auto import AutoClassifier, AutoRegressor
    from tonari.api.cleaning_functions import find_duplicates, find_matches, find_outliers
    from tonari.api.functions import evaluate, train
    from tonari.api.model import Model, load
    from tonari.api.result import Evaluation
    from tonari.estimators.classifier import KNeighborsClassifier
    from tonari.estimators.classifier_cv import KNeighborsClassifierCV
    from tonari.estimators.graphs import (
        KNeighborsTransformer,
        RadiusNeighborsTransformer,
        kneighbors_graph,
        radius_neighbors_graph,
    )
    from tonari.estimators.imputer import KNNImputer
    from tonari.estimators.learned_distance import LearnedDistance
    from tonari.estimators.nearest_neighbors import NearestNeighbors
    from tonari.estimators.outlier_factor import LocalOutlierFactor
    from tonari.estimators.radius_classifier import RadiusNeighborsClassifier
    from tonari.estimators.radius_regressor import RadiusNeighborsRegressor
    from tonari.estimators.regressor import KNeighborsRegressor
    from tonari.reduction.condensing import CondensedNearestNeighbors
    from tonari.reduction.editing import EditedNearestNeighbors
    from tonari.search.index import Index
    from tonari.statistics.bayes_bounds import bayes_bounds
    from tonari.statistics.decision_map import decision_map
    from tonari.statistics.error_curve import error_curve
    from tonari.statistics.learning_curve import learning_curve
    from tonari.statistics.reject_curve import reject_curve

sys.meta_path.append(MovedModules())

__version__ = "0.2.0"
__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "CondensedNearestNeighbors",
    "EditedNearestNeighbors",
    "Evaluation",
    "Index",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LearnedDistance",
    "LocalOutlierFactor",
    "Model",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "bayes_bounds",
    "decision_map",
    "error_curve",
    "evaluate",
    "find_duplicates",
    "find_matches",
    "find_outliers",
    "kneighbors_graph",
    "learning_curve",
    "load",
    "radius_neighbors_graph",
    "reject_curve",
    "train",
]

# Each name loads on first use, so that `import tonari` pays for neither Numba nor scikit-learn.
_HOMES = {
    "AutoClassifier": "tonari.api.auto",
    "AutoRegressor": "tonari.api.auto",
    "CondensedNearestNeighbors": "tonari.reduction.condensing",
    "EditedNearestNeighbors": "tonari.reduction.editing",
    "Evaluation": "tonari.api.result",
    "Index": "tonari.search.index",
    "KNNImputer": "tonari.estimators.imputer",
    "KNeighborsClassifier": "tonari.estimators.classifier",
    "KNeighborsClassifierCV": "tonari.estimators.classifier_cv",
    "KNeighborsRegressor": "tonari.estimators.regressor",
    "KNeighborsTransformer": "tonari.estimators.graphs",
    "LearnedDistance": "tonari.estimators.learned_distance",
    "LocalOutlierFactor": "tonari.estimators.outlier_factor",
    "Model": "tonari.api.model",
    "NearestNeighbors": "tonari.estimators.nearest_neighbors",
    "RadiusNeighborsClassifier": "tonari.estimators.radius_classifier",
    "RadiusNeighborsRegressor": "tonari.estimators.radius_regressor",
    "RadiusNeighborsTransformer": "tonari.estimators.graphs",
    "bayes_bounds": "tonari.statistics.bayes_bounds",
    "decision_map": "tonari.statistics.decision_map",
    "error_curve": "tonari.statistics.error_curve",
    "evaluate": "tonari.api.functions",
    "find_duplicates": "tonari.api.cleaning_functions",
    "find_matches": "tonari.api.cleaning_functions",
    "find_outliers": "tonari.api.cleaning_functions",
    "kneighbors_graph": "tonari.estimators.graphs",
    "learning_curve": "tonari.statistics.learning_curve",
    "load": "tonari.api.model",
    "radius_neighbors_graph": "tonari.estimators.graphs",
    "reject_curve": "tonari.statistics.reject_curve",
    "train": "tonari.api.functions",
}
# Not in __all__, so that `from tonari import *` does not load Matplotlib.
_MODULES = ("dask", "datasets", "images", "plot")

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"tonari.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'tonari' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
        return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES, "__version__"} - {"dask"})  # it may lack its extra

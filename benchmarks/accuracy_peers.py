"""The estimators that the accuracy benchmark sets beside Tonari, as scikit-learn pipelines."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble, neighbors
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from tonari._utils.workers import available_cores

CORES = available_cores()
FOLDS = KFold(5, shuffle=True, random_state=0)
GRID = {"n_neighbors": [1, 3, 5, 9, 15, 25, 51], "weights": ["uniform", "distance"]}


def _catboost(kind: str) -> Any:
    import catboost

    return getattr(catboost, kind)(verbose=0, allow_writing_files=False, thread_count=CORES)


CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "Forest": lambda: ensemble.RandomForestClassifier(200, random_state=0, n_jobs=CORES),
    "Boosting": lambda: ensemble.HistGradientBoostingClassifier(random_state=0),
    "CatBoost": lambda: _catboost("CatBoostClassifier"),
    "SVM": lambda: CalibratedClassifierCV(SVC(), cv=FOLDS, ensemble=False),
    "Tuned k-NN": lambda: GridSearchCV(neighbors.KNeighborsClassifier(), GRID, cv=FOLDS),
}
REGRESSORS: dict[str, Callable[[], Any]] = {
    "Forest": lambda: ensemble.RandomForestRegressor(200, random_state=0, n_jobs=CORES),
    "Boosting": lambda: ensemble.HistGradientBoostingRegressor(random_state=0),
    "CatBoost": lambda: _catboost("CatBoostRegressor"),
    "Tuned k-NN": lambda: GridSearchCV(neighbors.KNeighborsRegressor(), GRID, cv=FOLDS),
}


def peer(estimator: Any) -> Pipeline:
    """The estimator, behind standardised numbers, missing indicators and one-hot categories."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    return make_pipeline(columns, estimator)

"""What all of Tonari's estimators do alike: survive a refused `fit`, and open old pickles."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

from tonari._utils.torch_input import on_host

# Attributes as releases pickled them, and their names today.
RENAMED = {"_class_numbers": "_class_indices"}
NOT_PICKLED = ("_searchers", "_tied_rows", "_averager", "_sklearn_version")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator whose pickles hold plain values, and open in later versions."""

    @contextlib.contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """Leave the last fitted model whole if the block raises."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {name: on_host(v) for name, v in vars(self).items() if name not in NOT_PICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An option that is newer than the pickle takes its default.
        options = inspect.signature(type(self)).parameters.values()
        self.__dict__.update({o.name: o.default for o in options if o.default is not o.empty})
        self.__dict__.update({RENAMED.get(name, name): value for name, value in state.items()})

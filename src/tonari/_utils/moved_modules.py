"""Lets old pickles open. A pickle names the module that its class was in when it was written."""

import functools
import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_RESULTS = ("bayes_bounds", "decision_map", "error_curve", "learning_curve", "reject_curve")
MOVED = {
    "tonari.workflow": "tonari.api",
    "tonari.workflow.auto": "tonari.api.auto",
    "tonari.model.model": "tonari.api.model",
    "tonari.model.explaining": "tonari.model.explanations",
    "tonari.voting.averaging": "tonari.voting.averager",
    **{f"tonari.evaluation.{name}": f"tonari.statistics.{name}" for name in _RESULTS},
}


class MovedModules:
    """An import hook that answers for each old module with the names of its new one."""

    def find_spec(self, name: str, _path: Any, _target: Any = None, /) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in MOVED else None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, old: ModuleType) -> None:
        new = importlib.import_module(MOVED[old.__name__])
        vars(old)["__getattr__"] = functools.partial(getattr, new)

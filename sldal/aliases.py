"""Import paths of earlier releases, kept working."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each released module, and the modules that hold its names today.
MOVED = {
    "advice": "screening.wording methods.advice",
    "audit": "screening.released_audit",
    "batch": "display.batch",
    "bias": "study.bias",
    "calibration": "methods.calibration",
    "cells": "reading.cells",
    "classifier": "methods.classifier",
    "cluster": "engine.cluster",
    "corpus": "reading.corpus",
    "evaluation": "methods.evaluation",
    "experiment": "study.experiment study.outputs",
    "formats": "reading.formats reading.table",
    "notebook": "display.notebook",
    "plots": "display.plots",
    "plots.base": "display.plots.base",
    "plots.cause": "display.plots.cause",
    "plots.paper": "display.plots.paper",
    "plots.review": "display.plots.review display.plots.stopping",
    "prior_shift": "methods.prior_shift",
    "recalibration": "methods.recalibration",
    "records": "reading.records",
    "replay": "study.replay",
    "report": "display.report screening.wording",
    "review": "screening.review api",
    "runner": "engine.runner",
    "sampling": "methods.sampling",
    "settings": "study.settings",
    "simulation": "study.simulation",
    "stopping": "methods.stopping methods.order_tests",
    "store": "engine.store",
    "svm": "methods.svm",
    "tables": "display.tables study.summaries",
    "units": "study.units methods.evaluation",
}


class _Alias(ModuleType):
    """A released module, whose names are read from and written to their present homes."""

    def _homes(self) -> list[ModuleType]:
        homes = MOVED[self.__name__.removeprefix("sldal.")].split()
        return [import_module(f"sldal.{home}") for home in homes]

    def _home(self, name: str) -> ModuleType | None:
        own = name.startswith("__") or f"{self.__name__}.{name}".removeprefix("sldal.") in MOVED
        return None if own else next((m for m in self._homes() if hasattr(m, name)), None)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_")]
        if home := self._home(name):
            return getattr(home, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self._home(name) or self)[name] = value

    def __dir__(self) -> list[str]:
        return sorted({name for home in self._homes() for name in vars(home)})


class _Finder:
    """Python asks this last, for a module that it has not found."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        package, _dot, module = name.partition(".")
        if package != "sldal" or module not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=module == "plots")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """An alias has no code of its own."""


def released_module(name: str) -> ModuleType:
    """Serves `sldal.experiment` and the like after a bare `import sldal`."""
    if name not in MOVED:
        raise AttributeError(f"module 'sldal' has no attribute {name!r}")
    return import_module(f"sldal.{name}")


sys.meta_path.append(_Finder())

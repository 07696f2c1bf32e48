"""Opens pickles from the time when this was a package, with an `HParams` of its own. They now get contrib's."""

from __future__ import annotations

import importlib
import sys

from .facade import Facade, no_attribute

__path__: list[str] = []  # so that Python looks for submodules
_NAME = f"{__name__}.hyperparameters"


def _find(name: str) -> object:
    if name != "HParams":
        raise no_attribute(_NAME, name)
    return importlib.import_module("tensorflow").contrib.training.HParams


sys.modules[_NAME] = Facade(_NAME, _find, list)

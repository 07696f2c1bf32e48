"""Answers `import keras` for TF 1 with the real one."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import warnings
from typing import Any

from .. import stock
from . import patches
from .stand_ins import for_absent_packages
from .wanted import WantedKeras


class StandaloneKeras:
    def __init__(self, wanted: WantedKeras) -> None:
        self._wanted = wanted
        self._keras: Any = None

    def module(self, name: str) -> Any:
        """The real `keras`, imported on first use. None for a submodule, where the ordinary import is right."""
        if name != "keras":
            return None
        if self._keras is None:
            self._keras = _imported_from(self._wanted.required_folder())
        return self._keras


def _imported_from(folder: str) -> Any:
    spec: Any = importlib.machinery.PathFinder.find_spec("keras", [folder])
    keras = sys.modules["keras"] = importlib.util.module_from_spec(spec)
    if stock.PACKAGE == "keras":  # TensorFlow 2.15 keeps its tf.keras under the same name
        keras.__path__ += [sys.modules["keras.src"].__path__[0].rpartition("src")[0]]
        vars(keras).update({name: importlib.import_module(f"keras.{name}") for name in ("src", "api")})
    try:
        patches.prepare_tensorflow()
        with for_absent_packages(), warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)  # today's Python on the old source
            spec.loader.exec_module(keras)
        patches.apply(keras)
    except BaseException:
        del sys.modules["keras"]
        raise
    return keras

"""Answers `import keras` for TF 1: with the real one if it is to be had, and otherwise with the imitation."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import warnings
from typing import Any

from .. import stock
from ..differences import warn_once
from ..keras_names import KerasNames
from . import patches
from .stand_ins import for_absent_packages
from .wish import Wish


class StandaloneKeras:
    def __init__(self, wish: Wish) -> None:
        self._wish = wish
        self._real: Any = None
        self._imitation: KerasNames | None = None

    def module(self, name: str) -> Any:
        """None where the ordinary import is right, as for every submodule of the real one."""
        if name == "keras" and self._real is None and self._imitation is None:
            self._choose()
        if self._imitation is not None:
            return self._imitation.module(name)
        return self._real if name == "keras" else None

    def _choose(self) -> None:
        folder = self._wish.folder()
        if folder is not None:
            self._real = _imported_from(folder)
            return
        from ..standalone.names import StandaloneNames

        self._imitation = StandaloneNames()
        warn_once(f"An imitation stands in for Keras 2.2.4, and differs from it in places. {self._wish.lack()}")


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

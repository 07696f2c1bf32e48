"""Turns the imported TensorFlow into that of an era."""

from __future__ import annotations

import sys
from typing import Any

from .._changes.versions import Version
from .._keras.families import family_of_class
from . import stock
from .bundled.restorations import restore_changes
from .keras_names import TfKerasNames
from .real_contrib import sources
from .real_keras.importing import StandaloneKeras
from .real_keras.wanted import WantedKeras
from .tensorflow_names import TensorFlowNames


class OldModules:
    """The module behind each old import path."""

    def __init__(self, era: Version, keras: WantedKeras) -> None:
        tf_keras = TfKerasNames(era)
        self._keras = StandaloneKeras(keras) if era.is_tf1 else tf_keras
        self._tf_keras = tf_keras
        self._tensorflow = TensorFlowNames(era, tf_keras)
        sources.install(era, keras.may_fetch)

    def module(self, name: str) -> Any:
        """The module for an import path. None where the ordinary import is right."""
        if stock.is_within(name, "keras.src", "keras.api", "keras.protobuf"):  # TensorFlow 2.15's own Keras
            return None
        if stock.is_within(name, "keras"):
            return self._keras.module(name)
        if stock.is_within(name, "tensorflow.keras", "tensorflow.python.keras"):
            return self._tf_keras.module(name)
        return self._tensorflow.module(name)


def restore(era: Version, keras: WantedKeras) -> OldModules:
    family_of_class(stock.source("engine.base_layer").Layer)  # it notes the version while `keras` is the real one
    if era.is_tf1:
        _switch_to_tf1()
    restore_changes(era)
    names = OldModules(era, keras)
    _take_the_place_of_imported_modules(names, era)
    return names


def _switch_to_tf1() -> None:
    logger = stock.tf.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # the script did not ask for these deprecation notices
    try:
        stock.v1.disable_v2_behavior()
    finally:
        logger.disabled = was_disabled


def _take_the_place_of_imported_modules(names: OldModules, era: Version) -> None:
    for name in list(sys.modules):
        is_old_path = stock.is_within(name, "keras", "tensorflow.keras", "tensorflow.python.keras")
        if not is_old_path or stock.is_within(name, "keras.src", "keras.api", "keras.protobuf"):
            continue
        if era.is_tf1 and stock.is_within(name, "keras"):  # which Keras that is waits for the script's own import
            del sys.modules[name]
            continue
        module = names.module(name)
        if module is not None:
            sys.modules[name] = module
    sys.modules["tensorflow"] = names.module("tensorflow")
    if "tensorflow.python.keras" in sys.modules:
        vars(sys.modules["tensorflow.python"])["keras"] = sys.modules["tensorflow.python.keras"]

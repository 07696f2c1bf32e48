"""`tensorflow.python.layers` and the private paths of the cells give the classes that `tf.layers` has.

TensorFlow keeps a stale copy of Keras behind these paths, and its normalization does not even import.
"""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any

from ..._changes.versions import Version
from ..._tensorflow.core import internal
from .. import stock
from ..facade import Facade


def restore(era: Version) -> None:
    # Feature columns are layers of that copy, which would look for these once its paths lead elsewhere.
    selector = internal("keras.utils.version_utils")
    for name in ("base_layer", "base_layer_v1"):
        setattr(selector, name, internal(f"keras.engine.{name}"))
    for name in ("base", "core", "convolutional", "normalization", "pooling"):
        _redirect(f"tensorflow.python.layers.{name}", f"legacy_tf_layers.{name}")
    for name in ("rnn_cell", "rnn_cell_impl"):
        _redirect(f"tensorflow.python.ops.{name}", "layers.rnn.legacy_cells", "layers.rnn.legacy_cell_wrappers")


def _redirect(name: str, *paths: str) -> None:
    stale = sys.modules.get(name)

    def places() -> list[Any]:
        return [*map(stock.source, paths), stale, stock.source("engine.input_spec")]

    def find(attribute: str) -> Any:
        return getattr(next((each for each in places() if hasattr(each, attribute)), places()[0]), attribute)

    parent, _, child = name.rpartition(".")
    sys.modules[name] = Facade(name, find, functools.partial(_names, paths))
    setattr(importlib.import_module(parent), child, sys.modules[name])


def _names(paths: tuple[str, ...]) -> list[str]:
    return [name for path in paths for name in dir(stock.source(path)) if not name.startswith("__")]

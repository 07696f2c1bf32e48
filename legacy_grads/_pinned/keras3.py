"""The private parts of Keras 3 that the pinned objects build on."""

from __future__ import annotations

import importlib
from typing import Any

from .._keras import private
from .._tensorflow.core import load as load_tensorflow
from .._tensorflow.core import release
from ..errors import StackError


def load() -> Any:
    if release(load_tensorflow().__version__) < (2, 16):
        raise StackError("legacy_grads.pinned is for Keras 3, which comes with TensorFlow 2.16 and later. Upgrade it.")
    return importlib.import_module("keras")


def merge_class() -> Any:
    load()
    return private.module("keras.src", "layers.merging.base_merge").Merge

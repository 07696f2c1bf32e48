"""Tells which Keras an object comes from. Several can be loaded in one process."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from typing import Any, NamedTuple, TypeVar

from .._changes.versions import Version
from .._tensorflow.core import release, tf
from .._values.framework_types import Layer, Model

_BASE_LAYER = re.compile(r"(.+)\.(?:engine\.base_layer(?:_v1)?|engine\.topology|layers\.layer)")
_BUNDLED = "tensorflow.python.keras"
_Method = TypeVar("_Method")
_OUR_STOCK_PACKAGES: list[str] = []


class Family(NamedTuple):
    package: str  # where the source lives: keras, keras.src, tf_keras.src or tensorflow.python.keras
    version: str

    @property
    def is_keras3(self) -> bool:
        return release(self.version) >= (3,)

    @property
    def is_standalone(self) -> bool:
        return self.package == "keras" and release(self.version) < (2, 4)

    @property
    def generation(self) -> Version:
        """Its place in the catalogue of changes."""
        return Version.of(self.version, None if self.is_keras3 else tf.__version__)

    @property
    def api(self) -> Any:
        """The module that users of this Keras import."""
        if self.is_keras3 or self.is_standalone or self.package.startswith("tf_keras"):
            return sys.modules[self.package.split(".")[0]]
        if self.package == _BUNDLED and release(tf.__version__) >= (2, 6):
            return importlib.import_module(_BUNDLED)
        return tf.keras

    def __str__(self) -> str:
        return f"{self.package.replace('.src', '')} {self.version}"


def base_layer_class(cls: type) -> Any:
    """The `Layer` whose `__call__` runs for this class."""
    for base in cls.__mro__:
        if base.__name__ == "Layer" and _BASE_LAYER.fullmatch(base.__module__):
            return base
    return None


def family_of(value: object) -> Family | None:
    """The Keras of a layer or model; None for anything else."""
    cls: Any = type(value)
    return family_of_class(cls)


@functools.lru_cache(maxsize=1024)
def family_of_class(cls: type) -> Family | None:
    base = base_layer_class(cls)
    return None if base is None else _family(_BASE_LAYER.sub(r"\1", base.__module__))


@functools.lru_cache(maxsize=None)
def _family(package: str) -> Family:
    top = sys.modules[package if package == _BUNDLED else package.split(".")[0]]
    version = getattr(top, "__version__", None) or getattr(sys.modules[package], "__version__", None)
    if package == _BUNDLED and version is None:
        version = tf.keras.__version__ if release(tf.__version__) < (2, 6) else "2.6.0"
    return Family(package, str(version))


def default_family() -> Family | None:
    """The Keras that this process uses: `keras` if it is imported, else `tf.keras`."""
    try:
        keras: Any = sys.modules.get("keras")
        return family_of_class((keras if hasattr(keras, "layers") else tf.keras).layers.Layer)
    except ImportError:
        return None


def count_as_stock(package: str) -> None:
    """Makes `is_stock` true for a package of ours whose layers and functions stand in for an old Keras's."""
    _OUR_STOCK_PACKAGES.append(f"{package}.")


def is_stock(value: object) -> bool:
    """Whether Keras, TensorFlow or our loader, not the user, wrote this function, class or object's class."""
    owner = value if hasattr(value, "__code__") or isinstance(value, type) else type(value)
    return is_stock_module(owner.__module__ or "")


def is_stock_module(name: str) -> bool:
    return name.startswith(("keras.", "tf_keras.", "tensorflow.", *_OUR_STOCK_PACKAGES))


def class_name(layer: Layer) -> str:
    """The name of a layer's class. If our loader gave it an old behaviour, that of the stock class."""
    names = [cls.__name__ for cls in type(layer).__mro__ if not cls.__module__.startswith(tuple(_OUR_STOCK_PACKAGES))]
    return type(layer).__name__ if names[0] == "Layer" else names[0]


def like_stock(method: _Method) -> _Method:
    """Marks a `train_step` of ours that, like Keras's own, descends the model's `compute_loss`."""
    vars(method)["is_like_stock"] = True
    return method


def overrides(model: Model, method: str) -> bool:
    found = getattr(model, method, None)
    return found is not None and not hasattr(found, "is_like_stock") and not is_stock(getattr(found, "__func__", found))

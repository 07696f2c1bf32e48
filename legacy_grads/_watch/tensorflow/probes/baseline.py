"""The state of a worker before its first model. A model's code may change it, and the next model must not see that."""

from __future__ import annotations

import os
import sys
import types
from typing import Any, Iterator

from ...._keras.process import is_on_tensorflow, runnable_keras
from ...._tensorflow.core import tf

_FRAMEWORKS = ("tensorflow", "tensorflow_core", "keras", "tf_keras")
_CODE = (types.FunctionType, type)
_PATCHING = ("legacy_grads.backend", "legacy_grads._run.bundled")


class Baseline:
    def __init__(self) -> None:
        self._settings = _settings()
        self._code = list(_code())
        self._modules, self._path = set(sys.modules), list(sys.path)
        self._custom_objects = dict(runnable_keras().utils.get_custom_objects())

    def holds(self) -> bool:
        """False after a change that cannot be taken back: a global setting, or a patch to Keras or TensorFlow."""
        return _settings() == self._settings and all(names.get(name) is value for names, name, value in self._code)

    def restore(self) -> None:
        """Forgets the modules beside a model's file, since those of the next may have the same names."""
        added = [os.path.abspath(folder) for folder in sys.path if folder not in self._path]
        for name in set(sys.modules) - self._modules:
            if _is_imported_from(name, added):
                del sys.modules[name]
        sys.path[:] = self._path
        objects = runnable_keras().utils.get_custom_objects()
        ours = {name: value for name, value in objects.items() if str(name).startswith("legacy_grads")}
        objects.clear()
        objects.update({**ours, **self._custom_objects})


def _is_imported_from(module: str, folders: list[str]) -> bool:
    attributes = getattr(sys.modules.get(module), "__dict__", {})
    places = [attributes["__file__"]] if attributes.get("__file__") else attributes.get("__path__") or ()
    package = module.partition(".")[0]
    return package != "legacy_grads" and any(
        os.path.dirname(place) == folder or place.startswith(os.path.join(folder, package, ""))
        for place in map(os.path.abspath, places)
        for folder in folders
    )


def _settings() -> list[Any]:
    keras = runnable_keras()
    policy = getattr(getattr(keras, "mixed_precision", None), "global_policy", None)
    return [
        (keras.backend.floatx(), keras.backend.epsilon(), keras.backend.image_data_format()),
        policy and policy().name,
        [name in sys.modules for name in _PATCHING],
        (os.getcwd(), dict(os.environ)),
        _of_tensorflow()
        if is_on_tensorflow()
        else dict(getattr(getattr(sys.modules.get("jax"), "config", None), "values", {})),
    ]


def _of_tensorflow() -> list[Any]:
    v1, functions = tf.compat.v1, getattr(tf.config, "functions_run_eagerly", None)
    behaviours = (v1.executing_eagerly, v1.resource_variables_enabled, v1.control_flow_v2_enabled)
    return [
        functions and functions(),
        [is_on() for is_on in behaviours],
        (tf.config.optimizer.get_jit(), tf.config.optimizer.get_experimental_options()),
        (id(v1.get_default_session()), tf.distribute.has_strategy()),
    ]


def _code() -> Iterator[tuple[Any, str, Any]]:
    """Each function and class of the frameworks, and each method of Keras, with the names that hold it."""
    modules = {id(module): (name, module) for name, module in list(sys.modules.items())}
    for module_name, module in modules.values():
        if module_name.partition(".")[0] not in _FRAMEWORKS or module is None:
            continue
        names = object.__getattribute__(module, "__dict__")  # a lazy module would be loaded by vars
        for name, value in list(names.items()):
            if issubclass(type(value), _CODE):
                yield names, name, value
            if issubclass(type(value), type) and "keras" in module_name and value.__module__ == module_name:
                methods = vars(value)
                yield from ((methods, key, each) for key, each in methods.items() if type(each) is types.FunctionType)

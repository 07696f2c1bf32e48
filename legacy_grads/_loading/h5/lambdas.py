"""Finds the function of each Lambda layer: the one supplied, else the file's bytecode if it is this Python's."""

from __future__ import annotations

import builtins
import contextlib
import dis
import json
import keyword
import marshal
import re
import sys
import threading
import types
from typing import Any, Callable, Iterator

import numpy as np

from ..._changes.versions import Version, tf_keras
from ..._tensorflow.core import load
from ..._values.framework_types import Module
from .archive import Config, name_of, objects_in, with_arrays
from .bytecode import examine
from .custom import CustomObjects, Refusal, how_to_supply, missing

# By the minor version of Python 3.
_FIRST_TENSORFLOW = {8: (2, 2), 9: (2, 5), 10: (2, 8), 11: (2, 12), 12: (2, 16), 13: (2, 20)}
_MODULE_KEYS = {"function": "module", "output_shape": "output_shape_module", "mask": "mask_module"}


class _LambdaWatch(threading.local):
    def __init__(self) -> None:
        self.own_first = False
        self.supplied: set[str] = set()


_watch = _LambdaWatch()


@contextlib.contextmanager
def watched(*, own_first: bool) -> Iterator[set[str]]:
    """Gives the names of the layers whose bytecode is replaced by a supplied function while it lasts.

    With `own_first`, that happens only where the bytecode cannot run.
    """
    _watch.own_first, _watch.supplied = own_first, set()
    try:
        yield _watch.supplied
    finally:
        _watch.own_first, _watch.supplied = False, set()


class Lambdas:
    def __init__(self, model: Config, writer: Version, custom: CustomObjects, keras: Module) -> None:
        self._writer, self._custom, self._keras = writer, custom, keras
        found = objects_in(model["config"])
        self._all = [(path + name_of(each), each["config"]) for path, each in found if each["class_name"] == "Lambda"]

    def for_keras(self) -> type:
        """What Keras's own loader is to take for the class `Lambda`, so that it runs no bytecode of another Python."""

        class SafeLambda:
            @staticmethod
            def from_config(config: Config) -> Any:
                keys = [key for key in ("name", "trainable", "dtype", "batch_input_shape") if key in config]
                return self._keras.layers.Lambda(**self.arguments(config), **{key: config[key] for key in keys})

        return SafeLambda

    def arguments(self, config: Config) -> Config:
        """The function, output shape, mask and arguments for this Keras's Lambda."""
        name = config["name"]
        function = self._function(config)
        if function is None:
            cause = f"the function of the Lambda layer {name!r} is {_why_absent(config, 'function')}"
            raise missing(cause, self._keys(config)[0], "function")
        mask = None
        if config.get("mask") is not None:
            mask = self._custom.any(f"{name}_mask") or self._saved(config, "mask")
            if mask is None:
                cause = f"the mask function of the Lambda layer {name!r} is {_why_absent(config, 'mask')}"
                raise missing(cause, f"{name}_mask", "function")
        # TensorFlow infers the shape where the file's shape function is lost.
        is_raw = config.get("output_shape_type", "raw") == "raw"
        shape = config.get("output_shape") if is_raw else self._saved(config, "output_shape")
        if isinstance(shape, list) and not any(isinstance(size, (list, tuple)) for size in shape):
            shape = tuple(shape)
        arguments = {key: with_arrays(value) for key, value in (config.get("arguments") or {}).items()}
        return {"function": function, "output_shape": shape, "mask": mask, "arguments": arguments}

    def _function(self, config: Config) -> Callable[..., Any] | None:
        has_bytecode = config.get("function_type") == "lambda"
        own = self._saved(config, "function") if _watch.own_first and has_bytecode else None
        if own is not None and _finds_its_globals(own):
            return own
        supplied = self._supplied(config)
        if supplied is not None and has_bytecode:
            _watch.supplied.add(config["name"])
        return supplied or self._saved(config, "function")

    def _keys(self, config: Config) -> list[str]:
        """The names under which this layer's function may be given, and no other layer's."""
        name, saved = config["name"], _identity(config)
        others = [other for _, other in self._all if _identity(other) != saved]
        keys = [path for path, other in self._all if other["name"] == name and _identity(other) == saved]
        if all(other["name"] != name for other in others):
            keys = [name, re.sub(r"\W", "_", name) + "_" * keyword.iskeyword(name), *keys]
        return keys

    def _supplied(self, config: Config) -> Callable[..., Any] | None:
        for key in self._keys(config):
            if self._custom.any(key) is not None:
                return _named(self._custom.any(key), key)
        if config["name"] not in self._keys(config) and self._custom.any(config["name"]) is not None:
            raise Refusal(
                f"several Lambda layers are called {config['name']!r}, and their functions differ. "
                + how_to_supply(self._keys(config)[0], "function")
            )
        own = _own_name(config)
        # A name alone does not tell two functions apart, nor give the values that a function closed over.
        namesakes = {_identity(other) for _, other in self._all if _own_name(other) == own}
        if own is None or len(namesakes) > 1 or _parts(config["function"])[2]:
            return None
        return self._custom.any(own)

    def _saved(self, config: Config, key: str) -> Callable[..., Any] | None:
        module = sys.modules.get(config.get(_MODULE_KEYS[key]) or "")
        if config.get(f"{key}_type") != "lambda":
            found = self._custom.any(config[key]) if isinstance(config[key], str) else None
            return found or getattr(module, str(config[key]), None)
        text, defaults, closure = _parts(config[key])
        code = examine(text)
        if not code.is_this_pythons or _predates_this_python(self._writer):
            return None
        keras = self._keras
        scope = {**vars(sys.modules[keras.layers.Lambda.__module__]), "K": keras.backend, "keras": keras}
        scope.update({"np": np, "tf": load(), **(vars(module) if module else {}), **self._custom.given})
        cells = tuple(map(_cell, closure or ()))
        return types.FunctionType(marshal.loads(code.raw), scope, code.name, tuple(defaults or ()), cells)


def _finds_its_globals(function: Any) -> bool:
    names = {each.argval for each in dis.get_instructions(function) if each.opname == "LOAD_GLOBAL"}
    return all(name in function.__globals__ or hasattr(builtins, name) for name in names)


def _predates_this_python(writer: Version) -> bool:
    """Short functions can look alike in two Pythons, but each TensorFlow was built for only some."""
    first = _FIRST_TENSORFLOW.get(min(sys.version_info[1], max(_FIRST_TENSORFLOW)))
    return first is not None and not writer.is_standalone and writer < tf_keras(*first)


def _parts(saved: Any) -> tuple[str, Any, Any]:
    """The code, the default arguments and the closure."""
    return (saved, None, None) if isinstance(saved, str) else (saved[0], saved[1], saved[2])


def _identity(config: Config) -> str:
    """The same for two layers with the same function, whether lists were decoded as tuples or not."""
    return json.dumps(config["function"], default=repr)


def _own_name(config: Config) -> str | None:
    return examine(_parts(config["function"])[0]).name if config.get("function_type") == "lambda" else None


def _why_absent(config: Config, key: str) -> str:
    if config.get(f"{key}_type") == "lambda":
        return "stored as the bytecode of another Python version, which cannot run here"
    return f"stored only as the name {config[key]!r}"


def _cell(value: object) -> Any:
    return (lambda: value).__closure__[0]  # type: ignore[index]


def _named(function: Any, name: str) -> Callable[..., Any]:
    """Keras 3 saves a function by name, so the custom objects that opened this file will open that one."""
    if not isinstance(function, types.FunctionType) or function.__name__ == name:
        return function
    copy = types.FunctionType(
        function.__code__, function.__globals__, name, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy

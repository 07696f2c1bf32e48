"""A model spec: a saved model, `file.py:function` or `module:function`."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from typing import Any, Mapping

from .._compat.families import family_of
from .._compat.loading import load_model
from .._compat.tensorflow import process_mode
from .._engine import api
from .._engine.results import gist
from .._values.names import nearest
from ..errors import Error, FileError, ModelError, RequestError, StackError

ARGUMENTS = tuple(inspect.signature(api.gradients).parameters)


def is_function(spec: str) -> bool:
    return not os.path.exists(spec) and ":" in spec and spec.rpartition(":")[2].isidentifier()


def check(spec: str) -> None:
    """Finds a wrong path before any process is started."""
    path = spec.rpartition(":")[0] if is_function(spec) else spec
    if not is_function(spec) and path.endswith(".py"):
        raise FileError(f"{spec!r} is a Python file. Name the function that builds the model, as in {spec}:build.")
    if (not is_function(spec) or path.endswith(".py")) and not os.path.exists(path):
        raise FileError(f"There is no file {path!r}. Name a saved model, file.py:function or module:function.")


def arguments_of(spec: str, *, keep_keras: bool) -> dict[str, Any]:
    """The arguments for `lg.gradients` that the spec gives, the model among them."""
    if not is_function(spec):
        return {"model": load_model(spec, keep_keras=keep_keras)}
    source, _, name = spec.rpartition(":")
    try:
        module = _imported(source)
        if not callable(getattr(module, name, None)):
            functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
            raise RequestError(f"{source} has no function {name!r}.{nearest(name, functions)}")
        return _as_arguments(getattr(module, name)(), spec)
    except Error:
        raise
    except (Exception, SystemExit) as error:
        raise _explained(error, spec, source) from error


def _imported(source: str) -> Any:
    if not source.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return importlib.import_module(source)
    sys.path.insert(0, os.path.dirname(os.path.abspath(source)))
    name = os.path.splitext(os.path.basename(source))[0]
    found = importlib.util.spec_from_file_location(f"{name}_spec" if name in sys.modules else name, source)
    assert found is not None and found.loader is not None
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def _as_arguments(result: Any, spec: str) -> dict[str, Any]:
    if isinstance(result, (tuple, list)) and 1 <= len(result) <= 3:
        result = dict(zip(("model", "x", "y"), result))
    arguments = dict(result) if isinstance(result, Mapping) else {"model": result}
    for key in arguments:
        if key not in ARGUMENTS:
            raise RequestError(
                f"{spec} returned {key!r}, which lg.gradients does not take.{nearest(str(key), ARGUMENTS)}"
            )
    if family_of(arguments.get("model")) is None:
        raise RequestError(
            f"{spec} returned no Keras model. Return a model, (model, x, y), or a dict of lg.gradients arguments."
        )
    return arguments


def _explained(error: BaseException, spec: str, source: str) -> Error:
    frames = traceback.extract_tb(error.__traceback__)
    if process_mode() == "eager" and any(frame.filename.endswith("tensorflow_backend.py") for frame in frames):
        return StackError(
            f"{spec} uses standalone Keras, which cannot build a model in eager mode. "
            "Use the side graph, or build the model with tf.keras."
        )
    own = [frame for frame in frames if os.path.splitext(frame.filename)[0].endswith(_stem(source))]
    place = f" at {os.path.basename(own[-1].filename)}:{own[-1].lineno}" if own else ""
    return ModelError(
        f"{spec} failed{place} in {process_mode()} mode with {type(error).__name__}: {gist(error)} "
        "It must import, and build its model, on every side."
    )


def _stem(source: str) -> str:
    return os.path.basename(source)[: -len(".py")] if source.endswith(".py") else source.rpartition(".")[2]

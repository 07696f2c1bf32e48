"""A model spec: a saved model, `file.py:function` or `module:function`."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from typing import Any, Callable, Iterator, Mapping, Sequence

from .._engine import api, raw
from .._keras import old_code
from .._keras.families import family_of, is_stock
from .._keras.process import backend, is_on_tensorflow, require_same_backend
from .._loading.api import open_model
from .._tensorflow.core import process_mode, tf
from .._tensorflow.messages import gist
from .._tensorflow.saved_graph import SavedGraph
from .._values import model_files
from .._values.names import nearest
from ..errors import Error, FileError, ModelError, RequestError, StackError

# What a function may return: the arguments of one of these calls, which its first argument tells apart.
_CALLS: dict[str, Callable[..., Any]] = {"model": api.gradients, "session": raw.from_session, "fn": raw.from_function}
_RETURN = (
    "Return a model, (model, x, y), or a dict of the arguments of lg.gradients, lg.from_session or lg.from_function."
)


def is_function(spec: str) -> bool:
    return not os.path.exists(spec) and ":" in spec and spec.rpartition(":")[2].isidentifier()


def is_program(spec: Any) -> bool:
    return isinstance(spec, (str, os.PathLike)) and os.fspath(spec).endswith(".py")


def checked(spec: Any, *, is_here: bool = True) -> str:
    """Finds a wrong path before any process is started. Behind a command, the file may be on that side alone."""
    if not isinstance(spec, (str, os.PathLike)):
        raise RequestError(
            f"The model is built in another process, so a {type(spec).__name__} cannot be passed. "
            'Name a saved model, or the function that builds it: "file.py:function".'
        )
    spec = os.fspath(spec)
    if is_program(spec):
        raise FileError(f"{spec!r} is a Python file. Name the function that builds the model, as in {spec}:build.")
    path = file_of(spec)
    if is_here and path is not None and not model_files.exists(path):
        raise FileError(f"There is no file {path!r}. Name a saved model, file.py:function or module:function.")
    return spec


def checked_weights(spec: str, weights: Any, *, is_here: bool) -> str:
    if not isinstance(weights, (str, os.PathLike)):
        raise RequestError(f"`weights` is a {type(weights).__name__}. Name the file; to select weights, use `wrt`.")
    if is_function(spec):
        raise RequestError(f"--weights is for a model.json or a saved graph. Let {spec} load its own weights.")
    if is_here and not model_files.exists(os.fspath(weights)):
        raise FileError(f"There is no file {os.fspath(weights)!r}. Name the one that holds the weights.")
    return os.fspath(weights)


def weights_for(models: Sequence[Any], weights: Any) -> list[Any]:
    """Of a model and its rewrite, only one may lack weights. If neither does, both get them, and refuse them."""
    paths = [isinstance(each, (str, os.PathLike)) and isinstance(weights, (str, os.PathLike)) for each in models]
    takers = [
        is_path and model_files.takes_weights(os.fspath(each), os.fspath(weights))
        for each, is_path in zip(models, paths)
    ]
    return [weights if takes or not any(takers) else None for takes in takers]


def file_of(spec: str) -> str | None:
    """The file or folder that a spec names; None for a module."""
    if not is_function(spec):
        return spec
    source = spec.rpartition(":")[0]
    return source if source.endswith(".py") else None


def opened(spec: str, custom_objects: str | None, weights: str | None = None) -> dict[str, Any]:
    """Builds or loads the model. Returns the keyword arguments of the gradient call that the spec describes."""
    if not is_function(spec):
        return {"model": open_model(spec, custom_objects_in(custom_objects), weights)}
    with _failures_explained(spec):
        result = _member(spec)()
    require_same_backend(spec)
    return as_arguments(result, spec)


def custom_objects_in(source: str | None) -> dict[str, Any] | None:
    """All that `file.py` or `module` defines; or, after a colon, one dict of it or a function that returns one."""
    if source is None:
        return None
    with _failures_explained(source if is_function(source) else source + ":"):
        if not is_function(source):
            module = _imported(source)
            defined = {name: value for name, value in vars(module).items() if name[0] != "_" and callable(value)}
            return {name: value for name, value in defined.items() if not is_stock(value)}
        found = _member(source)
        found = found() if callable(found) else found
    if not isinstance(found, Mapping):
        raise RequestError(f"{source} is a {type(found).__name__}. Name a dict of custom objects, or the file alone.")
    return dict(found)


def _member(spec: str) -> Any:
    source, _, name = spec.rpartition(":")
    module = _imported(source)
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise RequestError(f"{source} has no function {name!r}.{nearest(name, functions)}")
    return getattr(module, name)


@contextlib.contextmanager
def _failures_explained(spec: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        raise _explained(error, spec.rstrip(":"), spec.rpartition(":")[0]) from error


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


def as_arguments(result: Any, spec: str) -> dict[str, Any]:
    """What a function returned, as keyword arguments."""
    if not isinstance(result, Mapping):
        items = list(result) if isinstance(result, (tuple, list)) else [result]
        first = _first_argument(items[0]) if items else None
        names = [] if first is None else list(inspect.signature(_CALLS[first]).parameters)[: 3 + (first == "session")]
        result = dict(zip(names, items)) if len(items) <= len(names) else {}
    first = next((name for name in _CALLS if _first_argument(result.get(name)) == name), None)
    if first is None:
        raise RequestError(f"{spec} returned no Keras model, session or function. {_RETURN}")
    taker, parameters = f"lg.{_CALLS[first].__name__}", inspect.signature(_CALLS[first]).parameters
    for key in result:
        if key not in parameters:
            raise RequestError(f"{spec} returned {key!r}, which {taker} does not take.{nearest(str(key), parameters)}")
    second = list(parameters)[1]
    if first != "model" and second not in result:
        raise RequestError(f"{spec} returned no `{second}`, which {taker} needs. {_RETURN}")
    return dict(result)


def _first_argument(value: Any) -> str | None:
    if family_of(value) or isinstance(value, SavedGraph):
        return "model"
    if is_on_tensorflow() and isinstance(value, (tf.compat.v1.Session, tf.compat.v1.InteractiveSession)):
        return "session"
    return "fn" if callable(value) else None


def _explained(error: BaseException, spec: str, source: str) -> Error:
    frames = traceback.extract_tb(error.__traceback__)
    if (
        is_on_tensorflow()
        and process_mode() == "eager"
        and any(frame.filename.endswith("tensorflow_backend.py") for frame in frames)
    ):
        return StackError(
            f"{spec} uses standalone Keras, which cannot build a model in eager mode. "
            "Use the side graph, or build the model with tf.keras."
        )
    own = [frame for frame in frames if os.path.splitext(frame.filename)[0].endswith(_stem(source))]
    place = f" at {os.path.basename(own[-1].filename)}:{own[-1].lineno}" if own else ""
    where = f"in {process_mode()} mode" if is_on_tensorflow() else f"on {backend()}"
    return ModelError(
        f"{spec} failed{place} {where} with {type(error).__name__}: {gist(error)} "
        + (old_code.fix_for(error) or "It must import, and build its model, on every side.")
    )


def _stem(source: str) -> str:
    return os.path.basename(source)[: -len(".py")] if source.endswith(".py") else source.rpartition(".")[2]

"""Keys that change whenever a traced program would come out differently."""

from __future__ import annotations

import functools
import hashlib
import types
import weakref
from typing import Any, Hashable, Mapping

import numpy as np

from .._keras.adapter import Adapter
from .._keras.families import family_of, is_stock
from .._keras.layer_tree import is_variable, weights_of
from .._tensorflow.core import tf
from .._values.selectors import Output, Selector
from .request import Request
from .witness import PLAIN

_DEPTH = 6


class _ByIdentity:
    """Stands for one very object, which it keeps alive only if it cannot be referred to weakly."""

    def __init__(self, value: Any) -> None:
        self._id = id(value)
        try:
            self._value: Any = weakref.ref(value)
        except TypeError:
            self._value = lambda: value

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self._id == other._id and self._value() is other._value()


def of_request(request: Request) -> Hashable:
    of = request.of
    if isinstance(of, Output):  # the index is fed, so that every class shares one program
        asked: Hashable = (Output, of_value(of.layer), of.logits)
    else:
        asked = of_value(of, _DEPTH + 1)
    sources = tuple([each if type(each) is Selector else of_value(each) for each in request.sources])
    loss = of_value(request.loss, _DEPTH + 1)
    return asked, sources, loss, request.training, request.backend, request.per_example, request.jit_compile


def of_model(adapter: Adapter, *, is_loss: bool) -> Hashable:
    """The layers with their settings, the weights, and the compiled loss."""
    layers = tuple((_ByIdentity(layer), layer.trainable, _settings(layer)) for layer in adapter.tree.layers)
    weights = tuple(
        (_ByIdentity(each), _ByIdentity(getattr(each, "regularizer", None))) for each in weights_of(adapter.model)
    )
    trainable = tuple(map(id, weights_of(adapter.model, "trainable_weights")))
    if not is_loss:
        return layers, weights, trainable
    # A graph holds the loss as it was compiled, whatever the Python around it has become.
    loss = None if adapter.keeps_own_graph else of_value(adapter.compiled_loss())
    return layers, weights, trainable, _ByIdentity(adapter.compile_identity()), loss, adapter.penalty_count()


def _settings(layer: Any) -> Hashable:
    """Public numbers and functions, such as a rate that a callback anneals."""
    return tuple(
        (name, value if isinstance(value, PLAIN) else _ByIdentity(value))
        for name, value in vars(layer).items()
        if name[0] != "_"
        and not name.endswith("_function")
        and name not in ("stop_training", "stop_evaluating", "stop_predicting")
        and value is not None
        and (isinstance(value, (*PLAIN, types.FunctionType)) or name.endswith("regularizer"))
    )


def of_value(value: Any, depth: int = _DEPTH) -> Hashable:
    """A function counts with all that it captures, so `lambda out: out[:, k]` changes with k and with nothing else."""
    if isinstance(value, PLAIN):
        return type(value).__name__, value
    if type(value) is tuple and depth:
        return tuple([of_value(item, depth - 1) for item in value])
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return value.dtype.str, value.shape, hashlib.sha1(value.tobytes()).digest()
    if (
        depth == 0
        or isinstance(value, (types.ModuleType, type, tf.Tensor, tf.Graph))
        or is_variable(value)
        or family_of(value)
    ):
        return _ByIdentity(value)
    inner = functools.partial(of_value, depth=depth - 1)
    if isinstance(value, Mapping):
        return tuple((inner(key), inner(item)) for key, item in value.items())
    if isinstance(value, (list, tuple, set, frozenset)):
        return tuple(map(inner, value))
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, types.MethodType):
        return inner(value.__func__), inner(value.__self__), family_of(value.__self__) and _settings(value.__self__)
    if isinstance(value, types.FunctionType):
        return _ByIdentity(value) if is_stock(value) else (value.__code__, inner(_captured(value)))
    if hasattr(value, "__dict__") and (not is_stock(value) or hasattr(value, "reduction")):
        settings = {name: item for name, item in vars(value).items() if name != "_allow_sum_over_batch_size"}
        return _ByIdentity(type(value)), inner(settings)
    return _ByIdentity(value)


def _captured(function: types.FunctionType) -> list[Any]:
    codes = [function.__code__]
    names: set[str] = set()
    for code in codes:
        names.update(code.co_names)
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    cells = []
    for cell in function.__closure__ or ():
        try:
            cells.append(cell.cell_contents)
        except ValueError:  # not bound yet
            cells.append(None)
    used = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
    return [cells, used, function.__defaults__, function.__kwdefaults__]

"""Placeholders, variables and their updates."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import numpy as np

from .._keras.layer_tree import is_variable
from .._tensorflow.core import graph_store, internal, is_symbolic, tf, variable_checks_lifted
from .._values import nest
from .._values.framework_types import DType, Function, Shape, Tensor, Variable
from ..errors import RequestError
from . import settings
from .by_version.nodes import NodeAccess, is_keras_tensor
from .lifting import apply, is_running, lifted, likely_keras, operate, with_operators
from .steps import SymbolicStep, is_symbol, origin_of, set_origin, spec_of


def placeholder(
    shape: Shape = None, ndim: int | None = None, dtype: DType = None, sparse: bool = False, name: str | None = None
) -> Any:
    if sparse:
        raise RequestError("A sparse placeholder is not supported in eager mode. Feed a dense array.")
    if ndim is not None and (shape is None or not len(shape)):
        shape = (None,) * ndim
    return new_placeholder(likely_keras(), tf.TensorSpec(shape, dtype or settings.floatx()), name)


def new_placeholder(nodes: NodeAccess, spec: Any, name: str | None, role: str | None = None) -> Any:
    return set_origin(nodes.new_input(spec, name), SymbolicStep(None, role=role), spec=spec)


def is_placeholder(x: Tensor) -> bool:
    return is_keras_tensor(x) and origin_of(x).step.run is None


@functools.lru_cache(maxsize=None)
def _variable_class() -> Any:
    """Arithmetic on it gives an expression, so `loss += term` works and a later change of its value counts."""
    in_place = {
        f"__i{name}__": functools.partialmethod(_in_place, f"__{name}__") for name in ("add", "sub", "mul", "truediv")
    }
    base = internal("ops.resource_variable_ops").ResourceVariable
    return with_operators(
        type(base)("Variable", (base,), {**in_place, "__hash__": object.__hash__, "__module__": __name__})
    )


def is_backend_variable(value: Tensor) -> bool:
    return type(value).__module__ == __name__


def _in_place(variable: Variable, name: str, other: Tensor) -> Any:
    return operate(name, variable, other)


def variable(value: Tensor, dtype: DType = None, name: str | None = None, constraint: Any = None) -> Any:
    if hasattr(value, "tocoo") or any(is_keras_tensor(x) or is_symbolic(x) for x in nest.flatten(value)):
        raise RequestError(
            "K.variable needs a dense value that is known now. For a computed one use K.cast(value, ...)."
        )
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    dtype = tf.as_dtype(dtype or settings.floatx())
    with variable_checks_lifted() if graph else tf.init_scope(), tf.init_scope():
        made = tf.Variable(np.asarray(value, dtype.as_numpy_dtype), name=name, constraint=constraint)
    if type(made) is _variable_class().__base__:
        made.__class__ = _variable_class()
    if graph is not None:
        graph_store(graph).setdefault("variables", []).append(made)  # a trace does not keep its variables alive
    return made


@lifted
def _constant(value: Tensor, dtype: DType, shape: Shape) -> Any:
    return tf.constant(value, dtype, shape)


def constant(value: Tensor, dtype: DType = None, shape: Shape = None, name: str | None = None) -> Any:
    dtype = tf.as_dtype(dtype or settings.floatx())
    return _constant(np.asarray(value, dtype.as_numpy_dtype), dtype, shape)


def _filled(fill: Function, shape: Shape, dtype: DType, name: str | None) -> Any:
    """A variable where its shape is known, except in a layer or a loss, where nothing could change it."""
    tensor = lifted(fill)(shape.as_list() if isinstance(shape, tf.TensorShape) else shape, dtype or settings.floatx())
    return tensor if is_running() or is_keras_tensor(tensor) else variable(tensor, dtype, name)


def zeros(shape: Shape, dtype: DType = None, name: str | None = None) -> Any:
    return _filled(tf.zeros, shape, dtype, name)


def ones(shape: Shape, dtype: DType = None, name: str | None = None) -> Any:
    return _filled(tf.ones, shape, dtype, name)


def eye(size: int, dtype: DType = None, name: str | None = None) -> Any:
    return _filled(lambda rows, kind: tf.eye(rows, dtype=kind), size, dtype, name)


def set_value(x: Tensor, value: Tensor) -> None:
    _require_variable(x).assign(np.asarray(value, tf.as_dtype(x.dtype).as_numpy_dtype))


def batch_set_value(tuples: Sequence[tuple[Any, Any]]) -> None:
    for x, value in tuples:
        set_value(x, value)


def _require_variable(x: Tensor) -> Any:
    if not is_variable(x):
        raise RequestError(f"Only a variable can be changed, and this is a {type(x).__name__}. Use K.variable.")
    return x


def _assignment(method: str, combine: Function, x: Tensor, value: Tensor) -> Any:
    def as_tensor(given: Tensor) -> Any:
        return tf.convert_to_tensor(given, x.dtype)

    def new_value(_: Any, given: Tensor) -> Any:
        return combine(tf.convert_to_tensor(x), as_tensor(given))

    def assign(_: Any, given: Tensor) -> None:
        getattr(x, method)(as_tensor(given))

    # Another variable is read with the outputs, before any update.
    read = lifted(tf.identity)(value) if is_variable(value) else value
    return apply(SymbolicStep(new_value, (_require_variable(x), read), effect=assign))


def update(x: Tensor, new_x: Tensor) -> Any:
    return _assignment("assign", lambda _, new: new, x, new_x)


def update_add(x: Tensor, increment: Tensor) -> Any:
    return _assignment("assign_add", tf.add, x, increment)


def update_sub(x: Tensor, decrement: Tensor) -> Any:
    return _assignment("assign_sub", tf.subtract, x, decrement)


def moving_average_update(x: Tensor, value: Tensor, momentum: float) -> Any:
    """Moves `x` towards `value`, without the bias towards its start, as in Keras 2.2.4."""
    biased, count = variable(np.zeros(int_shape(x)), x.dtype), variable(0, x.dtype)
    new_biased, new_count = momentum * biased + (1 - momentum) * lifted(tf.identity)(value), count + 1
    average = update(x, new_biased / (1 - momentum**new_count))
    return lifted(lambda first, *_: first)(average, update(biased, new_biased), update(count, new_count))


def int_shape(x: Tensor) -> Any:
    """The static shape, or a list of them for a list. So it stands in for `layer.output_shape`."""
    if isinstance(x, list):
        return int_shape(x[0]) if len(x) == 1 else list(map(int_shape, x))
    shape = spec_of(x).shape if is_symbol(x) else tf.TensorShape(x.shape)
    return None if shape.rank is None else tuple(shape.as_list())


def ndim(x: Tensor) -> int | None:
    return None if int_shape(x) is None else len(int_shape(x))


def dtype(x: Tensor) -> str:
    return tf.as_dtype(x.dtype).name


def count_params(x: Tensor) -> Any:
    return np.prod(int_shape(x))


get_variable_shape = int_shape

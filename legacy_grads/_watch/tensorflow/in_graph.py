"""Calls Python from eager code or from inside a tf.function, at that very point of the program."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from ..._tensorflow.core import graph_store, internal, tf
from ..._tensorflow.graph_walk import is_random
from ..._values.framework_types import Function, Operation, Tensor
from ..._values.patching import Depth, wrap

_KEEPS_ORDER = "keeps order"
called_back = Depth()  # true in Python that a running graph waits for


def is_session_code() -> bool:
    """Whether the ops that are being made will be run by a session."""
    return not internal("framework.ops").executing_eagerly_outside_functions()


def called(function: Callable[..., Any], tensors: Sequence[Any] = (), like: Sequence[Any] = ()) -> list[Any]:
    """`function` gets the tensors as arrays. It returns a list with an array for each tensor in `like`."""
    if tf.executing_eagerly():
        results = function(*(np.array(tensor) for tensor in tensors))
        return [tf.convert_to_tensor(np.asarray(results[at], _numpy_dtype(each))) for at, each in enumerate(like)]

    dtypes = list(map(_numpy_dtype, like))

    def run(*arrays: Any) -> list[Any]:
        with called_back.entered():
            results = function(*map(np.array, arrays))  # the arrays share their memory with the tensors
        return [*(np.asarray(results[at], dtype) for at, dtype in enumerate(dtypes)), np.array(True)]

    graph = tf.compat.v1.get_default_graph()
    while graph is not None:
        graph_store(graph)[_KEEPS_ORDER] = True
        graph = getattr(graph, "outer_graph", None)
    outputs = tf.numpy_function(run, list(tensors), [*(each.dtype for each in like), tf.bool])[:-1]
    for output, each in zip(outputs, like):
        output.set_shape(each.shape)
    return list(outputs)


def _numpy_dtype(tensor: Tensor) -> Any:
    return tensor.dtype.as_numpy_dtype


def plain(tensor: Tensor) -> Any:
    """Dense, and of a dtype that NumPy has."""
    tensor = tf.convert_to_tensor(tensor)
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor


def install() -> None:
    wrap(internal("framework.auto_control_deps").AutomaticControlDependencies, "__exit__", _in_program_order)


def _in_program_order(original: Function, self: Any, *details: Any) -> Any:
    """TensorFlow orders a function's ops for each variable apart. Our calls read and write them all."""
    graph = getattr(self, "_graph", None)
    is_sound = details[0] is None and not tf.executing_eagerly()
    if is_sound and graph is not None and graph.building_function and graph_store(graph).get(_KEEPS_ORDER):
        operations = graph.get_operations()[self._n_operations :]
        ordered = [
            op for op in operations if has_state(op) and not is_random(op.type) and op._control_flow_context is None
        ]
        for earlier, later in zip(ordered, ordered[1:]):
            later._add_control_input(earlier)
    return original(self, *details)


def has_state(op: Operation) -> bool:
    return op._is_stateful if hasattr(op, "_is_stateful") else op.op_def.is_stateful

"""Finds the real backend, where symbolic tensors are those of a TensorFlow graph."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable

from ..._keras.families import family_of_class
from ..._tensorflow.core import internal, load, process_mode, release, tf
from ..._values.framework_types import Module, Tensors
from ...errors import StackError
from . import graph_function

_FIRST_WITH_KERAS_TENSORS = (2, 4)


def has_keras_tensors() -> bool:
    return release(load().__version__) >= _FIRST_WITH_KERAS_TENSORS


def real_backend() -> Any:
    """The installed Keras's own backend. None where ours is needed."""
    if process_mode() == "eager":
        return None if has_keras_tensors() else internal("keras.backend")
    keras: Any = sys.modules.get("keras")
    if hasattr(keras, "backend") and release(keras.__version__) < (2, 4):
        return _standalone_or_bundled(keras)
    if "tf_keras" in sys.modules:
        return sys.modules["tf_keras"].backend
    family = family_of_class(tf.keras.layers.Layer)
    if family is not None and family.is_keras3:
        raise StackError(
            "Eager execution is off, and Keras 3 has no graph-mode backend. Take out "
            "disable_eager_execution(): legacy_grads.backend works without it. Or build the model with tf_keras."
        )
    return tf.keras.backend


def _standalone_or_bundled(keras: Module) -> Any:
    """Keras 2.2.4 and tf.keras each keep their weights in a session of their own."""
    if release(keras.__version__) >= (2, 3) or has_keras_tensors():
        return keras.backend
    graph = tf.compat.v1.get_default_graph()
    if not internal("keras.backend")._GRAPH_VARIABLES.get(graph):
        return keras.backend
    if any(hasattr(variable, "_uses_learning_phase") for variable in graph.get_collection("variables")):
        raise StackError(
            "Both keras and tf.keras have weights in this graph, each in its own session, so legacy_grads.backend "
            "cannot tell which is meant. Import that Keras's own backend here."
        )
    return tf.keras.backend


def keras_graph() -> Any:
    """The graph that holds the symbolic tensors of eager tf.keras before TF 2.4; None anywhere else."""
    return internal("keras.backend").get_graph() if tf.executing_eagerly() and not has_keras_tensors() else None


def _function(inputs: Tensors, outputs: Tensors, updates: Tensors = None, **options: Any) -> Any:
    """The stock one takes no 0 or 1 for the learning phase."""
    if not hasattr(internal("keras.backend"), "EagerExecutionFunction"):
        return graph_function.function(inputs, outputs, updates, **options)
    run, feeds = internal("keras.backend").function(inputs, outputs, updates, **options), tf.nest.flatten(inputs)
    return lambda values: run(
        [bool(x) if isinstance(x, int) and feed.dtype == tf.bool else x for feed, x in zip(feeds, values)]
    )


BEFORE_KERAS_TENSORS: dict[str, Callable[..., Any]] = {
    "function": _function,
    "learning_phase": lambda: internal("keras.backend").symbolic_learning_phase(),
}


def v1_backend() -> Any:
    """The public backend of TF 2 leaves out what deals with sessions."""
    real = real_backend()
    if hasattr(real, "get_session"):
        return real
    return importlib.import_module(real.function.__module__)

"""The learning phase, and the rest of what a TF 1 graph held for all its tensors."""

from __future__ import annotations

import contextlib
from typing import Any, ContextManager, Iterator, Mapping

from .._engine.results import warn
from .._tensorflow.core import tf
from .._values.framework_types import Flag, Tensor
from . import passes, settings, steps
from .by_version.nodes import NodeAccess
from .function import SESSION
from .lifting import is_running, is_tensor, likely_keras
from .ops.control import switch
from .variables import new_placeholder

_PLACEHOLDERS: dict[NodeAccess, Any] = {}


def learning_phase() -> Any:
    """The flag that says whether dropout and batch normalisation are training.

    Returns:
        An input for `K.function`, which is 0 unless it is fed. In a layer or a loss, whether the model is training.

    Examples:
        >>> dropped = keras.layers.Dropout(0.5)(model.input)
        >>> K.function([model.input, K.learning_phase()], [dropped])([x, 0])[0].tolist()
        [[1.0, 2.0]]
    """
    if not tf.executing_eagerly() or passes.in_a_layer():
        return passes.learning_phase_here()
    if steps.shared.phase is not None:
        return int(steps.shared.phase)
    nodes = likely_keras()
    if nodes not in _PLACEHOLDERS:
        _PLACEHOLDERS[nodes] = new_placeholder(nodes, tf.TensorSpec((), tf.bool), "keras_learning_phase", "phase")
    return _PLACEHOLDERS[nodes]


def set_learning_phase(value: int) -> None:
    """Fixes the phase, in `K.function`, for the layers that are called from now on."""
    if value not in (0, 1):
        raise ValueError("The learning phase is 0 or 1.")
    if value:
        warn("The learning phase holds in K.function alone. For predict and evaluate, call layers with training=True.")
    steps.shared.phase = bool(value)


@contextlib.contextmanager
def learning_phase_scope(value: int) -> Iterator[None]:
    before, steps.shared.phase = steps.shared.phase, bool(value)
    try:
        yield
    finally:
        steps.shared.phase = before


def in_train_phase(x: Tensor, alt: Tensor, training: Flag = None) -> Any:
    if training is None:
        training = passes.learning_phase_here() if is_running() else learning_phase()
    if is_tensor(training):
        return switch(training, x, alt)
    chosen = x if training else alt
    return chosen() if callable(chosen) else chosen


def in_test_phase(x: Tensor, alt: Tensor, training: Flag = None) -> Any:
    return in_train_phase(alt, x, training)


def gradient_override_map(op_type_map: Mapping[str, str]) -> ContextManager[Any]:
    """`graph.gradient_override_map`, in either mode. It holds for `K.gradients` of the layers that are called inside
    it.

    Args:
        op_type_map: the name of a registered gradient, by the type of op that is to use it.

    Returns:
        A context manager.

    Examples:
        >>> with K.gradient_override_map({"Relu": "Identity"}):
        ...     cut = keras.layers.Activation("relu")(model.input)
        >>> K.function([model.input], K.gradients(cut, [model.input]))([-x])[0].tolist()
        [[1.0, 1.0]]
    """
    if tf.executing_eagerly():
        return steps.overriding(op_type_map)
    return tf.compat.v1.get_default_graph().gradient_override_map(dict(op_type_map))


def clear_session() -> None:
    steps.shared.phase = None
    _PLACEHOLDERS.clear()
    SESSION.close()
    settings.clear_keras()

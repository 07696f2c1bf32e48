"""`K.gradients`, as `tf.gradients` in whichever graph the values are traced."""

from __future__ import annotations

import threading
from typing import Any, Callable, Sequence

import numpy as np

from .._keras.layer_tree import is_variable, tf_variable
from .._keras.state import host_seeds_preserved
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Gradient, Layer, Tensor, Tensors
from ..errors import RequestError
from .by_version.assignments import assignments_skipped
from .by_version.nodes import is_keras_shape_inference
from .evaluation import Rehearsal, ShapeRun, running, scratch_graph
from .lifting import evaluation_now, symbols_for
from .passes import in_a_layer
from .steps import FROZEN_VALUE, SymbolicStep, holds_frozen_value, is_symbol, spec_of

_EAGER = threading.local()


def gradients(loss: Tensors, variables: Tensors, grad_ys: Tensors = None) -> list[Any]:
    """The symbolic gradient of `loss` with respect to each of `variables`, in either mode.

    Args:
        loss: a symbolic tensor, or a list of them. Its entries are summed.
        variables: inputs, outputs of layers, weights or other symbolic tensors.
        grad_ys: the gradient that arrives at each `loss`. By default, ones.

    Returns:
        A list with a dense tensor for each variable, or None where `loss` does not depend on it.

    Raises:
        lg.Error: if `loss` is a value that eager mode has already computed.

    Examples:
        >>> (slope,) = K.gradients(K.square(model.output), [model.input])
        >>> K.function([model.input], [slope])([x])[0].tolist()
        [[6.0, 6.0]]
    """
    targets, sources = nest.flatten(loss), nest.flatten(variables)
    if not targets or not sources:
        raise RequestError("K.gradients was given an empty list.")
    upstream = [None] * len(targets) if grad_ys is None else nest.flatten(grad_ys)
    step = SymbolicStep(_differentiate, (targets, sources, upstream))
    evaluation = evaluation_now(step)
    if evaluation is not None and not tf.executing_eagerly():
        return _differentiate(*evaluation.resolved(step.args))
    if evaluation is not None or not all(is_symbol(each) or is_variable(each) for each in (*targets, *sources)):
        raise _already_computed()
    if any(map(is_variable, sources)) and holds_frozen_value(filter(is_symbol, (*targets, *upstream))):
        raise RequestError(FROZEN_VALUE)
    with tf.init_scope():
        return _postponed(targets, sources, upstream, _connected(step))


def _connected(step: SymbolicStep) -> list[bool]:
    """Which sources have a gradient. Only a trace can tell: any op on the way may have none."""
    with scratch_graph(), host_seeds_preserved(), assignments_skipped():
        return [gradient is not None for gradient in Rehearsal().result_of(step)]


def _postponed(targets: list[Any], sources: list[Any], upstream: list[Any], connected: Sequence[bool]) -> list[Any]:
    reached = [source for source, is_connected in zip(sources, connected) if is_connected]
    step = SymbolicStep(_connected_gradients, (targets, reached, upstream), takes_gradients=True)
    symbols = iter(symbols_for(step, [spec_of(source) for source in reached]) if reached else ())
    return [next(symbols) if is_connected else None for is_connected in connected]


def _connected_gradients(targets: list[Any], sources: list[Any], upstream: list[Any]) -> list[Any]:
    found = _differentiate(targets, sources, upstream)
    if any(gradient is None for gradient in found):
        raise RequestError(
            "A tensor between the loss and the `variables` of K.gradients is fed, which cuts the gradient off. "
            "Take it out of the function's inputs."
        )
    return found


def _differentiate(targets: list[Any], sources: list[Any], upstream: list[Any]) -> list[Any]:
    if tf.executing_eagerly():
        raise _already_computed()
    sources = [tf_variable(source) if is_variable(source) else source for source in sources]
    upstream = [None if each is None else tf.cast(each, y.dtype) for each, y in zip(upstream, targets)]
    found = tf.gradients([tf.convert_to_tensor(target) for target in targets], sources, upstream)
    if is_keras_shape_inference(tf.compat.v1.get_default_graph()) or isinstance(running(), ShapeRun):
        return [tf.zeros_like(source) for source in sources]
    return [_dense(gradient, source) for gradient, source in zip(found, sources)]


def _dense(gradient: Gradient, source: Tensor) -> Any:
    return None if gradient is None else tf.ensure_shape(tf.convert_to_tensor(gradient), source.shape)


def called_or_traced(call: Callable[..., Any], layer: Layer, *args: Any, **kwargs: Any) -> Any:
    """An eager call of a layer, made again in a trace if a gradient inside it needs one."""
    if not tf.executing_eagerly() or in_a_layer():
        return call(layer, *args, **kwargs)
    _EAGER.needs_trace = False
    try:
        return call(layer, *args, **kwargs)
    except Exception:
        # In training, the first attempt may have moved statistics already.
        if not _EAGER.needs_trace or kwargs.get("training"):
            raise
    args = nest.map_leaves(lambda x: tf.convert_to_tensor(x) if isinstance(x, np.ndarray) else x, args)
    return tf.function(lambda *given: call(layer, *given, **kwargs), autograph=False)(*args)


def _already_computed() -> RequestError:
    _EAGER.needs_trace = True
    return RequestError(
        "K.gradients was given a value that eager execution has already computed, so it has no graph. Give it "
        "symbolic tensors, such as model.output or a model called on K.placeholder. Train a model that takes "
        "gradients with fit or in a tf.function, and without run_eagerly."
    )

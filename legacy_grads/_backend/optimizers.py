"""What an old optimizer's `get_gradients` and `get_updates` gave."""

from __future__ import annotations

from typing import Any, Sequence

from .._formulas.clipping import clipped_alone
from .._keras.layer_tree import is_variable
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Optimizer, Tensor, Variable
from ..errors import RequestError
from .by_version.optimizers import prepared_for
from .gradients import gradients
from .lifting import apply, lifted
from .steps import SymbolicStep


def _every_gradient(loss: Tensor, params: list[Any]) -> list[Any]:
    found = gradients(loss, params)
    for param, gradient in zip(params, found):
        if gradient is None:
            raise RequestError(
                f"The loss has no gradient with respect to {getattr(param, 'path', param.name)}. Look for an op "
                "without one on the way, such as K.argmax or K.round, and for a layer that does not use its weight."
            )
    return found


def get_gradients(optimizer: Optimizer, loss: Tensor, params: Sequence[Variable]) -> list[Any]:
    """What `optimizer.get_gradients` gave: the gradients, clipped as that optimizer clips them.

    Args:
        optimizer: a Keras optimizer.
        loss: a symbolic tensor.
        params: the variables.

    Returns:
        A symbolic gradient for each variable.

    Raises:
        lg.Error: if `loss` does not depend on one of them.

    Examples:
        >>> clipped = K.get_gradients(keras.optimizers.SGD(clipvalue=1.5), model.output, model.trainable_weights)
        >>> K.function([model.input], clipped)([x])[0].tolist()
        [[1.0], [1.5]]
    """
    return clipped(optimizer, _every_gradient(loss, nest.flatten(params)))


def clipped(optimizer: Optimizer, found: list[Any]) -> list[Any]:
    if getattr(optimizer, "global_clipnorm", None):
        found = lifted(tf.clip_by_global_norm)(found, optimizer.global_clipnorm)[0]
    clipnorm, clipvalue = (getattr(optimizer, name, None) or None for name in ("clipnorm", "clipvalue"))
    if clipnorm or clipvalue:
        found = [lifted(clipped_alone)(each, clipnorm, clipvalue) for each in found]
    return found


def get_updates(optimizer: Optimizer, loss: Tensor, params: Sequence[Variable]) -> list[Any]:
    """What `optimizer.get_updates` gave: one step of the optimizer.

    Args:
        optimizer: a Keras optimizer.
        loss: a symbolic tensor.
        params: the variables to train.

    Returns:
        The `updates` for `K.function`.

    Raises:
        lg.Error: if `params` are no variables, or `loss` does not depend on one of them.

    Examples:
        >>> updates = K.get_updates(keras.optimizers.SGD(0.5), model.output, model.trainable_weights)
        >>> step = K.function([model.input], [model.output], updates=updates)
        >>> step([x])[0].item(), step([x])[0].item()
        (3.0, 0.0)
    """
    params = nest.flatten(params)
    if not all(map(is_variable, params)):
        raise RequestError("`params` must be variables. The order is K.get_updates(optimizer, loss, params).")
    take_step = prepared_for(optimizer, params)
    step = SymbolicStep(lambda _: tf.constant(0), (_every_gradient(loss, params),), effect=take_step)
    return [apply(step)]

"""What programs of Keras borrowed from the graphs of TF 1."""

from __future__ import annotations

from typing import Any, Iterable

from .._backend.by_version.optimizers import prepared_for
from .._backend.lifting import apply
from .._backend.steps import Step
from .._tensorflow.core import tf
from ..errors import RequestError


def apply_gradients(optimizer: Any, grads_and_vars: Iterable[tuple[Any, Any]]) -> Any:
    """A symbolic step by the gradients of `K.gradients`, which `K.function` or `K.get_session().run` takes."""
    pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
    if not pairs:
        raise RequestError("No variable has a gradient. Check that the output is computed from these weights.")
    gradients, variables = map(list, zip(*pairs))
    return apply(Step(lambda _: tf.constant(0), (gradients,), effect=prepared_for(optimizer, variables)))


def summary_writer(logdir: Any, *args: Any, **options: Any) -> Any:
    """`tf.summary.FileWriter`, which refuses only to be made in eager mode."""
    with tf.Graph().as_default():
        return tf.compat.v1.summary.FileWriter(logdir, *args, **options)

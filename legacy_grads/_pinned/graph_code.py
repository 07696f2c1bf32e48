"""What programs of Keras borrowed from the graphs of TF 1."""

from __future__ import annotations

from typing import Any, Iterable

from .._backend.by_version.optimizers import prepared_for
from .._backend.lifting import apply
from .._backend.steps import SymbolicStep
from .._tensorflow.core import tf
from .._values.framework_types import FilePath, Optimizer
from ..errors import RequestError


def apply_gradients(optimizer: Optimizer, grads_and_vars: Iterable[tuple[Any, Any]]) -> Any:
    """A symbolic step of an optimizer, as the `apply_gradients` of `tf.train` gave it.

    Args:
        optimizer: an optimizer of Keras 3.
        grads_and_vars: pairs of a gradient from `K.gradients` and its variable.

    Returns:
        The step, for the `updates` of `K.function` or for `K.get_session().run`.

    Raises:
        lg.Error: if every gradient is None.

    Examples:
        >>> bias = model.layers[0].bias
        >>> step = pinned.apply_gradients(pinned.SGD(0.5), zip(K.gradients(model.output, [bias]), [bias]))
        >>> K.function([model.input], [], updates=[step])([x])
        []
        >>> bias.numpy().item()
        -0.5
    """
    pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
    if not pairs:
        raise RequestError("No variable has a gradient. Check that the output is computed from these weights.")
    gradients, variables = map(list, zip(*pairs))
    return apply(SymbolicStep(lambda _: tf.constant(0), (gradients,), effect=prepared_for(optimizer, variables)))


def summary_writer(logdir: FilePath, *args: Any, **options: Any) -> Any:
    """`tf.summary.FileWriter`, which TensorFlow refuses to make in eager mode.

    Args:
        logdir: the folder for TensorBoard's files.
        *args, **options: the other arguments of `FileWriter`.

    Returns:
        The writer, with `add_summary`.

    Examples:
        >>> with pinned.summary_writer("logs") as writer:
        ...     writer.add_summary(tf.compat.v1.Summary(value=[{"tag": "loss", "simple_value": 4}]), 1)
        >>> events = tf.compat.v1.train.summary_iterator(os.path.join("logs", os.listdir("logs")[0]))
        >>> [value.tag for event in events for value in event.summary.value]
        ['loss']
    """
    with tf.Graph().as_default():
        return tf.compat.v1.summary.FileWriter(logdir, *args, **options)

"""The public calls that take a Keras model."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any, Iterable, Mapping

from .._keras import detect as _detect
from .._tensorflow.saved_graph import SavedGraph
from .._values.framework_types import Data, Loss, Model
from .._values.gradients import Gradients
from .._values.names import nearest
from .._values.runtime import Runtime
from ..errors import RequestError
from . import gradient_call
from .request import DataArguments, Owner, Request
from .saved_graphs import call as saved_graphs


def detect(model: Model = None) -> Runtime:
    """Says which mode and which versions a model, or this process, runs with.

    Args:
        model: a Keras model, or a graph that `lg.load` opened. Without it, the answer is for this process.

    Returns:
        A `Runtime`.

    Raises:
        lg.Error: if `model` is neither.

    Examples:
        >>> lg.detect(model).mode
        'eager'
    """
    if isinstance(model, SavedGraph):
        return saved_graphs.runtime()
    return _detect.runtime(model)


def take_gradients(model: Model, request: Request, data: DataArguments) -> Gradients:
    return (saved_graphs if isinstance(model, SavedGraph) else gradient_call).take_gradients(model, request, data)


def gradients(
    model: Model,
    x: Data,
    y: Data = None,
    *,
    of: object = None,
    wrt: object = None,
    loss: Loss = None,
    sample_weight: Data = None,
    class_weight: Mapping[Any, Any] | None = None,
    training: bool = False,
    batch_size: int | None = None,
    steps: int | None = None,
    per_example: bool = False,
    with_values: bool = False,
    jit_compile: bool = False,
    backend: str = "auto",
) -> Gradients:
    """The gradient of `of` with respect to `wrt`, on the given data.

    It works in eager and in graph mode, and leaves the model as it was. There is one exception: in TF 2's graph mode, a
    compiled model with dropout inside a loop gets its train function built, which Keras could not do afterwards.

    Args:
        model: a Keras model, or a TF 1 graph that `lg.load` opened.
        x, y, sample_weight, class_weight: the data, in any form that `fit` takes.
        of: what to differentiate: "loss", `lg.output(...)`, or a function of the outputs. By default it is the loss if
            there are labels or a `loss`, and otherwise the output. Anything but the loss is summed over the rows.
        wrt: `lg.weights(...)` (the default), `lg.inputs(...)` or `lg.layers(...)`; "weights", "inputs" or "layers"; a
            variable or a layer; or a list of these.
        loss: a loss to use in place of the compiled loss and its loss weights.
        training: whether to run the training pass, with dropout and batch statistics.
        batch_size: how many rows to run at a time.
        steps: how many batches to use. Endless data needs it, and a generator counts as endless after 20,000.
        per_example: whether to give each row's own gradient, along a new first axis. Their mean is the gradient of a
            loss that is a mean, and their sum is that of any other target.
        with_values: whether to also give each source's value from the same pass, in `.source_values`.
        jit_compile: whether to compile with XLA. It speeds up recurrent layers, and on a CPU slows convolutions down.
        backend: "tape" for `GradientTape`, or "graph" for `tf.gradients`. "auto" follows the model's mode.

    Returns:
        A `Gradients`, which maps each source's name to a NumPy array.

    Raises:
        lg.Error: if the data does not fit the model, a name matches nothing, the target depends on no source, or the
            gradient could not be taken exactly. The message names the cause and the fix.

    Examples:
        >>> lg.gradients(model, x, y)["dense/kernel"].tolist()
        [[4.0], [8.0]]
        >>> lg.gradients(model, x, of=lg.output(0), wrt=lg.inputs())["input"].tolist()
        [[1.0, 1.0]]
    """
    request = Request.checked(of, wrt, loss, training, backend, per_example, jit_compile, with_values)
    return take_gradients(model, request, DataArguments(x, y, sample_weight, class_weight, batch_size, steps))


ARGUMENTS = tuple(inspect.signature(gradients).parameters)[1:]


def require_known(arguments: Iterable[str], caller: str) -> None:
    for key in arguments:
        if key not in ARGUMENTS:
            raise RequestError(f"{caller} takes no argument {key!r}.{nearest(key, ARGUMENTS)}")


class GradientFunction:
    """What `gradient_function` returns."""

    def __init__(self, model: Model, request: Request, defaults: DataArguments) -> None:
        self._model = model
        self._request = dataclasses.replace(request, owner=Owner())
        self._defaults = defaults[3:]

    def __call__(self, x: Data, y: Data = None, sample_weight: Data = None) -> Gradients:
        return take_gradients(self._model, self._request, DataArguments(x, y, sample_weight, *self._defaults))


def gradient_function(
    model: Model,
    *,
    of: object = None,
    wrt: object = None,
    loss: Loss = None,
    class_weight: Mapping[Any, Any] | None = None,
    training: bool = False,
    batch_size: int | None = None,
    steps: int | None = None,
    per_example: bool = False,
    with_values: bool = False,
    jit_compile: bool = False,
    backend: str = "auto",
) -> GradientFunction:
    """Makes a function from data to gradients, as `K.function` did.

    It notices changes as `lg.gradients` does. But where your code reads state that cannot be inspected, such as a
    clock, it is traced only once.

    Args:
        model, of, wrt, loss, class_weight, training: as for `lg.gradients`.
        batch_size, steps, per_example, with_values, jit_compile, backend: as for `lg.gradients`.

    Returns:
        A function `f(x, y=None, sample_weight=None)` that returns a `Gradients`.

    Raises:
        lg.Error: if `model` is no model, or an argument is not understood. `f` raises what `lg.gradients` does.

    Examples:
        >>> f = lg.gradient_function(model, wrt=lg.weights("*/bias"))
        >>> f(x, y)["dense/bias"].tolist()
        [4.0]
    """
    request = Request.checked(of, wrt, loss, training, backend, per_example, jit_compile, with_values)
    detect(model)
    return GradientFunction(model, request, DataArguments(None, None, None, class_weight, batch_size, steps))

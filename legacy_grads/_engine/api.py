"""The public calls that take a Keras model."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any, Iterable, Mapping

from .._keras import detect as _detect
from .._tensorflow.saved_graph import SavedGraph
from .._values.gradients import Gradients
from .._values.names import nearest
from .._values.runtime import Runtime
from ..errors import RequestError
from . import gradient_call
from .request import Data, Request
from .saved_graphs import call as saved_graphs


def detect(model: Any = None) -> Runtime:
    """The mode, versions and backend of `model`, or of this process."""
    if isinstance(model, SavedGraph):
        return saved_graphs.runtime()
    return _detect.runtime(model)


def take_gradients(model: Any, request: Request, data: Data) -> Gradients:
    return (saved_graphs if isinstance(model, SavedGraph) else gradient_call).take_gradients(model, request, data)


def gradients(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    of: Any = None,
    wrt: Any = None,
    loss: Any = None,
    sample_weight: Any = None,
    class_weight: Mapping[Any, Any] | None = None,
    training: bool = False,
    batch_size: int | None = None,
    steps: int | None = None,
    per_example: bool = False,
    with_values: bool = False,
    jit_compile: bool = False,
    backend: str = "auto",
) -> Gradients:
    """The gradient of `of` by `wrt` on the given data. The model is left as it was.

    Args:
        model: a Keras model, in either mode; or a TF 1 graph that `lg.load` opened.
        x, y, sample_weight, class_weight: whatever `fit` takes.
        of: "loss", `lg.output(...)`, or a function of the outputs. By default the loss if there are labels
            or a `loss`, else the output. Anything but the loss is summed over rows.
        wrt: `lg.weights(...)` (the default), `lg.inputs(...)`, `lg.layers(...)`, their names as words,
            variables, layers, or a list of these.
        loss: used in place of the compiled loss and its loss weights.
        training: whether to run the training pass, with dropout and batch statistics.
        batch_size: the rows to run at a time.
        steps: the number of batches to use. Endless data needs it.
        per_example: gives each row's own gradient, along a leading axis. Over rows, their mean is the gradient of
            a loss that is a mean, and their sum that of any other target.
        with_values: also gives each source's value from the same pass, in `.source_values`.
        jit_compile: compiles with XLA. It speeds up recurrent layers, and on a CPU slows convolutions down.
        backend: "tape" or "graph" to force one; "auto" follows the model's mode.
    """
    request = Request.checked(of, wrt, loss, training, backend, per_example, jit_compile, with_values)
    return take_gradients(model, request, Data(x, y, sample_weight, class_weight, batch_size, steps))


ARGUMENTS = tuple(inspect.signature(gradients).parameters)[1:]


def require_known(arguments: Iterable[str], caller: str) -> None:
    for key in arguments:
        if key not in ARGUMENTS:
            raise RequestError(f"{caller} takes no argument {key!r}.{nearest(key, ARGUMENTS)}")


class GradientFunction:
    """What `gradient_function` returns."""

    def __init__(self, model: Any, request: Request, defaults: Data) -> None:
        self._model = model
        self._request = dataclasses.replace(request, owner=object())
        self._defaults = defaults[3:]

    def __call__(self, x: Any, y: Any = None, sample_weight: Any = None) -> Gradients:
        return take_gradients(self._model, self._request, Data(x, y, sample_weight, *self._defaults))


def gradient_function(
    model: Any,
    *,
    of: Any = None,
    wrt: Any = None,
    loss: Any = None,
    class_weight: Mapping[Any, Any] | None = None,
    training: bool = False,
    batch_size: int | None = None,
    steps: int | None = None,
    per_example: bool = False,
    with_values: bool = False,
    jit_compile: bool = False,
    backend: str = "auto",
) -> GradientFunction:
    """`gradients` with all but the data fixed: `f(x, y, sample_weight=None)`. It is built once, at its first call."""
    request = Request.checked(of, wrt, loss, training, backend, per_example, jit_compile, with_values)
    detect(model)
    return GradientFunction(model, request, Data(None, None, None, class_weight, batch_size, steps))

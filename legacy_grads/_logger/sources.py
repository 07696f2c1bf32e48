"""Where a logger's gradients come from: the training step, a fixed data set, or the user's own loop."""

from __future__ import annotations

import math
import warnings
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._engine import gradient_call, sources
from .._engine.request import DataArguments, Request
from .._keras import weights
from .._keras.adapter import Adapter
from .._keras.detect import adapted
from .._keras.layer_facts import coarsest_precision
from .._keras.layer_tree import is_variable, tf_variable, weights_of
from .._values.framework_types import Data, Gradient, Model
from .._values.gradients import UNKNOWN_TARGET, Gradients
from .._values.names import unused
from .._values.runtime import Runtime
from .._values.selectors import Selector, as_sources
from ..errors import GradientWarning, RequestError
from .taps import Tap, tap_on
from .taps.tap import dense, identity_of, refusal

_NO_GRADIENT = "the optimizer was given no gradient for it"


class GradientSource:
    tap = Tap()

    def attach(self, model: Model) -> None:
        """Runs before `fit` takes hold of its train function."""

    def check(self, model: Model) -> None:
        """Raises now what would otherwise be raised after the first epoch."""

    def has_seen_step(self, model: Model) -> bool:
        """Whether it can give the gradients after a step that the user took by hand."""
        return True

    def gradients(self, model: Model) -> Gradients:
        raise NotImplementedError

    def variables(self, adapter: Adapter) -> dict[str, Any]:
        """The weights to log beside the gradients, by key."""
        raise NotImplementedError


class TrainingGradients(GradientSource):
    def __init__(self, wrt: object) -> None:
        self._wrt = None if wrt is None else as_sources(wrt)
        if not all(
            is_variable(each) or (isinstance(each, Selector) and each.kind == "weights") for each in self._wrt or ()
        ):
            raise RequestError(
                "Training computes gradients with respect to the weights alone. For inputs or layers, give the logger "
                "data: GradientLogger(x, y, wrt=...)."
            )

    def attach(self, model: Model) -> None:
        with adapted(model) as adapter:
            self.tap = tap_on(adapter)

    def has_seen_step(self, model: Model) -> bool:
        return self.tap.is_live(model)

    def check(self, model: Model) -> None:
        with adapted(model) as adapter:
            if self._wrt is not None and weights_of(model):
                self.variables(adapter)

    def variables(self, adapter: Adapter) -> dict[str, Any]:
        return weights.by_key(adapter) if self._wrt is None else _weights_among(adapter, self._wrt)

    def gradients(self, model: Model) -> Gradients:
        with adapted(model) as adapter:
            variables, runtime, precision = self.variables(adapter), adapter.runtime(), coarsest_precision(adapter.tree)
            trainable = set(map(identity_of, weights_of(model, "trainable_weights")))
            loss, found = self.tap.read()
        arrays, disconnected = {}, {}
        for key, variable in variables.items():
            array = found.get(identity_of(variable))
            if array is None and (self._wrt is not None or identity_of(variable) in {*found, *trainable}):
                array, disconnected[key] = np.zeros(tuple(variable.shape), variable.dtype.as_numpy_dtype), _NO_GRADIENT
            if array is not None:
                arrays[key] = array
        if len(disconnected) == len(arrays):
            raise refusal("its optimizer was given no gradient for any weight that was asked for")
        of = "loss" if not math.isnan(loss) or any(np.isnan(each).any() for each in arrays.values()) else UNKNOWN_TARGET
        return Gradients(arrays, target=loss, runtime=runtime, disconnected=disconnected, _of=of, _precision=precision)


class FixedData(GradientSource):
    def __init__(self, x: Data, y: Data, arguments: Mapping[str, Any]) -> None:
        self._request = Request.of_arguments(arguments)
        self._data = DataArguments.of_arguments({**arguments, "x": x, "y": y})
        self._batches = None
        if hasattr(x, "__next__"):  # it gives its batches only once
            with gradient_call.raw_batches(self._data) as batches:
                self._batches = list(batches)

    def check(self, model: Model) -> None:
        with adapted(model) as adapter:
            is_built = adapter.is_built()
        if is_built:
            self.gradients(model)

    def gradients(self, model: Model) -> Gradients:
        data = (
            self._data
            if self._batches is None
            else self._data._replace(x=iter(self._batches), steps=len(self._batches))
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GradientWarning)  # the recorder gives each of them once
            return gradient_call.take_gradients(model, self._request, data)

    def variables(self, adapter: Adapter) -> dict[str, Any]:
        asked = [
            each for each in self._request.sources if is_variable(each) or getattr(each, "kind", None) == "weights"
        ]
        return _weights_among(adapter, asked or adapter.trainable_weights())


def _weights_among(adapter: Adapter, wrt: Sequence[Any]) -> dict[str, Any]:
    return {
        each.key: each.variable
        for each in sources.resolve(adapter, wrt, None)
        if isinstance(each, sources.WeightSource)
    }


def from_own_loop(given: object) -> tuple[Gradients, dict[str, ndarray]]:
    """The gradients, copied, and the values of any eager variables that came with them."""
    if isinstance(given, Gradients):
        return given, {}
    items = list(given.items()) if isinstance(given, Mapping) else list(enumerate(_listed(given)))
    arrays: dict[str, ndarray] = {}
    values, disconnected = {}, {}
    for label, gradient in items:
        variable: Any = None
        if isinstance(gradient, tuple) and len(gradient) == 2 and is_variable(gradient[1]):
            gradient, variable = gradient
        is_named = isinstance(given, Mapping) or variable is None
        key = unused(
            str(label) if is_named else (getattr(variable, "path", None) or variable.name).split(":")[0], arrays
        )
        if gradient is None:
            disconnected[key] = "its gradient is None"
        arrays[key] = (
            np.zeros(() if variable is None else tuple(variable.shape)) if gradient is None else _array(gradient, key)
        )
        if variable is not None and weights.is_eager(tf_variable(variable)):
            (values[key],) = weights.read(None, [tf_variable(variable)])
    if not arrays:
        raise RequestError("There are no gradients to log. Pass at least one.")
    runtime = Runtime("unknown", "unknown", "unknown", "unknown")
    return Gradients(arrays, target=math.nan, runtime=runtime, disconnected=disconnected, _of=UNKNOWN_TARGET), values


def _listed(given: object) -> list[Any]:
    if not isinstance(given, (list, tuple, zip)):
        raise RequestError(
            f"Cannot log a {type(given).__name__}. Pass Gradients, arrays in a dict or list, or (gradient, variable)s."
        )
    return list(given)


def _array(gradient: Gradient, key: str) -> ndarray:
    try:
        if hasattr(gradient, "dense_shape"):
            return dense([np.asarray(gradient.values), gradient.indices], np.asarray(gradient.dense_shape).tolist())
        array = dense([np.asarray(gradient)], ())
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise RequestError(
            f"The gradient {key!r} is a {type(gradient).__name__} that has no values. Run it in the session first, "
            "and call log outside any tf.function."
        ) from error

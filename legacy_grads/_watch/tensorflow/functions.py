"""Sees the program call a `tf.function` or our own `K.function`, and the arrays that it hands to TensorFlow."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._backend.function import Function
from ..._compare.records.evaluations import FUNCTION, RUN, sums_of_squares
from ..._tensorflow.core import internal, tf
from ..._values import framework_types, nest
from ..._values.framework_types import Data, Tensors
from ..._values.patching import wrap
from .. import callers
from ..draws import Draws
from ..keras.results import Results
from ..steps import Steps
from .shuffles import Shuffles

_ASKS_FOR_XLA = ("jit_compile", "experimental_compile")
_WANTED_XLA = "_wanted_xla"


class Functions:
    def __init__(self, steps: Steps, draws: Draws, shuffles: Shuffles, results: Results) -> None:
        self._results = results
        self.has_dropped_xla = False
        self._shuffles = shuffles
        self._steps = steps
        self._draws = draws

    def install(self) -> None:
        function = internal("eager.def_function").Function
        wrap(function, "__init__", self._without_xla)
        wrap(function, "__call__", self._call)
        wrap(Function, "__call__", self._backend_call)
        wrap(internal("framework.constant_op"), "convert_to_eager_tensor", self._converted)
        iterators = internal("data.ops.iterator_ops")
        wrap(getattr(iterators, "OwnedIterator", None) or iterators.IteratorV2, "_next_internal", self._next)

    def _without_xla(self, original: framework_types.Function, *args: Any, **kwargs: Any) -> None:
        """XLA cannot call back into Python."""
        vars(args[0])[_WANTED_XLA] = any(kwargs.get(name) for name in _ASKS_FOR_XLA)
        original(*args, **{name: None if name in _ASKS_FOR_XLA else value for name, value in kwargs.items()})

    def _call(self, original: framework_types.Function, function: Any, *args: Any, **kwargs: Any) -> Any:
        self.has_dropped_xla |= vars(function).get(_WANTED_XLA, False)  # libraries make some that never run
        if self._steps.is_off or not tf.executing_eagerly():
            return original(function, *args, **kwargs)
        # One that is given only variables and numbers, such as a soft update, goes on with the open step.
        if any(hasattr(each, "get_next") or _is_data(each) for each in tf.nest.flatten((args, kwargs))):
            self._steps.settle()
            self._steps.note_arrays((args, kwargs))
        self._draws.next_call()
        closed = self._steps.closed
        with self._steps.call():
            result = original(function, *args, **kwargs)
        self._steps.take_in()
        if self._steps.closed == closed and callers.is_the_programs(callers.caller().f_code.co_filename):
            self._results.of_call(FUNCTION, (args, kwargs), result)
        return result

    def _backend_call(self, original: framework_types.Function, function: Any, inputs: Tensors = ()) -> Any:
        if self._steps.is_off or not function.inputs + function.outputs:
            return original(function, inputs)
        if function.inputs:
            self._steps.settle()
        earlier = self._steps.current
        count = len(earlier.derivations) if earlier else 0
        self._draws.next_call()
        with self._steps.call():
            result = original(function, inputs)
        step = self._steps.current
        if step is None and function.inputs and not callers.is_called_by_a_model():
            return self._evaluated(inputs, result)
        if step is None or not step.derivations or (step is earlier and len(step.derivations) == count):
            return result
        if function.updates:
            step.applied = set(step.gradients)
            return result
        leaves = nest.flatten(result)
        numbers = [at for at, each in enumerate(leaves) if np.asarray(each).dtype.kind == "f"]
        for at, value in zip(numbers, self._steps.returning([np.asarray(leaves[at]) for at in numbers])):
            leaves[at] = value if value.ndim else value[()]
        return nest.pack(result, leaves)

    def _evaluated(self, inputs: Tensors, result: Any) -> Any:
        leaves = {f"output {at}": each for at, each in enumerate(nest.flatten(result))}
        sums = sums_of_squares(nest.flatten(inputs))
        old = self._steps.evaluated(RUN, {name: np.asarray(each) for name, each in leaves.items()}, sums)
        return nest.pack(result, [old[name][()] if name in old else each for name, each in leaves.items()])

    def _converted(self, original: framework_types.Function, value: Any, *args: Any, **kwargs: Any) -> Any:
        tensor = original(value, *args, **kwargs)
        if isinstance(value, np.ndarray) and not self._steps.is_off:
            self._steps.note_arrays(tensor)
        return tensor

    def _next(self, original: framework_types.Function, iterator: Data) -> Any:
        batch = original(iterator)
        if tf.executing_eagerly() and not self._steps.is_off:
            self._steps.settle()
            batch = self._previewed(batch) if iterator in self._shuffles.iterators else batch
            self._steps.note_arrays(batch)
        return batch

    def _previewed(self, batch: Data) -> Data:
        leaves = {f"array {at}": each for at, each in enumerate(tf.nest.flatten(batch))}
        if callers.is_called_by_a_model() or not all(
            _is_data(each) and each.dtype != tf.string for each in leaves.values()
        ):
            return batch
        arrays = {name: np.asarray(each) for name, each in leaves.items()}
        given = self._steps.role.preview(arrays)
        with self._steps.paused.entered():
            tensors = [leaves[name] if given[name] is arrays[name] else tf.constant(given[name]) for name in leaves]
        return tf.nest.pack_sequence_as(batch, tensors)


def _is_data(value: Any) -> bool:
    return isinstance(value, (tf.Tensor, np.ndarray)) and len(value.shape) > 0

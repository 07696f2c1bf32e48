"""`K.function`, and the session that old code runs in its place."""

from __future__ import annotations

import re
import threading
from typing import Any, Callable, Counter, Hashable, Mapping, Sequence

import numpy as np

from .._engine.results import warn
from .._keras import private
from .._keras.layer_tree import is_variable, tf_variable
from .._keras.state import variables_preserved
from .._tensorflow import graph_walk
from .._tensorflow.core import is_symbolic, tf, variable_checks_lifted
from .._tensorflow.messages import gist
from .._values import nest
from .._values.framework_types import Shape, Tensor, Tensors
from ..errors import DataError, Error, RequestError
from .by_version.assignments import assignments_skipped
from .evaluation import Evaluation, describe
from .lifting import is_tensor
from .steps import FROZEN_VALUE, holds_frozen_value, is_symbol, origin_of, spec_of
from .variables import update

_CALLS_WORTH_A_TRACE = 20
_DRAWS = re.compile("Random|TruncatedNormal|Multinomial")


class Function:
    """Computes every output from the weights as they are, and then makes the updates."""

    def __init__(self, inputs: Tensors, outputs: Tensors, updates: Tensors = None, name: str | None = None) -> None:
        self.name = name
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        self.updates = nest.flatten([update(*each) if isinstance(each, tuple) else each for each in updates or ()])
        self._input_structure = inputs
        self._output_structure = list(outputs) if isinstance(outputs, tuple) else outputs
        self._feeds = [_FedInput(each) for each in self.inputs]
        self._traces: dict[Hashable, Callable[..., Any]] = {}
        self._tracing = threading.Lock()
        self._gains_from_shapes = False
        self._calls: Counter[Hashable] | None = Counter()
        self._check()

    def _check(self) -> None:
        for each in (*self.outputs, *self.updates):
            if each is None:
                raise RequestError(
                    "An output is None. K.gradients gives that where the loss does not depend on the tensor, or only "
                    "through an op with no gradient, such as K.argmax or K.stop_gradient. Leave it out."
                )
            if not is_symbol(each) and not is_variable(each):
                raise RequestError(FROZEN_VALUE if is_tensor(each) else f"An output is a {type(each).__name__}.")
        fed = {origin_of(each) for each in self.inputs if is_symbol(each)}
        if holds_frozen_value(filter(is_symbol, self.updates), lambda each: origin_of(each) in fed):
            raise RequestError(FROZEN_VALUE)
        if holds_frozen_value(filter(is_symbol, self.outputs), lambda each: origin_of(each) in fed):
            warn(FROZEN_VALUE)

    def __call__(self, inputs: Tensors = ()) -> Any:
        values = self._one_for_each_input(inputs)
        phase, tensors, key, variables = False, [], [], []
        for position, (feed, value) in enumerate(zip(self._feeds, values)):
            if value is None or feed.kind == "fixed":
                continue
            if feed.kind == "phase":
                phase = bool(value)
            elif feed.kind == "variable":
                variables.append((tf_variable(feed.target), feed.array(value)))
            else:
                tensors.append(feed.array(value))
                key.append((position, feed.shape_to_trace(tensors[-1].shape)))
        run = self._traces.get((phase, *key)) or self._traced(phase, key)
        if self._gains_from_shapes:
            run = self._for_these_shapes(phase, [(at, tuple(x.shape)) for (at, _), x in zip(key, tensors)]) or run
        results = _with_values(variables, run, tensors) if variables else run(*tensors)
        return nest.pack(self._output_structure, [result.numpy() for result in results])

    def _for_these_shapes(self, phase: bool, key: list[tuple[int, Any]]) -> Callable[..., Any] | None:
        """The gradient of a loop is a third faster if its shapes are known, so the first to come often gets a trace."""
        if self._calls is not None:
            self._calls[(phase, *key)] += 1
            if self._calls[(phase, *key)] == _CALLS_WORTH_A_TRACE:
                self._calls = None
                self._traced(phase, key)
        return self._traces.get((phase, *key))

    def _one_for_each_input(self, given: object) -> Sequence[Any]:
        values = _spread(self._input_structure, given)
        if len(values) > len(self.inputs):
            warn(f"The function has {len(self.inputs)} input(s) but got {len(values)} values. The rest is not used.")
        return values

    def _traced(self, phase: bool, key: list[tuple[int, Any]]) -> Callable[..., Any]:
        feeds = [self._feeds[position] for position, _ in key]

        effects: list[tuple[Callable[..., Any], Any]] = []

        def compute(*tensors: Any) -> list[Any]:
            evaluation = Evaluation(phase, {origin_of(feed.target): x for feed, x in zip(feeds, tensors)})
            # In TF 1, a layer's own updates ran only if they were asked for.
            with variable_checks_lifted(), assignments_skipped():
                for feed, tensor in zip(feeds, tensors):
                    if is_symbol(private.mask_of(feed.target)):
                        private.with_mask(tensor, evaluation.resolved(private.mask_of(feed.target)))
                results = [tf.convert_to_tensor(each) for each in evaluation.resolved(self.outputs)]
                evaluation.resolved(self.updates)
            effects[:] = evaluation.effects
            return results + [leaf for leaf in nest.flatten([args for _, args in effects]) if is_symbolic(leaf)]

        specs = [tf.TensorSpec(shape, feed.dtype) for feed, (_, shape) in zip(feeds, key)]
        odd = [
            f"{describe(feed.target)} is fed the shape {shape}"
            for feed, (_, shape) in zip(feeds, key)
            if feed.shape_to_trace(shape or ()) != feed.shape and feed.kind not in ("labels", "weights")
        ]
        with self._tracing:
            try:
                run = tf.function(compute, autograph=False).get_concrete_function(*specs)
            except (ValueError, TypeError) as error:
                if not odd or isinstance(error, Error):
                    raise
                raise DataError(f"In K.function, {odd[0]}, which fails: {gist(error)}") from error
            kinds = {kind for op in run.graph.get_operations() for kind in (op.type, *graph_walk.op_types(op))}
            # A second trace would start the streams of its random ops again.
            self._gains_from_shapes = any(x.endswith("While") for x in kinds) and not any(map(_DRAWS.match, kinds))
            run = self._traces[(phase, *key)] = _then_applying(effects, run, len(self.outputs)) if effects else run
        if odd:
            warn(f"In K.function, {odd[0]}. As in TF 1 it is taken as it is, and may be broadcast.")
        return run


def _then_applying(effects: list[tuple[Callable[..., Any], Any]], compute: Any, count: int) -> Callable[..., Any]:
    """The updates are a function of their own. Within one, TensorFlow can move a read of a weight past its update."""

    def apply(*tensors: Any) -> None:
        remaining = iter(tensors)
        for effect, args in effects:
            effect(*nest.map_leaves(lambda leaf: next(remaining) if is_symbolic(leaf) else leaf, args))

    specs = [tf.TensorSpec.from_tensor(each) for each in compute.outputs[count:]]
    update = tf.function(apply, autograph=False).get_concrete_function(*specs)

    def run(*tensors: Any) -> Any:
        results = compute(*tensors)
        update(*results[count:])
        return results[:count]

    return run


def _spread(structure: Tensors, given: Any) -> list[Any]:
    """A list may be one input's value, so values are unpacked only as far as the inputs are nested."""
    if isinstance(structure, Mapping):
        return [value for key in sorted(structure) for value in _spread(structure[key], given[key])]
    if not isinstance(given, (list, tuple)):
        return [given]
    if not isinstance(structure, (list, tuple)):
        return list(given) if len(given) == 1 and isinstance(given[0], np.ndarray) else [given]
    if not any(map(nest.is_nested, structure)):
        return list(given)
    return [
        x for part, value in zip(structure, given) for x in (_spread(part, value) if nest.is_nested(part) else [value])
    ]


def _with_values(variables: list[tuple[Any, Any]], run: Callable[..., Any], tensors: list[Tensor]) -> Any:
    with variables_preserved([variable for variable, _ in variables]):
        for variable, value in variables:
            variable.assign(value)
        return run(*tensors)


class _FedInput:
    def __init__(self, target: Tensor) -> None:
        self.target = target
        if isinstance(target, int):  # the learning phase, after set_learning_phase
            self.kind: str | None = "fixed"
            return
        if not is_symbol(target) and not is_variable(target):
            raise RequestError(
                f"An input is a {type(target).__name__}. Inputs are symbolic, such as model.input or K.placeholder; "
                "the values go to the call of the function."
            )
        self.kind = "variable" if is_variable(target) else origin_of(target).step.role
        spec = spec_of(target)
        self.dtype = spec.dtype
        self.shape = None if spec.shape.rank is None else tuple(spec.shape.as_list())

    def array(self, value: object) -> Any:
        try:
            array = np.asarray(value, self.dtype.as_numpy_dtype)
        except (TypeError, ValueError) as error:
            raise DataError(f"A value for K.function is no array of {self.dtype.name}: {gist(error)}") from error
        if self.kind == "labels" and self.shape is not None and array.ndim == len(self.shape) - 1:
            array = array[..., None]
        return tf.convert_to_tensor(array)

    def shape_to_trace(self, shape: Shape) -> tuple[int | None, ...] | None:
        declared, actual = self.shape, tuple(shape)
        if declared is None or (len(declared) == len(actual) and all(map(_allows, declared, actual))):
            return declared
        return (None,) * len(actual) if self.kind == "weights" else actual


def _allows(declared: int | None, actual: int) -> bool:
    return declared is None or declared == actual


def function(inputs: Tensors, outputs: Tensors, updates: Tensors = None, name: str | None = None) -> Function:
    """Makes a Python function that computes symbolic tensors from arrays, in either mode.

    Args:
        inputs: the symbolic tensors or variables that are fed.
        outputs: the symbolic tensors to compute.
        updates: steps from `K.get_updates` or `K.update`, or pairs of a variable and its new value. They are made
            after all outputs are computed.
        name: a name for it.

    Returns:
        A function from a list of arrays to a list of arrays.

    Raises:
        lg.Error: if an output depends on a placeholder that is not among the inputs.

    Examples:
        >>> K.function([model.input], [model.output])([x])[0].tolist()
        [[3.0]]
    """
    return Function(inputs, outputs, updates, name)


class Session:
    """What `K.get_session` gives in eager mode. It has only `run`, since eager variables need no session."""

    _KEPT = 64

    def __init__(self) -> None:
        self._functions: dict[Hashable, Function] = {}

    def run(self, fetches: Tensors, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        if any(isinstance(each, str) for each in (*nest.flatten(fetches), *(feed_dict or ()))):
            raise RequestError("Eager mode has no graph to look a name up in. Pass the tensor itself.")
        inputs = [key.deref() if hasattr(key, "deref") else key for key in feed_dict or {}]
        outputs = nest.flatten(fetches)
        # A function holds its tensors, so their ids stay theirs.
        key = (tuple(map(id, inputs)), tuple(map(id, outputs)))
        compute = self._functions.pop(key, None) or Function(inputs, outputs)
        self._functions[key] = compute
        if len(self._functions) > self._KEPT:
            del self._functions[next(iter(self._functions))]
        return nest.pack(fetches, compute(list((feed_dict or {}).values())))

    def close(self) -> None:
        """Lets go of the traces. The session can be used again."""
        self._functions.clear()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


SESSION = Session()


def get_session() -> Session:
    """Keras's session. In eager mode, a stand-in that has only `run(fetches, feed_dict)`.

    Returns:
        The session.

    Examples:
        >>> K.get_session().run(model.output, {model.input: x}).tolist()
        [[3.0]]
    """
    return SESSION


def eval(x: Tensor) -> Any:
    return SESSION.run(x) if is_symbol(x) else np.asarray(x.numpy() if hasattr(x, "numpy") else x)[()]


def batch_get_value(ops: Any) -> list[Any]:
    return SESSION.run(list(ops)) if any(map(is_symbol, ops)) else [eval(op) for op in ops]


get_value = eval

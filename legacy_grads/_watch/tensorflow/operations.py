"""Traces the operations behind each call for gradients, in a graph or on a tape.

It keeps every tensor of a step, and asks for more gradients than the program does. So it is used only once a difference
has been found, in a run that decides nothing.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from typing import Any, Callable, Iterable, NamedTuple, Sequence

from numpy import ndarray

from ..._compare.records.operations import OperationTrace, Summary, TracedOperation
from ..._keras.layer_tree import is_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import internal, is_symbolic, tf
from ..._values.framework_types import Function, Gradient, Graph, Operation, Tape, Tensor, Tensors
from ..._values.patching import Depth, argument, wrap
from .. import callers
from . import in_graph
from .forward_pass import heard_by

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp", "ReadVariableOp")
_ONLY_HAND_ON = (*_VARIABLES, "Identity", "Const", "Placeholder", "PlaceholderWithDefault", "PyFunc", "IteratorGetNext")


class _Origin(NamedTuple):
    """The operation that made a tensor."""

    kind: str
    place: str
    inputs: Sequence[Tensor]


class OperationTracer:
    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        """`is_wanted` is asked at each call. A graph is prepared in any case, since it is built before it is run."""
        self.traces: list[OperationTrace] = []
        self._is_installed = False
        self._is_wanted = is_wanted
        self._inner = Depth()
        self._origins: dict[int, tuple[Tensor, _Origin]] = {}  # of eager tensors, by their ids
        self._listening: dict[int, contextlib.ExitStack] = {}  # by the id of the outermost tape

    def install(self) -> None:
        self._is_installed = True
        tape = internal("eager.backprop").GradientTape
        wrap(tape, "__enter__", self._enter)
        wrap(tape, "__exit__", self._exit)
        wrap(tape, "gradient", self._by_tape)
        wrap(internal("ops.gradients_util"), "_GradientsHelper", self._by_graph)

    def remove(self) -> None:
        self._is_installed = False

    def _enter(self, original: Function, tape: Tape) -> Tape:
        if self._is_installed and tf.executing_eagerly() and not self._listening and self._is_wanted():
            self._listening[id(tape)] = heard_by(self._hear)
        return original(tape)

    def _exit(self, original: Function, tape: Tape, *details: object) -> object:
        self._listening.pop(id(tape), contextlib.ExitStack()).close()
        return original(tape, *details)

    def _hear(
        self,
        kind: str | bytes,
        inputs: Tensors,
        attributes: object,
        outputs: Tensors,
        op_name: str | None = None,
        graph: Graph = None,
    ) -> None:
        if graph is None:
            origin = _Origin(tf.compat.as_str(kind), callers.program_line(), tf.nest.flatten(inputs))
            self._origins.update((id(output), (output, origin)) for output in outputs)

    def _by_tape(self, original: Function, tape: Tape, *args: Any, **kwargs: Any) -> Tensors:
        target, sources = (argument(original, name, (tape, *args), kwargs) for name in ("target", "sources"))
        options = {name: value for name, value in kwargs.items() if name not in ("target", "sources")}
        return self._traced(target, sources, lambda sources: original(tape, target, sources, *args[2:], **options))

    def _by_graph(self, original: Function, ys: Tensors, xs: Tensors, *args: Any, **kwargs: Any) -> Tensors:
        if not callers.module_of(callers.caller()).endswith("gradients_impl"):
            return original(ys, xs, *args, **kwargs)
        sources = list(xs) if isinstance(xs, (list, tuple)) else [xs]
        return self._traced(ys, sources, lambda sources: original(ys, sources, *args, **kwargs))

    def _traced(self, target: Tensors, sources: Tensors, differentiate: Callable[[Tensors], Tensors]) -> Tensors:
        targets = [tensor for tensor in tf.nest.flatten(target) if isinstance(tensor, tf.Tensor) and _is_seen(tensor)]
        if not self._is_installed or self._inner or not targets or not (is_symbolic(targets[0]) or self._is_wanted()):
            return differentiate(sources)
        flat = tf.nest.flatten(sources)
        behind = _Behind(targets, flat, self._origin_of)
        with self._inner.entered():
            found = differentiate([*flat, *behind.differentiable])
        gradients = found[: len(flat)]
        inner = {
            id(tensor): each for tensor, each in zip(behind.differentiable, found[len(flat) :]) if each is not None
        }
        tensors = [*behind.traced, *inner.values()]
        keep = functools.partial(self._keep, behind, list(inner))
        if not is_symbolic(targets[0]):
            in_graph.called(keep, list(map(in_graph.plain, tensors)))
        elif any(gradient is not None for gradient in gradients):
            gradients = _after_call(keep, tensors, gradients)
        return tf.nest.pack_sequence_as(sources, gradients)

    def _keep(self, behind: _Behind, with_gradient: list[int], *arrays: ndarray) -> list[float]:
        if self._is_wanted():
            values, gradients = arrays[: len(behind.traced)], dict(zip(with_gradient, arrays[len(behind.traced) :]))
            self.traces.append(behind.trace(values, gradients))
        return [0.0]

    def _origin_of(self, tensor: Tensor) -> _Origin | None:
        if isinstance(tensor, tf.Tensor) and is_symbolic(tensor):
            return _Origin(tensor.op.type, "", list(tensor.op.inputs))
        return self._origins[id(tensor)][1] if id(tensor) in self._origins else None


class _Behind:
    """The tensors that some targets are computed from."""

    def __init__(
        self, targets: Sequence[Tensor], sources: Sequence[Tensor], origin_of: Callable[[Tensor], _Origin | None]
    ) -> None:
        self._targets = set(map(id, targets))
        self._origins: dict[int, _Origin] = {}
        self._weights = set(map(id, sources))
        tensors, readers, waiting = {}, collections.defaultdict(list), list(targets)
        while waiting:
            tensor = waiting.pop()
            origin = origin_of(tensor)
            if (
                is_variable(tensor)
                or getattr(tensor, "dtype", None) is tf.resource
                or (origin and origin.kind in _VARIABLES)
            ):
                self._weights.add(id(tensor))
            elif origin is not None and id(tensor) not in tensors:
                tensors[id(tensor)], self._origins[id(tensor)] = tensor, origin
                waiting += origin.inputs
                for each in origin.inputs:
                    readers[id(each)].append(tensor)
        self.traced = sorted(filter(self._is_traced, tensors.values()), key=graph_walk.creation_rank)
        reached = self._reached_from_weights(readers)
        self.differentiable = [tensor for tensor in self.traced if id(tensor) in reached]

    def _is_traced(self, tensor: Tensor) -> bool:
        return _is_seen(tensor) and (id(tensor) in self._targets or self._origins[id(tensor)].kind not in _ONLY_HAND_ON)

    def _reached_from_weights(self, readers: dict[int, list[Tensor]]) -> set[int]:
        """To differentiate any other tensor might take a gradient that TensorFlow lacks."""
        reached, waiting = set(), list(self._weights)
        while waiting:
            for tensor in readers.get(waiting.pop(), ()):
                is_cut = (
                    tensor.dtype.is_integer or tensor.dtype.is_bool or self._origins[id(tensor)].kind == "StopGradient"
                )
                if not is_cut and id(tensor) not in reached:
                    reached.add(id(tensor))
                    waiting.append(id(tensor))
        return reached

    def trace(self, values: Sequence[ndarray], gradients: dict[int, ndarray]) -> OperationTrace:
        places = {id(tensor): at for at, tensor in enumerate(self.traced)}
        operations, target = [], 0.0
        for tensor, value in zip(self.traced, values):
            origin, key = self._origins[id(tensor)], id(tensor)
            read = self._nearest(origin.inputs, places)
            operations.append(
                TracedOperation(
                    origin.kind,
                    _place_of(tensor.op) if is_symbolic(tensor) else origin.place,
                    inputs=[places[each] for each in read if each in places],
                    reads_weight=not self._weights.isdisjoint(read),
                    is_target=key in self._targets,
                    value=Summary.of(value),
                    gradient=Summary.of(gradients[key]) if key in gradients else None,
                )
            )
            if key in self._targets:
                target += float(value.sum(dtype=float))
        return OperationTrace(target, operations)

    def _nearest(self, inputs: Iterable[Tensor], traced: dict[int, int]) -> set[int]:
        """The ids of these tensors, and of those behind them up to the first that are traced. A shape reads nothing."""
        found, waiting = set(), list(map(id, inputs))
        while waiting:
            key = waiting.pop()
            if key not in found:
                found.add(key)
                if key not in traced and key in self._origins and self._origins[key].kind not in ("Shape", "Size"):
                    waiting += map(id, self._origins[key].inputs)
        return found


def _is_seen(tensor: Tensor) -> bool:
    """Whether it has numbers that can be fetched."""
    return tensor.dtype.is_floating and not (is_symbolic(tensor) and graph_walk.in_tf1_control_flow(tensor))


def _after_call(
    function: Callable[..., list[float]], tensors: Sequence[Tensor], gradients: list[Gradient]
) -> list[Gradient]:
    """The gradients, such that whatever runs them calls the function first."""
    with tensors[0].graph.as_default():
        (done,) = in_graph.called(function, list(map(in_graph.plain, tensors)), [tf.constant(0.0)])
        return list(tf.tuple(gradients, control_inputs=[done.op]))


def _place_of(op: Operation) -> str:
    lines = [callers.line_at(frame[0], frame[1]) for frame in op.traceback or () if callers.is_the_programs(frame[0])]
    return lines[-1] if lines else op.name

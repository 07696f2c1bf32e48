"""Sees each request for gradients, from a tape or from `tf.gradients`."""

from __future__ import annotations

import threading
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._compare.records.sparse_rows import LARGE, SparseRows
from ..._compare.records.steps import INPUT, ForwardOp
from ..._keras.layer_tree import is_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_store, internal, is_symbolic, tf
from ..._values.framework_types import Function, Gradient, Graph, Tape, Tensor, Tensors
from ..._values.patching import Depth, argument, wrap
from .. import callers
from ..keras.loss_scales import LossScales
from ..steps import Steps
from ..watched import Derivation
from . import forward_pass, in_graph
from .forward_pass import EagerOps
from .variables import Variables, handle_of

_IN_GRAPH = "calls for gradients"
_STEPS_HEARD = 20  # to hear every eager op of every step would slow a long run


class Call(NamedTuple):
    """The tensors of one call for gradients."""

    sources: list[Any]
    is_sparse: list[bool]
    tensors: list[Any]  # each source's gradient, and then the loss if there is one
    ops: frozenset[Any] = frozenset()  # in a session's graph, those through which the program gets the gradients
    targets: Sequence[Tensor] = ()
    rows: Mapping[int, Tensor] = {}  # for each large gradient that stays in slices, by its position: their rows

    @property
    def fetched(self) -> list[Tensor]:
        return [*self.tensors, *self.rows.values()]


def calls_in(graph: Graph) -> list[Call]:
    return graph_store(graph).setdefault(_IN_GRAPH, [])


class _Tapes(threading.local):
    def __init__(self) -> None:
        self.open: list[Any] = []
        self.ops = EagerOps()


class Derivations:
    def __init__(self, steps: Steps, variables: Variables) -> None:
        self.loss_scales = LossScales(lambda: tf.ones(()))
        self._steps = steps
        self._variables = variables
        self._tapes = _Tapes()
        self._inner = Depth()
        self._placed: set[str] = set()  # the weights whose forward pass has been listed

    @property
    def has_open_tape(self) -> bool:
        return bool(self._tapes.open)

    @property
    def is_at_work(self) -> bool:
        """Whether this thread is taking a gradient."""
        return bool(self._inner)

    def install(self) -> None:
        tape = internal("eager.backprop").GradientTape
        wrap(tape, "__enter__", self._enter)
        wrap(tape, "__exit__", self._exit)
        wrap(tape, "gradient", self._by_tape)
        wrap(tape, "jacobian", self._unwatched)
        wrap(tape, "batch_jacobian", self._unwatched)
        wrap(internal("ops.gradients_util"), "_GradientsHelper", self._by_graph)

    def report(self, call: Call, arrays: Sequence[ndarray]) -> None:
        keys = [self.key_of(source) or f"{INPUT}{at}" for at, source in enumerate(call.sources)]
        loss = float(arrays[len(keys)]) if len(call.tensors) > len(keys) else None
        sparse = [key for key, is_sparse in zip(keys, call.is_sparse) if is_sparse]
        gradients: dict[str, ndarray | SparseRows] = {key: np.asarray(array) for key, array in zip(keys, arrays)}
        for at, rows in zip(call.rows, arrays[len(call.tensors) :]):
            gradients[keys[at]] = SparseRows.summed(rows, arrays[at], tuple(map(int, call.sources[at].shape)))
        operations = [] if self._placed.issuperset(keys) else self._forward_pass(call.targets)
        self._placed.update(keys)
        self._steps.derived(Derivation(loss, gradients, sparse, operations))

    def _forward_pass(self, targets: Sequence[Tensor]) -> list[ForwardOp]:
        if targets and is_symbolic(targets[0]):
            return forward_pass.in_graph(targets, self._variables.key_by_handle)
        return self._tapes.ops.behind(targets, self._variables)

    def key_of(self, source: Tensor) -> str | None:
        """A variable that came into being unseen, as one of a SavedModel does, is known from here on."""
        # An optimizer of tf.train asks for the gradient with respect to a reference variable's tensor.
        tracked = self._variables.by_handle(handle_of(source) if is_variable(source) else source)
        if tracked is None and is_variable(source) and not in_graph.is_session_code():
            tracked = self._variables.add(source)
            self._steps.take_in(is_initial=False)
        return tracked.weight.key if tracked else None

    def _enter(self, original: Function, tape: Tape) -> Any:
        is_unwatched = self._tapes.open or self._inner or self._steps.is_off or in_graph.is_session_code()
        if not (is_unwatched or _is_entered_by_a_lambda()):
            in_graph.called(self._steps.begin)
            self._tapes.ops.forget()
            if tf.executing_eagerly() and self._steps.closed < _STEPS_HEARD:
                self._tapes.ops.listen()
        self._tapes.open.append(tape)
        return original(tape)

    def _exit(self, original: Function, tape: Tape, *details: Any) -> Any:
        self._tapes.open[:] = [each for each in self._tapes.open if each is not tape]
        if not self._tapes.open:
            self._tapes.ops.stop()
        return original(tape, *details)

    def _unwatched(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        with self._inner.entered():
            return original(*args, **kwargs)

    def _by_tape(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        target, sources, seed = (argument(original, name, args, kwargs) for name in _TAPE_ARGUMENTS)
        gradients = self._unwatched(original, *args, **kwargs)
        is_nested = any(each is not args[0] for each in self._tapes.open)
        if is_nested and not all(map(is_variable, tf.nest.flatten(sources))):
            return gradients
        return self._seen(target, sources, seed, gradients)

    def _by_graph(
        self, original: Function, ys: Tensors, xs: Tensors, grad_ys: Tensors = None, *args: Any, **kwargs: Any
    ) -> Any:
        is_the_programs = callers.module_of(callers.caller()).endswith("gradients_impl")
        gradients = self._unwatched(original, ys, xs, grad_ys, *args, **kwargs)
        return self._seen(ys, xs, grad_ys, gradients) if is_the_programs else gradients

    def _seen(self, target: Tensors, sources: Tensors, seed: Tensors, gradients: Tensors) -> Any:
        """Returns the gradients for the program."""
        flat = tf.nest.flatten(gradients)
        found = [(each, slope) for each, slope in zip(tf.nest.flatten(sources), flat) if _is_real(slope)]
        if self._inner or self._steps.is_off or not found:
            return gradients
        is_seeded = any(each is not None for each in tf.nest.flatten(seed))
        targets = [] if is_seeded else [each for each in tf.nest.flatten(target) if _is_real(each)]
        scale = self.loss_scales.of_loss(targets)
        if not in_graph.is_session_code():
            with self._variables.own_work.entered():
                call = _call_of(found, targets, scale)
            in_graph.called(lambda *arrays: self.report(call, arrays), call.fetched)
            return gradients
        graph = found[0][1].graph
        if graph.building_function or graph._get_control_flow_context() is not None:
            return gradients
        with graph.as_default(), graph.name_scope("watched"):
            return tf.nest.pack_sequence_as(gradients, _gated(graph, _call_of(found, targets, scale), flat))


_TAPE_ARGUMENTS = ("target", "sources", "output_gradients")


def _is_real(value: Any) -> bool:
    return isinstance(value, (tf.Tensor, tf.IndexedSlices)) and value.dtype.is_floating


def _stays_sparse(source: Tensor, gradient: Gradient) -> bool:
    return isinstance(gradient, tf.IndexedSlices) and (tf.TensorShape(source.shape).num_elements() or 0) > LARGE


def _call_of(found: list[tuple[Any, Any]], targets: list[Any], loss_scale: Tensor | None) -> Call:
    rows = {at: gradient.indices for at, (source, gradient) in enumerate(found) if _stays_sparse(source, gradient)}
    tensors = [in_graph.plain(gradient.values if at in rows else gradient) for at, (_, gradient) in enumerate(found)]
    if targets:
        tensors.append(tf.add_n([tf.reduce_sum(tf.cast(each, tf.float64)) for each in targets]))
    if loss_scale is not None:
        tensors = [tf.cast(each, tf.float32) / loss_scale for each in tensors]
    return Call(
        [each for each, _ in found],
        [isinstance(each, tf.IndexedSlices) for _, each in found],
        tensors,
        targets=targets,
        rows=rows,
    )


def _gated(graph: Graph, call: Call, gradients: list[Any]) -> list[Any]:
    """No update starts until all gradients and the loss are there. TF 1 would else update a reference variable while
    the gradients of the layers before it still read it."""
    count = len(call.sources)
    extra = graph_walk.ancestors(call.tensors[count:]) - graph_walk.ancestors(call.tensors[:count])
    if any(op.type == "Placeholder" or (in_graph.has_state(op) and "Var" not in op.type) for op in extra):
        call = call._replace(tensors=call.tensors[:count])  # the program may not feed or run what only the loss needs
    waited_for = [each.op for each in call.tensors[count:]]
    gated = list(tf.tuple(gradients, control_inputs=waited_for))
    calls_in(graph).append(call._replace(ops=frozenset(each.op for each in gated if each is not None)))
    return gated


def _is_entered_by_a_lambda() -> bool:
    """In Keras 2 it opens a tape at each call, only to learn which variables its function reads. So does a bare op."""
    return not callers.bases_of(callers.self_of(callers.caller())).isdisjoint(("Lambda", "TFOpLambda"))

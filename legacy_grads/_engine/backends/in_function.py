"""Programs for eager models: traced into a `tf.function` as `fit` does, or run op by op."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Sequence

from ..._keras import state
from ..._keras.adapter import Adapter, tensor_spec
from ..._keras.layer_tree import tf_variable, weights_of
from ..._keras.replicas import Replicas
from ..._tensorflow import graph_walk
from ..._tensorflow.core import (
    autograph_allowed,
    copies_of,
    functions_are_inlined,
    functions_run_eagerly,
    tf,
    variable_checks_lifted,
    without_autocast,
)
from ..._values import nest
from ..._values.batch import Batch
from ...errors import ModelError
from . import graph, rows, tape
from .functions import arrays_of, concrete_function, flat_call
from .interface import (
    ChunkResult,
    ExportedGraph,
    FlatProgram,
    Job,
    Layout,
    Objective,
    Program,
    RowMapping,
    Watch,
    objective_of_fresh_call,
)


class TracedProgram(FlatProgram):
    """Holds the traced function alone, so that a cached one does not keep the model alive."""

    def __init__(
        self, function: Any, structure: ChunkResult, layout: Layout, written: Sequence[Any], kept: Any = None
    ) -> None:
        """`written` are the variables that it assigns to. `kept` is what must live as long as the function."""
        super().__init__(structure, layout)
        self._function = function
        self._call = flat_call(function)
        self._calls_by_rows: dict[int, Callable[[Sequence[Any]], list[Any]]] = {}
        self._stacks_rows = False
        self._written = written
        self._kept = kept
        # Seeds are integers. They move on from chunk to chunk, and go back when all are done.
        self.seeds = [variable for variable in written if variable.dtype.is_integer]
        self._state = [variable for variable in written if not variable.dtype.is_integer]

    def run(self, values: list[Any]) -> list[Any]:
        rows = len(values[0])
        call = self._calls_by_rows.get(rows, self._call)
        if self._state:
            with state.variables_preserved(self._state):
                tensors = call(values)
        else:
            tensors = call(values)
        return arrays_of(tensors, values) if self._stacks_rows and rows > 1 else [tensor.numpy() for tensor in tensors]

    def has_loops(self) -> bool:
        ops = self._function.graph.get_operations()
        return any(kind.endswith("While") for op in ops for kind in graph_walk.op_types(op))

    def prefer(self, twin: TracedProgram, rows: int) -> None:
        """`twin` is this program, traced for just that many rows."""
        is_same = (twin.structure, twin.layout) == (self.structure, self.layout)
        if is_same and set(map(id, twin._written)) == set(map(id, self._written)):
            self._calls_by_rows[rows] = twin._call
            self._kept = self._kept, twin._kept

    def is_ready(self) -> bool:
        return tf.executing_eagerly() and not functions_run_eagerly()

    def exported(self) -> ExportedGraph:
        function = self._function
        width = len(function.inputs) - len(function.captured_inputs)
        plain = map(without_autocast, function.graph.variables)
        by_handle = {id(copy.handle): copy for variable in plain for copy in copies_of(variable)}
        feeds, constants, variables = list(function.inputs[:width]), [], []
        for inner, outer in zip(function.inputs[width:], function.captured_inputs):
            if id(outer) in by_handle:
                variables.append((inner, by_handle[id(outer)].numpy()))
            elif outer.dtype in (tf.resource, tf.variant):
                raise ModelError("It reads a lookup table, or another resource that is no variable.")
            else:
                feeds.append(inner)
                constants.append(outer.numpy())
        return ExportedGraph(feeds, list(function.outputs), lambda values: [*values, *constants], variables)

    def over_rows(self, spec: Batch, jit_compile: bool) -> list[RowMapping]:
        def mapped(map_rows: Callable[..., list[Any]]) -> Callable[[], FlatProgram]:
            def trace(*flat: Any) -> list[Any]:
                return map_rows(self._call, flat)

            def build() -> FlatProgram:
                program = self._wrapped(trace, list(map(tensor_spec, nest.leaves(spec))), self._written, jit_compile)
                program._stacks_rows = True
                return program

            return build

        def looped(one_row: Callable[[list[Any]], list[Any]], flat: Sequence[Any]) -> list[Any]:
            return rows.looped(one_row, flat, [output.dtype for output in self._function.outputs], bool(self.seeds))

        if self._state:  # each row must start from the same state
            return []
        in_a_loop = RowMapping(mapped(looped), False)
        if rows.can_vectorise(self._function.graph.get_operations()):
            return [RowMapping(mapped(rows.vectorised), True), in_a_loop]
        return [in_a_loop]

    def on_replicas(self, replicas: Replicas) -> FlatProgram:
        width = len(self._function.inputs) - len(self._function.captured_inputs)

        def trace(*flat: Any) -> list[Any]:
            def step(number: int, handles: dict[int, Any]) -> list[Any]:
                return flat_call(self._function, handles)(flat[number * width : (number + 1) * width])

            return replicas.on_each(step)

        specs = [tf.TensorSpec(each.shape, each.dtype) for each in self._function.inputs[:width]]
        return self._wrapped(trace, specs * replicas.local_count, replicas.all_copies(self._written), False)

    def _wrapped(self, trace: Callable[..., Any], specs: list[Any], written: Sequence[Any], jit: bool) -> TracedProgram:
        with functions_are_inlined(False):
            return TracedProgram(concrete_function(trace, specs, jit), self.structure, self.layout, written, self._kept)


def traced(adapter: Adapter, job: Job, spec: Batch, backend: str, jit_compile: bool) -> TracedProgram:
    scope: list[Any] = [adapter, job]  # emptied below, since the function keeps what its Python captures
    found: list[Any] = []

    def trace(*flat: Any) -> list[Any]:
        given = iter(flat)
        tensors = nest.map_leaves(lambda _: next(given), spec)

        def define(watch: Watch) -> Objective:
            return objective_of_fresh_call(scope[0], scope[1], tensors, spec, watch)

        with scope[0].preserved(as_compiled=scope[1].is_loss), autograph_allowed(), variable_checks_lifted():
            if backend == "tape":
                outcome, layout = tape.differentiate(define)
            else:
                outcome, layout = graph.differentiate(define, tf.gradients)
            # Variables made by the call, such as those of add_metric, have no other owner.
            found[:] = nest.map_leaves(lambda _: 0, outcome), layout, list(tf.compat.v1.get_default_graph().variables)
        return nest.leaves(outcome)

    with functions_are_inlined(False):
        function = concrete_function(trace, list(map(tensor_spec, nest.leaves(spec))), jit_compile)
    scope.clear()
    structure, layout, variables = found
    return TracedProgram(function, structure, layout, graph_walk.written_variables(function), variables)


def op_by_op(adapter: Adapter, job: Job, spec: Batch) -> Program:
    def program(batch: Batch) -> tuple[ChunkResult, Layout]:
        tensors = nest.map_leaves(tf.constant, batch)
        held = map(tf_variable, weights_of(adapter.model, "non_trainable_weights"))
        with adapter.preserved(as_compiled=job.is_loss), state.variables_preserved(held), eager_effects_undone():
            return as_arrays(
                *tape.differentiate(lambda watch: objective_of_fresh_call(adapter, job, tensors, spec, watch))
            )

    return program


@contextlib.contextmanager
def eager_effects_undone() -> Iterator[None]:
    with state.assignments_undone(), state.eager_ops_reseeded():
        yield


def as_arrays(outcome: ChunkResult, layout: Layout) -> tuple[ChunkResult, Layout]:
    return nest.map_leaves(lambda tensor: tensor.numpy(), outcome), layout

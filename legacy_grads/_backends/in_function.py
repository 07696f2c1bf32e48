"""Programs for eager models: traced into a `tf.function` as `fit` does, or run op by op."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from .._compat import graph_walk, state
from .._compat.adapter import Adapter, tensor_spec
from .._compat.layer_tree import tf_variable, weights_of
from .._compat.tensorflow import autograph_allowed, functions_are_inlined, tf, variable_checks_lifted
from .._values import nest
from .._values.batch import Batch
from . import graph, tape
from .interface import Job, Layout, Objective, Outcome, Program, Watch, called


class Traced:
    """Holds the traced function alone, so that a cached one does not keep the model alive."""

    def __init__(self, adapter: Adapter, job: Job, spec: Batch, backend: str) -> None:
        scope: list[Any] = [adapter, job]

        def trace(*flat: Any) -> list[Any]:
            given = iter(flat)
            tensors = nest.map_leaves(lambda _: next(given), spec)

            def define(watch: Watch) -> Objective:
                return called(scope[0], scope[1], tensors, spec, watch)

            with scope[0].preserved(as_compiled=scope[1].is_loss), autograph_allowed(), variable_checks_lifted():
                if backend == "tape":
                    outcome, self._layout = tape.differentiate(define)
                else:
                    outcome, self._layout = graph.differentiate(define, tf.gradients)
                # Variables made by the call, such as those of add_metric, have no other owner.
                self._variables = list(tf.compat.v1.get_default_graph().variables)
            self._structure = nest.map_leaves(lambda _: 0, outcome)
            return nest.leaves(outcome)

        with functions_are_inlined(False):
            self._function = tf.function(trace, autograph=False).get_concrete_function(
                *map(tensor_spec, nest.leaves(spec))
            )
        scope.clear()
        written = graph_walk.written_variables(self._function)
        # Seeds are integers. They move on from chunk to chunk, and go back when all are done.
        self.seeds = [variable for variable in written if variable.dtype.is_integer]
        self._state = [variable for variable in written if not variable.dtype.is_integer]

    def __call__(self, batch: Batch) -> tuple[Outcome, Layout]:
        with state.variables_preserved(self._state):
            fetched = iter(self._function(*map(tf.constant, nest.leaves(batch))))
        return nest.map_leaves(lambda _: next(fetched).numpy(), self._structure), self._layout


def op_by_op(adapter: Adapter, job: Job, spec: Batch) -> Program:
    def program(batch: Batch) -> tuple[Outcome, Layout]:
        tensors = nest.map_leaves(tf.constant, batch)
        held = map(tf_variable, weights_of(adapter.model, "non_trainable_weights"))
        with adapter.preserved(as_compiled=job.is_loss), state.variables_preserved(held), eager_effects_undone():
            return as_arrays(*tape.differentiate(lambda watch: called(adapter, job, tensors, spec, watch)))

    return program


@contextlib.contextmanager
def eager_effects_undone() -> Iterator[None]:
    with state.assignments_undone(), state.eager_ops_reseeded():
        yield


def as_arrays(outcome: Outcome, layout: Layout) -> tuple[Outcome, Layout]:
    return nest.map_leaves(lambda tensor: tensor.numpy(), outcome), layout

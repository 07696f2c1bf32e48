"""Programs that run in a session: graph mode."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from .._compat import graph_walk
from .._compat.adapter import Adapter, placeholder, shape_of
from .._compat.own_graph import lacks_last_axis
from .._compat.tensorflow import tf
from .._values import nest
from .._values.batch import Batch
from .._values.names import listed
from ..errors import ModelError
from . import graph, tape
from .interface import Job, Layout, Objective, Outcome, Program, Watch, called

MakeFunction = Callable[[Sequence[Any], Sequence[Any]], Callable[[Sequence[Any]], Any]]


def build(adapter: Adapter, job: Job, spec: Batch, backend: str) -> Program:
    adapter.before_first_run()
    with adapter.preserved(as_compiled=job.is_loss), tf.name_scope("legacy_grads"):
        own = adapter.own_graph(spec, training=job.training, is_loss=job.is_loss, needs_layers=job.records_layers)
        if own is not None and backend == "graph":
            tensors = own.feeds(spec, job.outputs_with_compiled_loss(own))
            outcome, layout = graph.differentiate(
                lambda watch: job.objective(own, tensors, spec), adapter.symbolic_gradients, nest.leaves(tensors)
            )
            unit_weights = own.unit_weights()
        else:
            tensors, unit_weights = nest.map_leaves(placeholder, spec), []

            def define(watch: Watch) -> Objective:
                return called(adapter, job, tensors, spec, watch)

            if backend == "tape":
                outcome, layout = tape.differentiate(define, adapter.preserved)
            else:
                outcome, layout = graph.differentiate(define, adapter.symbolic_gradients)
        feeds = nest.leaves(tensors[:3]) + unit_weights + nest.leaves(tensors[3:])
        run = Runner(outcome, feeds, adapter.session_function, job.training)
    # The v1 engine's own targets have the rank of their outputs, and a session does not check what it is fed.
    columns = [
        lacks_last_axis(given.shape, _column_shape(own, fed))
        for given, fed in zip(nest.leaves(spec.y), nest.leaves(tensors.y))
    ]
    ranks = [len(shape_of(tensor)) for tensor in unit_weights]

    def program(batch: Batch) -> tuple[Outcome, Layout]:
        labels = [y[..., None] if column else y for y, column in zip(nest.leaves(batch.y), columns)]
        rows = len(nest.leaves(batch.x)[0])
        ones = [np.ones((rows, 1)[:rank], np.float32) for rank in ranks]
        return run(nest.leaves(batch.x) + labels + nest.leaves(batch.weights) + ones + nest.leaves(batch[3:])), layout

    return program


def _column_shape(own: Any, target: Any) -> tuple[int | None, ...]:
    """The shape of the output whose own target this is; for any other placeholder, its own shape."""
    output = None if own is None else own.output_of_target(target)
    return shape_of(target if output is None else output)


class Runner:
    """Fetches an outcome, and puts back any variable that its ops assign to."""

    def __init__(self, outcome: Outcome, feeds: list[Any], make_function: MakeFunction, training: bool | None) -> None:
        """`training` is fed to the learning phase; None leaves that to `feeds` or to its default."""
        self._outcome = outcome
        # A session refuses to fetch a tensor that is also fed.
        fetches = [tf.identity(tensor) for tensor in nest.leaves(outcome)]
        ops = graph_walk.ancestors(fetches, feeds)
        phases = [] if training is None else graph_walk.learning_phases(ops)
        unfed = sorted(op.name for op in ops - {phase.op for phase in phases} if op.type == "Placeholder")
        if unfed:
            raise ModelError(
                f"The target depends on {listed(unfed)}, which nothing feeds. Give each a value; "
                "in a Keras model, make it an Input of the model, and compute the loss from this model's tensors."
            )
        self._phases = [training] * len(phases)
        self._run = make_function(feeds + phases, fetches)
        self._save = self._restore = None
        written = [graph_walk.read_and_restore(handle) for handle in graph_walk.written_handles(ops)]
        if written:
            reads, saved, assignments = zip(*written)
            with tf.control_dependencies(assignments):
                done = tf.constant(0)
            self._save, self._restore = make_function([], reads), make_function(saved, [done])

    def __call__(self, values: list[Any]) -> Outcome:
        # Copied, since a fetched reference variable shares its memory.
        saved = [np.array(value) for value in self._save([])] if self._save else []
        try:
            fetched = iter(self._run(values + self._phases))
        finally:
            if self._restore:
                self._restore(saved)
        return nest.map_leaves(lambda _: next(fetched), self._outcome)

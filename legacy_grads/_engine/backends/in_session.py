"""Programs that run in a session: graph mode."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ..._keras.adapter import Adapter, placeholder, shape_of
from ..._keras.adapters_v1 import lacks_last_axis
from ..._keras.own_graph import OwnGraph
from ..._keras.replicas import Replicas
from ..._tensorflow import graph_walk
from ..._tensorflow.core import tf
from ..._values import nest
from ..._values.batch import Batch
from ..._values.framework_types import Tensor
from . import graph, rows, tape
from .functions import unshared, xla_scope
from .graph_copy import GraphCopy
from .interface import (
    ChunkResult,
    ExportedGraph,
    FlatProgram,
    Job,
    Layout,
    Objective,
    RowMapping,
    Watch,
    objective_of_fresh_call,
)
from .runner import Runner

Feeder = Callable[["list[Any]"], "list[Any]"]


def build(adapter: Adapter, job: Job, spec: Batch, backend: str, jit_compile: bool) -> FlatProgram:
    adapter.before_first_run()
    with adapter.preserved(as_compiled=job.is_loss), tf.name_scope("legacy_grads"):
        own = OwnGraph.if_suitable(
            adapter, spec, training=job.training, is_loss=job.is_loss, needs_layers=job.records_layers
        )
        if own is not None and backend == "graph":
            tensors = own.feeds(spec, job.outputs_with_compiled_loss(own))
            outcome, layout = graph.differentiate(
                lambda watch: job.objective(own, tensors, spec), adapter.symbolic_gradients, nest.leaves(tensors)
            )
            unit_weights = own.unit_weights()
        else:
            tensors, unit_weights = nest.map_leaves(placeholder, spec), []

            def define(watch: Watch) -> Objective:
                return objective_of_fresh_call(adapter, job, tensors, spec, watch)

            if backend == "tape":
                outcome, layout = tape.differentiate(define, adapter.preserved)
            else:
                outcome, layout = graph.differentiate(define, adapter.symbolic_gradients)
        feeds = nest.leaves(tensors[:3]) + unit_weights + nest.leaves(tensors[3:])
        fetches = nest.leaves(outcome)
        if jit_compile:
            with xla_scope():
                fetches = _copied(fetches, feeds)
        runner = Runner(fetches, feeds, adapter.session_functions(), job.training)
    # The v1 engine's own targets have the rank of their outputs, and a session does not check what it is fed.
    columns = [
        at
        for at, (given, fed) in enumerate(zip(nest.leaves(spec.y), nest.leaves(tensors.y)), len(nest.leaves(spec.x)))
        if lacks_last_axis(given.shape, _column_shape(own, fed))
    ]
    feeder = _feeder(columns, len(nest.leaves(spec[:3])), [len(shape_of(tensor)) for tensor in unit_weights])
    return InSession(runner, feeder, nest.map_leaves(lambda _: 0, outcome), layout)


def _feeder(columns: list[int], weights_at: int, weight_ranks: list[int]) -> Feeder:
    def fed(values: list[Any]) -> list[Any]:
        values = list(values)
        for at in columns:
            values[at] = values[at][..., None]
        values[weights_at:weights_at] = [np.ones((len(values[0]), 1)[:rank], np.float32) for rank in weight_ranks]
        return values

    return fed


def _column_shape(own: Any, target: Tensor) -> tuple[int | None, ...]:
    """The shape of the output whose own target this is; for any other placeholder, its own shape."""
    output = None if own is None else own.output_of_target(target)
    return shape_of(target if output is None else output)


def _copied(fetches: list[Any], feeds: list[Tensor], substitutes: dict[int, Any] | None = None) -> list[Any]:
    copy = GraphCopy(fetches, feeds, substitutes)
    return [copy[tensor] for tensor in fetches]


class InSession(FlatProgram):
    def __init__(
        self, runner: Runner, feeder: Feeder, structure: ChunkResult, layout: Layout, stacks_rows: bool = False
    ) -> None:
        super().__init__(structure, layout)
        self._stacks_rows = stacks_rows
        self._runner = runner
        self._feeder = feeder

    def run(self, values: list[Any]) -> list[Any]:
        """A fetched array may share its memory with another, with a constant or with a variable."""
        fetched = self._runner(self._feeder(values))
        return unshared(fetched, values) if self._stacks_rows and len(values[0]) > 1 else list(map(np.array, fetched))

    def is_ready(self) -> bool:
        return self._runner.is_ready()

    def exported(self) -> ExportedGraph:
        graph = self._runner.exported()
        return graph._replace(fed=lambda values: graph.fed(self._feeder(values)))

    def over_rows(self, spec: Batch, jit_compile: bool) -> list[RowMapping]:
        runner = self._runner

        def one_row(values: list[Any]) -> list[Any]:
            return _copied(runner.fetches, runner.feeds, dict(zip(map(id, runner.feeds), values)))

        def build() -> FlatProgram:
            with tf.name_scope("legacy_grads"):
                feeds = list(map(_placeholder_like, runner.feeds))
                fetches = rows.vectorised(one_row, feeds)
                return InSession(runner.with_other(fetches, feeds), self._feeder, self.structure, self.layout, True)

        is_plain = not jit_compile and rows.can_vectorise(graph_walk.ancestors(runner.fetches, runner.feeds))
        return [RowMapping(build, True)] if is_plain else []

    def on_replicas(self, replicas: Replicas) -> FlatProgram | None:
        if replicas.workers > 1:  # workers exchange their results in eager mode alone
            return None
        runner, feeder, feeds = self._runner, self._feeder, []

        def step(number: int, handles: dict[int, Any]) -> list[Any]:
            own = list(map(_placeholder_like, runner.feeds))
            feeds.extend(own)
            return _copied(runner.fetches, runner.feeds, {**handles, **dict(zip(map(id, runner.feeds), own))})

        def fed(values: list[Any]) -> list[Any]:
            width = len(values) // replicas.local_count
            return [value for at in range(0, len(values), width) for value in feeder(values[at : at + width])]

        with tf.name_scope("legacy_grads"):
            fetches = replicas.on_each(step, shares_statistics=True)
            return InSession(runner.with_other(fetches, feeds), fed, self.structure, self.layout)


def _placeholder_like(tensor: Tensor) -> Any:
    """For any number of rows."""
    shape = (None, *shape_of(tensor)[1:]) if tensor.shape.ndims else tensor.shape
    return tf.compat.v1.placeholder(tensor.dtype, shape)

"""Fetches tensors from a session."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from ..._keras.sessions import SessionFunction
from ..._tensorflow import graph_walk
from ..._tensorflow.core import tf
from ..._values.names import listed
from ...errors import ModelError
from .interface import ExportedGraph

MakeFunction = Callable[[Sequence[Any], Sequence[Any]], SessionFunction]


class Runner:
    """Puts back any variable that the ops assign to."""

    def __init__(
        self, fetches: list[Any], feeds: list[Any], make_function: MakeFunction, training: bool | None
    ) -> None:
        """`training` is fed to the learning phase; None leaves that to `feeds` or to its default."""
        self.fetches = fetches
        self.feeds = feeds
        self._make_function = make_function
        self._training = training
        # A session refuses to fetch a tensor that is also fed.
        fetches = [tf.identity(tensor) for tensor in fetches]
        ops = graph_walk.ancestors(fetches, feeds)
        phases = [] if training is None else graph_walk.learning_phases(ops)
        unfed = sorted(op.name for op in ops - {phase.op for phase in phases} if op.type == "Placeholder")
        if unfed:
            raise ModelError(
                f"The target depends on {listed(unfed)}, which nothing feeds. Give each a value; "
                "in a Keras model, make it an Input of the model, and compute the loss from this model's tensors."
            )
        self._phase_feeds = phases
        self._phases = [training] * len(phases)
        self._run = make_function(feeds + phases, fetches)
        self._save = self._restore = None
        # Nothing in a graph moves Keras 3's seeds on, so every chunk would draw the same dropout.
        seeds = [op.outputs[0] for op in ops if op.type == "VarHandleOp" and "seed_generator_state" in op.name]
        self._seed_count, self._runs = len(seeds), 0
        handles = {id(handle): handle for handle in (*seeds, *graph_walk.written_handles(ops))}
        if handles:
            reads = list(map(graph_walk.read, handles.values()))
            saved, assignments = zip(*map(graph_walk.restore, handles.values()))
            with tf.control_dependencies(assignments):
                done = tf.constant(0)
            self._save, self._restore = make_function([], reads), make_function(saved, [done])

    def __call__(self, values: list[Any]) -> list[Any]:
        if self._save is None or self._restore is None:
            return self._run(values + self._phases)
        saved = [np.array(value) for value in self._save([])]  # a fetched reference variable shares its memory
        try:
            if self._seed_count:
                self._runs += 1
                self._restore([seed + self._runs for seed in saved[: self._seed_count]] + saved[self._seed_count :])
            return self._run(values + self._phases)
        finally:
            self._restore(saved)

    def is_ready(self) -> bool:
        return self._run.is_ready()

    def exported(self) -> ExportedGraph:
        ops = graph_walk.in_creation_order(graph_walk.ancestors(self.fetches, self.feeds))
        handles = [op.outputs[0] for op in ops if op.type in ("VarHandleOp", "VariableV2", "Variable")]
        reads = list(map(graph_walk.read, handles))
        found = self._make_function([], reads)([]) if reads else []
        variables = list(zip(handles, map(np.array, found)))
        return ExportedGraph(self.feeds + self._phase_feeds, self.fetches, lambda fed: fed + self._phases, variables)

    def with_other(self, fetches: list[Any], feeds: list[Any]) -> Runner:
        return Runner(fetches, feeds, self._make_function, self._training)

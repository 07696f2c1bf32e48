"""Runs the programs of a gradient call again in float64, in sessions of their own. The model is not touched."""

from __future__ import annotations

import functools
from typing import Any, Iterator, Mapping, Sequence

import numpy as np

from ...._engine import raw
from ...._engine.backends.interface import ExportedGraph, FlatProgram, Layout, Program
from ...._engine.backends.rows import RowByRow
from ...._engine.backends.runner import Runner
from ...._engine.data_pass import DataPass
from ...._engine.gradient_call import pass_over_data
from ...._engine.plans import PassPlan
from ...._engine.programs import Programs
from ...._engine.request import DataArguments, Request
from ...._keras.adapter import Adapter
from ...._tensorflow import graph_walk
from ...._tensorflow.core import process_mode, tf
from ...._values import nest
from ...._values.batch import Batch
from ...._values.framework_types import Model
from ...._values.gradients import Gradients
from ....errors import ModelError
from .trace import TracedPrograms
from .widening import Widening

_NO_GRAPH = "It runs op by op, so it has no graph to rewrite."


class Float64Calls:
    """Takes gradients in float64. Each graph is rewritten once, however many calls use it."""

    def __init__(self, precision: str, *, shakes_kinks: bool = False) -> None:
        """`precision` is the coarsest dtype that the model computes in. A cast to a coarser one is meant, and stays."""
        self._widening = functools.partial(Widening, narrow={"float32", precision}, shakes_kinks=shakes_kinks)
        self._sessions: dict[Any, _WideSession] = {}

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    @property
    def narrow_ops(self) -> list[str]:
        return sorted({kind for session in self._sessions.values() for kind in session.narrow_ops})

    def of_model(self, model: Model, arguments: Mapping[str, Any], traced: TracedPrograms | None = None) -> Gradients:
        def wide_pass(adapter: Adapter, request: Request, *others: Any) -> DataPass:
            if adapter.replicas is not None:
                raise ModelError("It is spread over replicas.")
            return _WidePass(self, traced, adapter, request, *others)

        with pass_over_data(
            wide_pass, model, Request.of_arguments(arguments), DataArguments.of_arguments(arguments)
        ) as found:
            return found.result()

    def of_raw(self, arguments: Mapping[str, Any]) -> Gradients:
        if "session" in arguments:
            return raw.of_session(**arguments, run=self.run)
        if process_mode() == "eager":
            raise ModelError(_NO_GRAPH)
        return raw.in_default_graph(**arguments, run=self.run)

    def run(self, program: FlatProgram | Runner, values: list[Any], wanted: Sequence[int] | None = None) -> list[Any]:
        """`wanted` has the places of the results to compute; by default all."""
        if program not in self._sessions:
            exported = program.exported()
            if wanted is not None:
                exported = exported._replace(fetches=[exported.fetches[at] for at in wanted])
            self._sessions[program] = _WideSession(exported, self._widening(exported.fetches[0].graph))
        return self._sessions[program].run(values)


class _WidePass(DataPass):
    def __init__(
        self, calls: Float64Calls, traced: TracedPrograms | None, adapter: Adapter, request: Request, *others: Any
    ) -> None:
        super().__init__(adapter, request, *others)
        self._programs = _WidePrograms(calls, traced, adapter, request, self._is_loss)


class _WidePrograms(Programs):
    def __init__(
        self, calls: Float64Calls, traced: TracedPrograms | None, adapter: Adapter, request: Request, is_loss: bool
    ) -> None:
        super().__init__(adapter, request, is_loss)
        self._calls = calls
        self._traced = traced
        if traced is not None:  # to build the gradients again would take longer than all else here
            self._cache = traced.plans

    def program(self, plan: PassPlan, spec: Batch, rows: int, *, fixed: bool, in_chunks: bool) -> Program:
        found = super().program(plan, spec, rows, fixed=fixed, in_chunks=in_chunks)
        return RowByRow(self._widened(found.one_row), []) if isinstance(found, RowByRow) else self._widened(found)

    def _widened(self, program: Program) -> Program:
        if not isinstance(program, FlatProgram):
            raise ModelError(_NO_GRAPH)
        return _WideProgram(program, self._calls, program.layout.keys if self._traced is None else self._traced.asked)


class _WideProgram(FlatProgram):
    """It leaves out what a trace fetches beside the gradients that were asked for."""

    def __init__(self, narrow: FlatProgram, calls: Float64Calls, asked: Sequence[str]) -> None:
        def only_asked(by_key: Mapping[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in by_key.items() if key in keys}

        keys, layout = set(asked), narrow.layout
        places = narrow.packed(range(len(nest.leaves(narrow.structure))))
        places = places._replace(
            gradients=list(map(only_asked, places.gradients)),
            zeros=only_asked(places.zeros),
            probes={
                name: place for name, place in places.probes.items() if " " not in name
            },  # a trace's have two words
        )
        super().__init__(places, Layout(tuple(asked), layout.per_row & keys, only_asked(layout.disconnected)))
        self._narrow = narrow
        self._calls = calls

    def run(self, values: list[Any]) -> list[Any]:
        return self._calls.run(self._narrow, values, nest.leaves(self.structure))


class _WideSession:
    def __init__(self, exported: ExportedGraph, widening: Widening) -> None:
        self._exported = exported
        definition = widening.graph_def(_nodes(exported))
        self.narrow_ops = widening.narrow_ops
        self._values = [
            np.asarray(value, widening.dtype(value.dtype).as_numpy_dtype) for _, value in exported.variables
        ]
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(definition, name="")
            copies = [graph.get_tensor_by_name(handle.name) for handle, _ in exported.variables]
            self._assignments = list(map(graph_walk.restore, copies))
            # A session refuses to fetch a tensor that is also fed.
            self._fetches = [tf.identity(graph.get_tensor_by_name(tensor.name)) for tensor in exported.fetches]
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
        config.graph_options.rewrite_options.disable_meta_optimizer = True  # it takes longer than the run
        self._session = tf.compat.v1.Session(graph=graph, config=config)

    def close(self) -> None:
        self._session.close()

    def run(self, values: list[Any]) -> list[Any]:
        """Every run starts from the model's own variables, and from the data as the model rounds it."""
        fed = {
            tensor.name: np.asarray(value, tensor.dtype.as_numpy_dtype)
            for tensor, value in zip(self._exported.feeds, self._exported.fed(values))
        }
        starts = {start: value for (start, _), value in zip(self._assignments, self._values)}
        self._session.run([assignment for _, assignment in self._assignments], starts)
        return [np.array(value) for value in self._session.run(self._fetches, fed)]


def _nodes(exported: ExportedGraph) -> Iterator[Any]:
    """Those that the fetches need, with a placeholder for each feed and a new variable for each handle."""
    with tf.Graph().as_default():
        sources = [tf.compat.v1.placeholder(each.dtype, name=each.op.name) for each in exported.feeds]
        sources += [
            tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=f"copy{at}", name=handle.op.name)
            for at, (handle, value) in enumerate(exported.variables)
            if handle.dtype == tf.resource
        ]
    yield from (tensor.op.node_def for tensor in sources)
    replaced = {tensor.op.name for tensor in sources}
    for op in graph_walk.in_creation_order(graph_walk.ancestors(exported.fetches, exported.feeds)):
        if op.name not in replaced:
            yield op.node_def

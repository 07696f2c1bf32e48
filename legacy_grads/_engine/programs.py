"""Builds the program for a request, and keeps it for as long as its model lives."""

from __future__ import annotations

import dataclasses
from typing import Hashable, Sequence

from .._keras import private
from .._keras.adapter import Adapter
from .._tensorflow.core import functions_run_eagerly
from .._values import nest
from .._values.batch import Batch, Spec
from ..errors import Error, RequestError
from . import cache
from .backends import in_function, in_session, spread
from .backends.interface import ChunkResult, FlatProgram, Layout, Program
from .backends.rows import RowByRow
from .job import ResolvedJob
from .plans import PassPlan, PlanFinder
from .request import Request

_LEAST_ROWS_FOR_TWIN = 16


class Programs:
    """The programs of one request on one model, during one call."""

    def __init__(self, adapter: Adapter, request: Request, is_loss: bool) -> None:
        self._adapter = adapter
        self._request = request
        self._is_loss = is_loss
        self.backend = adapter.runtime().backend if request.backend == "auto" else request.backend
        self._cache = cache.of(adapter.model).plans
        self._finders: dict[Hashable, PlanFinder] = {}

    def plan(self, spec: Batch) -> PassPlan:
        return self._finder(spec).plan

    def _finder(self, spec: Batch) -> PlanFinder:
        key = nest.frozen(spec)
        if key not in self._finders:
            request = dataclasses.replace(self._request, backend=self.backend)
            self._finders[key] = PlanFinder(self._adapter, request, self._is_loss, spec, self._cache)
        return self._finders[key]

    def program(self, plan: PassPlan, spec: Batch, rows: int, *, fixed: bool, in_chunks: bool) -> Program:
        if self._request.per_example:
            return self._row_by_row(plan, spec)

        def key() -> tuple[bool, int | None]:
            return in_chunks and plan.depends_on_chunking, rows if fixed or plan.needs_fixed_rows else None

        if key() not in plan.programs:
            with self._finder(spec).building():
                job = self._job(spec, in_chunks=in_chunks)
                built = self._built(job, plan, spec, rows, fixed, self._request.jit_compile)
                plan.depends_on_chunking = job.depends_on_chunking or built is None
                plan.programs[key()] = built
                is_for_any_rows = key()[1] is None
                if (
                    isinstance(built, in_function.TracedProgram)
                    and is_for_any_rows
                    and self._gains_from_twin(built, rows)
                ):
                    job = self._job(spec, in_chunks=in_chunks)
                    twin = in_function.traced(self._adapter, job, _with_rows(spec, rows), self.backend, False)
                    built.prefer(twin, rows)
        return plan.programs[key()] or in_function.op_by_op(self._adapter, self._job(spec, in_chunks=in_chunks), spec)

    def outcomes(
        self, plan: PassPlan, programs: Sequence[Program], chunks: Sequence[Batch]
    ) -> list[tuple[ChunkResult, Layout]]:
        """Of each program on its chunk. Several run at once if they are the same, and the model has replicas."""
        together = self.on_replicas(plan, programs)
        if together is None or self._adapter.replicas is None:
            return [program(chunk) for program, chunk in zip(programs, chunks)]
        return spread.run(together, self._adapter.replicas, chunks)

    def on_replicas(self, plan: PassPlan, programs: Sequence[Program]) -> FlatProgram | None:
        program, replicas = programs[0], self._adapter.replicas
        if replicas is None or len(programs) == 1 or any(other is not program for other in programs):
            return None
        flat = program.proven if isinstance(program, RowByRow) else program
        if not isinstance(flat, FlatProgram):
            return None
        if flat not in plan.on_replicas:
            plan.on_replicas[flat] = flat.on_replicas(replicas)
        return plan.on_replicas[flat]

    def _gains_from_twin(self, program: in_function.TracedProgram, rows: int) -> bool:
        """A loop over an unknown number of rows also stores every shape at every step, and takes a third longer.

        So the first size is traced for itself too, unless it is the few rows of a one-off question.
        """
        is_plain = not self._request.jit_compile and self._adapter.replicas is None
        return is_plain and rows >= _LEAST_ROWS_FOR_TWIN and program.has_loops()

    def _row_by_row(self, plan: PassPlan, spec: Batch) -> Program:
        key, jit_compile = (True, 1), self._request.jit_compile
        if key not in plan.programs:
            with self._finder(spec).building():
                one_row = self._built(self._job(spec, in_chunks=True), plan, spec, 1, True, jit_compile)
            plan.programs[key] = one_row and RowByRow(one_row, one_row.over_rows(spec, jit_compile))
        return plan.programs[key] or RowByRow(
            in_function.op_by_op(self._adapter, self._job(spec, in_chunks=True), spec), []
        )

    def _built(
        self, job: ResolvedJob, plan: PassPlan, spec: Batch, rows: int, fixed: bool, jit_compile: bool
    ) -> FlatProgram | None:
        """For any number of rows if the model allows; else for these rows; else, on a tape, not traced at all."""
        adapter = self._adapter
        if adapter.graph is not None:
            built = in_session.build(adapter, job, _with_rows(spec, rows) if fixed else spec, self.backend, jit_compile)
            plan.calls_model = plan.calls_model or job.calls_model
            return built
        is_op_by_op = self.backend == "tape" and (private.runs_eagerly(adapter.model) or functions_run_eagerly())
        if is_op_by_op and jit_compile:
            raise RequestError(
                "jit_compile needs a traced model, but this one runs op by op. "
                "Leave out jit_compile, or else run_eagerly, dynamic and run_functions_eagerly."
            )
        while not is_op_by_op:
            fixed = fixed or plan.needs_fixed_rows
            try:
                traced_spec = _with_rows(spec, rows) if fixed else spec
                return in_function.traced(adapter, job, traced_spec, self.backend, jit_compile)
            except Error:
                raise
            except Exception:
                if fixed and (self.backend != "tape" or jit_compile):
                    raise
                is_op_by_op = fixed
                plan.needs_fixed_rows = True
        return None

    def _job(self, spec: Batch, *, in_chunks: bool) -> ResolvedJob:
        return ResolvedJob(self._adapter, self._request, spec, self._is_loss, in_chunks)


def _with_rows(spec: Batch, rows: int) -> Batch:
    return nest.map_leaves(lambda each: Spec(each.dtype, (rows, *each.shape[1:])) if each.shape else each, spec)

"""Builds the program for a request, and keeps it for as long as its model lives."""

from __future__ import annotations

import dataclasses
import weakref
from collections import OrderedDict
from typing import Any, Hashable

from .._backends import in_function, in_session
from .._backends.interface import Program
from .._compat import private
from .._compat.adapter import Adapter
from .._compat.tensorflow import functions_run_eagerly
from .._values import nest
from .._values.batch import Batch, Spec
from .._values.selectors import Output
from ..errors import Error
from . import fingerprint
from .job import ResolvedJob
from .request import Request

_KEPT_PER_MODEL = 64
_BY_MODEL: dict[int, OrderedDict[Hashable, Any]] = {}


@dataclasses.dataclass
class Plan:
    coupling: str | None  # what may mix rows, if anything
    depends_on_chunking: bool = True
    needs_fixed_rows: bool = False
    # By whether they serve chunks, and by the rows that they are fixed to. None runs op by op.
    programs: dict[tuple[bool, int | None], Program | None] = dataclasses.field(default_factory=dict)


class Programs:
    """The programs of one request on one model, during one call."""

    def __init__(self, adapter: Adapter, request: Request, is_loss: bool) -> None:
        self._adapter = adapter
        self._request = request
        self._is_loss = is_loss
        self.backend = adapter.runtime().backend if request.backend == "auto" else request.backend
        of = request.of
        if isinstance(of, Output):
            of = dataclasses.replace(of, index=None)  # the index is fed, so that every class shares one program
        asked = fingerprint.of_value([of, request.sources, request.loss, request.training, self.backend, is_loss], 8)
        self._key = (asked, fingerprint.of_model(adapter, is_loss=is_loss), functions_run_eagerly())
        self._cache = _cache_of(adapter.model)

    def plan(self, spec: Batch) -> Plan:
        cache = self._cache
        key = (self._key, nest.frozen(spec))
        if key not in cache:
            cache[key] = Plan(self._job(spec, in_chunks=False).coupling)
            if len(cache) > _KEPT_PER_MODEL:
                cache.popitem(last=False)
        cache.move_to_end(key)
        return cache[key]

    def program(self, plan: Plan, spec: Batch, rows: int, *, fixed: bool, in_chunks: bool) -> Program:
        def key() -> tuple[bool, int | None]:
            return in_chunks and plan.depends_on_chunking, rows if fixed or plan.needs_fixed_rows else None

        if key() not in plan.programs:
            job = self._job(spec, in_chunks=in_chunks)
            if self._adapter.graph is None:
                built = self._traced(job, plan, spec, rows, fixed)
            else:
                built = in_session.build(self._adapter, job, _with_rows(spec, rows) if fixed else spec, self.backend)
            plan.depends_on_chunking = job.depends_on_chunking or built is None
            plan.programs[key()] = built
        return plan.programs[key()] or in_function.op_by_op(self._adapter, self._job(spec, in_chunks=in_chunks), spec)

    def _traced(self, job: ResolvedJob, plan: Plan, spec: Batch, rows: int, fixed: bool) -> Program | None:
        """For any number of rows if the model allows; else for these rows; else, on a tape, not traced at all."""
        may_skip_tracing = self.backend == "tape"
        if may_skip_tracing and (private.runs_eagerly(self._adapter.model) or functions_run_eagerly()):
            return None
        while True:
            fixed = fixed or plan.needs_fixed_rows
            try:
                return in_function.Traced(self._adapter, job, _with_rows(spec, rows) if fixed else spec, self.backend)
            except Error:
                raise
            except Exception:
                if fixed and not may_skip_tracing:
                    raise
                if fixed:
                    return None
                plan.needs_fixed_rows = True

    def _job(self, spec: Batch, *, in_chunks: bool) -> ResolvedJob:
        return ResolvedJob(self._adapter, self._request, spec, self._is_loss, in_chunks)


def _with_rows(spec: Batch, rows: int) -> Batch:
    return nest.map_leaves(lambda each: Spec(each.dtype, (rows, *each.shape[1:])) if each.shape else each, spec)


def _cache_of(model: Any) -> OrderedDict[Hashable, Any]:
    if id(model) not in _BY_MODEL:
        _BY_MODEL[id(model)] = OrderedDict()
        weakref.finalize(model, _BY_MODEL.pop, id(model), None).atexit = False
    return _BY_MODEL[id(model)]

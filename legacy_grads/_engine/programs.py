"""Builds the program for a request, and keeps it for as long as its model lives."""

from __future__ import annotations

import dataclasses
import weakref
from collections import OrderedDict
from typing import Any, Hashable, NamedTuple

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


class Plan(NamedTuple):
    coupling: str | None  # what may mix rows, if anything
    programs: dict[Hashable, Program | None]  # by the rows they are fixed to, if any; None runs op by op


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

    def plan(self, spec: Batch) -> Plan:
        cache = _cache_of(self._adapter.model)
        key = (self._key, nest.frozen(spec))
        if key not in cache:
            cache[key] = Plan(self._job(spec).coupling, {})
            if len(cache) > _KEPT_PER_MODEL:
                cache.popitem(last=False)
        cache.move_to_end(key)
        return cache[key]

    def program(self, plan: Plan, spec: Batch, rows: int, *, fixed: bool) -> Program:
        adapter = self._adapter
        if adapter.graph is not None:
            if not plan.programs:
                plan.programs[None] = in_session.build(
                    adapter, self._job(spec), _with_rows(spec, rows) if fixed else spec, self.backend
                )
        elif None not in plan.programs and rows not in plan.programs:
            plan.programs.update(self._traced(spec, rows, fixed or bool(plan.programs)))
        found = plan.programs[None if None in plan.programs else rows]
        return found or in_function.op_by_op(adapter, self._job(spec), spec)

    def _traced(self, spec: Batch, rows: int, fixed: bool) -> dict[Hashable, Program | None]:
        """For any number of rows if the model allows; else for these rows; else, on a tape, not traced at all."""
        may_skip_tracing = self.backend == "tape"
        if may_skip_tracing and (private.runs_eagerly(self._adapter.model) or functions_run_eagerly()):
            return {None: None}
        for key in (rows,) if fixed else (None, rows):
            try:
                shaped = spec if key is None else _with_rows(spec, rows)
                return {key: in_function.Traced(self._adapter, self._job(spec), shaped, self.backend)}
            except Error:
                raise
            except Exception:
                if key is not None and not may_skip_tracing:
                    raise
        return {rows: None}

    def _job(self, spec: Batch) -> ResolvedJob:
        return ResolvedJob(self._adapter, self._request, spec, self._is_loss)


def _with_rows(spec: Batch, rows: int) -> Batch:
    return nest.map_leaves(lambda each: Spec(each.dtype, (rows, *each.shape[1:])) if each.shape else each, spec)


def _cache_of(model: Any) -> OrderedDict[Hashable, Any]:
    if id(model) not in _BY_MODEL:
        _BY_MODEL[id(model)] = OrderedDict()
        weakref.finalize(model, _BY_MODEL.pop, id(model), None).atexit = False
    return _BY_MODEL[id(model)]

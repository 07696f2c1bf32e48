"""Decides when the programs of an earlier call may serve again."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Hashable, Iterator

from .._keras.adapter import Adapter
from .._tensorflow.core import functions_run_eagerly
from .._values import nest
from .._values.batch import Batch
from . import fingerprint, rehearsal
from .backends.interface import FlatProgram, Program
from .cache import RecentlyUsed
from .chunking import Footprint
from .data_rules import DataRules
from .job import ResolvedJob
from .request import Request


@dataclasses.dataclass
class PassPlan:
    coupling: str | None  # what may mix rows, if anything
    is_summed: bool  # whether the target is a sum over rows, not a mean
    footprint: Footprint
    data_rules: DataRules
    depends_on_chunking: bool = True
    needs_fixed_rows: bool = False
    most_rows: int | None = None  # set once memory has run out
    calls_model: bool = False  # whether some program ran the layers' Python, and not the model's own graph
    is_mixed: bool = False  # whether its programs may have been built from different Python states
    # By whether they serve chunks, and by the rows that they are fixed to. None runs op by op.
    programs: dict[tuple[bool, int | None], Program | None] = dataclasses.field(default_factory=dict)
    on_replicas: dict[Program, FlatProgram | None] = dataclasses.field(default_factory=dict)


class PlanFinder:
    """A plan is kept under up to three keys, which are tried in this order.

    - All the Python state that a trace could read.
    - Where some of that cannot be seen, its `gradient_function`, with the little that such a function then follows.
    - In graph mode, the ops that a rehearsal builds.
    """

    def __init__(self, adapter: Adapter, request: Request, is_loss: bool, spec: Batch, kept: RecentlyUsed) -> None:
        self._adapter = adapter
        self._request = request
        self._is_loss = is_loss
        self._spec = spec
        self._kept = kept
        structure = fingerprint.of_structure(adapter, is_loss=is_loss)
        self._base = fingerprint.of_request(request), is_loss, structure, functions_run_eagerly(), nest.frozen(spec)
        self._is_checked = False
        self.plan = self._found()

    def _found(self) -> PassPlan:
        survey = fingerprint.AttributeSurvey(self._adapter)
        state_key, own_key = self._keys(survey)
        plan = self._kept.get(own_key)
        if plan is not None:
            return plan
        plan = self._unmixed(state_key) or self._rehearsed()
        if plan is None:
            job = self._job()
            plan = PassPlan(job.coupling, job.is_summed, Footprint.of(self._adapter), job.data_rules)
        self._is_checked = True
        self._keep(plan, own_key, state_key)
        return plan

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """Around the building of a program. What the traced code itself changes, such as a count, is no change."""
        plan, survey = self.plan, fingerprint.AttributeSurvey(self._adapter)
        state_key, own_key = self._keys(survey)
        is_as_found = self._is_checked if state_key is None else self._kept.get(state_key) is plan
        plan.is_mixed = plan.is_mixed or not is_as_found
        yield
        if self._adapter.graph is not None and not plan.is_mixed:
            if self._has_own_graph():
                self._keep(plan, self._ops_key(calls_model=False))
            if plan.calls_model:
                self._keep(plan, self._ops_key(calls_model=True))
        self._kept.drop(own_key)
        if is_as_found:
            self._kept.drop(state_key)
        state_key, own_key = self._keys(fingerprint.AttributeSurvey(self._adapter))
        self._keep(plan, own_key, state_key if is_as_found else None)

    def _keep(self, plan: PassPlan, *keys: Hashable) -> None:
        for key in keys:
            if key is not None:
                self._kept.put(key, plan)

    def _unmixed(self, key: Hashable) -> PassPlan | None:
        plan = self._kept.get(key)
        return None if plan is None or plan.is_mixed else plan

    def _rehearsed(self) -> PassPlan | None:
        if self._adapter.graph is None or self._kept.is_empty():
            return None
        if self._has_own_graph():
            plan = self._unmixed(self._ops_key(calls_model=False))
            if plan is None or not plan.calls_model:
                return plan
        return self._unmixed(self._ops_key(calls_model=True))

    def _has_own_graph(self) -> bool:
        return self._adapter.keeps_own_graph and self._request.backend == "graph"

    def _keys(self, survey: fingerprint.AttributeSurvey) -> tuple[Hashable, Hashable]:
        """That of the state and that of the owner, of which at least one is None."""
        asked, owner = (self._adapter.model, self._request, self._is_loss), self._request.owner
        state = survey.state(*asked)
        if state is not None:
            return ("state", self._base, survey.settings, state), None
        return None, owner and (owner, self._base, survey.settings, survey.captures(*asked))

    def _ops_key(self, *, calls_model: bool) -> Hashable:
        ops = rehearsal.of_job(self._adapter, self._job(), self._spec, calls_model=calls_model)
        return None if ops is None else ("ops", self._base, calls_model, ops)

    def _job(self) -> ResolvedJob:
        return ResolvedJob(self._adapter, self._request, self._spec, self._is_loss, False)

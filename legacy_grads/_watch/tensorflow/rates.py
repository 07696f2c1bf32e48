"""Tabulates each optimizer's rate over the steps to come, so that a schedule is compared before it acts."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np
from numpy import ndarray

from ..._compare.checks.schedules import BY_STEP, RATE_STEPS, SETTABLE
from ..._keras import weights
from ..._keras.layer_tree import is_variable, tf_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_of, is_symbolic, tf
from ..._values.framework_types import Optimizer, Session, Tensor, Variable
from ..keras.rates import Table, named, rate_of, table_of, value_of
from .session_plans import VARIABLES, Plan, reads_of
from .variables import Variables


class Rates:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._in_sessions: dict[int, Table] = {}  # by the optimizer's id

    def value(self, optimizer: Optimizer, session: Session) -> float | None:
        return value_of(optimizer, lambda rate: self._read(rate, session))

    def _read(self, rate: Variable, session: Session) -> float:
        if graph_of(tf_variable(rate)) is None:
            with self._variables.own_work.entered():
                return float(tf_variable(rate).numpy())
        with self._variables.working(session):
            return float(weights.read(session, [tf_variable(rate)])[0])

    def note(self, plan: Plan, session: Session) -> None:
        """Comes before a step, since the session may be closed later."""
        for optimizer in (each for each in plan.optimizers if id(each) not in self._in_sessions):
            rate = rate_of(optimizer)
            with self._variables.working(session):
                is_tensor = not is_variable(rate) and is_symbolic(rate)
                table = _of_tensor(rate, plan, session) if is_tensor else self._table(optimizer, session)
            self._in_sessions[id(optimizer)] = table

    def tables(self, optimizers: Iterable[Optimizer]) -> dict[str, ndarray]:
        known = self._in_sessions
        return named([known[id(each)] if id(each) in known else self._table(each, None) for each in optimizers])

    def _table(self, optimizer: Optimizer, session: Session) -> Table:
        return table_of(optimizer, self.value(optimizer, session), self._tabulated)

    def _tabulated(self, schedule: Any) -> list[float]:
        with self._variables.own_work.entered(), tf.Graph().as_default():
            step = tf.compat.v1.placeholder(tf.int64, ())
            rate = tf.convert_to_tensor(schedule(step))
            with tf.compat.v1.Session() as own:
                return [own.run(rate, {step: each}) for each in RATE_STEPS]


def _of_tensor(rate: Tensor, plan: Plan, session: Session) -> Table:
    ops = graph_walk.ancestors([rate])
    handles = [op.outputs[0] for op in ops if op.type in VARIABLES]
    counters = [each for each in handles if any(each is written for written in plan.written)]
    reads = [read for each in counters for read in reads_of(each, ops)]
    is_plain = not any(op.type == "Placeholder" or "PyFunc" in op.type or graph_walk.is_write(op.type) for op in ops)
    if not is_plain or len(counters) > 1 or rate.shape.rank != 0 or not all(map(session.graph.is_feedable, reads)):
        return None
    kind = SETTABLE if len(handles) > len(counters) else BY_STEP
    if not reads:
        return None if counters else (kind, np.full(len(RATE_STEPS), session.run(rate), np.float64))
    start = session.run(reads[0])
    return kind, np.array(
        [session.run(rate, {each.name: start + step for each in reads}) for step in RATE_STEPS], np.float64
    )

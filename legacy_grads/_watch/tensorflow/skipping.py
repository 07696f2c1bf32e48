"""Leaves out a training call. Its data is still taken, its counters advance, and it returns what it last returned."""

from __future__ import annotations

import copy
import re
import threading
from typing import Any, Hashable, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._keras import weights
from ..._keras.layer_tree import tf_variable
from ..._tensorflow.core import tf
from ..._values.framework_types import Function, Model, Session, Variable
from ..._values.patching import Depth, wrapped
from ..keras.batches import as_data, named_leaves, of_skipped_step
from ..keras.models import counters_of, takes_one_batch
from ..steps import Steps
from .rates import Rates
from .session_plans import Plan
from .variables import Variables

_IS_POWER = re.compile(r"beta\d_power")  # `tf.train`'s Adam counts its steps by these


class _Tick(NamedTuple):
    """How one call changes a counter."""

    variable: Variable
    factor: float
    increment: float


class _Repetition(NamedTuple):
    results: list[Any]
    ticks: list[_Tick]
    counted: dict[int, tuple[Variable, float]]  # the results that show a counter, each with how far it is off


class SessionSkips:
    def __init__(self, variables: Variables, rates: Rates) -> None:
        self._variables = variables
        self._rates = rates
        self._settings: dict[int, list[tuple[str, ndarray]]] = {}  # by plan, until the session next runs
        self._known: dict[Hashable, _Repetition] = {}
        self._session: Session = None
        self._thread = 0  # that skips. Those of queue runners use the session too
        self._pending: dict[int, tuple[Variable, ndarray]] = {}  # counters are written only when the session next runs

    def knows(self, call: Hashable) -> bool:
        return call in self._known

    def counts(self, session: Session, plan: Plan) -> list[tuple[Variable, ndarray]]:
        """What may be a counter among the variables that a call writes, each with its value now."""
        found = []
        for handle in plan.written:
            variable, tracked = self._variables.every.get(id(handle)), self._variables.by_handle(handle)
            if variable is not None and variable.shape.rank == 0:
                is_the_programs = tracked is not None and not tracked.weight.layer
                if variable.dtype.is_integer or is_the_programs or _IS_POWER.search(variable.name):
                    found.append(variable)
        return list(zip(found, self._read(session, found)))

    def learn(
        self, call: Hashable, session: Session, counts: list[tuple[Variable, ndarray]], results: list[Any]
    ) -> None:
        """`counts` are from before the call that gave these results."""
        ticks, counted = [], {}
        for (variable, before), after in zip(counts, self._read(session, [each for each, _ in counts])):
            if _IS_POWER.search(variable.name):
                ticks.append(_Tick(variable, float(after / before) if before > 1e-30 else 0.0, 0))
            elif variable.dtype.is_integer or after == before + 1:
                ticks.append(_Tick(variable, 1, (after - before).item()))
                for at, value in enumerate(results):
                    if (
                        np.ndim(value) == 0
                        and np.asarray(value).dtype.kind == after.dtype.kind
                        and value in (before, after)
                    ):
                        counted[at] = variable, (value - after).item()
        self._known[call] = _Repetition(copy.deepcopy(results), ticks, counted)

    def settings(self, session: Session, plan: Plan) -> list[tuple[str, ndarray]]:
        """The rates and the other single numbers that a call reads, which the program may set between two."""
        if id(plan.ops) not in self._settings:
            pending, self._pending = self._pending, {}  # so that to read does not write them
            held = (
                self._variables.by_handle(each)
                for each in plan.held
                if not any(each is other for other in plan.written)
            )
            found = list(
                self._variables.read(each.weight.key for each in held if each and not each.weight.shape).items()
            )
            self._settings[id(plan.ops)] = found + as_data(self._rates.value(each, session) for each in plan.optimizers)
            self._pending = pending
        return self._settings[id(plan.ops)]

    def advance(self, call: Hashable, session: Session, count: int) -> None:
        if session is not self._session:
            self.flush()
        known = self._known[call]
        unread = [tick.variable for tick in known.ticks if id(tick.variable) not in self._pending]
        pending, self._pending = self._pending, {}  # so that to read does not write them
        pending.update((id(each), (each, value)) for each, value in zip(unread, self._read(session, unread)))
        for variable, factor, increment in known.ticks:
            value = pending[id(variable)][1]
            pending[id(variable)] = variable, np.asarray(value * factor**count + increment * count, value.dtype)
        self._session, self._thread, self._pending = session, threading.get_ident(), pending

    def results(self, call: Hashable) -> list[Any]:
        """For a call whose counters have been advanced."""
        known = self._known[call]
        results = [each.copy() if isinstance(each, ndarray) else each for each in known.results]
        for at, (variable, offset) in known.counted.items():
            results[at] = np.asarray(self._pending[id(variable)][1] + offset, np.asarray(results[at]).dtype)[()]
        return results

    def flush(self) -> None:
        """Comes before each run of a session."""
        if not self._variables.own_work and self._thread == threading.get_ident():
            self._settings = {}
        if self._pending and self._thread == threading.get_ident():
            pending, self._pending = list(self._pending.values()), {}
            self._variables._write(self._session, [each for each, _ in pending], [value for _, value in pending])

    def _read(self, session: Session, variables: Sequence[Variable]) -> list[ndarray]:
        if not variables:
            return []
        with self._variables.working(session):
            return weights.read(session, variables)


class BatchSkips:
    """For a Keras model in eager mode."""

    def __init__(self, steps: Steps, rates: Rates) -> None:
        self._steps = steps
        self._rates = rates
        self._inner = Depth()

    def make_train_function(self, original: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        made = original(model, *args, **kwargs)
        function = getattr(model, "train_function", None)
        if self._steps.shortens and callable(function) and not hasattr(function, "may_be_skipped"):
            model.train_function = self._skippable(model, function)
            vars(model.train_function)["may_be_skipped"] = True
        return made and model.train_function

    def _skippable(self, model: Model, function: Function) -> Any:
        last: list[Any] = []
        counters: list[Variable] = []

        def advance(count: int) -> None:
            for counter in counters:
                counter.assign_add(count, read_value=False)

        def train(original: Function, batches: Any, *args: Any, **kwargs: Any) -> Any:
            if self._inner or self._steps.is_off or not tf.executing_eagerly():
                return function(batches, *args, **kwargs)
            if self._steps.skips(id(last), is_possible=bool(last)):
                with self._inner.entered(), self._steps.paused.entered():
                    batch = next(batches)
                leaves = named_leaves(batch, tf.nest.flatten)
                arrays = {name: leaf._numpy() if hasattr(leaf, "_numpy") else leaf for name, leaf in leaves.items()}
                data = of_skipped_step(arrays, self._rates.value(model.optimizer, None))
                self._steps.leave_out(id(last), data, advance)
                return copy.copy(last[0])
            with self._inner.entered():
                logs = function(batches, *args, **kwargs)
            if takes_one_batch(model) and hasattr(batches, "__next__"):
                last[:], counters[:] = [copy.copy(logs)], map(tf_variable, counters_of(model))
            return logs

        return wrapped(lambda batches: None, train)

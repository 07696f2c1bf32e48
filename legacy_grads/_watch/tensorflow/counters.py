"""Holds a graph to one order of reading and raising a step counter.

The two race. In standalone Keras, which wins depends on the model and now and then on chance, and shifts Adam's first
steps by a third. So that keeps the order of its first step. Any other counter is read first.
"""

from __future__ import annotations

from typing import Any

from ..._keras import weights
from ..._values.framework_types import Operation, Session, Variable
from ..._values.names import listed
from .session_plans import Plan
from .variables import Variables


class Counters:
    def __init__(self, variables: Variables) -> None:
        self.raised_first: dict[int, bool] = {}  # by the number of a training op, as its first step showed
        self._overrules_run = False  # whether that is not the order that `run` had fixed
        self._read_first: dict[str, None] = {}  # the names of the other counters
        self._variables = variables
        self._numbers: dict[tuple[int, int], int] = {}

    def watched(self, plan: Plan, session: Session) -> tuple[dict[Any, Any], dict[Any, tuple[int, Any]]]:
        """What to feed, by a tensor's name; and where the order is not known yet, the tensors to fetch for `learn`."""
        feed, fetches = {}, {}
        of_keras = [getattr(optimizer, "iterations", None) for optimizer in plan.optimizers]
        for handle, reads in plan.racing:
            variable = self._variables.every.get(id(handle))
            if variable is not None and not any(variable is each for each in of_keras):
                self._read_first[handle.op.name] = None
                with self._variables.working(session):
                    (count,) = weights.read(session, [variable])
                feed.update({read.name: count for read in reads})
        for optimizer in plan.optimizers:
            counter: Any = getattr(optimizer, "iterations", None)
            readers = counter._snapshot.consumers() if hasattr(counter, "_snapshot") else []
            casts = sorted((op for op in readers if op.type == "Cast" and op in plan.ops), key=lambda op: op._id)
            if not casts or casts[-1].outputs[0].consumers()[0].type not in ("Add", "AddV2", "Mul"):
                continue
            number = self._numbers.setdefault((id(optimizer), casts[-1]._id), len(self._numbers))
            with self._variables.working(session):
                (count,) = weights.read(session, [counter])
            if number in self.raised_first:
                self._overrules_run |= _fixed_order(counter, casts[-1]) == (not self.raised_first[number])
                count += self.raised_first[number]
                feed[counter._snapshot.name] = count
            else:
                # To fetch the reader itself would change the order. Next comes Adam's `+ 1`, or the decay's product.
                user, halfway = casts[-1].outputs[0].consumers()[0], count + 0.5
                between = halfway * getattr(optimizer, "initial_decay", 1) if user.type == "Mul" else halfway + 1
                fetches[user.outputs[0]] = number, between
        return feed, fetches

    def learn(self, fetches: dict[Any, tuple[int, Any]], values: list[Any]) -> None:
        for (number, between), value in zip(fetches.values(), values):
            self.raised_first.setdefault(number, bool(value > between))

    def notes(self, is_old_side: bool) -> list[str]:
        notes = []
        if self._read_first:
            notes.append(
                f"One run both reads and raises {listed(list(self._read_first))}, in no order. It was read first."
            )
        if self.raised_first and is_old_side:
            orders = dict.fromkeys("raised" if is_raised else "read" for is_raised in self.raised_first.values())
            notes.append(
                "Standalone Keras reads its step counter while it raises it. Each optimizer was held to the order of "
                f"its first step, where the counter was {' or '.join(orders)} first."
            )
        if self._overrules_run:
            notes.append(
                "This side was given the old side's order of reading and raising the step counter, as it is given its "
                "noise. By itself `run` takes the other order, in which the first steps differ in size by up to a "
                "third."
            )
        return notes


def _fixed_order(counter: Variable, reader: Operation) -> bool | None:
    """Whether the graph makes the counter be raised first; None if the two race."""
    for write in counter._variable.consumers():
        if write in reader.control_inputs or reader in write.control_inputs:
            return write in reader.control_inputs
    return None

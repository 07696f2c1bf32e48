"""Finds the pairing that the values confirm.

Each step starts from the old side's weights, so its loss and gradients do not depend on the steps before. One run can
therefore try another pairing at each step.
"""

from __future__ import annotations

import contextlib
from typing import Collection, Mapping, Sequence

from ...errors import ModelError
from ..pairing.proposals import PairedSide, Proposals, confirms
from ..records.pairs import Pair, Plan
from ..records.steps import GRADIENT, LOSS, MOVES, RETURNED, Draw, ForwardOp, Step, StepResult, Thinned, Weight
from ..sides import Launcher

_MOST_RUNS = 3
_MOST_STEPS = 100


class Survey:
    """What the steps of one run have shown of both sides' weights."""

    def __init__(self) -> None:
        self.old: dict[str, Weight] = {}
        self.trained: set[str] = set()  # the old keys that have had a gradient other than zero
        self.is_of_a_port = False
        self.has_alike_draws = False  # of one kind and shape, in one step
        self.has_alike_bare_draws = False  # such draws that follow no weight, so that only their order pairs them
        self._new: dict[str, Weight] = {}
        self._new_trained: set[str] = set()
        self._passes: tuple[list[list[ForwardOp]], list[list[ForwardOp]]] = ([], [])
        self._pairs: list[Pair] = []
        self._confirmed: set[str] | None = None  # None until a step has agreed

    def add(self, step: Step, result: StepResult) -> bool:
        """Returns whether the step's loss and gradients agree."""
        self.old.update((weight.key, weight) for weight in step.weights)
        self._new.update((weight.key, weight) for weight in result.weights)
        self._pairs += result.pairs
        self.is_of_a_port |= bool(result.facts.pytorch)
        self._new_trained.update(result.trained)
        for passes, operations in zip(self._passes, (step.operations, result.operations)):
            passes.append(operations)
        trained = {key for key, value in step.gradients.items() if isinstance(value, Thinned) or value.any()}
        self.trained |= trained
        draws = [draw for draw in step.draws if draw.is_in_step]
        self.has_alike_draws |= _have_twins(draws)
        self.has_alike_bare_draws |= _have_twins([draw for draw in draws if not draw.follows])
        values = [
            row for row in result.rows if row.phase in (LOSS, RETURNED) or (row.phase, row.status) == (MOVES, "missing")
        ]
        agrees = confirms(values, [row for row in result.rows if row.phase == GRADIENT])
        if agrees:
            self._confirmed = trained | (self._confirmed or set())
        return agrees

    def confirms(self, keys: Collection[str]) -> bool:
        """Whether steps that agree have used the pairs of all these old weights."""
        return self._confirmed is not None and self._confirmed.issuperset(keys)

    def proposals(self, names: Mapping[str, str]) -> Proposals:
        old = PairedSide(self.old, self._passes[0], self.trained)
        return Proposals(old, PairedSide(self._new, self._passes[1], self._new_trained), self._pairs, names)


def _have_twins(draws: Sequence[Draw]) -> bool:
    return len({(draw.kind, draw.shape) for draw in draws}) < len(draws)


def confirmed_plan(launcher: Launcher, plans: list[Plan], doubted: Collection[str]) -> Plan | None:
    """Takes from `plans` each one that it refutes, until it finds one that the values of `doubted` confirm."""
    for _ in range(_MOST_RUNS):
        if not plans:
            break
        launcher.options.progress("Trying other pairings of the weights")
        with contextlib.suppress(ModelError), launcher.both_sides(plans[0]) as (old, new):  # a wrong one may crash it
            survey = Survey()
            for _ in range(_MOST_STEPS):
                step = old.next_step()
                result = None if step is None or step.is_ending else new.follow(step)
                if step is None or result is None:
                    break
                agrees = survey.add(step, result)
                if agrees and survey.confirms(doubted):
                    return plans[0]
                if not agrees and (not doubted or any(key in doubted for key in step.gradients)):
                    del plans[0]
                    if not plans:
                        break
                    survey = Survey()
                    new.take_plan(plans[0])
    return None

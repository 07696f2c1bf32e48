"""The old side: it takes its steps as it would anyway, and tells each to the caller."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from numpy import ndarray

from .. import thinning
from ..records import Draw, Step, Tensor, Weight
from ..watch import in_graph
from ..watch.steps import Role, Taken
from ..watch.variables import Tracked
from ..watch.watch import Watch
from . import nudging


class Leader(Role):
    def __init__(self, watch: Watch, tell: Callable[[Step], Any], thins: bool) -> None:
        self.last: Taken | None = None
        self._watch = watch
        self._tell = tell
        self._thins = thins
        self._number = 0
        self._draws: list[Draw] = []
        self._known: dict[str, ndarray] = {}  # each weight as the other side last heard of it
        self._made: list[Weight] = []
        self._initial: dict[str, ndarray] = {}

    def take_in(self, made: list[Tracked], is_initial: bool, is_in_step: bool) -> None:
        self._made += [each.weight for each in made if each.weight.key not in self._known]
        values = self._watch.variables.read(each.weight.key for each in made)
        self._initial.update(values)
        self._known.update(values)

    def finish(self, taken: Taken) -> list[ndarray] | None:
        self._number += 1
        self.last, self._draws = taken, self._watch.noise.taken()
        after: dict[str, Tensor] = dict(_changed(taken.after, taken.before))
        gradients: dict[str, Tensor] = dict(taken.gradients)
        before = _changed(taken.before, self._known)
        self._known.update(taken.after)
        if self._thins and sum(taken.after[key].size for key in after) > thinning.WHOLE_STEP:
            self._thin(taken, after, gradients)
        step = Step(
            self._number,
            taken.line,
            self._made,
            self._initial,
            before,
            after,
            gradients,
            taken.losses,
            taken.data,
            taken.data_kind,
            taken.returned,
            self._draws,
            self._watch.facts_of(taken),
            dict(self._watch.raised_first),
            can_repeat=taken.repeat is not None and not in_graph.called_back,
        )
        self._made, self._initial = [], {}
        self._tell(step)
        return taken.returned

    def _thin(self, taken: Taken, after: dict[str, Tensor], gradients: dict[str, Tensor]) -> None:
        """The program goes on from the weights as they are stored, which is where the other side will be."""
        large = [key for key in after if taken.after[key].size > thinning.SAMPLE]
        after.update({key: thinning.of_update(taken.before[key], taken.after[key]) for key in large})
        whole = taken.gradients
        gradients.update({key: thinning.of_gradient(whole[key]) for key in large if key in whole})
        stored = {key: thinning.weight_after(taken.before[key], after[key]) for key in large}
        self._watch.variables.write(stored)
        self._known.update(stored)

    def spreads(self, size: float) -> dict[str, float]:
        """Takes the last step twice more, from weights nudged one way and the other."""
        step, noise, takes = self.last, self._watch.noise, []
        assert step is not None
        still = _changed(step.after, step.before).keys() - step.gradients.keys()  # such as moving statistics
        for signed in (size, -size):
            weights = {key: each if key in still else nudging.nudged(each, signed) for key, each in step.before.items()}
            noise.replay(self._draws)
            takes.append(self._watch.steps.repeated(step, weights))
        noise.replay(None)
        return nudging.gaps(*takes)


def _changed(values: dict[str, ndarray], earlier: dict[str, ndarray]) -> dict[str, ndarray]:
    return {key: value for key, value in values.items() if key in earlier and not np.array_equal(value, earlier[key])}

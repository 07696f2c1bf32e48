"""The old side: it takes its steps as it would anyway, and tells each to the caller."""

from __future__ import annotations

from typing import Callable

import numpy as np
from numpy import ndarray

from .._compare.records import sparse_rows
from .._compare.records.steps import Draw, Step, Tensor, Weight
from .._compare.stored import thinning
from . import nudging
from .steps import Role, WatchedStep
from .watcher import Watcher


class Leader(Role):
    def __init__(self, watcher: Watcher, tell: Callable[[Step], object], thins: bool) -> None:
        self.last: WatchedStep | None = None
        self._watcher = watcher
        self._tell = tell
        self._thins = thins
        self._number = 0
        self._draws: list[Draw] = []
        self._known: dict[str, ndarray] = {}  # each weight as the other side last heard of it
        self._made: list[Weight] = []
        self._initial: dict[str, ndarray] = {}

    def take_in(self, made: list[Weight], is_initial: bool, is_in_step: bool) -> None:
        self._made += [weight for weight in made if weight.key not in self._known]
        values = self._watcher.weights.read(weight.key for weight in made)
        self._initial.update(values)
        self._known.update(values)

    def finish(self, watched: WatchedStep) -> list[ndarray] | None:
        self._number += 1
        self.last, self._draws = watched, self._watcher.draws.taken()
        after: dict[str, Tensor] = {
            key: sparse_rows.change(watched.before[key], value)
            for key, value in _changed(watched.after, watched.before).items()
        }
        gradients: dict[str, Tensor] = dict(watched.gradients)
        before = _changed(watched.before, self._known)
        self._known.update(watched.after)
        if (
            self._thins
            and sum(value.size for value in after.values() if isinstance(value, ndarray)) > thinning.WHOLE_STEP
        ):
            self._thin(watched, after, gradients)
        step = Step(
            self._number,
            watched.line,
            self._made,
            self._initial,
            before,
            after,
            gradients,
            watched.losses,
            watched.data,
            watched.data_kind,
            watched.returned,
            self._draws,
            self._watcher.facts_of(watched),
            dict(self._watcher.raised_first),
            can_repeat=self._watcher.can_repeat(watched),
            operations=watched.operations,
        )
        self._made, self._initial = [], {}
        self._tell(step)
        self.last = watched.without_weights()
        return watched.returned

    def _thin(self, watched: WatchedStep, after: dict[str, Tensor], gradients: dict[str, Tensor]) -> None:
        """The program goes on from the weights as they are stored, which is where the other side will be."""
        large = [key for key, value in after.items() if isinstance(value, ndarray) and value.size > thinning.SAMPLE]
        after.update({key: thinning.of_update(watched.before[key], watched.after[key]) for key in large})
        whole = {key: value for key, value in watched.gradients.items() if isinstance(value, ndarray)}
        gradients.update({key: thinning.of_gradient(whole[key]) for key in large if key in whole})
        stored = {key: thinning.weight_after(watched.before[key], after[key]) for key in large}
        self._watcher.weights.write(stored)
        self._known.update(stored)

    def spreads(self, size: float) -> dict[str, float]:
        """Takes the last step twice more, from weights nudged one way and the other."""
        takes = self._nudged_take(size), self._nudged_take(-size)
        self._watcher.draws.replay(None)
        return nudging.gaps(*takes)

    def _nudged_take(self, size: float) -> WatchedStep:
        step = self.last
        assert step is not None
        gradients = step.gradients
        moved = _changed({key: value for key, value in step.after.items() if key not in gradients}, step.before)
        weights = {  # what moves without a gradient, such as a moving statistic, is not nudged
            key: value if key in moved else nudging.nudged_where_used(value, size, gradients.get(key))
            for key, value in step.before.items()
        }
        self._watcher.draws.replay(self._draws)
        return self._watcher.steps.repeated(step, weights)


def _changed(values: dict[str, ndarray], earlier: dict[str, ndarray]) -> dict[str, ndarray]:
    return {key: value for key, value in values.items() if key in earlier and not np.array_equal(value, earlier[key])}

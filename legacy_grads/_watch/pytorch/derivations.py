"""Sees each request for gradients, and each update that is made of them."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..._changes import ports
from ..._compare.records.ports import Clue
from ..._values.framework_types import Function
from .. import callers
from ..steps import Steps
from ..watched import Derivation, WatchedStep
from .batches import Batches
from .tape import Result, Tape, tensors_in
from .tensors import Tensors, array_of


class Target(NamedTuple):
    """What was differentiated."""

    result: Result
    seed: Tensor | None
    scale: float  # by which it was divided for the comparison
    keys: set[str]  # of the weights whose gradients count


@dataclasses.dataclass
class Derived:
    """All the gradients of one step."""

    step: WatchedStep | None = None
    targets: list[Target] = dataclasses.field(default_factory=list)
    decays: dict[str, float] = dataclasses.field(default_factory=dict)  # the multiple of each weight that is added
    clues: list[Clue] = dataclasses.field(default_factory=list)


class _Left(NamedTuple):
    """The gradient that a weight was last given."""

    step: WatchedStep
    line: str


class Derivations:
    def __init__(self, steps: Steps, tape: Tape, tensors: Tensors, batches: Batches) -> None:
        self.last = Derived()
        self.then: Callable[[], None] = lambda: None  # is called after each request
        self._steps = steps
        self._tape = tape
        self._tensors = tensors
        self._batches = batches
        self._left: dict[str, _Left] = {}
        self._is_accumulating = False

    def derive(self, function: Function, args: Any, kwargs: Any) -> Any:
        """For `backward` and `autograd.grad`."""
        roots, live = tensors_in(args[0]), self._tensors.live
        sources = tensors_in(args[1]) if function.__name__ == "grad" else live.values()
        wanted = {key: each for each in sources for key in [self._tensors.key_of(each)] if key and each.requires_grad}
        if not wanted:
            return function(*args, **kwargs)
        step = self._steps.current
        if step is None or step.applied is not None or (step.derivations and not self._steps.awaits_update()):
            step = self._steps.begin()
        if self.last.step is not step:
            self.last = Derived(step)
        stale = [key for key, each in wanted.items() if each.grad is not None and each.grad.to_dense().any()]
        gradients: dict[str, ndarray] = {}
        hooks = [_first_hook(each, functools.partial(_keep, gradients, key)) for key, each in wanted.items()]
        try:
            result = function(*args, **kwargs)
        finally:
            for hook in hooks:
                hook.remove()
        if function.__name__ == "backward":
            self._note_leftovers(step, gradients, stale)
        seeds = tensors_in([kwargs.get(name) for name in ("gradient", "grad_tensors", "grad_outputs")])
        self._report(roots, seeds, gradients)
        return result

    def _report(self, roots: Sequence[Tensor], seeds: Sequence[Tensor], gradients: dict[str, ndarray]) -> None:
        results = [self._tape.result_of(root) for root in roots]
        is_seeded = any(not bool((seed == 1).all()) for seed in seeds)
        loss = None if is_seeded else sum(float(root.detach().double().sum()) for root in roots)
        scale = self._scale_of(results[0], loss)
        for at, result in enumerate(results):
            if result is not None:
                self.last.targets.append(Target(result, seeds[at] if seeds else None, scale, set(gradients)))
        unscaled = {key: each / np.float32(scale) for key, each in gradients.items()} if scale != 1 else gradients
        self._batches.hand_in()
        self._steps.derived(Derivation(loss and loss / scale, dict(unscaled), []))
        self.then()

    def _scale_of(self, result: Result | None, loss: float | None) -> float:
        """A loss that is scaled for half precision or for an accumulation counts as it was before, if the old one did.

        The update shows whether that scale is made up for.
        """
        old, was_accumulating = self._steps.role.step, self._is_accumulating
        self._is_accumulating = bool(old.gradients) and not old.facts.optimizers
        if result is None or not loss or len(old.losses) != 1 or result.node.name.rstrip("_") not in ("mul", "div"):
            return 1.0
        factor = result.node.args[1]
        may_scale = isinstance(factor, Tensor) or self._is_accumulating or was_accumulating
        if not may_scale or isinstance(factor, Result) or not float(factor):
            return 1.0
        scale = float(factor) if result.node.name.startswith("mul") else 1 / float(factor)
        return scale if math.isclose(loss / scale, old.losses[0], rel_tol=0.05) else 1.0

    def _note_leftovers(self, step: WatchedStep, gradients: dict[str, ndarray], stale: Sequence[str]) -> None:
        line = callers.program_line()
        applied: list[str] = []
        foreign: dict[str, list[str]] = {}
        for key in gradients:
            left, self._left[key] = self._left.get(key), _Left(step, line)
            if left is not None and left.step is step and key not in stale:  # it has been set to zero since
                for derivation in step.derivations:
                    derivation.gradients.pop(key, None)
                for target in self.last.targets:
                    target.keys.discard(key)
            elif left is not None and key in stale and left.step is not step and left.step.applied:
                (applied if key in left.step.applied else foreign.setdefault(left.line, [])).append(key)
        if applied:
            seen = "the gradients of the last update are still there when new ones are added"
            self.last.clues.append(
                Clue(ports.MISSING_ZERO_GRAD.id, line, seen, "optimizer.zero_grad()", tuple(applied))
            )
        for earlier, keys in foreign.items():
            seen = f"the loss leaves gradients in {keys[0]!r}, which the step at {line} then applies"
            self.last.clues.append(Clue(ports.MISSING_DETACH.id, earlier, seen, "", tuple(keys)))

    def applied_by_hand(self, step: WatchedStep) -> None:
        if step.applied is None:
            step.applied = set(step.gradients)

    def add_decay(self, step: WatchedStep, decays: dict[str, float]) -> None:
        """An optimizer adds these multiples of the weights to their gradients, as an L2 penalty in the loss would."""
        values = self._tensors.read(decays)
        self.last.decays.update(decays)
        first = step.derivations[0]
        if first.loss is not None:
            step.derivations[0] = first._replace(loss=first.loss + penalty(decays, values))
        step.derivations.append(Derivation(None, {key: decays[key] * value for key, value in values.items()}, []))


def penalty(decays: dict[str, float], values: dict[str, ndarray]) -> float:
    return sum(decay / 2 * float(np.square(values[key], dtype=np.float64).sum()) for key, decay in decays.items())


def _keep(gradients: dict[str, ndarray], key: str, gradient: Tensor | None) -> None:
    if gradient is not None:
        gradients[key] = array_of(gradient)


def _first_hook(tensor: Tensor, hook: Callable[[Tensor], None]) -> torch.utils.hooks.RemovableHandle:
    """The program's own hooks may clip, which counts as part of the update."""
    handle = tensor.register_hook(hook)
    for other in list(tensor._backward_hooks)[:-1]:
        tensor._backward_hooks[other] = tensor._backward_hooks.pop(other)
    return handle

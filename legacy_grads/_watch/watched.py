"""A step as one side sees it."""

from __future__ import annotations

import dataclasses
from typing import (
    Callable,
    ContextManager,
    NamedTuple,
    Sequence,
)

from numpy import ndarray

from .._compare.records import sparse_rows
from .._compare.records.steps import INPUT, LOOSE, ForwardOp, Gradient, OptimizerFacts
from .._values.framework_types import Data, Model


class Derivation(NamedTuple):
    """One call for gradients."""

    loss: float | None
    gradients: dict[str, Gradient]
    sparse: list[str]
    operations: Sequence[ForwardOp] = ()


class Repeat(NamedTuple):
    """How to take a step again."""

    run: Callable[[], object]
    restored: Callable[[], ContextManager[None]]  # puts back all that it changes, the optimizer's state too


@dataclasses.dataclass(eq=False)
class WatchedStep:
    """A step of this side, under its own keys."""

    before: dict[str, ndarray]
    call: int = 0
    line: str = ""
    after: dict[str, ndarray] = dataclasses.field(default_factory=dict)
    derivations: list[Derivation] = dataclasses.field(default_factory=list)
    data: dict[str, ndarray] = dataclasses.field(default_factory=dict)
    data_kind: str = LOOSE
    returned: list[ndarray] | None = None
    optimizers: list[OptimizerFacts] = dataclasses.field(default_factory=list)
    applied: set[str] | None = None  # the weights that optimizers were given, once the update has begun
    lost_scale: float = 1.0  # as in `Facts`
    model: Model = None
    batch: tuple[Data, Data, Data] | None = None  # the model's x, y and sample weights
    repeat: Repeat | None = None

    def without_weights(self) -> WatchedStep:
        return dataclasses.replace(self, before={}, after={})

    @property
    def operations(self) -> list[ForwardOp]:
        """Those of all its derivations, one pass after another."""
        found: list[ForwardOp] = []
        for derivation in self.derivations:
            start = len(found)
            found += [
                dataclasses.replace(each, reads=tuple(start + at for at in each.reads))
                for each in derivation.operations
            ]
        return found

    @property
    def losses(self) -> list[float]:
        return sorted(each.loss for each in self.derivations if each.loss is not None)

    @property
    def gradients(self) -> dict[str, Gradient]:
        """Input gradients count only where there are no others: else they are part of a loss, as a penalty is."""
        summed: dict[str, Gradient] = {}
        for derivation in self.derivations:
            for key, gradient in derivation.gradients.items():
                key = key if not key.startswith(INPUT) else f"{INPUT}{sum(each.startswith(INPUT) for each in summed)}"
                summed[key] = sparse_rows.added(summed[key], gradient) if key in summed else gradient
        return {key: value for key, value in summed.items() if not key.startswith(INPUT)} or summed

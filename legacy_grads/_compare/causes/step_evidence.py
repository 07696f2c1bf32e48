"""What one step shows of both sides, for those who explain a difference."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

from ..._changes import Change
from ..._changes.versions import TF_1_15, Version
from ..records.row import Row
from ..records.steps import GRADIENT, LOSS, MOVES, UPDATE, Draw, Facts, OptimizerFacts, Weight

_NO_OPTIMIZER = OptimizerFacts("", "", {}, {}, 0)


class StepSide(NamedTuple):
    facts: Facts
    weights: Mapping[str, Weight]  # by the old side's keys
    draws: Sequence[Draw] = ()
    counts_first: bool = False  # whether standalone Keras raised its step counters before it read them

    @property
    def optimizer(self) -> OptimizerFacts:
        return self.facts.optimizers[0] if self.facts.optimizers else _NO_OPTIMIZER

    @property
    def kind(self) -> str:
        return self.optimizer.kind.replace("Optimizer", "").lower()

    @property
    def keras(self) -> Version:
        return self.facts.keras

    @property
    def optimizers_keras(self) -> Version | None:
        """None for one of tf.train, the user's own, or a pin."""
        return Version.of(self.optimizer.family, self.facts.tensorflow) if self.optimizer.family else None

    def number(self, name: str) -> float:
        value = self.optimizer.settings.get(name)
        return value if isinstance(value, float) else 0.0


class StepEvidence(NamedTuple):
    old: StepSide
    new: StepSide
    failing: Sequence[Row]
    number: int  # of the step

    def updates(self) -> list[Row]:
        """Those that an optimizer made of gradients that agree."""
        unlike = {row.key for row in self.failing if row.phase == GRADIENT}
        updates = (row for row in self.failing if row.phase == UPDATE and row.key not in unlike)
        return [row for row in updates if not row.may_be_rounding and self.old.kind]

    def sparse_updates(self) -> list[Row]:
        """If no others differ."""
        return self.updates() if all(row.key in self.old.facts.sparse for row in self.updates()) else []

    def statistics(self) -> list[Row]:
        """Those of layers that have no pin."""
        moved = (row for row in self.failing if row.phase == UPDATE and "moving_" in row.key.rpartition("/")[2])
        return [row for row in moved if "like" not in self._new_layer_of(row.key)]

    def _new_layer_of(self, key: str) -> Mapping[str, object]:
        return self.new.facts.layers.get(self.new.weights[key].layer, {}) if key in self.new.weights else {}

    def lone_moves(self, side: str) -> list[tuple[Row, Weight]]:
        """The weights that only this side moves, each with the new side's record of it."""
        lone = [row for row in self.failing if row.phase == MOVES and row.slope == (side == "new")]
        return [(row, self.new.weights[row.key]) for row in lone if row.key in self.new.weights]

    def stalled(self) -> list[Row]:
        """A step may become too small for a weight's precision."""
        return [row for row, _ in self.lone_moves("old")]

    def separates(self, change: Change) -> bool:
        return change.separates(self.old.keras, self.new.keras)

    def separates_optimizers(self, change: Change, *kinds: str) -> bool:
        old, new = self.old.optimizers_keras or TF_1_15, self.new.optimizers_keras
        is_of_kind = self.old.kind == self.new.kind and (not kinds or self.old.kind in kinds)
        return new is not None and change.separates(old, new) and is_of_kind

    def agrees_forward(self) -> bool:
        return not any(row.phase == LOSS for row in self.failing)

    def has_one_rate(self) -> bool:
        return self.old.number("learning_rate") == self.new.number("learning_rate")

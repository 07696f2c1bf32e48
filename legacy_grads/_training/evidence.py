"""What one step shows of both sides, for those who explain a difference."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

from .._changes import Change
from .._changes.versions import TF_1_15, Version
from .records import GRADIENT, MOVES, UPDATE, Check, Facts, OptimizerFacts, Weight

_NO_OPTIMIZER = OptimizerFacts("", "", {}, {}, 0)


class Side(NamedTuple):
    facts: Facts
    weights: Mapping[str, Weight]  # by the old side's keys

    @property
    def optimizer(self) -> OptimizerFacts:
        return self.facts.optimizers[0] if self.facts.optimizers else _NO_OPTIMIZER

    @property
    def kind(self) -> str:
        return self.optimizer.kind.replace("Optimizer", "").lower()

    @property
    def keras(self) -> Version:
        return Version.of(self.facts.family or "2.2.4-tf", self.facts.tensorflow)

    @property
    def optimizers_keras(self) -> Version | None:
        """None for one of tf.train, the user's own, or a pin."""
        return Version.of(self.optimizer.family, self.facts.tensorflow) if self.optimizer.family else None

    def number(self, name: str) -> float:
        value = self.optimizer.settings.get(name)
        return value if isinstance(value, float) else 0.0


class Evidence(NamedTuple):
    old: Side
    new: Side
    failing: Sequence[Check]

    def updates(self) -> list[Check]:
        """Those that an optimizer made of gradients that agree."""
        unlike = {each.key for each in self.failing if each.phase == GRADIENT}
        updates = (each for each in self.failing if each.phase == UPDATE and each.key not in unlike)
        return [each for each in updates if not each.may_be_rounding and self.old.kind]

    def sparse_updates(self) -> list[Check]:
        """If no others differ."""
        return self.updates() if all(each.key in self.old.facts.sparse for each in self.updates()) else []

    def statistics(self) -> list[Check]:
        """Those of layers that have no pin."""
        moved = (each for each in self.failing if each.phase == UPDATE and "moving_" in each.key.rpartition("/")[2])
        return [each for each in moved if "like" not in self._new_layer_of(each.key)]

    def _new_layer_of(self, key: str) -> Mapping[str, object]:
        return self.new.facts.layers.get(self.new.weights[key].layer, {}) if key in self.new.weights else {}

    def lone_moves(self, side: str) -> list[tuple[Check, Weight]]:
        """The weights that only this side moves, each with the new side's record of it."""
        lone = [each for each in self.failing if each.phase == MOVES and each.slope == (side == "new")]
        return [(each, self.new.weights[each.key]) for each in lone if each.key in self.new.weights]

    def stalled(self) -> list[Check]:
        """A step may become too small for a weight's precision."""
        return [check for check, _ in self.lone_moves("old")]

    def separates(self, change: Change) -> bool:
        return change.separates(self.old.keras, self.new.keras)

    def separates_optimizers(self, change: Change, *kinds: str) -> bool:
        old, new = self.old.optimizers_keras or TF_1_15, self.new.optimizers_keras
        is_of_kind = self.old.kind == self.new.kind and (not kinds or self.old.kind in kinds)
        return new is not None and change.separates(old, new) and is_of_kind

    def has_one_rate(self) -> bool:
        return self.old.number("learning_rate") == self.new.number("learning_rate")

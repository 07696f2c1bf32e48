"""Says what a comparison covered, and what it did not. An OK promises no more than that."""

from __future__ import annotations

from typing import NamedTuple

from ..._values.names import listed
from ..pairing.models import Matching
from ..records.observation import Observation
from .contents import Scope


class Models(NamedTuple):
    """How the caller named the two models."""

    old: str
    new: str
    are_saved: bool = False  # whether both bring weights of their own, which the user may expect to be equal

    def __str__(self) -> str:
        return self.old if self.old == self.new else f"{self.old} against {self.new}"


def of_weights(matching: Matching, models: Models, own_weights: bool) -> tuple[list[str], str]:
    """Notes on the weights as the two sides brought them, and whose were used."""
    if not (own_weights or (models.are_saved and models.old != models.new)):
        return [], "the old side's weights"
    unequal = matching.unequal_weights()
    if not unequal:
        return ["The two sides' own weights are equal."], "their own weights, which are equal"
    note = f"The two sides' own weights differ: {listed(unequal)}."
    count = f"{len(unequal)} of {sum(len(pair.old) for pair in matching.pairs)}"
    if own_weights:
        return [note], f"their own weights, of which {count} differ"
    note += " The new side was given the old side's. To compare the files as they are, pass --own-weights."
    return [note], f"the old side's weights (the new side's own weights differ: {count})"


def lambda_notes(old: Observation, new: Observation) -> list[str]:
    return [
        f"The {name} side cannot run the file's own function for {listed(list(layers))}, and ran the supplied one."
        for name, layers in (("old", old.outline.supplied_lambdas), ("new", new.outline.supplied_lambdas))
        if layers
    ]


def of_comparison(models: Models, data: str, weights: str, old: Observation, new: Observation) -> Scope:
    passes = [_pass_of(side) for side in (old, new)]
    limits = ["with random layers off", "without the optimizer"]
    unchecked = [name for name in old.outline.supplied_lambdas if name in new.outline.supplied_lambdas]
    if unchecked:
        limits.append(f"without the file's own function for {listed(unchecked)}")
    return Scope(str(models), data, " against ".join(dict.fromkeys(passes)), weights, tuple(limits))


def _pass_of(side: Observation) -> str:
    if side.trace.has_no_training_flag:
        return "the graph's own pass"
    if side.outline.layers is None and not side.outline.is_saved_graph:
        return "the function's own pass"
    return "training" if side.outline.is_training else "inference"

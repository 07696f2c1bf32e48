"""What can be said of a step that differs, whatever the cause."""

from __future__ import annotations

import math
from collections import Counter
from typing import Sequence

import numpy as np

from ..._values.names import listed
from ..records.steps import Draw
from .step_evidence import StepEvidence


def measured(seen: StepEvidence) -> list[str]:
    notes, number = [], seen.number
    for side, words in (("old", "no longer move"), ("new", "move on the new side alone")):
        keys = [row.key for row, _ in seen.lone_moves(side)]
        if keys:
            notes.append(f"At step {number}, these weights {words}: {listed(keys)}.")
    updates = seen.updates()
    slopes = sorted(row.slope for row in updates if row.is_proportional or row.scale == 0)
    if len(slopes) > len(updates) / 2 and math.isclose(slopes[0], slopes[-1], rel_tol=0.05):
        notes.append(
            f"At step {number}, every update that differs is {slopes[len(slopes) // 2]:.4g} times the old one."
        )
    ones, others = ({"kind": side.optimizer.kind, **side.optimizer.settings} for side in (seen.old, seen.new))
    differing = [
        f"{name} {ones[name]} against {others[name]}" for name in ones if others.get(name, ones[name]) != ones[name]
    ]
    if differing and seen.new.kind and (updates or seen.stalled()):
        notes.append(f"The optimizers differ: {'; '.join(differing)}.")
    return notes


def unequal_draws(old: Sequence[Draw], new: Sequence[Draw], number: int) -> list[str]:
    """As where one version's recurrent layer has a dropout mask for each gate, and the other's one for all."""
    old, new = ([draw for draw in side if draw.is_in_step] for side in (old, new))
    ones, others = (Counter((draw.layer, int(np.prod(draw.shape))) for draw in side) for side in (old, new))
    if sorted(size for _, size in ones.elements()) == sorted(size for _, size in others.elements()):
        return []
    layers = [layer.rpartition(" ")[0] or "the program's own code" for layer, _ in (ones - others) + (others - ones)]
    return [
        f"At step {number}, the old side draws noise {len(old)} times and the new side {len(new)} times. They differ "
        f"in {', '.join(dict.fromkeys(layers))}."
    ]

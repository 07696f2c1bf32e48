"""What can be said of a step that differs, whatever the cause."""

from __future__ import annotations

import math
from collections import Counter
from typing import Sequence

import numpy as np

from .._values.names import listed
from .evidence import Evidence
from .records import Draw


def measured(seen: Evidence, number: int) -> list[str]:
    notes = []
    for side, words in (("old", "no longer move"), ("new", "move on the new side alone")):
        keys = [check.key for check, _ in seen.lone_moves(side)]
        notes += [f"At step {number}, these weights {words}: {listed(keys)}."] * bool(keys)
    updates = seen.updates()
    slopes = sorted(each.slope for each in updates if each.is_proportional or each.scale == 0)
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
    old, new = ([each for each in side if each.is_in_step] for side in (old, new))
    ones, others = (Counter((each.layer, int(np.prod(each.shape))) for each in side) for side in (old, new))
    if sorted(size for _, size in ones.elements()) == sorted(size for _, size in others.elements()):
        return []
    layers = [layer.rpartition(" ")[0] or "the program's own code" for layer, _ in (ones - others) + (others - ones)]
    return [
        f"At step {number}, the old side draws noise {len(old)} times and the new side {len(new)} times. They differ "
        f"in {', '.join(dict.fromkeys(layers))}."
    ]

"""Changes in how layers draw their dropout masks."""

from __future__ import annotations

from collections import Counter
from typing import Iterator

from ... import _changes as changes
from .rule import CauseRule, Finding, contrast
from .step_evidence import StepEvidence, StepSide

_GATES = {"LSTM": (4,), "GRU": (3,), "Bidirectional": (3, 4), "SimpleRNN": ()}


def _masks(side: StepSide, axes: int) -> Counter[str]:
    """How many of so many axes each recurrent layer draws."""
    draws = (draw for draw in side.draws if draw.is_in_step and len(draw.shape) == axes)
    return Counter(draw.layer for draw in draws if _kind(draw.layer) in _GATES)


def _kind(layer: str) -> str:
    return layer.rpartition(" ")[0]


def _gate_dropout(seen: StepEvidence) -> Iterator[Finding]:
    if seen.agrees_forward() or not seen.separates(changes.GATE_DROPOUT):
        return
    new = _masks(seen.new, 2)
    for layer, count in _masks(seen.old, 2).items():
        if any(count == gates * new[layer] for gates in _GATES[_kind(layer)]):
            yield Finding(layer, contrast(f"draws {count} masks in its {_kind(layer)}", str(new[layer])))


def _step_dropout(seen: StepEvidence) -> Iterator[Finding]:
    if seen.agrees_forward() or not seen.separates(changes.STEP_DROPOUT):
        return
    for layer in _masks(seen.old, 3):
        if _masks(seen.new, 2)[layer] and not _masks(seen.new, 3)[layer]:
            yield Finding(layer, contrast(f"draws a mask for each time step in its {_kind(layer)}", "one for all"))


def _loop_dropout(seen: StepEvidence) -> Iterator[Finding]:
    if seen.agrees_forward() or not seen.separates(changes.LOOP_DROPOUT):
        return
    old = _masks(seen.old, 2)
    for layer, count in _masks(seen.new, 2).items():
        # Keras 2 drew for each gate, even where they shared a mask.
        for_one_step = max((count * gates for gates in _GATES[_kind(layer)] if count <= 2), default=count)
        if old[layer] > for_one_step:
            yield Finding(layer, contrast(f"draws {old[layer]} masks in its {_kind(layer)}", str(count)))


def _full_dropout(seen: StepEvidence) -> Iterator[Finding]:
    if not seen.agrees_forward() and seen.separates(changes.FULL_DROPOUT) and seen.new.facts.full_dropouts:
        for layer in seen.old.facts.full_dropouts:
            yield Finding(layer, contrast(f"drops nothing in {layer}, whose rate is 1", "everything"))


RULES = (
    CauseRule(
        changes.FULL_DROPOUT,
        "a loss that differs, and a Dropout with a rate of 1 in the model that trains",
        {"": "Give it a rate of 0."},
        in_step=_full_dropout,
        pinned=("",),
    ),
    CauseRule(
        changes.GATE_DROPOUT,
        "a loss that differs, and a recurrent layer that draws a mask for each gate on the old side alone",
        {"": "Pin the LSTM or the GRU, inside its wrapper if it has one."},
        in_step=_gate_dropout,
        pinned=("",),
    ),
    CauseRule(
        changes.STEP_DROPOUT,
        "a loss that differs, and a recurrent layer whose masks have a time axis on the old side alone",
        {"": "Pin the LSTM or the GRU, inside its wrapper if it has one."},
        in_step=_step_dropout,
        pinned=("",),
    ),
    CauseRule(
        changes.LOOP_DROPOUT,
        "a loss that differs, and a recurrent layer that draws more masks on the old side than one time step takes",
        {"": "Pin the layer, inside its wrapper if it has one."},
        in_step=_loop_dropout,
        pinned=("",),
    ),
)

"""Masks. Keras 3 drops them after a recurrent layer, and treats them otherwise in most layers that see one."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import Replace
from ..known.names import PINNED
from ..known.signatures import LAYERS, RECURRENT
from ..script import Script
from .recurrent import WRAPPERS, with_its_pins

_RECURRENT = tuple(f"keras.layers.{name}" for name in RECURRENT)
_PLAIN = (
    "Activation",
    "Bidirectional",
    "Dense",
    "Dropout",
    "Embedding",
    "Input",
    "InputLayer",
    "InputSpec",
    "Masking",
    *RECURRENT,
)
_PINS = ("pinned.keeping_masks", "pinned.carrying_outputs")


def check(script: Script) -> None:
    script.vouch(*script.calls(*_PINS))
    sources = script.fact(facts.mask_sources)
    if not sources:
        return
    program = script.program
    sequences = [call for call in script.calls(*_RECURRENT) if _returns_sequences(script, call)]
    plain = {*_PLAIN, "TimeDistributed"} if script.fact(facts.old_keras) else set(_PLAIN)
    others = sorted(
        {script.name(node).last for node in script.uses_in("keras.layers") if script.name(node).path != "keras.layers"}
        - plain
    )
    if "initial_state" in script.fact(facts.keywords):
        others.append("an initial state")
    is_scored_by_step = (sequences or not script.uses(*_RECURRENT)) and script.method_calls("compile")
    is_counted_otherwise = script.may_have(changes.MASKED_LOSS_COUNT) or "metrics" in script.fact(facts.keywords)
    if is_scored_by_step and is_counted_otherwise and not script.fact(facts.pins_training):
        others.append("a loss or a metric for each step")
    if others:
        for call in sources:
            script.changed(
                changes.MASK_DROPPED, call, f"This makes a mask, which Keras 3 may treat otherwise in {others[0]}."
            )
    for call in sequences:
        parent = program.parents[with_its_pins(script, call)[0]]
        outer = program.parents[parent] if isinstance(parent, ast.keyword) else parent
        layer = outer if script.name(outer).path in WRAPPERS and isinstance(outer, ast.Call) else call
        if not with_its_pins(script, layer)[1].isdisjoint(_PINS):
            continue
        carries = layer is not call and script.surely_has(changes.MASKED_OUTPUTS, call)
        code, imports = script.reach(f"{PINNED}.{'carrying_outputs' if carries else 'keeping_masks'}", layer)
        may_be_wrapped_later = layer is call and isinstance(parent, ast.Assign) and script.uses(*WRAPPERS)
        edits = [] if may_be_wrapped_later else [Replace(layer, f"{code}({{self}})"), *imports]
        script.changed(changes.MASK_DROPPED, layer, "In Keras 3 this layer does not pass its mask on.", *edits)


def _returns_sequences(script: Script, call: ast.Call) -> bool:
    return bool(script.constant(script.arguments(call, LAYERS[script.name(call).path]), "return_sequences"))

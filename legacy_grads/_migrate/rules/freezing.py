"""Setting `trainable` on models and wrappers, which Keras 3 hands on to the layers inside otherwise."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import CallSetter
from ..kind_tables import LAYER, MODEL
from ..known.names import PINNED
from ..script import Script


def is_plain_store(statement: ast.AST, target: ast.AST) -> bool:
    """Whether the statement assigns or adds one value to this target alone."""
    is_added = isinstance(statement, ast.AugAssign) and statement.target is target and isinstance(statement.op, ast.Add)
    is_assigned = getattr(statement, "targets", None) == [target]
    return (is_added or is_assigned) and not isinstance(statement.value, ast.Tuple)  # type: ignore[attr-defined]


def check(script: Script) -> None:
    script.vouch(*script.calls("pinned.set_trainable"))
    like = script.fact(facts.pins_training)
    if like:
        _pin_assignments(script, like)
    for call in script.calls("keras.layers.Bidirectional", "pinned.bidirectional", "keras.layers.TimeDistributed"):
        inner = script.program.assigned(call.args[0]) if call.args else None
        if _is_frozen(script, call) and not like:
            message = "In Keras 3 this leaves the inner layer trainable. Set the wrapper's trainable after making it."
            script.changed(changes.FROZEN_WRAPPERS, call, message)
        is_pinned = script.name(call).last == "TimeDistributed" and script.fact(facts.old_keras)
        if _is_frozen(script, inner) and not _is_frozen(script, call) and not is_pinned:
            message = "Wrapping a frozen layer made it trainable again. To keep that, take trainable= out."
            script.changed(changes.WRAPPING_UNFREEZES, call, message)


def _pin_assignments(script: Script, like: str) -> None:
    stores = (node for node in script.attributes("trainable", of={MODEL, LAYER}) if isinstance(node.ctx, ast.Store))
    for node in stores:
        statement = script.program.statement_of(node)
        if like != facts.STANDALONE and script.kinds.names(node.value) == {LAYER}:
            continue
        code, imports = script.reach(f"{PINNED}.set_trainable", node)
        setter = CallSetter(statement, f'{code}({{owner}}, {{value}}, like="{like}")')
        edits = [setter, *imports] if is_plain_store(statement, node) else []
        message = (
            "A model now hands its trainable on to its layers, if it changes. pinned.set_trainable keeps the old way."
        )
        change = changes.MODEL_TRAINABLE if like == facts.STANDALONE else changes.TRAINABLE_AFTER_COMPILE
        script.changed(change, node, message, *edits)


def _is_frozen(script: Script, call: ast.AST | None) -> bool:
    keywords = getattr(call, "keywords", ())
    return any(each.arg == "trainable" and script.program.constant(each.value) is not True for each in keywords)

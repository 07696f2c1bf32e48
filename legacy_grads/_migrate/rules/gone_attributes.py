"""Attributes that the objects of Keras 3 do not have."""

from __future__ import annotations

import ast

from ..edits import Replace
from ..findings import Rule
from ..kind_tables import ANY_KIND, MODEL, OPTIMIZER, OWN, RAW, SHAPE
from ..known import advice
from ..known.fates import LOST_ATTRIBUTES
from ..known.names import BACKEND
from ..script import Script
from .gone_names import is_guarded


def check(script: Script) -> None:
    for node in _read(script, "_keras_shape"):
        if not is_guarded(script, node) and node.attr not in script.own.stored_attributes:
            code, imports = script.reach(f"{BACKEND}.int_shape", node)
            message = "A tensor of Keras 3 has no _keras_shape. K.int_shape gives it."
            script.report(Rule.MOVED_NAME, node, message, Replace(node, f"{code}({{value}})"), *imports)
    for node in _read(script, "_value"):
        if isinstance(node.value, ast.Subscript) and SHAPE in script.kinds.names(node.value.value, 0):
            script.report(Rule.MOVED_NAME, node, "A dimension is a plain number in TF 2.", Replace(node, "{value}"))
    for node in _read(script, *frozenset().union(*LOST_ATTRIBUTES.values())):
        _check_lost(script, node)


def _read(script: Script, *names: str) -> list[ast.Attribute]:
    found = script.attributes(*sorted(names), of=ANY_KIND)
    return [node for node in found if isinstance(node.ctx, ast.Load) and node not in script.settled]


def _check_lost(script: Script, node: ast.Attribute) -> None:
    """Reports an attribute that is gone, if the object is surely of Keras. Elsewhere, `unverified` doubts it."""
    if node.attr in script.own.stored_attributes or node.attr in script.own.methods or is_guarded(script, node):
        return
    kinds = {kind if not depth else "" for kind, depth in script.kinds.of(node.value)} - {OWN, RAW}
    if not kinds or any(node.attr not in LOST_ATTRIBUTES.get(kind, ()) for kind in kinds):
        return
    if node.attr == "model" and kinds == {MODEL}:
        script.report(Rule.MOVED_NAME, node, "A Sequential is its own model.", Replace(node, "{value}"))
    elif OPTIMIZER not in kinds or not script.uses_in("pinned", "tf.train"):  # those have attributes of their own
        message = f"In Keras 3, this {' or '.join(sorted(kinds))} has no {node.attr}. {advice.for_attribute(node.attr)}"
        script.report(Rule.MOVED_NAME, node, message)

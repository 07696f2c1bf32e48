"""Shapes and dtypes, which are plain tuples and strings in Keras 3."""

from __future__ import annotations

import ast

from .. import facts
from ..edits import Replace
from ..findings import Rule
from ..kind_tables import ANY_KIND, SHAPE, TENSOR, WEIGHT
from ..script import Script


def check(script: Script) -> None:
    if not script.uses_framework:
        return
    for call in script.method_calls("as_list"):
        owner = call.func.value  # type: ignore[attr-defined]
        if isinstance(owner, ast.Call) and getattr(owner.func, "attr", "") == "get_shape":
            script.vouch(call)
        elif script.fact(facts.has_layers):
            script.report(
                Rule.MOVED_NAME,
                call,
                "A shape is a tuple in Keras 3.",
                Replace(call, "list({receiver})"),
                is_common=True,
            )
        else:
            script.vouch(call)
    for node in script.attributes("value", of=ANY_KIND):
        is_dimension = isinstance(node.value, ast.Subscript) and _is_shape(script, node.value.value)
        if is_dimension or SHAPE in script.kinds.names(node.value):
            script.report(Rule.MOVED_NAME, node, "A dimension is a plain number in TF 2.", Replace(node, "{value}"))
    for node in script.attributes("dtype", of={TENSOR, WEIGHT}, strict=True):
        parent = script.program.parents[node]
        if isinstance(parent, (ast.Attribute, ast.Compare)) and script.fact(facts.has_layers):
            script.doubt(parent, "In Keras 3 a dtype is a string. K.dtype(x) gives that everywhere.")


def _is_shape(script: Script, node: ast.AST) -> bool:
    return SHAPE in script.kinds.names(node) or getattr(node, "id", "").endswith("shape")

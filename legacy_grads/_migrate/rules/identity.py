"""In TF 1, `==` on tensors and weights told whether they were the same object. Now it compares their entries."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..kind_tables import DATA, LAZY, TENSOR, VARIABLE, WEIGHT
from ..script import Script
from ..syntax import index_of

_TENSORS, _WEIGHTS = {TENSOR, LAZY, WEIGHT, VARIABLE}, {WEIGHT}
_COMPARING = "== on tensors now compares entries, and a weight of Keras 3 cannot be a key. Use `is`, id() or K.equal."


def check(script: Script) -> None:
    if not script.uses_framework:
        return
    by_type, found = script.program.by_type, []

    def is_a(kinds: set[str], node: ast.AST | None, depth: int = 0) -> bool:
        names = set() if node is None else script.kinds.names(node, depth)
        return bool(names & kinds) and DATA not in names

    for node in by_type[ast.Compare]:
        operands = [node.left, *node.comparators]
        if (
            any(isinstance(op, (ast.Eq, ast.NotEq)) for op in node.ops)
            and any(is_a(_TENSORS, each) for each in operands)
        ) or (any(isinstance(op, (ast.In, ast.NotIn)) for op in node.ops) and is_a(_WEIGHTS, node.left)):
            found.append(node)
    found += [node for node in by_type[ast.Dict] if any(is_a(_WEIGHTS, key) for key in node.keys)]
    found += [node for node in by_type[ast.DictComp] if is_a(_WEIGHTS, node.key)]
    found += [node for node in by_type[ast.SetComp] if is_a(_WEIGHTS, node.elt)]
    found += [node for node in by_type[ast.Subscript] if is_a(_WEIGHTS, index_of(node))]
    for call in (each for each in by_type[ast.Call] if each.args):
        function, first = getattr(call.func, "id", None) or getattr(call.func, "attr", ""), call.args[0]
        zipped = first.args[0] if getattr(getattr(first, "func", None), "id", "") == "zip" and first.args else None
        is_keyed = (function == "set" and is_a(_WEIGHTS, first, 1)) or (
            function.endswith(("dict", "Dict")) and is_a(_WEIGHTS, zipped, 1)
        )
        if is_keyed or (function in ("index", "remove", "count") and is_a(_WEIGHTS, first)):
            found.append(call)
    change = changes.TENSOR_EQUALITY if script.fact(facts.is_eager) else changes.GRAPH_TENSOR_EQUALITY
    for node in found:
        script.changed(change, node, _COMPARING)

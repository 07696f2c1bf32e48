"""In TF 1 a weight was true, as any object is. So `if self.bias:` asked whether there was one."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from ... import _changes as changes
from .. import facts
from ..edits import Replace
from ..findings import Severity
from ..kind_tables import WEIGHT
from ..script import Script

_MESSAGE = "A weight was always true. Now its values count, and one with several raises."


def check(script: Script) -> None:
    if not script.uses_framework or script.fact(facts.is_eager):
        return
    by_type = script.program.by_type
    tests = [node.test for kind in (ast.If, ast.IfExp, ast.While, ast.Assert) for node in by_type[kind]]
    tests += [test for loop in by_type[ast.comprehension] for test in loop.ifs]
    for node in (each for test in tests for each in _conditions_in(test)):
        values = list(_values_of(script, node))
        if any(WEIGHT in script.kinds.names(each, 0) for each in (node, *values)):
            is_optional = values and all(_is_none(x) or script.kinds.names(x, 0) == {WEIGHT} for x in values)
            template = "{self} is not None" if is_optional else '(hasattr({self}, "shape") or {self})'
            edit = Replace(node, template)
            script.changed(changes.TENSOR_EQUALITY, node, _MESSAGE, edit, severity=Severity.CRASHES)


def _conditions_in(test: Any) -> Iterator[ast.expr]:
    if isinstance(test, ast.BoolOp):
        if getattr(getattr(test.values[0], "func", None), "id", "") != "hasattr" or isinstance(test.op, ast.And):
            yield from (each for value in test.values for each in _conditions_in(value))
    elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _conditions_in(test.operand)
    elif isinstance(test, (ast.Name, ast.Attribute)):
        yield test


def _values_of(script: Script, node: ast.expr) -> Iterator[ast.expr]:
    """What this file assigns to an attribute of that name."""
    for statement in script.program.by_type[ast.Assign] if isinstance(node, ast.Attribute) else ():
        if any(getattr(target, "attr", None) == node.attr for target in statement.targets):  # type: ignore[attr-defined]
            value = statement.value
            yield from (value.body, value.orelse) if isinstance(value, ast.IfExp) else (value,)


def _is_none(node: ast.expr) -> bool:
    return getattr(node, "value", ...) is None

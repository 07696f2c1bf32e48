"""Operators on weights. In a graph they made an expression; in eager mode they give a value at once."""

from __future__ import annotations

import ast

from .. import facts
from ..edits import Replace
from ..findings import Rule
from ..kind_tables import WEIGHT
from ..known.names import BACKEND
from ..script import Script

_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Subscript, ast.AugAssign)


def check(script: Script) -> None:
    if not script.fact(facts.builds_expressions):
        return
    program = script.program
    for operation in (node for kind in _OPERATIONS for node in program.by_type[kind]):
        operands = [each for each in ast.iter_child_nodes(operation) if isinstance(each, ast.expr)]
        for weight in operands[:1] if isinstance(operation, ast.Subscript) else operands:
            kinds = script.kinds.names(weight, 0)
            if (
                WEIGHT not in kinds
                or script.is_run_by_keras(operation)
                or isinstance(getattr(operation, "op", 0), ast.Not)
            ):
                continue
            # The backend follows one operator, and any that meets a symbolic tensor.
            is_followed = script.name(program.parents[operation]).is_in("K") or any(map(script.is_tensor, operands))
            if not is_followed:
                code, imports = script.reach(f"{BACKEND}.identity", weight)
                is_sure = script.kinds.names(weight) == {WEIGHT} and isinstance(
                    getattr(weight, "ctx", ast.Load()), ast.Load
                )
                edits = [Replace(weight, f"{code}({{self}})"), *imports] if is_sure else []
                message = (
                    "If this is a weight, eager mode computes with it once and for all. K.identity(weight) does not."
                )
                script.report(Rule.WEIGHT_ARITHMETIC, weight, message, *edits)
    for call in program.by_type[ast.Call]:
        if getattr(call.func, "id", "") in ("sum", "abs") and call.args and WEIGHT in script.kinds.names(call.args[0]):
            script.report(
                Rule.WEIGHT_ARITHMETIC, call, "Eager mode computes this once and for all. Use functions of K."
            )

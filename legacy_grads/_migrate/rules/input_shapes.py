"""A layer of Keras 3 takes no batch size. A Sequential gets it from an Input before its first layer."""

from __future__ import annotations

import ast

from ..edits import Edit, EditCall, InputBefore
from ..findings import Rule
from ..script import Script


def check(script: Script) -> None:
    for call in filter(None, map(script.call_of, script.uses_in("keras.layers"))):
        given = [each.arg for each in call.keywords if each.arg in ("batch_input_shape", "batch_size", "input_shape")]
        if script.name(call).last in ("Input", "InputLayer"):
            if "batch_input_shape" in given:
                edit = EditCall(call, keywords={"batch_input_shape": "batch_shape"})
                script.report(Rule.MOVED_NAME, call, "batch_input_shape is now batch_shape.", edit)
            elif {"shape", "batch_shape"} <= {keyword.arg for keyword in call.keywords}:
                message = "Input takes only one of shape and batch_shape, and batch_shape was the one that counted."
                is_given = all(
                    script.program.constant(x.value) is not None for x in call.keywords if x.arg == "batch_shape"
                )
                script.report(
                    Rule.MOVED_NAME, call, message, EditCall(call, dropped=["shape" if is_given else "batch_shape"])
                )
        elif set(given) - {"input_shape"}:
            message = "A layer takes no batch size now. Start the Sequential with Input(batch_shape=...)."
            was_settled = call in script.settled
            script.report(Rule.MOVED_NAME, call, message, *_edits(script, call, given))
            if not was_settled:
                script.settled -= {call, call.func}


def _edits(script: Script, call: ast.Call, given: list[str]) -> list[Edit]:
    is_first = _is_first(script, call)
    if is_first is None:
        return []
    if not is_first or given == ["batch_size"]:  # it was ignored
        return [EditCall(call, dropped=given)]
    code, imports = script.reach(script.name(call).home.partition(".layers")[0] + ".layers.Input", call)
    if "batch_input_shape" not in given:
        return [InputBefore(call, f"{code}(batch_shape=({{batch_size}}, *{{input_shape}}))"), *imports]
    others = EditCall(call, dropped=["batch_size", "input_shape"])
    return [InputBefore(call, f"{code}(batch_shape={{batch_input_shape}})"), others, *imports]


def _is_first(script: Script, layer: ast.Call) -> bool | None:
    """Whether it starts a Sequential. None if that cannot be told."""
    program, parent = script.program, script.program.parents[layer]
    outer = program.parents[parent]
    if script.call_of(layer) or (isinstance(parent, ast.Call) and script.name(parent).is_in("keras.layers")):
        return False  # it is called on a tensor, or wrapped
    if isinstance(parent, ast.List) and script.name(outer).path == "keras.models.Sequential":
        return parent.elts[0] is layer
    if getattr(getattr(parent, "func", None), "attr", "") != "add" or not isinstance(outer, ast.Expr):
        return None
    model = ast.dump(parent.func.value)  # type: ignore[attr-defined]
    for statement in _statements_before(script, outer):
        if statement is None:
            return None
        value = getattr(statement, "value", None)
        if isinstance(statement, ast.Expr) and _adds_to(value, model):
            return False
        if any(ast.dump(each).replace("Store()", "Load()") == model for each in getattr(statement, "targets", ())):
            is_new = isinstance(value, ast.Call) and script.name(value).path == "keras.models.Sequential"
            return not value.args if is_new else None  # type: ignore[union-attr]
        if any(_adds_to(node, model) for node in ast.walk(statement)):
            return None
    return None


def _adds_to(node: ast.AST | None, model: str) -> bool:
    method = getattr(node, "func", None)
    return isinstance(method, ast.Attribute) and method.attr == "add" and ast.dump(method.value) == model


def _statements_before(script: Script, statement: ast.AST) -> list[ast.stmt | None]:
    """Those that have surely run, the nearest first. A loop may have run before, so None stands for its start."""
    found: list[ast.stmt | None] = []
    for parent in script.program.ancestors(statement):
        for block in (getattr(parent, name, []) for name in ("body", "orelse", "finalbody")):
            if isinstance(block, list) and statement in block:
                found += block[: block.index(statement)][::-1]
        if isinstance(parent, (ast.FunctionDef, ast.Module)):
            break
        if isinstance(parent, (ast.For, ast.While)):
            found.append(None)
        statement = parent
    return found

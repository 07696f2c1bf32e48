"""A graph ran a layer's or a loss's Python once, when it was built. Keras 3 runs it later, and more than once."""

from __future__ import annotations

import ast
from typing import Iterator

from .. import facts
from ..kind_tables import DATA, OWN
from ..program import COMPREHENSIONS, FUNCTIONS
from ..script import Age, Script, up_to

_SETTING_UP = ("__init__", "build")
_MUTATING = ("append", "extend", "insert", "pop", "update", "add", "remove", "fill")
_DRAWING = ("rand", "randn", "uniform", "normal", "randint", "choice", "permutation", "binomial")


def check(script: Script) -> None:
    if script.fact(facts.is_eager) or not script.uses_framework:
        return
    ages = up_to(Age.TF_215)
    for function in _run_later(script):
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and _changes(script, function, node):
                message = f"{node.id} changes after this is built. A graph kept the value that it had; Keras 3 takes the latest."
                script.changed(ages, node, f"{message} Bind it, as in `{node.id}={node.id}`.")
            elif isinstance(node, ast.Attribute) and _is_state(script, node):
                script.changed(
                    ages, node, f"A graph read or set {node.attr} once, when it was built. Keras 3 does so later."
                )
            elif isinstance(node, ast.Call) and _has_an_effect(script, function, node):
                script.changed(
                    ages, node, "A graph ran this once, when it was built. Keras 3 runs it later, and again."
                )


def _run_later(script: Script) -> list[ast.AST]:
    """The functions that Keras or TensorFlow is given, and those that they call."""
    program, found = script.program, dict.fromkeys(script.kinds.tensor_functions)
    given = []
    for call in program.by_type[ast.Call]:
        name = script.name(call)
        is_for_keras = name.is_framework and not name.is_in("keras.callbacks", "lg")
        if is_for_keras or getattr(call.func, "attr", "") in ("compile", "add_weight"):
            given += [program.assigned(each) for each in (*call.args, *(k.value for k in call.keywords))]
    pending = [*found, *(function for each in given for function in _functions_in(script, each))]
    seen = set()
    while pending:
        function = pending.pop()
        if function not in seen:
            seen.add(function)
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            pending += [callee for call in calls for callee in script.kinds.callees(call)]
    return [each for each in seen if not any(outer in seen for outer in program.ancestors(each))]


def _functions_in(script: Script, node: ast.AST) -> Iterator[ast.AST]:
    """Those that a value may be or hold. For a call of the script's own function, those defined inside that."""
    if isinstance(node, ast.Lambda):
        yield node
    elif isinstance(node, ast.Name):
        yield from (each for each in script.program.bindings_of(node)[:20] if isinstance(each, ast.FunctionDef))
    elif isinstance(node, ast.Attribute):
        yield from script.kinds.methods.get(node.attr, ())
    elif isinstance(node, ast.Call) and script.name(node).path == "functools.partial":
        yield from _functions_in(script, node.args[0])
    elif isinstance(node, ast.Call) and script.kinds.names(node) <= {DATA}:
        for factory in script.kinds.callees(node):
            yield from (each for each in ast.walk(factory) if isinstance(each, FUNCTIONS) and each is not factory)
    for part in node.values if isinstance(node, ast.Dict) else getattr(node, "elts", ()):
        yield from _functions_in(script, script.program.assigned(part))


def _is_outer(script: Script, function: ast.AST, node: ast.Name) -> bool:
    holder = script.program.scopes[node].holder_of(node.id)
    return holder is not None and function not in (holder.node, *script.program.ancestors(holder.node))


def _changes(script: Script, function: ast.AST, node: ast.Name) -> bool:
    program = script.program
    if not _is_outer(script, function, node) or program.name(node):
        return False
    if node in script.fact(_in_defaults):
        return False
    stores = [each for each in program.bindings_of(node) if isinstance(each, ast.Name)]
    if not stores:
        return False
    start = getattr(function, "lineno", 0)
    loops = {each for each in program.ancestors(function) if isinstance(each, (ast.For, ast.While, *COMPREHENSIONS))}

    def comes_again(store: ast.Name) -> bool:
        around = list(program.ancestors(store))
        is_later = store.lineno >= start or program.scopes[store].holder_of(store.id) is not program.scopes[store]
        is_repeated = any(isinstance(each, (ast.For, ast.While)) for each in around) and store.lineno >= start
        return bool(loops.intersection(around)) or is_repeated or (is_later and len(program.bindings_of(node)) > 1)

    return any(map(comes_again, stores)) or script.fact(_last_changes).get(node.id, 0) > start


def _in_defaults(script: Script) -> set[ast.AST]:
    """A default is computed where its function is defined."""
    defaults = (each for arguments in script.program.by_type[ast.arguments] for each in arguments.defaults)
    return {node for each in defaults for node in ast.walk(each)}


def _last_changes(script: Script) -> dict[str, int]:
    """For each name of a list, dict or array: the last line that changes it in place."""
    changed = [node for node in script.program.by_type[ast.Subscript] if isinstance(node.ctx, ast.Store)]
    changed += [node for node in script.program.by_type[ast.Attribute] if node.attr in _MUTATING and node.attr != "add"]
    names = sorted((node.lineno, node.value.id) for node in changed if isinstance(node.value, ast.Name))
    return {name: line for line, name in names}


def _is_state(script: Script, node: ast.Attribute) -> bool:
    """An attribute of the script's own that a layer sets for others to read, or reads while others set it."""
    if not script.kinds.names(node.value, 0) & {OWN, DATA}:
        return False
    here = script.program.function_around(node)
    others = [
        each for each in script.fact(_attributes).get(node.attr, ()) if script.program.function_around(each) is not here
    ]
    if isinstance(node.ctx, ast.Store):
        return any(isinstance(each.ctx, ast.Load) and not script.is_run_by_keras(each) for each in others)
    stores = [each for each in others if isinstance(each.ctx, ast.Store) and not script.is_run_by_keras(each)]
    return len(stores) > 1 - (OWN not in script.kinds.names(node.value, 0)) and any(
        getattr(script.program.function_around(each), "name", "") not in _SETTING_UP for each in stores
    )


def _attributes(script: Script) -> dict[str, list[ast.Attribute]]:
    found: dict[str, list[ast.Attribute]] = {}
    for node in script.program.by_type[ast.Attribute]:
        if node.attr in script.kinds.stored_attributes:
            found.setdefault(node.attr, []).append(node)
    return found


def _has_an_effect(script: Script, function: ast.AST, call: ast.Call) -> bool:
    name, method = script.name(call), getattr(call.func, "attr", "")
    if name.is_in("numpy.random", "random") or (method in _DRAWING and not name.path):
        return True
    if name.path in ("K.get_value", "K.eval", "K.set_value"):
        return True
    owner = getattr(call.func, "value", None)
    is_shared = isinstance(owner, ast.Attribute) or (isinstance(owner, ast.Name) and _is_outer(script, function, owner))
    return method in _MUTATING and not name.path and is_shared

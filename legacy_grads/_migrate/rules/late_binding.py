"""A graph ran a layer's or a loss's Python once, when it was built. Keras 3 runs it later, and more than once."""

from __future__ import annotations

import ast
import collections
from typing import Counter, Iterator

from ... import _changes as changes
from .. import facts
from ..kind_tables import DATA, OWN
from ..program import Program
from ..script import Script
from ..syntax import FUNCTIONS

_SETTING_UP = ("__init__", "build")
_MUTATING = ("append", "extend", "insert", "pop", "update", "add", "remove", "fill")
_DRAWING = ("rand", "randn", "uniform", "normal", "randint", "choice", "permutation", "binomial")


def check(script: Script) -> None:
    has_functions = script.program.by_type[ast.FunctionDef] or script.program.by_type[ast.Lambda]
    if not has_functions or script.fact(facts.is_eager) or not script.uses_framework:
        return
    for function in script.whole.fact(_run_later).get(script.program, ()):
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and _changes(script, function, node):
                message = f"{node.id} changes after this is built. A graph kept its value; Keras 3 takes the latest."
                script.changed(changes.LATE_BINDING, node, f"{message} Bind it, as in `{node.id}={node.id}`.")
            elif isinstance(node, ast.Attribute) and not script.name(node).path and _is_state(script, node):
                script.changed(
                    changes.LATE_BINDING,
                    node,
                    f"A graph read or set {node.attr} once, when it was built. Keras 3 does so later.",
                )
            elif isinstance(node, ast.Call) and _has_an_effect(script, function, node):
                script.changed(
                    changes.LATE_BINDING,
                    node,
                    "A graph ran this once, when it was built. Keras 3 runs it later, and again.",
                )


def _run_later(script: Script) -> dict[Program, list[ast.AST]]:
    """By their files, the functions that Keras or TensorFlow is given, and those that they call."""
    program, pending = script.program, list(script.own.tensor_functions)
    for given in script.in_each_file(_given_to_keras):
        pending += script.own.methods.get(given.attr, ()) if isinstance(given, ast.Attribute) else [given]
    seen = set()
    while pending:
        function = pending.pop()
        if function not in seen:
            seen.add(function)
            pending += script.own.called_within(function)
    by_file = collections.defaultdict(list)
    for function in seen:
        if seen.isdisjoint(program.ancestors(function)):
            by_file[program.file_of(function)].append(function)
    return by_file


def _given_to_keras(script: Script, file: Program) -> list[ast.AST]:
    found: list[ast.AST] = []
    for call in file.by_type[ast.Call]:
        name = script.name(call)
        is_for_keras = name.is_framework and not name.is_in("keras.callbacks", "lg")
        if is_for_keras or getattr(call.func, "attr", "") in ("compile", "add_weight"):
            for value in (*call.args, *(keyword.value for keyword in call.keywords)):
                found += _functions_in(script, file.assigned(value))
    return found


def _functions_in(script: Script, node: ast.AST) -> Iterator[ast.AST]:
    """Those that a value may be or hold, and each attribute that may be a method.

    For a call of the script's own function, they are those defined inside that.
    """
    if isinstance(node, (ast.Lambda, ast.Attribute)):
        yield node
    elif isinstance(node, ast.Name):
        yield from (each for each in script.program.bindings_of(node)[:20] if isinstance(each, ast.FunctionDef))
    elif isinstance(node, ast.Call) and script.name(node).path == "functools.partial":
        yield from _functions_in(script, node.args[0])
    elif isinstance(node, ast.Call) and script.kinds.names(node) <= {DATA}:
        for factory in script.own.callees(node):
            yield from (each for each in ast.walk(factory) if isinstance(each, FUNCTIONS) and each is not factory)
    for part in node.values if isinstance(node, ast.Dict) else getattr(node, "elts", ()):
        yield from _functions_in(script, script.program.assigned(part))


def _is_outer(script: Script, function: ast.AST, node: ast.Name) -> bool:
    holder = script.program.scopes[node].holder_of(node.id)
    return holder is not None and function not in (holder.node, *script.program.ancestors(holder.node))


def _changes(script: Script, function: ast.AST, node: ast.Name) -> bool:
    program = script.program
    if program.name(node) or not _is_outer(script, function, node) or node in script.fact(_in_defaults):
        return False
    if program.place_of(node) in script.whole.fact(_changed_by_other_files):
        return True
    start, loops, bindings = getattr(function, "lineno", 0), program.loops_around(function), program.bindings_of(node)

    def comes_again(store: ast.Name) -> bool:
        is_later = store.lineno >= start or program.scopes[store].holder_of(store.id) is not program.scopes[store]
        around = program.loops_around(store)
        return (is_later and (len(bindings) > 1 or bool(around))) or any(each in loops for each in around)

    stores = (binding for binding in reversed(bindings) if isinstance(binding, ast.Name))
    return any(map(comes_again, stores)) or script.fact(_last_changes).get(node.id, 0) > start


def _changed_by_other_files(script: Script) -> set[object]:
    """As by `config.beta = 1`, or by `weights[0] = 1` on a list that is imported."""
    program = script.program
    changed = [node for node in program.by_type[ast.Subscript] if isinstance(node.ctx, ast.Store)]
    changed += [node for node in program.by_type[ast.Attribute] if node.attr in _MUTATING and node.attr != "add"]
    origins = (*program.exports.set_from_outside(), *(program.exports.origin(program, x.value) for x in changed))
    return {each for each in origins if each is not None}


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
    is_own = OWN in script.kinds.names(node.value, 0)
    if isinstance(node.ctx, ast.Store):
        return node.attr in script.whole.fact(_read_outside)
    # An option of argparse is set once without a store, so any store changes it.
    return script.whole.fact(_stores_outside)[node.attr] > is_own and node.attr in script.whole.fact(_set_after_setup)


def _outside(script: Script) -> list[ast.Attribute]:
    own = (node for node in script.program.by_type[ast.Attribute] if node.attr in script.own.stored_attributes)
    return [node for node in own if not script.is_run_by_keras(node)]


def _read_outside(script: Script) -> set[str]:
    return {node.attr for node in script.fact(_outside) if isinstance(node.ctx, ast.Load)}


def _stores_outside(script: Script) -> Counter[str]:
    return Counter(node.attr for node in script.fact(_outside) if isinstance(node.ctx, ast.Store))


def _set_after_setup(script: Script) -> set[str]:
    stores = (node for node in script.fact(_outside) if isinstance(node.ctx, ast.Store))
    return {x.attr for x in stores if getattr(script.program.function_around(x), "name", "") not in _SETTING_UP}


def _has_an_effect(script: Script, function: ast.AST, call: ast.Call) -> bool:
    name, method = script.name(call), getattr(call.func, "attr", "")
    if name.is_in("numpy.random", "random") or (method in _DRAWING and not name.path):
        return True
    if name.path in ("K.get_value", "K.eval", "K.set_value"):
        return True
    owner = getattr(call.func, "value", None)
    is_shared = isinstance(owner, ast.Attribute) or (isinstance(owner, ast.Name) and _is_outer(script, function, owner))
    return method in _MUTATING and not name.path and is_shared

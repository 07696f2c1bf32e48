"""Star imports: the names that Keras 3 no longer passes on, and those that cannot be seen."""

from __future__ import annotations

import ast

from ..edits import AddImport
from ..findings import Rule
from ..kind_tables import DATA, made_by, one
from ..known.names import name_of
from ..known.stars import BUILTINS, by_the_way, is_a_module_by_the_way, is_known_in
from ..script import Script

_SHORT_NAMES, _MODULES = ("K", "keras", "tf"), ("keras.layers", "keras.models", "keras.optimizers")
_WITHOUT_KERAS = (
    "builtins",
    "collections",
    "functools",
    "itertools",
    "operator",
    "pylab",
    "string",
    "tkinter",
    "typing",
)


def check(script: Script) -> None:
    program = script.program
    if script.whole is not script:
        _check_passed_on(script)
    if not program.stars:
        return
    modules = program.exports.outer_stars(program)
    unbound: dict[str, ast.Name] = {}
    for node in program.by_type[ast.Name]:
        if not program.bindings_of(node) and program.exports.origin(program, node) is None:
            unbound.setdefault(node.id, node)
    for local, node in unbound.items():
        module = None if local == "K" else by_the_way(modules, local)  # `imports` gives the backend its new import
        if module is not None and script.name(node).spelled == module:
            was_settled = node in script.settled
            message = f"{local} came with a star import of Keras, which no longer gives it. Import it."
            script.report(Rule.MOVED_NAME, node, message, AddImport(_import_of(module, local)), is_common=True)
            script.settled.difference_update([] if was_settled else [node])
    unseen = [name for name, node in unbound.items() if name not in BUILTINS and not script.name(node).path]
    unseen = [name for name in unseen if not name.startswith("_")]
    telling = [name for name in unseen if name in _SHORT_NAMES or any(is_known_in(x, name) for x in _MODULES)]
    if not telling and not (unseen and script.uses_framework):
        return
    for star in program.stars:
        if not program.exports.source_of(program, star) and _may_give_keras(star.name.spelled):
            message = (
                f"{star.name.spelled.lstrip('.') or 'The package'} was not found or cannot be read, which hides what "
                f"{(telling or unseen)[0]} is. Add its file to the paths, or import each name from where it is made."
            )
            script.report(Rule.UNREADABLE if telling else Rule.UNVERIFIED, star.statement, message)


def _check_passed_on(script: Script) -> None:
    """As in `from common import np`, where common has it only by a star."""
    program, exports = script.program, script.program.exports
    taken: list[tuple[ast.AST, object]] = [(x.statement, exports.of_import(program, x)) for x in program.imports]
    taken += [(node, exports.origin(program, node)) for node in program.by_type[ast.Attribute]]
    for node, origin in taken:
        if isinstance(origin, str) and is_a_module_by_the_way(origin):
            message = f"This is {origin}, from a star import of Keras, which no longer gives it. Import it directly."
            script.report(Rule.MOVED_NAME, node, message, is_common=True)


def _import_of(module: str, local: str) -> str:
    outer, _, last = module.rpartition(".")
    return f"{f'from {outer} ' if outer else ''}import {last}{'' if last == local else f' as {local}'}"


def _may_give_keras(module: str) -> bool:
    name = name_of(module)
    return not name.is_framework and not name.is_in(*_WITHOUT_KERAS) and made_by(name) != one(DATA)

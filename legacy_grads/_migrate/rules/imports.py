"""Names that the newest stack keeps elsewhere, and the backend."""

from __future__ import annotations

import ast

from ... import _changes as changes
from ..edits import Edit, EditCall, Reimport, Remove, Replace
from ..findings import Rule, Severity
from ..known import fates
from ..known.names import MODULES, Name, is_there, name_of
from ..script import Script
from ..syntax import ImportedName, root_of
from . import backend, raw_graph


def check(script: Script) -> None:
    taken = rewritten_by_others(script) | crashing(script)
    for imported in script.program.imports:
        _check_import(script, imported)
    for node, name in script.references:
        if name.home != name.spelled and node not in taken and _can_move(script, name) and _must_move(script, node):
            code, imports = script.reach(name.home, node)
            was_settled = node in script.settled
            _report(script, node, name, name.home, Replace(node, code), *imports)
            if not was_settled:
                script.settled.discard(node)


def rewritten_by_others(script: Script) -> set[ast.AST]:
    """The names that this pass replaces or takes out."""
    found: set[ast.AST] = set()
    for edit in (edit for finding in script.findings for edit in finding.edits):
        if isinstance(edit, Replace):
            found.add(edit.node)
        elif isinstance(edit, EditCall) and edit.function:
            found.update([edit.node.func] if edit.first else ast.walk(edit.node.func))
        elif isinstance(edit, Remove):
            found.update(ast.walk(edit.statement))
    return found


def crashing(script: Script) -> set[ast.AST]:
    """The names of TensorFlow that a rule has left to a person. A move would not make them run."""
    nodes = (finding.node for finding in script.findings if finding.severity is Severity.CRASHES and not finding.edits)
    return {node.func if isinstance(node, ast.Call) else node for node in nodes if script.name(node).is_in("tf")}


def _must_move(script: Script, node: ast.expr) -> bool:
    """Where the import itself moves, the next pass looks at its uses."""
    base = root_of(node)
    root = script.name(base)
    if script.program.bindings_of(base):
        stays = root.home == root.spelled or not _can_move(script, root)
        return base is not node and stays and root.spelled not in script.fact(_modules_with_dropped_names)
    star = name_of(root.spelled.rpartition(".")[0])
    moves_along = star.spelled in script.fact(_modules_with_dropped_names) or root.home == f"{star.home}.{base.id}"
    return base is not node or not moves_along or not _can_move(script, star)


def _modules_with_dropped_names(script: Script) -> set[str]:
    """Those of keras.preprocessing that are imported, and used for something that only tf.keras still has."""
    dropped = (name for _, name in script.references if name.flavour == "keras" and name.home.startswith("tensorflow"))
    modules = {".".join(name.spelled.split(".")[:3]) for name in dropped if name.is_in("keras.preprocessing")}
    imported = {each.name.spelled for each in script.program.imports if each.bound == each.name.spelled}
    return modules & imported


def _can_move(script: Script, name: Name) -> bool:
    if raw_graph.applies(script) and name.flavour != "keras":
        return False  # that rule moves TensorFlow's names
    if name.is_in("K"):
        return not script.fact(backend.differing_uses) and (name.path == "K" or name.last in backend.FUNCTIONS)
    if name.is_in("tf") and fates.nearest(name.spelled, fates.TF_2_GONE):
        return is_there(name) and script.surely_has(changes.FUNCTION_ARGUMENTS)
    return is_there(name) or name.path in MODULES


def _report(script: Script, node: ast.AST, name: Name, home: str, *edits: Edit) -> None:
    if name.is_in("K"):
        message = "Keras 3 has lost most of the backend. legacy_grads.backend has it, in eager mode too."
        is_common = name.spelled.startswith(("keras.backend", "tensorflow.keras.backend", "tf_keras"))
        script.report(Rule.BACKEND_IMPORT, node, message, *edits, is_common=is_common)
    else:
        message = f"{name.spelled} is now {home}."
        script.report(Rule.MOVED_NAME, node, message, *edits, is_common=name.spelled.startswith("tf_keras"))


def _check_import(script: Script, imported: ImportedName) -> None:
    name, statement = imported.name, imported.statement
    if not name.is_framework or (raw_graph.applies(script) and name.flavour != "keras"):
        return
    is_dropped = name.spelled in script.fact(_modules_with_dropped_names)
    home = f"tensorflow.{name.spelled}" if is_dropped else name.home
    if home != name.spelled and _can_move(script, name):
        _report(script, statement, name, home, Reimport(statement, imported.position, home))
    elif name.is_in("K") and home != name.spelled and name.last in (*backend.FUNCTIONS, "K"):
        _report(script, statement, name, home)

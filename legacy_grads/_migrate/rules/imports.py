"""Names that Keras 3 keeps elsewhere, and the backend."""

from __future__ import annotations

import ast

from ..._values.old_losses import OLD_LOSSES
from ..edits import Edit, EditCall, Reimport, Replace
from ..findings import Rule
from ..known.names import MODULES, Name
from ..known.signatures import KERAS
from ..known.tf_functions import SAME
from ..program import ImportedName
from ..script import Script
from . import backend

_ALSO_THERE = {
    f"keras.{name}" for name in ("layers.Layer", "callbacks.Callback", "models.load_model", "layers.InputSpec")
}
_LOST_LOSSES = ("cosine", "cosine_proximity", "logcosh", "kullback_leibler_divergence", "kld", "KLD")


def check(script: Script) -> None:
    replaced = {edit.node for finding in script.findings for edit in finding.edits if isinstance(edit, Replace)}
    replaced |= {
        edit.node.func
        for finding in script.findings
        for edit in finding.edits
        if isinstance(edit, EditCall) and edit.function
    }
    for imported in script.program.imports:
        _check_import(script, imported)
    for node, name in script.references:
        base = node
        while isinstance(base, ast.Attribute):
            base = base.value
        root = script.name(base)
        is_unbound = not script.program.bindings_of(base)
        # Where the import itself moves, the next pass looks at its uses.
        has_moved = name.home != name.spelled and (root.home == root.spelled or is_unbound) and base is not node
        if has_moved and node not in replaced and _can_move(script, name):
            code, imports = script.reach(name.home, node)
            was_settled = node in script.settled
            _report(script, node, name, Replace(node, code), *imports)
            if not was_settled:
                script.settled.discard(node)


def _can_move(script: Script, name: Name) -> bool:
    if name.is_in("K"):
        return not script.fact(backend.differing_uses) and (name.path == "K" or name.last in backend.FUNCTIONS)
    is_loss = name.is_in("keras.losses") and name.last in OLD_LOSSES and name.last not in _LOST_LOSSES
    return is_loss or any(name.path in known for known in (KERAS, MODULES, _ALSO_THERE, SAME))


def _report(script: Script, node: ast.AST, name: Name, *edits: Edit) -> None:
    if name.is_in("K"):
        message = "Keras 3 has lost most of the backend. legacy_grads.backend has it, in eager mode too."
        is_common = name.spelled.startswith(("keras.backend", "tensorflow.keras.backend", "tf_keras"))
        script.report(Rule.BACKEND_IMPORT, node, message, *edits, is_common=is_common)
    else:
        message = f"{name.spelled} is now {name.home}."
        script.report(Rule.MOVED_NAME, node, message, *edits, is_common=name.spelled.startswith("tf_keras"))


def _check_import(script: Script, imported: ImportedName) -> None:
    name, statement = imported.name, imported.statement
    if not name.is_framework or name.path.startswith("tf.python.framework.ops"):
        return
    is_used = imported.local in script.fact(_names)
    if name.home != name.spelled and _can_move(script, name):
        _report(script, statement, name, Reimport(statement, imported.position, name.home))
    elif name.is_in("K") and name.home != name.spelled:
        _report(script, statement, name)
    elif not is_used and (name.path == "keras.layers._Merge" or name.last in _LOST_LOSSES):
        script.report(Rule.MOVED_NAME, statement, f"{name.last} is gone.", Reimport(statement, imported.position, None))
    elif not is_used and not _can_move(script, name) and not name.is_in("lg", "pinned", "keras.ops"):
        script.doubt(statement, f"No test shows that {name.spelled} can still be imported.")


def _names(script: Script) -> set[str]:
    return {node.id for node in script.program.by_type[ast.Name]}

"""Names and arguments that the newest stack does not have, and imports that would fail for nothing."""

from __future__ import annotations

import ast
import collections

from ..edits import AddImport, Edit, Reimport, Remove
from ..exports import BoundName
from ..findings import Rule, Severity
from ..known import advice, fates
from ..known.names import Name, is_gone, is_there
from ..script import Script
from ..syntax import ImportedName, root_of
from . import backend, raw_graph
from .imports import rewritten_by_others

_ESTIMATORS = ("tf.estimator", "tf.contrib.learn", "tf.contrib.estimator", "keras.estimator", "tensorflow_estimator")
_STILL_THERE = tuple(f"tf.python.{x}" for x in ("framework.ops", "layers", "ops.rnn_cell", "ops.rnn_cell_impl"))
_CATCHING = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}


def check(script: Script) -> None:
    rewritten = rewritten_by_others(script)
    reported = {getattr(each.node, "func", each.node) for each in script.findings if each.severity is Severity.CRASHES}
    mentioned = {getattr(each.node, "func", each.node) for each in script.findings if each.edits}
    for node, name in script.references:
        if node in rewritten or node in reported or _is_on_keras_2(script, name):
            continue
        if _has_no_home(name):
            _check_use(script, node, name, rewritten)
        elif node not in mentioned:
            _check_arguments(script, node, name)
    moving = set(_reimports(script))
    for imported in script.program.imports:
        if (imported.statement, imported.position) not in moving and not _is_on_keras_2(script, imported.name):
            _check_import(script, imported, rewritten)


def _reimports(script: Script) -> list[tuple[ast.stmt, int]]:
    edits = (edit for finding in script.findings for edit in finding.edits)
    return [(edit.statement, edit.position) for edit in edits if isinstance(edit, Reimport)]


def _is_on_keras_2(script: Script, name: Name) -> bool:
    return name.flavour == "tf.keras" and not name.is_in(*raw_graph.ONLY_DATA) and raw_graph.applies(script)


def _has_no_home(name: Name) -> bool:
    return is_gone(name) or name.is_in("tensorflow_estimator")


def _report(script: Script, node: ast.AST, name: Name, *edits: Edit) -> None:
    rule = (
        Rule.ESTIMATOR if name.is_in(*_ESTIMATORS) else Rule.TF_LAYERS if name.is_in("tf.contrib") else Rule.MOVED_NAME
    )
    shown = name.path if name.is_in("tf") else name.spelled
    message = f"{shown} is gone, and nothing here uses it." if edits else f"{shown} is gone. {advice.for_name(name)}"
    # TensorFlow still ships an old copy of Keras under this path.
    may_run = name.spelled.startswith("tensorflow.python.keras") or is_guarded(script, node)
    script.report(rule, node, message, *edits, severity=Severity.UNKNOWN if may_run else Severity.CRASHES)


def is_guarded(script: Script, node: ast.AST) -> bool:
    """Whether it is one of the script's ways to cope with several versions."""
    program, child = script.program, node
    for parent in program.ancestors(node):
        if isinstance(parent, ast.Try) and child not in (*parent.orelse, *parent.finalbody):
            caught = [{getattr(x, "id", "") for x in ast.walk(each.type)} for each in parent.handlers if each.type]
            if len(caught) < len(parent.handlers) or any(each & _CATCHING for each in caught):
                return True
        if isinstance(parent, (ast.If, ast.IfExp)) and child is not parent.test:
            words = {getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(parent.test)}
            if words & {"hasattr", "__version__", "VERSION", "TYPE_CHECKING"}:
                return True
        child = parent
    return False


def _check_use(script: Script, node: ast.expr, name: Name, rewritten: set[ast.AST]) -> None:
    root, statement = root_of(node), script.program.parents[node]
    is_from_a_star = not script.program.bindings_of(root)
    if is_from_a_star and not fates.nearest(name.path, fates.KERAS_GONE):
        return  # it may come from anywhere
    elif script.program.is_alias_definition(node, name) and isinstance(statement, ast.Assign):
        uses = [each for target in statement.targets for each in script.fact(_uses).get(getattr(target, "id", ""), ())]
        if not uses and not any(_is_exported(script, getattr(target, "id", "")) for target in statement.targets):
            _report(script, node, name, Remove(statement))
        elif not uses or not rewritten.issuperset(uses):
            _report(script, node, name)
        script.vouch(node)
    else:
        _report(script, node, name)


def _check_arguments(script: Script, node: ast.expr, name: Name) -> None:
    call, known = script.call_of(node), fates.LOST_ARGUMENTS.get(name.path, ())
    lost = [keyword.arg for keyword in call.keywords if keyword.arg in known] if call else []
    if call and lost:
        message = (
            f"In Keras 3, {name.last} takes no {' or '.join(map(str, lost))}. Leave it out, or pass it by position"
        )
        script.report(Rule.MOVED_NAME, call, f"{message} if help({name.home}) lists it under another name.")


def _uses(script: Script) -> dict[str, list[ast.AST]]:
    """For each name that is read, the whole dotted names that start with it."""
    program, found = script.program, collections.defaultdict(list)
    for node in program.by_type[ast.Name]:
        whole = node
        while isinstance(program.parents[whole], ast.Attribute):
            whole = program.parents[whole]
        if not isinstance(node.ctx, ast.Store):
            found[node.id].append(whole)
    return dict(found)


def _is_exported(script: Script, local: str) -> bool:
    return local == "*" or script.program.exports.is_used_elsewhere(BoundName(script.program.top, local))


def _check_import(script: Script, imported: ImportedName, rewritten: set[ast.AST]) -> None:
    name, statement = imported.name, imported.statement
    is_lost_backend = name.is_in("K") and bool(name.flavour) and name.last not in (*backend.FUNCTIONS, "K")
    is_dead = _has_no_home(name) or is_lost_backend or (name.is_in("tf") and name.home != name.spelled)
    uses = script.fact(_uses).get(imported.local, [])
    if imported.bound != name.spelled:  # `import keras.a.b` also binds keras, which stays
        uses = [use for use in uses if script.name(use).spelled.startswith(name.spelled)]
    is_used = bool(uses) or _is_exported(script, imported.local)
    if not is_dead:
        is_known = not name.is_framework or name.is_in("K", "lg", "pinned", "keras.ops", *_STILL_THERE)
        if not is_used and not is_known and not is_there(name):
            script.doubt(statement, f"No test shows that {name.spelled} can still be imported.")
    elif not is_used and not is_guarded(script, statement):
        _report(script, statement, name, Reimport(statement, imported.position, None), *_sign_of_keras(script, name))
    elif uses and rewritten.issuperset(uses):
        return  # the next pass finds it unused
    elif _has_no_home(name):
        _report(script, statement, name)
    elif is_lost_backend:
        message = f"Keras 3's backend has no {name.last}. Take out its uses, and then this import."
        script.report(Rule.BACKEND_IMPORT, statement, message)


def _sign_of_keras(script: Script, leaving: Name) -> list[Edit]:
    """The last import of standalone Keras is all that tells it from tf.keras."""
    staying = (each.name for each in script.whole.program.imports if is_there(each.name) or each.name.path == "K")
    is_shown = any(each.flavour == "keras" or each.path == "K" for each in staying)
    is_shown = is_shown or "keras" in script.program.top.bindings
    return [AddImport("import keras")] if leaving.flavour == "keras" and not is_shown else []

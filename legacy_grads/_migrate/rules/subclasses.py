"""Layers, models and callbacks of the script's own."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import CallSetter, Edit, EditCall, Replace
from ..findings import Rule
from ..kind_tables import CALLBACK, LAYER, MODEL
from ..known.names import PINNED
from ..known.old_attributes import OLD_ATTRIBUTES
from ..known.signatures import signature
from ..script import Script
from ..syntax import text_of
from .freezing import is_plain_store

_BASES = {
    "keras.layers.Layer": LAYER,
    "pinned.Merge": LAYER,
    "keras.callbacks.Callback": CALLBACK,
    "keras.models.Model": MODEL,
}
_OVERRIDABLE = {
    LAYER: ("build", "call", "compute_output_shape", "get_config", "_merge_function"),
    MODEL: ("call",),
    CALLBACK: tuple(
        f"on_{what}_{when}" for what in ("train", "epoch", "batch", "train_batch") for when in ("begin", "end")
    ),
}
# Keras 3 has these as properties, or keeps its own state in them.
_RESERVED = {
    LAYER: """dtype input layers losses metrics non_trainable_weights output path trainable_weights
        updates variables weights input_dtype compute_dtype""".split(),  # noqa: SIM905
    CALLBACK: ("model", "params"),
}
_WEIGHT_LISTS = ("trainable_weights", "non_trainable_weights")
_ADD_WEIGHT = signature("| name shape initializer regularizer constraint trainable dtype")


def check(script: Script) -> None:
    for node in script.uses("keras.layers._Merge"):
        code, imports = script.reach(f"{PINNED}.Merge", node)
        script.report(Rule.MOVED_NAME, node, "_Merge is private now.", Replace(node, code), *imports)
    for definition in script.program.by_type[ast.ClassDef]:
        script.vouch(*(base for base in definition.bases if script.name(base).path in _BASES))
        kind = script.own.base_kind(definition)
        if kind in _OVERRIDABLE:
            _check_class(script, definition, kind)
    script.vouch(*script.uses(*(f"{base}.{method}" for base in _BASES for method in ("__init__", "build"))))
    script.vouch(*script.calls("pinned.add_weights", "keras.layers.InputSpec"))
    for call in script.method_calls("add_weight", of={LAYER, MODEL}):
        _check_add_weight(script, call)


def _check_class(script: Script, definition: ast.ClassDef, kind: str) -> None:
    is_pinned = script.fact(facts.pins_training)
    if kind == LAYER:
        _check_weight_lists(script, definition)
    for method in (each for each in definition.body if isinstance(each, ast.FunctionDef)):
        if method.name in OLD_ATTRIBUTES and method.name not in _OVERRIDABLE[kind]:
            script.doubt(method, f"No test shows that Keras 3 calls {method.name} as Keras 2 did.")
        if kind == CALLBACK and method.name.endswith("batch_end") and _reads_logs(method) and not is_pinned:
            message = "The logs of a batch held that batch's own values. Now they hold the epoch's running means."
            script.changed(changes.BATCH_LOGS, method, message)
        if kind == CALLBACK and "batch" in method.name and len(method.args.args) + len(method.args.kwonlyargs) < 3:
            script.doubt(method, "Keras 3 passes logs by keyword.")
    for node in ast.walk(definition):
        if (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and getattr(node.value, "id", "") == "self"
        ):
            _check_store(script, node, kind)
        if kind == CALLBACK or not isinstance(node, ast.Call):
            continue
        if script.kinds.names(node, 0) & {LAYER, MODEL} and script.name(node).last not in ("", "InputSpec"):
            script.changed(
                changes.LAYERS_IN_LAYERS, node, "Keras 2.2.4 did not train a layer inside a layer. Keras 3 does."
            )
        if script.name(node).path in ("K.variable", "tf.Variable") and not script.is_run_by_keras(node):
            script.changed(changes.BARE_VARIABLES, node, "Keras 3 does not train this variable. Use add_weight.")
    if kind == MODEL and not script.fact(facts.is_eager):
        script.doubt(definition, "No test covers a subclassed model in graph mode.")


def _check_weight_lists(script: Script, definition: ast.ClassDef) -> None:
    """An old layer listed its weights itself. In Keras 3 those lists are copies."""
    for node in ast.walk(definition):
        if getattr(node, "attr", "").lstrip("_") not in _WEIGHT_LISTS or getattr(node.value, "id", "") != "self":  # type: ignore[attr-defined]
            continue
        parent = script.program.parents[node]
        code, imports = script.reach(f"{PINNED}.add_weights", node)
        option = {"trainable": "False"} if "non_" in node.attr else {}  # type: ignore[attr-defined]
        call = script.call_of(parent) if getattr(parent, "attr", "") in ("append", "extend") else None
        if call is not None:
            edit: Edit = EditCall(call, code, first="self", added=option)
        elif is_plain_store(parent, node):
            frozen = ", trainable=False" if option else ""
            edit = CallSetter(parent, f"{code}({{owner}}, {{value}}{frozen})")  # type: ignore[arg-type]
        else:
            continue
        script.report(Rule.MOVED_NAME, node, "A layer of Keras 3 keeps its lists of weights itself.", edit, *imports)


def _check_store(script: Script, node: ast.Attribute, kind: str) -> None:
    if node.attr in ("input_spec", "name") and kind != CALLBACK:
        script.vouch(node)
    elif node not in script.settled and node.attr in _RESERVED[LAYER if kind == MODEL else kind]:
        statement = script.program.statement_of(node)
        has_setter = node.attr == "model" and getattr(statement, "targets", None) == [node]
        edits = [CallSetter(statement, "{owner}.set_model({value})")] if has_setter else []
        script.report(Rule.MOVED_NAME, node, f"In Keras 3, {node.attr} cannot be assigned.", *edits)


def _reads_logs(method: ast.FunctionDef) -> bool:
    names = [each.arg for each in method.args.args[2:3]]
    return any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(method))


def _check_add_weight(script: Script, call: ast.Call) -> None:
    if not call.args:
        script.check_arguments(call, _ADD_WEIGHT, "add_weight")
        return
    first = script.program.assigned(call.args[0])
    order = ["name", "shape"] if text_of(first) else ["shape"] if isinstance(first, (ast.Tuple, ast.List)) else []
    edits = [EditCall(call, keywords=dict(enumerate(order)))] if len(call.args) <= len(order) else []
    script.report(Rule.MOVED_NAME, call, "add_weight takes its arguments in another order now.", *edits)

"""Calls of the backend. Most need only its import changed."""

from __future__ import annotations

import ast

from ... import _changes as changes
from ..._backend.namespace import OURS
from .. import facts
from ..edits import Reimport, Replace
from ..findings import NodeFinding, Rule, Severity
from ..kind_tables import LAYER, MODEL, TENSOR, VARIABLE, WEIGHT
from ..known.names import BACKEND
from ..known.signatures import signature
from ..program import NOT_CONSTANT
from ..script import Script

FUNCTIONS = frozenset(OURS)
# They work, but what they gave or changed in the old Keras was not quite the same.
UNVERIFIED = (
    "ctc_label_dense_to_sparse",
    "get_uid",
    "is_keras_tensor",
    "learning_phase_scope",
    "set_epsilon",
    "set_floatx",
    "is_placeholder",
)
# Ours compute as Keras 2.2.4 did.
_CHANGED = {
    "batch_dot": changes.BATCH_DOT,
    "moving_average_update": changes.MOVING_AVERAGE_UPDATE,
    "resize_images": changes.BILINEAR_UPSAMPLING,
    "rnn": changes.MASKED_FIRST_STEPS,
}
_CROSSENTROPIES = ("binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy")
_FUNCTION = signature("inputs outputs updates | name")
_GRADIENTS = signature("loss variables grad_ys")


def differing_uses(script: Script) -> list[ast.expr]:
    """Those that keep the import from being changed: ours would compute as Keras 2.2.4 did."""
    found = [
        node
        for name, change in _CHANGED.items()
        for node in script.uses(f"K.{name}")
        if script.name(node).flavour and not script.surely_has(change, node)
    ]
    crossentropies = script.uses(*(f"K.{name}" for name in _CROSSENTROPIES))
    return found + [node for node in crossentropies if script.name(node).flavour and _may_or_may_not_clip(script, node)]


def _may_or_may_not_clip(script: Script, node: ast.AST) -> bool:
    return script.may_have(changes.SATURATED_SOFTMAX, node) and not script.surely_has(changes.SATURATED_SOFTMAX, node)


def check(script: Script) -> None:
    for node in script.fact(differing_uses):
        message = f"K.{script.name(node).last} changed after Keras 2.2.4, and legacy_grads.backend computes as 2.2.4."
        if not script.era:
            message += " Pass --from to pin it."
        script.report(Rule.CHANGED_DEFAULT, node, message, is_common=True)
    for node in script.uses_in("K"):
        name = script.name(node)
        if (
            node in script.settled
            or name.path != f"K.{name.last}"
            or name.last not in FUNCTIONS
            or name.last in UNVERIFIED
        ):
            continue
        script.vouch(node)
        if name.last in _CROSSENTROPIES and name.flavour and not script.may_have(changes.SATURATED_SOFTMAX, node):
            code, imports = script.reach(f"tensorflow.keras.ops.{name.last}", node)
            message = "tf.keras takes this cross-entropy from the logits, as keras.ops does."
            script.report(Rule.MOVED_NAME, node, message, Replace(node, code), *imports, is_common=True)
    script.vouch(*script.uses(*(f"keras.ops.{name}" for name in _CROSSENTROPIES)))
    for node in script.uses(*(f"K.control_flow_ops.{name}" for name in ("cond", "while_loop"))):
        code, imports = script.reach(f"tensorflow.compat.v1.{script.name(node).last}", node)
        script.report(Rule.MOVED_NAME, node, "The backend no longer lends its imports.", Replace(node, code), *imports)
    _check_functions(script)
    _check_settings(script)
    _check_eager_values(script)
    _add_import(script)


def _check_functions(script: Script) -> None:
    moves = [] if script.fact(differing_uses) else [each for each in script.program.imports if each.name.is_in("K")]
    edits = [Reimport(each.statement, each.position, each.name.home) for each in moves if each.name.flavour]
    for call in script.calls("K.function", "K.gradients"):
        name = script.name(call)
        arguments = script.check_arguments(call, _FUNCTION if name.last == "function" else _GRADIENTS, f"K.{name.last}")
        if name.flavour:
            code, imports = script.reach(name.home, call)
            own = [] if script.fact(differing_uses) or edits else [Replace(call.func, code), *imports]
            message = f"Keras 3 has no K.{name.last}, and in eager Keras 2 it takes no gradient."
            script.report(Rule.SYMBOLIC_GRADIENTS, call, message, *edits[:1], *own)
        gathers = script.uses("keras.layers.Embedding", "K.gather", "tf.gather")
        if gathers and "variables" in arguments and _may_hold_a_table(script, arguments["variables"].value):
            message = "The gradient of a looked-up table was a list of rows, and is now dense."
            script.changed(changes.SPARSE_GRADIENTS, call, message)
    for call in script.calls("K.variable"):
        if call.args and TENSOR in script.kinds.names(call.args[0]):
            script.doubt(call, "K.variable of a computed tensor is refused. Use the tensor itself.")


def _may_hold_a_table(script: Script, sources: ast.AST) -> bool:
    parts = getattr(script.program.assigned(sources), "elts", [sources])
    others = [
        part
        for part in parts
        if getattr(script.program.assigned(part), "attr", "") not in ("kernel", "bias", "gamma", "beta")
    ]
    return any(script.kinds.names(each) & {WEIGHT, VARIABLE} for each in others)


def _check_settings(script: Script) -> None:
    for call in script.calls("K.set_learning_phase"):
        phase = script.program.constant(call.args[0]) if call.args else NOT_CONSTANT
        if phase != 0 or script.fact(facts.trains):
            message = "Keras 3 has no learning phase, so predict and fit no longer follow it. Pass training= to layers."
            script.report(Rule.CHANGED_DEFAULT, call, message)
    for call in script.calls("K.set_image_data_format", "K.set_image_dim_ordering"):
        if not call.args or script.program.constant(call.args[0]) not in ("channels_last", "tf"):
            script.doubt(call, "No test shows that layers compute as they did with the channels first.")


def _check_eager_values(script: Script) -> None:
    """Eager code got a value from the old backend. Ours gives an expression, which follows later changes."""
    if not script.fact(facts.is_eager):
        return
    for call in filter(None, map(script.call_of, script.uses_in("K"))):
        name = script.name(call).last
        is_random = "random" in name or name in ("truncated_normal", "dropout", "variable", "zeros", "ones")
        has_weights = any(script.kinds.names(argument) & {WEIGHT, VARIABLE} for argument in call.args)
        reads = name.endswith(("value", "shape")) or name in ("eval", "ndim", "dtype", "count_params")
        is_taped = any(isinstance(ancestor, ast.With) for ancestor in script.program.ancestors(call))
        if (is_random or (has_weights and not is_taped)) and not reads and not script.is_run_by_keras(call):
            script.doubt(call, f"In eager code, legacy_grads.backend would compute K.{name} later. Use tf here.")


def _add_import(script: Script) -> None:
    """Its import gives Keras 3 `Sequential.input`, `get_shape()`, and TensorFlow's functions on symbolic tensors."""
    if any(imported.name.is_in("K") for imported in script.program.imports) or not script.uses_framework:
        return
    needing: list[ast.AST] = [*script.attributes("input", "output", of={MODEL, LAYER}), *script.attributes("get_shape")]
    if script.uses("keras.layers.Input"):
        calls = filter(None, map(script.call_of, script.uses_in("tf")))
        needing += [call for call in calls if any(TENSOR in script.kinds.names(argument) for argument in call.args)]
    needing = list(filter(script.holds, needing))
    if needing and not any(map(script.holds, script.uses_in("K"))) and script.may_have(changes.SYMBOLIC_TENSORS):
        first = min(needing, key=lambda node: getattr(node, "lineno", 0))
        message = "Symbolic tensors of Keras 3 work as they did once legacy_grads.backend is imported."
        script.findings.append(
            NodeFinding(Rule.UNVERIFIED, Severity.CRASHES, first, message, script.reach(BACKEND, first)[1])
        )

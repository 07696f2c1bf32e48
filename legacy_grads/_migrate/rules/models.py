"""How models are put together and called."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Replace
from ..findings import Rule
from ..kind_tables import DATA, LAYER, MODEL, OWN, RAW, TENSOR
from ..known.names import BACKEND, PINNED
from ..known.signatures import OTHERS
from ..script import Script
from .training import has_receiver

_LIST_METHODS = ("pop", "append", "insert", "remove", "extend")


def check(script: Script) -> None:
    for call in script.calls("keras.models.Model"):
        _check_model(script, call)
    for call in script.fact(facts.layer_calls):
        _check_call(script, call)
    for call in script.method_calls("predict_classes", of={MODEL}):
        edits = script.call_to(f"{PINNED}.predict_classes", call, first="{receiver}")
        script.report(Rule.MOVED_NAME, call, "predict_classes is gone.", *edits)
    for node in script.attributes("predict_proba", of={MODEL}, strict=True):
        script.report(Rule.MOVED_NAME, node, "predict_proba is now predict.", Replace(node, "{value}.predict"))
    for call in script.method_calls("_make_predict_function", "_make_train_function", "_make_test_function"):
        script.report(Rule.MOVED_NAME, call, "Keras makes this function when it needs it.", *script.removal(call))
    for node in script.attributes("input_shape", "output_shape", of={LAYER, MODEL}):
        if isinstance(node.ctx, ast.Load) and script.uses_framework and script.kinds.names(node.value) != {MODEL}:
            code, imports = script.reach(f"{BACKEND}.int_shape", node)
            edits = [Replace(node, f"{code}({{value}}.{node.attr[:-6]})"), *imports]
            script.report(Rule.MOVED_NAME, node, f"A layer of Keras 3 has no {node.attr}.", *edits)
        script.vouch(node)
    for call in script.method_calls("reset_states"):
        edits = script.call_to(f"{PINNED}.reset_states", call, first="{receiver}") if has_receiver(call) else []
        script.report(Rule.MOVED_NAME, call, "Models and metrics have lost reset_states.", *edits, is_common=True)
    _check_layer_lists(script)
    script.vouch(*script.calls("pinned.predict_classes", "pinned.named_apart", "pinned.reset_states"))


def _check_model(script: Script, call: ast.Call) -> None:
    for name, argument in script.arguments(call, OTHERS["keras.models.Model"]).items():
        parts: list[ast.expr] = getattr(argument.value, "elts", [])
        if (
            name != "name"
            and len(parts) == 1
            and script.kinds.names(parts[0], 0)
            and not isinstance(parts[0], ast.Starred)
        ):
            message = "A model of Keras 3 keeps a list of one tensor as a list, in its input and output too."
            script.changed(changes.LIST_OF_ONE_TENSOR, call, message, EditCall(call, values={argument.key: "{only}"}))
        elif name == "outputs" and getattr(argument.value, "attr", "") == "outputs":
            script.doubt(call, "If there is one output, Keras 3 keeps it in a list. Pass model.output.")
        elif name == "outputs" and _may_share_a_name(script, argument.value):
            code, imports = script.reach(f"{PINNED}.named_apart", call)
            edit = EditCall(call, values={argument.key: f"{code}({{self}})"})
            message = "Keras 3 reports one loss for all the outputs that come from one layer or model."
            script.changed(changes.SHARED_OUTPUT_LOSSES, call, message, edit, *imports)
    is_taped = script.uses("tf.GradientTape") and script.method_calls("add", of={MODEL})
    if is_taped and script.attributes("output", of={LAYER}):
        script.doubt(call, "After add(), a layer's output in Keras 3 is not on the way to its Sequential's output.")


def _may_share_a_name(script: Script, outputs: ast.AST) -> bool:
    parts = map(script.program.assigned, getattr(script.program.assigned(outputs), "elts", ()))
    shared = [part for part in parts if not isinstance(getattr(part, "func", None), ast.Call)]
    is_logged = script.method_calls("train_on_batch", "test_on_batch") and not script.fact(facts.pins_training)
    return len(shared) > 1 and bool(is_logged)


def _check_call(script: Script, call: ast.Call) -> None:
    is_inside = script.is_run_by_keras(call)
    for keyword in call.keywords:
        if (
            keyword.arg == "training"
            and script.kinds.names(call.func, 0) - {OWN} == {MODEL}
            and script.fact(facts.is_eager)
        ):
            continue
        if keyword.arg == "training" and not (is_inside and getattr(keyword.value, "id", "") == "training"):
            message = "In Keras 3, a training= that one layer is called with holds for the layers after it too."
            script.changed(changes.TRAINING_ARGUMENT_LEAKS, call, message)
        elif keyword.arg not in ("training", "initial_state"):
            script.doubt(call, f"No test shows that a layer is called with {keyword.arg or '**kwargs'} as it was.")
    if len(call.args) > 1:
        script.doubt(call, "No test shows that a layer is called with several arguments as it was.")
    kinds = script.kinds.names(call.args[0]) if call.args else set()
    if script.fact(facts.is_symbolic) and not script.fact(facts.is_eager) and kinds == {DATA}:
        script.doubt(call, "In eager mode this is computed at once. Call the layer on K.constant(...).")


def _check_layer_lists(script: Script) -> None:
    lists = script.attributes("layers", of={MODEL})
    for node in lists:
        parent = script.program.parents[node]
        is_stored = isinstance(getattr(parent, "ctx", None), (ast.Store, ast.Del))
        if getattr(parent, "attr", "") in _LIST_METHODS or (is_stored and isinstance(parent, ast.Subscript)):
            script.report(Rule.CHANGED_DEFAULT, node, "model.layers is a copy now, so changing it does nothing.")
    if script.whole.fact(_has_ops_between_layers):
        for node in lists:
            script.changed(
                changes.OPS_AS_LAYERS, node, "tf.keras listed an operation between layers as a layer. Keras 3 does not."
            )
    if script.uses("keras.models.Sequential") and script.uses("keras.layers.InputLayer"):
        for node in lists:
            script.changed(changes.LISTED_INPUT_LAYER, node, "A Sequential no longer lists its InputLayer.")
    if script.uses("keras.models.Sequential"):
        for node in script.attributes("input", "output", of={MODEL}):
            if ast.dump(node.value) in script.whole.fact(_called_models):
                script.changed(
                    changes.CALLED_SEQUENTIAL,
                    node,
                    f"Once a Sequential has been called, its {node.attr} is that of the call.",
                )


def _has_ops_between_layers(script: Script) -> bool:
    calls = (call for call in script.fact(facts.layer_calls) if call.args and not script.is_run_by_keras(call))
    sources = [call.args[0] for call in calls]
    for call in script.calls("keras.models.Model"):
        sources += [*call.args, *(keyword.value for keyword in call.keywords)]
    return any({TENSOR, RAW} <= script.kinds.names(source) for source in sources)


def _called_models(script: Script) -> set[str]:
    return {ast.dump(call.func) for call in script.fact(facts.layer_calls) if MODEL in script.kinds.names(call.func, 0)}

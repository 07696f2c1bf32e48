"""Batch normalisation, freezing, and the order of weights that both bear on."""

from __future__ import annotations

import ast

from ... import _changes as changes
from ..._changes.training import LEAST_FUSED_EPSILON
from ..._formulas.batch_norm import LIKE
from .. import facts
from ..edits import Edit
from ..findings import Rule, Severity
from ..kind_tables import LAYER, MODEL
from ..known.names import PINNED
from ..known.signatures import LAYERS, RECURRENT
from ..script import Script

_WITH_RANDOM_STATE = ("Dropout", "GaussianDropout", "GaussianNoise", "SpatialDropout1D", "SpatialDropout2D", *RECURRENT)
_FUSING = (
    "keras.layers.BatchNormalization",
    "tf.layers.BatchNormalization",
    "tf.layers.batch_normalization",
    "tf.nn.fused_batch_norm",
)


def check(script: Script) -> None:
    norms, frozen = script.calls("keras.layers.BatchNormalization"), script.fact(facts.freezes)
    is_trained = script.fact(facts.trains) or "training" in script.fact(facts.keywords)
    is_fused = any(
        script.name(node).last.endswith(("2D", "3D", "2DTranspose")) for node in script.uses_in("keras.layers")
    )
    is_pinned = script.fact(facts.pins_training)  # which changes the layers of each model that it compiles
    if is_trained and not is_pinned:
        for call in norms:
            change = changes.FUSED_VARIANCE if is_fused else changes.MOVING_STATISTICS
            message = "Training moves the statistics by another rule now, so later inference differs."
            script.changed(change, call, message, *_pin(script, call))
    script.vouch(*script.calls("pinned.BatchNormalization"))
    if not is_pinned:
        _check_frozen(script, bool(norms), is_trained)
    if not (is_pinned and script.fact(facts.compiled_models)):
        check_epsilon(script)
    if norms or frozen or script.uses("pinned.BatchNormalization"):
        _check_order(script)
    if script.uses(*(f"keras.layers.{name}" for name in _WITH_RANDOM_STATE)):
        for node in script.attributes("variables", of={LAYER, MODEL}):
            script.changed(
                changes.RANDOM_STATE_VARIABLES,
                node,
                "variables now holds the states of random layers too. Use weights.",
            )


def check_epsilon(script: Script) -> None:
    """Only a run shows whether a layer gets images."""
    message = "On images this epsilon was raised to 1.001e-5. Write that to keep the numbers."
    for call in script.calls(*_FUSING):
        for keyword in (each for each in call.keywords if each.arg == "epsilon"):
            epsilon = script.program.constant(keyword.value)
            if isinstance(epsilon, (int, float)) and epsilon < LEAST_FUSED_EPSILON:
                script.changed(
                    changes.FUSED_EPSILON, keyword.value, message, rule=Rule.UNVERIFIED, severity=Severity.UNKNOWN
                )


def _check_frozen(script: Script, has_norms: bool, is_trained: bool) -> None:
    frozen = script.fact(facts.freezes)
    for node in frozen:
        if has_norms and (is_trained or script.uses("K.learning_phase")):
            script.changed(
                changes.FROZEN_BATCH_NORM,
                node,
                "From TF 2 on, a frozen BatchNormalization uses its moving statistics in training.",
            )
        elif script.uses_in("keras.regularizers") and script.method_calls("compile"):
            script.changed(
                changes.FROZEN_REGULARIZER, node, "Keras 3 leaves the regularizers of frozen weights out of the loss."
            )
        elif isinstance(node, ast.Attribute) and _may_follow_compile(script, node):
            script.changed(
                changes.TRAINABLE_AFTER_COMPILE,
                node,
                "Keras 2 trained what was trainable at compile(). Keras 3 follows later changes.",
            )
        elif isinstance(node, ast.Attribute) and MODEL in script.kinds.names(node.value) and len(frozen) > 1:
            script.changed(changes.MODEL_TRAINABLE, node, "A model now hands its trainable on to its layers.")


def _pin(script: Script, call: ast.Call) -> list[Edit]:
    likes = [like for like, version in LIKE.items() if {version} == script.versions(call)]
    if not likes or script.fact(facts.needs_graph) or script.unknown_arguments(call, LAYERS[script.name(call).path]):
        return []
    return script.call_to(f"{PINNED}.BatchNormalization", call, added={"like": f'"{likes[0]}"'})


def _may_follow_compile(script: Script, node: ast.Attribute) -> bool:
    first_lines, is_repeated = script.fact(_compiles)
    here = script.program.function_around(node)
    return is_repeated or any(function is not here or line < node.lineno for function, line in first_lines.items())


def _compiles(script: Script) -> tuple[dict[ast.AST | None, int], bool]:
    """The first line that compiles in each function, and whether a loop does."""
    calls = script.method_calls("compile")
    is_repeated = any(script.program.loops_around(call) for call in calls)
    return {script.program.function_around(call): call.lineno for call in reversed(calls)}, is_repeated


def _check_order(script: Script) -> None:
    message = "Keras listed all trainable weights before the others. Now it goes layer by layer."
    for node in script.attributes("weights", "variables", of={MODEL}):
        script.changed(changes.WEIGHT_ORDER, node, message)
    called = (call.func for call in script.fact(facts.layer_calls))
    added = [
        each for call in script.method_calls("add") + script.calls("keras.models.Sequential") for each in call.args
    ]
    if any(MODEL in script.kinds.names(each) for each in (*called, *added)):
        for call in script.method_calls("get_weights", "set_weights"):
            script.changed(changes.NESTED_WEIGHT_ORDER, call, f"For a model inside a model, {message}")

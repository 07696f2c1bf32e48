"""Recurrent layers: their gates, their dropout, and the options of a wrapped one."""

from __future__ import annotations

import ast
import functools

from ... import _changes as changes
from ..._changes.layers import CUDNN_OPTIONS
from .. import facts
from ..edits import Edit, EditCall, Replace
from ..findings import Rule, Severity
from ..known.names import BACKEND, PINNED
from ..known.signatures import LAYERS, SWEPT
from ..program import NOT_CONSTANT
from ..script import Argument, Script

WRAPPERS = ("keras.layers.Bidirectional", "pinned.bidirectional")
_DROPOUT_PINS = ("pinned.dropout_per_gate", "pinned.dropout_per_step")
# Each returns the layer that it is given.
_PINS = (*_DROPOUT_PINS, "pinned.keeping_masks", "pinned.carrying_outputs", "pinned.with_weights")


def check(script: Script) -> None:
    script.vouch(*script.calls(*_DROPOUT_PINS, "pinned.bidirectional"))
    for call in script.calls("keras.layers.LSTM", "keras.layers.GRU"):
        known = LAYERS[script.name(call).path]
        arguments = script.arguments(call, known)
        _check_dropout(script, call, arguments)
        if "**kwargs" not in script.unknown_arguments(call, known):
            _check_gates(script, call, arguments)
    for call in script.calls("keras.layers.SimpleRNN"):
        _check_loop_dropout(script, call, script.arguments(call, LAYERS["keras.layers.SimpleRNN"]))
    for call in script.calls("keras.layers.LSTMCell", "keras.layers.GRUCell"):
        known = LAYERS[script.name(call).path]
        if "**kwargs" not in script.unknown_arguments(call, known):
            _check_gates(script, call, script.arguments(call, known))
    for call in script.calls("keras.layers.Bidirectional"):
        _check_wrapped(script, call)
    for call in script.calls(*(f"keras.layers.ConvLSTM{rank}D" for rank in (1, 2, 3))):
        if len(call.args) < 8 and {None, "recurrent_activation"}.isdisjoint(keyword.arg for keyword in call.keywords):
            code, imports = script.reach(f"{BACKEND}.hard_sigmoid", call)
            message = f"The gates of {script.name(call).last} went from hard_sigmoid to sigmoid in Keras 3."
            edit = EditCall(call, added={"recurrent_activation": code})
            script.changed(changes.HARD_SIGMOID, call, message, edit, *imports)


def with_its_pins(script: Script, layer: ast.AST) -> tuple[ast.AST, set[str]]:
    """The outermost of the pins that stand around a layer, or the layer itself, and the names of those pins."""
    pins = set()
    while script.name(script.program.parents[layer]).path in _PINS:
        layer = script.program.parents[layer]
        pins.add(script.name(layer).path)
    return layer, pins


def _check_gates(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    kind = script.name(call).last
    if "recurrent_activation" not in arguments:
        code, imports = script.reach(f"{BACKEND}.hard_sigmoid", call)
        message = f"The gates of {kind} went from hard_sigmoid to sigmoid in TF 2."
        edit = EditCall(call, added={"recurrent_activation": code})
        script.changed(changes.RECURRENT_ACTIVATION, call, message, edit, *imports, is_common=False)
    if kind.startswith("GRU") and "reset_after" not in arguments:
        message = "From TF 2 on, a GRU has reset_after=True, and a second bias."
        edit = EditCall(call, added={"reset_after": "False"})
        script.changed(changes.RESET_AFTER, call, message, edit, is_common=False)


def _check_dropout(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    kind, implementation = script.name(call).last, script.constant(arguments, "implementation")
    drops_inputs, drops_states = (script.constant(arguments, name) for name in ("dropout", "recurrent_dropout"))
    if not drops_inputs and not drops_states:
        if "implementation" in arguments:
            script.report(Rule.MOVED_NAME, call, "implementation is gone.", EditCall(call, dropped=["implementation"]))
        return
    is_from_tf1 = script.may_have(changes.GATE_DROPOUT, call)
    if is_from_tf1 and (implementation is NOT_CONSTANT or (implementation == 2 and drops_states)):
        message = f"With implementation=2 the gates of {kind} shared their masks. With a recurrent_dropout they cannot."
        script.changed(changes.GATE_DROPOUT, call, message)
    may_be_fast = drops_inputs and all(
        script.constant(arguments, name, value) in (value, NOT_CONSTANT) for name, value in CUDNN_OPTIONS.items()
    )
    if not (is_from_tf1 or may_be_fast) and _check_loop_dropout(script, call, arguments):
        return
    if not drops_inputs or _has_a_dropout_pin(script, call):
        return
    pin = functools.partial(_pin, script, call)
    always_drops_states = drops_states and drops_states is not NOT_CONSTANT  # then Keras 3 has a mask for each gate
    if is_from_tf1:
        if implementation != 2 and not always_drops_states:
            message = f"Each gate of {kind} had a dropout mask of its own. Now they share one."
            script.changed(changes.GATE_DROPOUT, call, message, *pin("dropout_per_gate"))
    elif may_be_fast and not script.uses(*facts.TURNING_EAGER_OFF):
        message = f"{kind} drew a dropout mask for each time step. Keras 3 draws one for all steps."
        script.changed(changes.STEP_DROPOUT, call, message, *pin("dropout_per_step"))
    elif implementation in (1, NOT_CONSTANT) and not always_drops_states:
        edits = pin("dropout_per_gate") if implementation == 1 else ()
        script.report(Rule.MOVED_NAME, call, f"The {kind} of Keras 3 cannot train with implementation=1.", *edits)


def _check_loop_dropout(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> bool:
    """Returns whether it found something."""
    drops = script.constant(arguments, "dropout") or script.constant(arguments, "recurrent_dropout")
    is_a_loop = script.constant(arguments, "unroll") is not True and not script.uses(*facts.TURNING_EAGER_OFF)
    if not (drops and is_a_loop) or _has_a_dropout_pin(script, call):
        return False
    message = f"In fit, this {script.name(call).last} drew its dropout masks anew at each time step. Now it draws once."
    return script.changed(changes.LOOP_DROPOUT, call, message, *_pin(script, call, "dropout_per_step"))


def _has_a_dropout_pin(script: Script, call: ast.Call) -> bool:
    return not with_its_pins(script, call)[1].isdisjoint(_DROPOUT_PINS)


def _pin(script: Script, call: ast.Call, name: str) -> list[Edit]:
    code, imports = script.reach(f"{PINNED}.{name}", call)
    return [Replace(call, f"{code}({{self}})"), *imports]


def _check_wrapped(script: Script, call: ast.Call) -> None:
    """A Bidirectional copies its layer through a config."""
    known = LAYERS["keras.layers.Bidirectional"]
    given = script.arguments(call, known).get("layer")
    inner = given and script.program.assigned(given.value)
    while isinstance(inner, ast.Call) and script.name(inner).path in _PINS and inner.args:
        inner = script.program.assigned(inner.args[0])
    if not isinstance(inner, ast.Call):
        return
    options = {keyword.arg: keyword.value for keyword in inner.keywords}
    for value in (*inner.args[1:2], *filter(None, map(options.get, ("activation", "recurrent_activation")))):
        name = script.name(value)
        if name.is_in("tf") and f"keras.activations.{name.last}" in SWEPT and not isinstance(value, ast.Call):
            message = "In a Bidirectional, Keras 3 takes an activation of TensorFlow's only by its name."
            script.report(Rule.MOVED_NAME, value, message, Replace(value, f'"{name.last}"'))
    if "stateful" in options and script.program.constant(options["stateful"]) and script.fact(facts.old_keras):
        message = "In TF 1 a stateful Bidirectional moved its states only in training. Now it does in predictions too."
        script.report(Rule.CHANGED_DEFAULT, call, message)
    goes_backwards = "go_backwards" in options and script.program.constant(options["go_backwards"])
    if goes_backwards and not script.unknown_arguments(call, known):
        message = "The Bidirectional of Keras 3 cannot turn round a layer that goes backwards."
        edits = script.call_to(f"{PINNED}.bidirectional", call)
        script.changed(changes.BACKWARD_INNER_LAYER, call, message, *edits, severity=Severity.CRASHES)

"""Saving and loading. Keras 3 writes other formats, and wants other names for them."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import Edit
from ..findings import Rule, Severity
from ..kind_tables import MODEL
from ..known.names import PINNED
from ..known.signatures import signature
from ..script import Script
from ..syntax import text_of
from .training import has_receiver

_METHODS = {
    "save": signature("filepath overwrite include_optimizer"),
    "save_weights": signature("filepath overwrite"),
    "load_weights": signature("filepath by_name skip_mismatch"),
}
_LOAD_MODEL = signature("filepath custom_objects compile")


def check(script: Script) -> None:
    script.vouch(*script.calls(*(f"pinned.{name}" for name in _METHODS)))
    if script.fact(facts.needs_graph):  # it stays on Keras 2
        return
    for name, known in _METHODS.items():
        # Many things have a `save`.
        calls = filter(None, map(script.call_of, script.attributes(name, of={MODEL}, strict=True)))
        for call in calls if name == "save" else script.method_calls(name):
            can_pin = has_receiver(call) and not script.unknown_arguments(call, known) and _is_hdf5(script, call)
            edits = script.call_to(f"{PINNED}.{name}", call, first="{receiver}") if can_pin else []
            _report(script, call, f"Keras 3 has other formats and file names. pinned.{name} keeps HDF5.", *edits)
    for call in script.calls("keras.models.save_model"):
        edits = script.call_to(f"{PINNED}.save", call) if script.fact(facts.old_keras) else []
        _report(script, call, "Keras 3 has other formats and file names. pinned.save keeps HDF5.", *edits)
    for call in script.calls("keras.models.load_model"):
        message = "Keras 3 opens few older files, and some with other numbers. lg.load keeps them."
        _report(script, call, message, *_loading(script, call))
    for call in script.calls("lg.load", "pinned.load_model"):
        script.doubt(call, "What the file holds is not known here. Prove the model with verify, then ignore this line.")
    for call in script.calls("keras.models.model_from_json"):
        message = "Keras 3 reads only its own JSON rightly. Save the whole model as .h5, and open that with lg.load."
        script.changed(changes.FILE_FORMATS, call, message, rule=Rule.SAVED_MODEL, severity=Severity.UNKNOWN)
    for call in script.method_calls("to_yaml", of={MODEL}):
        _report(script, call, "Keras no longer writes YAML. Use to_json.")
    script.vouch(*script.method_calls("to_json"))


def _is_hdf5(script: Script, call: ast.Call) -> bool:
    """From TF 2 on, another name asked for a SavedModel or a checkpoint, which other programs may read."""
    name = text_of(script.program.assigned(call.args[0])) if call.args else None
    return bool(script.fact(facts.old_keras)) or (name or "").endswith((".h5", ".hdf5"))


def _loading(script: Script, call: ast.Call) -> list[Edit]:
    is_compiled = script.constant(script.arguments(call, _LOAD_MODEL), "compile") is not False
    like = script.fact(facts.pins_training if is_compiled else facts.old_keras)
    if like and not script.unknown_arguments(call, _LOAD_MODEL):
        return script.call_to(f"{PINNED}.load_model", call, added={"like": f'"{like}"'})
    is_plain = len(call.args) == 1 and {keyword.arg for keyword in call.keywords} <= {"custom_objects"}
    return script.call_to("legacy_grads.load", call) if is_plain else []


def _report(script: Script, call: ast.Call, message: str, *edits: Edit) -> None:
    script.changed(changes.FILE_FORMATS, call, message, *edits, rule=Rule.SAVED_MODEL, severity=Severity.CRASHES)

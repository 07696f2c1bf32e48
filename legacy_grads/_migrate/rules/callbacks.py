"""Keras's own callbacks."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Replace
from ..findings import Rule, Severity
from ..known.names import PINNED
from ..known.signatures import signature
from ..script import Script

_WATCHING = {
    "EarlyStopping": signature("monitor min_delta patience verbose mode baseline restore_best_weights"),
    "ModelCheckpoint": signature("filepath monitor verbose save_best_only save_weights_only mode | period"),
    "ReduceLROnPlateau": signature("monitor factor patience verbose mode min_delta cooldown min_lr | epsilon"),
}
_OF_THE_PROJECTOR = ("embeddings_layer_names", "embeddings_data")


def check(script: Script) -> None:
    for name, known in _WATCHING.items():
        for call in script.calls(f"pinned.{name}"):
            script.check_arguments(call, known, name)
        script.vouch(*script.uses(f"pinned.{name}"))
        for node in script.uses(f"keras.callbacks.{name}"):
            code, imports = script.reach(f"{PINNED}.{name}", node)
            edits = [Replace(node, code), *imports] if script.fact(facts.old_keras) else []
            if name == "ModelCheckpoint":
                message = "Keras 3 wants a name that ends in .keras or .weights.h5, and a mode for a monitor it lacks."
                script.changed(
                    changes.FILE_FORMATS, node, message, *edits, rule=Rule.SAVED_MODEL, severity=Severity.CRASHES
                )
            else:
                message = f"The {name} of Keras 3 needs a mode for the old names of metrics, and counts otherwise."
                if not script.changed(changes.WATCHING_CALLBACKS, node, message, *edits) and _restores(script, node):
                    message = (
                        "Keras 3 restores the best weights even if it does not stop early. Keep the last ones yourself."
                    )
                    script.changed(changes.BEST_WEIGHTS, node, message)
    for call in script.calls("keras.callbacks.TensorBoard"):
        given = {keyword.arg: script.program.constant(keyword.value) for keyword in call.keywords}
        idle = [name for name in ("write_grads", *_OF_THE_PROJECTOR) if name in given and not given[name]]
        dropped = [*idle, "batch_size"] if "batch_size" in given else idle
        if dropped:
            message = f"TensorBoard no longer takes {', '.join(dropped)}."
            script.report(Rule.MOVED_NAME, call, message, EditCall(call, dropped=dropped))
        elif not given.keys().isdisjoint(_OF_THE_PROJECTOR):
            message = "The TensorBoard of Keras 3 shows only the weights of Embedding layers in the projector."
            edits = [] if given.get("write_grads") else script.call_to(f"{PINNED}.TensorBoard", call)
            script.report(Rule.MOVED_NAME, call, message, *edits)
    script.vouch(*script.calls("pinned.TensorBoard"))


def _restores(script: Script, node: ast.AST) -> bool:
    call = script.call_of(node)
    return bool(call and script.constant(script.arguments(call, _WATCHING["EarlyStopping"]), "restore_best_weights"))

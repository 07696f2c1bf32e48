"""The optimizers of TF 1. The pinned ones take their arguments, have their defaults, and may serve several models."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Replace
from ..findings import Rule, Severity
from ..kind_tables import OPTIMIZER
from ..known.names import PINNED
from ..known.renamed import renamed_in
from ..program import NOT_CONSTANT
from ..script import Script
from ..syntax import text_of
from .training import COMPILE

_KINDS = ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam", "Ftrl")
_COUNTING = {"adam": "Adam", "adamax": "Adamax", "nadam": "Nadam"}
_NEGLIGIBLE_DECAY = 1e-5
_RACE = (
    "Keras 2.2.4 read its step counter while raising it, and which came first depends on the model. The pin takes "
    "the usual order. migrate --verify reads the true one off a run; or pass counts_first=True or False."
)


def check(script: Script) -> None:
    like = script.fact(facts.pins_training) or (script.fact(facts.trains) and script.fact(facts.old_keras))
    if like:
        _pin_optimizers(script, like)
        _pin_configs(script, like)
    for call in script.calls(*(f"pinned.{kind}{method}" for kind in _KINDS for method in ("", ".from_config"))):
        script.vouch(call)
        if _is_standalone(script, call) and _reads_counter(script, call):
            _report_race(script, call, None)
    for call in script.calls("pinned.compile"):
        given = script.arguments(call, COMPILE).get("optimizer")
        text = (text_of(given and script.program.assigned(given.value)) or "").lower()
        if given is None or not _is_standalone(script, call):
            continue
        if text in _COUNTING:
            _report_race(script, given.value, _COUNTING[text])
        elif not text and script.kinds.names(given.value) != {OPTIMIZER}:
            script.doubt(call, f"This optimizer cannot be seen from here. It may be Adam: {_RACE}")


def _pin_optimizers(script: Script, like: str) -> None:
    for call in script.calls(*(f"keras.optimizers.{kind}" for kind in _KINDS)):
        name = script.name(call)
        if name.spelled.startswith("tensorflow.python.") and name.last not in ("Adam", "RMSprop"):
            message = (
                f"tensorflow.python.keras has an older {name.last} than tf.keras. Use pinned.{name.last}, with a rate."
            )
            script.report(Rule.CHANGED_DEFAULT, call, message)
            continue
        edits = script.call_to(
            f"{PINNED}.{name.last}", call, keywords=renamed_in(name.path), added={"like": f'"{like}"'}
        )
        message = f"The {name.last} of Keras 3 has other arguments, defaults or formulas, and serves only one model."
        script.changed(changes.SHARED_OPTIMIZER, call, message, *edits)


def _pin_configs(script: Script, like: str) -> None:
    """The config of a pinned optimizer has options that Keras's own lacks."""
    for call in script.calls(*(f"keras.optimizers.{kind}.from_config" for kind in _KINDS)):
        home = script.name(call).path.replace("keras.optimizers", PINNED)
        edits = script.call_to(home, call, added={"like": f'"{like}"'})
        script.changed(changes.SHARED_OPTIMIZER, call, "An optimizer of Keras 3 takes no old config.", *edits)


def _is_standalone(script: Script, call: ast.Call) -> bool:
    return any(each.arg == "like" and script.program.constant(each.value) == facts.STANDALONE for each in call.keywords)


def _reads_counter(script: Script, call: ast.Call) -> bool:
    given = {keyword.arg: script.program.constant(keyword.value) for keyword in call.keywords}
    decay = NOT_CONSTANT if None in given or len(call.args) > 2 else given.get("decay", 0)
    is_decaying = not isinstance(decay, (int, float)) or decay > _NEGLIGIBLE_DECAY
    if script.name(call).last == "from_config":
        return False  # its config has the order
    return "counts_first" not in given and (script.name(call).last in _COUNTING.values() or is_decaying)


def _report_race(script: Script, node: ast.expr, kind: str | None) -> None:
    """For a call of the class, or for the name of this `kind`."""
    order = script.counter_is_raised_first
    if order is None:
        script.report(Rule.UNVERIFIED, node, _RACE, severity=Severity.UNKNOWN)
    elif isinstance(node, ast.Call):
        script.changed(changes.STEP_COUNTER_RACE, node, _RACE, EditCall(node, added={"counts_first": str(order)}))
    else:
        code, imports = script.reach(f"{PINNED}.{kind}", node)
        edit = Replace(node, f'{code}(like="{facts.STANDALONE}", counts_first={order})')
        script.changed(changes.STEP_COUNTER_RACE, node, _RACE, edit, *imports)

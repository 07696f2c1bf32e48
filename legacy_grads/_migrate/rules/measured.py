"""Vouches for a use of Keras if the sweep found that it keeps its numbers, and reports any other."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ... import _changes as changes
from ..._changes.versions import KERAS_3
from .. import facts
from ..findings import Rule, Severity
from ..keras_uses import KerasUse, uses_in
from ..known import measured
from ..known.measured import FORM, KERASES, OBJECT, Failure, Measurements, Traits
from ..known.names import name_of
from ..known.signatures import SWEPT
from ..script import Script
from .raw_graph import ONLY_DATA

_RULES = {Severity.CRASHES: Rule.MOVED_NAME, Severity.CHANGES: Rule.CHANGED_DEFAULT, Severity.UNKNOWN: Rule.UNVERIFIED}
_NEWEST = "tf2.15"


class Objection(NamedTuple):
    severity: Severity
    message: str
    is_about_seeds: bool = False


def check(script: Script) -> None:
    _check(script, list(uses_in(script)))


def check_helpers(script: Script) -> None:
    """For a raw graph, whose layers stay on Keras 2."""
    _check(script, [use for use in uses_in(script) if name_of(use.path).is_in(*ONLY_DATA)])


def _check(script: Script, uses: list[KerasUse]) -> None:
    reported = {getattr(finding.node, "func", finding.node) for finding in script.findings}
    for use in uses:
        node = use.node
        if getattr(node, "func", node) in reported:
            continue
        if isinstance(node, ast.Call) and not use.is_pinned and node not in script.settled:
            script.check_arguments(node, SWEPT[use.path], use.path.rpartition(".")[2])
        script.vouch(node)
        objection = objection_to(script, use)
        if objection is None:
            continue
        if not (objection.is_about_seeds and script.changed(changes.SEEDS, node, objection.message)):
            rule = _RULES[objection.severity]
            script.report(rule, node, objection.message, is_common=True, severity=objection.severity)


def objection_to(script: Script, use: KerasUse) -> Objection | None:
    versions = script.versions(use.node)
    if versions == {KERAS_3}:
        return None
    own = [name for name, version in KERASES.items() if version in versions]
    # Code of TF 1 was measured with the pin at compile. Without that it is as newer code.
    is_unpinned = use.path.startswith("Model.") and not use.is_pinned
    also = [_NEWEST] if is_unpinned or script.fact(facts.is_tf1_unpinned) else []
    found = measured.measurements(use.path, frozenset((*own, *also)))
    for failure in found.failures_like(use.traits):
        if _holds(script, use, failure.context):
            is_sure = KERAS_3 not in versions and set(own) <= set(failure.kerases) and _is_exactly(found, use, failure)
            return _from_failure(use, failure, is_sure)
    unmeasured = [] if use.is_pinned else found.unmeasured(use.traits)
    if not unmeasured:
        return None
    traits = {} if FORM in unmeasured else {name: use.traits[name] for name in unmeasured}
    return Objection(Severity.UNKNOWN, f"No test shows that {_described(use, traits)} means in Keras 3 what it did.")


def _is_exactly(found: Measurements, use: KerasUse, failure: Failure) -> bool:
    """Whether the use has the very traits that failed, and nothing with them agreed."""
    if failure.context or any(use.traits[name] != value or value == OBJECT for name, value in failure.traits.items()):
        return False
    return any(value not in found.agreed.get(name, ()) for name, value in failure.traits.items()) or (
        len(failure.traits) > 1 and all(measured.is_exact(*trait) for trait in failure.traits.items())
    )


def _from_failure(use: KerasUse, failure: Failure, is_sure: bool) -> Objection:
    what = _described(use, {name: use.traits[name] for name in failure.traits})
    beside = f", with {failure.context}," if failure.context else ""
    severity = Severity(failure.severity)
    if "seed" in failure.traits and severity is Severity.CHANGES:
        return Objection(severity, "This seed now gives other draws. To compare, load the weights.", True)
    if severity is Severity.CRASHES:
        message = f"In Keras 3, {what}{beside} {'fails' if is_sure else 'may fail'}: {failure.what}"
    elif severity is Severity.CHANGES:
        message = f"In Keras 3, {what}{beside} {'changes' if is_sure else 'may change'} the {failure.what}."
    else:
        message = f"No test shows that {what} means in Keras 3 what it did."
    return Objection(severity if is_sure else Severity.UNKNOWN, message)


def _described(use: KerasUse, traits: Traits) -> str:
    name = use.path.rpartition(".")[2]
    if use.traits[FORM] == measured.TEXT:
        return repr(name)
    shown = [f"{x}={value if measured.is_exact(x, value) else '...'}" for x, value in traits.items() if x != FORM]
    return f"{name}({', '.join(shown)})" if shown else name


def _holds(script: Script, use: KerasUse, context: str) -> bool:
    """Whether the program may hold this. The shape of its labels cannot be seen."""
    if context == measured.MASK:
        return bool(script.fact(facts.mask_sources))
    if context == measured.EMBEDDING:
        return bool(script.uses("keras.layers.Embedding"))
    if context == measured.WEIGHTS:
        return script.fact(facts.has_sample_weights)
    if context == measured.SCHEDULE:
        return bool(script.uses("keras.callbacks.LearningRateScheduler", "keras.callbacks.ReduceLROnPlateau"))
    if context == measured.PROBABILITIES:
        layers = ("keras.layers.Softmax", "keras.activations.softmax", "keras.activations.sigmoid")
        given = (script.name(x.value).last for x in script.fact(facts.keywords).get("activation", ()))
        return bool(script.uses(*layers)) or not {"softmax", "sigmoid"}.isdisjoint([*script.strings, *given])
    if context == measured.SAVING:
        return script.fact(facts.uses_model_files)
    if context == measured.CONFIG:
        return bool(script.attributes("get_config", "from_config") or script.uses("keras.models.clone_model"))
    if context == measured.DIRECT_CALL:
        around = (each for each in script.program.ancestors(use.node) if isinstance(each, ast.Call))
        return not any(getattr(call.func, "attr", "") == "compile" for call in around)
    return True

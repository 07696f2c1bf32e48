"""The switches of TF 1's modes, and gradient overrides."""

from __future__ import annotations

import ast

from .. import facts
from ..edits import Remove
from ..findings import Rule
from ..kind_tables import ANY_KIND
from ..known.names import BACKEND
from ..script import Script

_WITHOUT_EFFECT = ("tf.enable_resource_variables", "tf.experimental.output_all_intermediates", *facts.TURNING_EAGER_ON)
# The layers of Keras 3 use these ops in the same places, and in no others.
_SAME_OPS = {"Relu", "Sigmoid", "Tanh"}
_NO_GRAPH = "Eager mode has no default graph. Take this out, with what relies on it."


def check(script: Script) -> None:
    stays = script.fact(facts.needs_graph)
    for call in script.calls(*facts.TURNING_EAGER_OFF):
        advice = "It must stay while the file has a graph of its own." if stays else "Keras 3 cannot train so."
        message = f"This turns eager execution off. {advice}"
        script.report(Rule.GRAPH_MODE, call, message, *([] if stays else script.removal(call)))
    for call in script.calls(*_WITHOUT_EFFECT):
        if script.name(call).path in facts.TURNING_EAGER_ON and not script.uses("tf.GradientTape"):
            # It stays, as the only sign that the file is eager.
            is_v1 = script.name(call).is_v1
            edits = [] if is_v1 else script.call_to(f"tensorflow.compat.v1.{script.name(call).last}", call)
            script.vouch(call) if is_v1 else script.report(Rule.GRAPH_MODE, call, "TF 2 is eager already.", *edits)
        else:
            script.report(Rule.GRAPH_MODE, call, "TF 2 needs no such switch.", *script.removal(call))
    for call in script.calls("tf.reset_default_graph"):
        edits = [] if stays else script.call_to(f"{BACKEND}.clear_session", call)
        script.report(Rule.SESSION, call, _NO_GRAPH, *edits)
    levels = (f"tf.logging.{level}" for level in ("ERROR", "WARN", "INFO", "FATAL"))
    script.vouch(*script.uses("tf.logging.set_verbosity", *levels))  # `imports` moves them
    _check_overrides(script)


def _check_overrides(script: Script) -> None:
    script.vouch(*script.uses("tf.RegisterGradient", "tf.python.framework.ops._gradient_registry._registry"))
    script.vouch(*script.uses("tf.python.framework.ops.RegisterGradient"))
    graphs = []
    for call in filter(None, map(script.call_of, script.attributes("gradient_override_map", of=ANY_KIND))):
        graph = script.program.assigned(call.func.value)  # type: ignore[attr-defined]
        is_default = script.name(graph).path == "tf.get_default_graph" and isinstance(graph, ast.Call)
        overridden = script.program.constant(call.args[0]) if call.args else None
        is_known = isinstance(overridden, dict) and (set(overridden) <= _SAME_OPS or script.is_run_by_keras(call))
        can_change = is_default and is_known and not script.fact(facts.trains) and not script.fact(facts.needs_graph)
        edits = script.call_to(f"{BACKEND}.gradient_override_map", call) if can_change else []
        message = "Eager mode has no graph to hold an override. K.gradient_override_map holds it for K.gradients."
        script.report(Rule.OVERRIDE_MAP, call, message, *edits)
        if edits:
            graphs.append(graph)
    if script.fact(facts.trains):
        for call in script.calls("K.gradient_override_map"):
            script.report(Rule.OVERRIDE_MAP, call, "Training does not follow an override. Use tf.custom_gradient.")
    for call in script.calls("tf.get_default_graph"):
        statement = script.program.parents[call]
        targets = [getattr(each, "id", None) for each in getattr(statement, "targets", ())]
        is_unused = bool(targets) and not set(targets) & {None, *script.fact(_read_names)}
        if call in graphs:
            script.vouch(call)
        else:
            edits = [Remove(statement)] if is_unused and isinstance(statement, ast.Assign) else []
            script.report(Rule.SESSION, call, _NO_GRAPH, *edits)


def _read_names(script: Script) -> set[str]:
    return {node.id for node in script.program.by_type[ast.Name] if isinstance(node.ctx, ast.Load)}

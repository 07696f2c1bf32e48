"""The helpers of tf.contrib that core TensorFlow has under other names or arguments. For a raw graph."""

from __future__ import annotations

import ast
from typing import Any

from ..edits import AddImport, Edit, EditCall, Replace
from ..findings import Rule
from ..known.names import V1
from ..known.signatures import signature
from ..script import Script
from .raw_graph import reach

_XAVIER, _SCALING = signature("uniform seed dtype"), signature("factor mode uniform seed dtype")
_LITERAL = type(ast.parse("0.1", mode="eval").body)
_PENALTY = signature("scale scope")
# The public tf.summary takes other arguments, and no step from the graph. These very functions are in a private file.
_SUMMARIES = """always_record_summaries audio create_file_writer flush generic histogram image initialize
    never_record_summaries record_summaries_every_n_global_steps scalar""".split()  # noqa: SIM905
# Contrib multiplied the variance of a truncated normal by 1.3. Core TensorFlow divides it by that of the truncation.
_TRUNCATED = 1.3 * 0.87962566103423978**2


def check(script: Script) -> None:
    for call in _calls(script, "xavier_initializer", "xavier_initializer_conv2d"):
        _check_initializer(script, call, _XAVIER, factor=1.0, mode="FAN_AVG", uniform=True)
    for call in _calls(script, "variance_scaling_initializer"):
        _check_initializer(script, call, _SCALING, factor=2.0, mode="FAN_IN", uniform=False)
    for call in _calls(script, "l1_regularizer", "l2_regularizer"):
        _check_penalty(script, call)
    for call in _calls(script, "flatten"):
        if not script.unknown_arguments(call, signature("inputs | scope>name")):
            _report(script, call, "layers.flatten", keywords={"scope": "name"})
    for node in filter(script.holds, script.uses("tf.contrib.layers.recompute_grad")):
        wrapping = script.call_of(node)
        if wrapping is None or not script.unknown_arguments(wrapping, signature("f")):
            code, imports = reach(script, f"{V1}.recompute_grad", node)
            script.report(Rule.TF_LAYERS, node, "This is now tf.recompute_grad.", Replace(node, code), *imports)
    for node in filter(script.holds, script.uses(*(f"tf.contrib.summary.{name}" for name in _SUMMARIES))):
        code = f"summary_ops_v2.{script.name(node).last}"
        edits = Replace(node, code), AddImport("from tensorflow.python.ops import summary_ops_v2")
        script.report(Rule.TF_LAYERS, node, f"This is now tensorflow.python.ops.{code}.", *edits)
    script.vouch(*script.uses(*(f"tf.python.ops.summary_ops_v2.{name}" for name in _SUMMARIES)))


def _calls(script: Script, *names: str) -> list[ast.Call]:
    return list(filter(script.holds, script.calls(*(f"tf.contrib.layers.{name}" for name in names))))


def _report(script: Script, call: ast.Call, inner: str, **changes: Any) -> None:
    code, imports = reach(script, f"{V1}.{inner}", call)
    message = f"tf.contrib is gone. {V1}.{inner} does what {script.name(call).last} did."
    script.report(Rule.TF_LAYERS, call, message, EditCall(call, code, **changes), *imports)


def _check_initializer(script: Script, call: ast.Call, known: Any, **defaults: Any) -> None:
    arguments = script.arguments(call, known)
    factor, mode, uniform = (script.constant(arguments, name, value) for name, value in defaults.items())
    is_plain = isinstance(factor, (int, float)) and isinstance(mode, str) and isinstance(uniform, bool)
    if not is_plain or script.unknown_arguments(call, known):
        return
    changes = {
        "dropped": [each.key for name, each in arguments.items() if name in defaults],
        "keywords": {each.key: name for name, each in arguments.items() if name not in defaults},
    }
    if (factor, mode, uniform) == (1, "FAN_AVG", True):
        _report(script, call, "glorot_uniform_initializer", **changes)
        return
    scale, distribution = (float(factor), "uniform") if uniform else (round(factor * _TRUNCATED, 9), "truncated_normal")
    added = {"scale": repr(scale), "mode": f'"{mode.lower()}"', "distribution": f'"{distribution}"'}
    _report(script, call, "variance_scaling_initializer", added=added, **changes)


def _check_penalty(script: Script, call: ast.Call) -> None:
    arguments, norm = script.arguments(call, _PENALTY), script.name(call).last[:2]
    if "scale" not in arguments or script.unknown_arguments(call, _PENALTY):
        return
    root, imports = reach(script, f"{V1}.nn", call)  # Keras's regularizers would need Keras 2
    root = root.rpartition(".")[0]
    penalty = f"{root}.nn.l2_loss(weights)" if norm == "l2" else f"{root}.reduce_sum({root}.abs(weights))"
    value = arguments["scale"].value
    if isinstance(value, _LITERAL):
        edit: Edit = Replace(call, f"(lambda weights: {script.program.constant(value)!r} * {penalty})")
    else:
        dropped = [arguments["scope"].key] if "scope" in arguments else []
        edit = EditCall(call, f"(lambda scale: lambda weights: scale * {penalty})", dropped=dropped)
    script.report(Rule.TF_LAYERS, call, "tf.contrib is gone. A function does what this did.", edit, *imports)

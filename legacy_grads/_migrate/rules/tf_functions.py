"""Functions of TensorFlow."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import Edit, EditCall, Key, Replace
from ..findings import Rule, Severity
from ..kind_tables import TAPE, TENSOR, WEIGHT
from ..known import fates
from ..known.names import BACKEND, Name
from ..known.signatures import signature
from ..known.tf_functions import ALSO_IN_TF2, MOVED, ONLY_V1, READING_DTYPES, SAME, VALUES
from ..script import Script

_EAGER = ("tf.GradientTape", "tf.Variable", "tf.function")
_DROPOUT = signature("x keep_prob noise_shape seed name | rate")
_REPLACED_IN_TF_2 = sorted(name.replace("tensorflow", "tf", 1) for name in fates.TF_OTHER_FUNCTIONS)


def check(script: Script) -> None:
    script.vouch(*script.uses(*VALUES, "tf.custom_gradient"))
    script.vouch(*(node for node in script.uses("tf.__version__", "keras.__version__") if script.is_printed(node)))
    if script.fact(facts.is_eager):
        script.vouch(*script.uses(*_EAGER))
        for call in script.method_calls("watch", of={TAPE}):
            if call.args and WEIGHT in script.kinds.names(call.args[0]) and script.fact(facts.has_layers):
                script.doubt(call, "A tape cannot watch a weight of Keras 3. It watches the trainable ones by itself.")
    for node in script.uses(*SAME, *ONLY_V1):
        script.vouch(node)
        _check_function(script, node, script.name(node))
    for node in script.uses("tf.image.resize"):
        script.changed(
            changes.IMAGE_RESIZE,
            node,
            "From TF 2 on, this samples at half-pixel centres.",
            *_moved(script, node, "compat.v1.image.resize_images"),
            is_common=False,
        )
    for call in script.calls("tf.nn.dropout"):
        _check_dropout(script, call)
    for node in script.uses(*_REPLACED_IN_TF_2):
        name = script.name(node)
        if not name.is_v1 and node not in script.settled:
            message = f"TF 2 has another function as {name.path}. That of TF 1 is in tf.compat.v1."
            edits = _moved(script, node, f"compat.v1{name.path[2:]}")
            script.changed(
                changes.FUNCTION_ARGUMENTS, node, message, *edits, rule=Rule.MOVED_NAME, severity=Severity.UNKNOWN
            )


def _check_dropout(script: Script, call: ast.Call) -> None:
    if script.unknown_arguments(call, _DROPOUT):
        return
    arguments = script.arguments(call, _DROPOUT)
    if "seed" not in arguments and (script.is_run_by_keras(call) or script.fact(facts.is_eager)):
        script.vouch(call)
    if "keep_prob" not in arguments or script.name(call).is_v1:
        return
    key, value = arguments["keep_prob"]
    keywords: dict[Key, str] = {
        each.key: name for name, each in arguments.items() if name != "x" and isinstance(each.key, int)
    }
    is_compound = isinstance(value, (ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.UnaryOp))
    rate = "1 - ({self})" if is_compound else "1 - {self}"
    edit = EditCall(call, keywords={**keywords, key: "rate"}, values={key: rate})
    message = "The second argument of tf.nn.dropout was the share to keep. Now it is rate, the share to drop."
    if key == "keep_prob":
        script.report(Rule.MOVED_NAME, call, message, edit)
    else:
        script.changed(changes.KEEP_PROB, call, message, edit)


def _moved(script: Script, node: ast.expr, inner: str, *, is_lifted: bool = False) -> list[Edit]:
    root = f"{BACKEND}.tf" if is_lifted or script.name(node).is_lifted else "tensorflow"
    code, imports = script.reach(f"{root}.{inner}", node)
    return [Replace(node, code), *imports]


def _check_function(script: Script, node: ast.expr, name: Name) -> None:
    call, inner = script.call_of(node), name.path[3:]
    is_plain = name.path in SAME and (call is None or not script.unknown_arguments(call, SAME[name.path]))
    if not name.is_v1 and not is_plain:
        edits = _moved(script, node, f"compat.v1.{inner}")
        if name.path in ONLY_V1 - ALSO_IN_TF2 and f"tensorflow.{inner}" not in fates.TF_2_GONE:
            script.report(Rule.MOVED_NAME, node, f"{name.path} is now in tf.compat.v1.", *edits)
        elif not script.changed(
            changes.FUNCTION_ARGUMENTS, node, f"TF 2 gave {name.path} other arguments.", *edits, rule=Rule.MOVED_NAME
        ):
            script.doubt(node, f"No test shows that {name.path} takes these arguments as it did.")
    elif not name.is_v1 and inner in MOVED:
        script.report(
            Rule.MOVED_NAME, node, f"{name.path} is now tf.{MOVED[inner]}.", *_moved(script, node, MOVED[inner])
        )
    elif not name.is_lifted and _may_be_computed_at_once(script, node, call):
        message = f"In eager mode, {name.path} may compute this once and for all. K.tf keeps it an expression."
        edits = _moved(script, node, f"compat.v1.{inner}" if name.is_v1 else inner, is_lifted=True)
        script.report(Rule.WEIGHT_ARITHMETIC, node, message, *edits, is_common=True)


def _may_be_computed_at_once(script: Script, node: ast.expr, call: ast.Call | None) -> bool:
    if script.is_run_by_keras(node) or script.fact(facts.needs_graph):
        return False
    if call and script.name(node).path in READING_DTYPES and any(TENSOR in script.kinds.names(x) for x in call.args):
        return script.fact(facts.builds_expressions) or bool(
            script.uses("keras.layers.Input") and not script.uses("tf.GradientTape")
        )
    if not script.fact(facts.builds_expressions):
        return False
    if call is None:  # as an activation, it is run by Keras
        parent = script.program.parents[node]
        return not script.name(script.program.parents[parent] if isinstance(parent, ast.keyword) else parent).is_in(
            "keras"
        )
    return not any(map(script.is_tensor, (*call.args, *(keyword.value for keyword in call.keywords))))

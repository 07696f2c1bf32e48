"""Layers and what they are given: arguments that moved, and defaults that changed."""

from __future__ import annotations

import ast
from typing import Any

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Replace
from ..findings import Rule
from ..kind_tables import LAYER, TENSOR
from ..known.names import BACKEND, PINNED
from ..known.signatures import LAYERS, OTHERS, RANDOM_INITIALIZERS, RECURRENT, signature, swept_in
from ..program import NOT_CONSTANT
from ..script import Argument, Script

_REDUCTIONS = ("sum", "mean", "max", "min", "norm")
_TF_DENSE = signature("units activation use_bias kernel_initializer bias_initializer | name")
_HARD_SIGMOID = "Keras 3 gave hard_sigmoid the slope 1/6, where it had 1/5."


def check(script: Script) -> None:
    for call in script.calls(*LAYERS):
        kind = script.name(call).last
        arguments = script.check_arguments(call, LAYERS[script.name(call).path], kind)
        _check_values(script, call, kind, arguments)
        if kind.startswith("AveragePooling") and "pool_size" not in arguments:
            script.report(
                Rule.MOVED_NAME, call, "pool_size has lost its default.", EditCall(call, added={"pool_size": "2"})
            )
        elif kind in _BY_KIND:
            _BY_KIND[kind](script, call, arguments)
    for call in script.calls(*OTHERS):
        script.check_arguments(call, OTHERS[script.name(call).path], script.name(call).last)
    for call in filter(None, map(script.call_of, script.uses_in("keras.layers", "pinned.TimeDistributed"))):
        has_weights = any(keyword.arg == "weights" for keyword in call.keywords)
        if has_weights and script.name(call).last not in ("Embedding", "Bidirectional"):  # which always ignored them
            code, imports = script.reach(f"{PINNED}.with_weights", call)
            edit = Replace(call, f"{code}({{self}}, {{weights}})")
            script.report(Rule.MOVED_NAME, call, "Only an Embedding still takes weights=.", edit, *imports)
    _check_activations(script)
    _check_parts(script)
    if script.fact(facts.is_eager):
        _check_tf_layers(script)


def _check_tf_layers(script: Script) -> None:
    for call in script.calls("tf.layers.Dense"):
        edits = (
            [] if script.unknown_arguments(call, _TF_DENSE) else script.call_to("tensorflow.keras.layers.Dense", call)
        )
        script.report(Rule.TF_LAYERS, call, "Keras 3 has no tf.layers. Its own Dense computes the same.", *edits)


def _check_values(script: Script, call: ast.Call, kind: str, arguments: dict[str, Argument]) -> None:
    for name, argument in arguments.items():
        if name.endswith("_initializer") and not all(map(_takes_dtype, script.own.functions(argument.value))):
            script.doubt(call, f"Keras 3 passes dtype to the {name} of {kind}.")
    if "/" in str(script.constant(arguments, "name")):
        script.doubt(call, "Keras 3 takes no name with a slash.")
    if script.constant(arguments, "interpolation", "nearest") != "nearest":
        message = "Bilinear upsampling now samples at half-pixel centres."
        script.changed(changes.BILINEAR_UPSAMPLING, call, message, is_common=False)
    if script.constant(arguments, "activity_regularizer") is not None:
        message = "Keras 2.2.4 summed an activity penalty over the rows. Keras 3 divides it by their number."
        if not script.fact(facts.pins_training):
            script.changed(changes.ACTIVITY_REGULARIZER, call, message, is_common=False)


def _takes_dtype(function: Any) -> bool:
    return bool(function.args.kwarg) or "dtype" in (argument.arg for argument in function.args.args)


def _check_embedding(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    if "input_length" in arguments:
        is_shape = isinstance(script.program.assigned(arguments["input_length"].value), (ast.Tuple, ast.List))
        edit = EditCall(
            call,
            keywords={"input_length": "input_shape"},
            values={"input_length": "{self}" if is_shape else "({self},)"},
        )
        edit = EditCall(call, dropped=["input_length"]) if "input_shape" in arguments else edit
        script.report(Rule.MOVED_NAME, call, "Keras 3 ignores input_length, and leaves a Sequential unbuilt.", edit)
    elif "input_shape" not in arguments and script.uses("keras.models.Sequential") and not script.call_of(call):
        message = "Keras 3 does not build a Sequential from its Embedding alone."
        script.changed(
            changes.EMBEDDING_BUILDS_SEQUENTIAL, call, message, EditCall(call, added={"input_shape": "(None,)"})
        )


def _check_convolution(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    sizes = [script.program.assigned(each) for each in call.args[1:3]]
    if len(sizes) == 2 and not any(isinstance(size, (ast.Tuple, ast.List)) for size in sizes):
        is_plain = len(call.args) == 3 and all(isinstance(script.program.constant(size), int) for size in sizes)
        edits = [EditCall(call, values={1: "({at1}, {at2})"}, dropped=[2])] if is_plain else []
        message = "Keras 2.2.4 read the second and third number as the kernel's size. Now the third is the stride."
        script.changed(changes.CONVOLUTION_ARGUMENTS, call, message, *edits, is_common=False)


def _check_lambda(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    dtypes = [
        each.value for source in script.calls("keras.layers.Input") for each in source.keywords if each.arg == "dtype"
    ]
    if any(script.program.constant(each) != "float32" for each in dtypes) and "output_shape" not in arguments:
        script.doubt(call, "Keras 3 tries a Lambda on floats to find its shape. Give it output_shape.")

    if "output_shape" not in arguments:
        return
    declared = script.program.assigned(arguments["output_shape"].value)
    if isinstance(declared, ast.List) and not any(isinstance(each, (ast.Tuple, ast.List)) for each in declared.elts):
        edit = EditCall(call, values={arguments["output_shape"].key: "tuple({self})"})
        script.report(Rule.MOVED_NAME, call, "A shape is a tuple.", edit)
    is_one_number = script.program.constant(declared) in ((1,), [1], NOT_CONSTANT)
    if (
        is_one_number
        and script.method_calls("compile")
        and not script.fact(facts.pins_training)
        and "function" in arguments
        and _may_drop_an_axis(script, arguments["function"].value)
    ):
        script.changed(
            changes.LAMBDA_OUTPUT_SHAPE, call, "Labels were shaped by output_shape, which may not be the real shape."
        )


def _may_drop_an_axis(script: Script, function: ast.AST) -> bool:
    parts = [node for each in script.own.functions(function) for node in ast.walk(each)]
    reductions = [
        x for x in parts if isinstance(x, ast.Call) and script.name(x).last.replace("reduce_", "") in _REDUCTIONS
    ]
    return any(len(call.args) < 3 and not any("keep" in (k.arg or "") for k in call.keywords) for call in reductions)


def _check_time_distributed(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    inner = script.program.assigned(arguments["layer"].value) if "layer" in arguments else call
    is_plain = isinstance(inner, ast.Call) and not any(each.arg == "activity_regularizer" for each in inner.keywords)
    like, is_dense = script.fact(facts.old_keras), script.name(inner).path == "keras.layers.Dense" and is_plain
    if like and (not is_dense or script.fact(facts.freezes) or script.fact(facts.mask_sources)):
        message = "TimeDistributed ran its layer once, on all steps together. Keras 3 runs it once for each step."
        edits = script.call_to(f"{PINNED}.TimeDistributed", call, added={"like": f'"{like}"'})
        script.changed(changes.TIME_DISTRIBUTED_BATCH_NORM, call, message, *edits)
    elif not is_dense:
        script.doubt(call, "Keras 3 calls the wrapped layer once for each step. Only Dense is known to agree.")


def _check_noise(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    stddev = script.constant(arguments, "stddev")
    if not isinstance(stddev, (int, float)) or stddev > 1:
        script.doubt(call, "Keras 3 takes no stddev above 1.")


def _check_units(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    units = script.program.assigned(arguments["units"].value) if "units" in arguments else call
    is_quotient = isinstance(units, ast.BinOp) and isinstance(units.op, ast.Div)
    if is_quotient or isinstance(script.constant(arguments, "units"), float):
        edit = EditCall(call, values={arguments["units"].key: "int({self})"})
        script.report(Rule.MOVED_NAME, call, "Dense no longer rounds its units down.", edit, is_common=True)


def _check_rate(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    rate = script.constant(arguments, "rate")
    if isinstance(rate, (int, float)) and rate >= 1:
        edit = EditCall(call, values={arguments["rate"].key: "0.0"})
        script.changed(changes.FULL_DROPOUT, call, "With this rate, Dropout did nothing. Now it drops all.", edit)


def _check_slope(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    slope = script.constant(arguments, "negative_slope")
    if isinstance(slope, (int, float)) and slope < 0:
        message = "LeakyReLU takes no negative slope now. Use Activation(lambda x: tf.nn.leaky_relu(x, slope))."
        script.report(Rule.MOVED_NAME, call, message)


def _check_fans(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    given = arguments.get("kernel_initializer")
    if given is not None and script.name(script.program.assigned(given.value)).path == "pinned.drawing_anew":
        return
    code, imports = script.reach(f"{PINNED}.drawing_anew", call)
    if given is None:
        edit = EditCall(call, added={"kernel_initializer": f'{code}("glorot_uniform")'})
    else:
        edit = EditCall(call, values={given.key: f"{code}({{self}})"})
    edits = [] if any(keyword.arg is None for keyword in call.keywords) else [edit, *imports]
    script.changed(changes.EINSUM_FANS, call, "Keras 3 gives this layer's kernels larger first values.", *edits)


_BY_KIND = {
    **dict.fromkeys(("EinsumDense", "MultiHeadAttention"), _check_fans),
    **dict.fromkeys(("Conv2D", "Conv2DTranspose", "SeparableConv2D"), _check_convolution),
    "Dense": _check_units,
    "Dropout": _check_rate,
    "Embedding": _check_embedding,
    "GaussianNoise": _check_noise,
    "Lambda": _check_lambda,
    "LeakyReLU": _check_slope,
    "TimeDistributed": _check_time_distributed,
}


def _is_activation(script: Script, node: ast.AST) -> bool:
    """Whether it is surely given to a layer, which takes a function as well as a name."""
    parent = script.program.parents[node]
    is_keyword = (getattr(parent, "arg", None) or "").endswith("activation")
    call = script.program.parents[parent] if is_keyword else parent
    return script.name(call).is_in("keras.layers") if is_keyword else script.name(call).path in LAYERS


def _texts_with_hard_sigmoid(script: Script) -> list[ast.expr]:
    texts = (nodes[0] for text, nodes in script.strings.items() if "hard_sigmoid" in text and text != "hard_sigmoid")
    return [node for node in texts if not script.is_printed(node)]


def _check_activations(script: Script) -> None:
    for mention in script.whole.fact(_texts_with_hard_sigmoid):
        script.changed(changes.HARD_SIGMOID, mention, _HARD_SIGMOID)
    for node in (*script.strings.get("hard_sigmoid", ()), *script.uses("keras.activations.hard_sigmoid")):
        code, imports = script.reach(f"{BACKEND}.hard_sigmoid", node)
        edits = [Replace(node, code), *imports] if _is_activation(script, node) or script.name(node).path else []
        script.changed(changes.HARD_SIGMOID, node, _HARD_SIGMOID, *edits, is_common=False)
    for node in (*script.strings.get("selu", ()), *script.uses("keras.activations.selu")):
        code, imports = script.reach(f"{PINNED}.selu", node)
        if script.fact(facts.old_keras) and (_is_activation(script, node) or script.name(node).path):
            script.changed(changes.SELU_AT_ZERO, node, "selu has another slope at 0.", Replace(node, code), *imports)
    script.vouch(*script.uses("pinned.selu", "pinned.TimeDistributed", "pinned.drawing_anew", "pinned.with_weights"))
    for call in script.calls(*swept_in("keras.activations")):
        if not call.args or TENSOR not in script.kinds.names(call.args[0]):
            script.doubt(call, "No test shows that an activation takes anything but a tensor as it did.")


def _check_parts(script: Script) -> None:
    for call in script.calls(*RANDOM_INITIALIZERS, "keras.initializers.get"):
        parent = script.program.parents[call]
        if not isinstance(parent, (ast.keyword, ast.Call)):
            message = "In Keras 3, one initializer gives the same values each time. Make one for each layer."
            code, imports = script.reach(f"{PINNED}.drawing_anew", call)
            script.changed(changes.INITIALIZER_REUSE, call, message, Replace(call, f"{code}({{self}})"), *imports)
    for call in script.calls("keras.initializers.Constant"):
        known = OTHERS["keras.initializers.Constant"]
        is_number = isinstance(script.constant(script.arguments(call, known), "value", 0), (int, float))
        if not is_number and not script.unknown_arguments(call, known):
            message = "Constant reshaped an array to the weight's shape. Keras 3 broadcasts it."
            script.changed(changes.CONSTANT_SHAPE, call, message, *script.call_to(f"{PINNED}.Constant", call))
    script.vouch(
        *script.calls("pinned.Constant", "tf.constant_initializer", "tf.zeros_initializer", "tf.ones_initializer")
    )
    for call in script.calls("keras.regularizers.l1_l2"):
        missing = {
            name: "0.01" for name in ("l1", "l2") if name not in script.arguments(call, OTHERS[script.name(call).path])
        }
        if missing:
            script.changed(
                changes.L1_L2_DEFAULTS,
                call,
                "The defaults of l1_l2 went from 0.01 to 0.",
                EditCall(call, added=missing),
            )
    for call in script.calls("keras.layers.Input"):
        arguments = script.arguments(call, OTHERS["keras.layers.Input"])
        if isinstance(script.constant(arguments, "shape"), int):
            script.report(
                Rule.MOVED_NAME,
                call,
                "A shape is a tuple.",
                EditCall(call, values={arguments["shape"].key: "({self},)"}),
            )
        if "tensor" in arguments and not script.is_tensor(arguments["tensor"].value):
            script.doubt(call, "Keras 3 takes only a tensor that legacy_grads.backend made. Call the model on others.")
        if "/" in str(script.constant(arguments, "name")) or script.constant(arguments, "dtype") in (
            "float16",
            "float64",
        ):
            script.doubt(call, "No test shows that Input takes this name or dtype as it did.")
    for node in script.attributes("kernel", "bias", of={LAYER}) + script.strings.get("kernel", [])[:1]:
        if script.uses(*(f"keras.layers.{name}" for name in (*RECURRENT, "DepthwiseConv2D"))):
            script.doubt(node, "Recurrent and depthwise layers keep their kernel elsewhere now.")

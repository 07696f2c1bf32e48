"""Training and prediction: their arguments, their data, and the logs that they give."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall
from ..findings import Rule
from ..kind_tables import CALLBACK, HISTORY, LOGS, MODEL, OWN, SCORE
from ..known.signatures import METHODS, RECURRENT
from ..script import Argument, Script
from ..syntax import index_of, text_of
from .compiling import has_several_outputs

_LOST_KEYS = ("lr", "size", "batch")
_OF_NUMPY_SCALARS = ("astype", "dtype", "item", "max", "mean", "min", "round", "shape", "sum", "tolist")
_SPREADING = ("Conv2DTranspose", "RepeatVector", "Reshape", "TimeDistributed", "UpSampling")
_QUEUE = ("max_queue_size", "workers", "use_multiprocessing")
_STREAMS = (
    "keras.preprocessing.image.ImageDataGenerator",
    "keras.preprocessing.sequence.TimeseriesGenerator",
    "keras.utils.timeseries_dataset_from_array",
)
_DATA = ("x", "y", "sample_weight")


def check(script: Script) -> None:
    for node in script.attributes("fit_generator", "evaluate_generator", "predict_generator"):
        message = "fit, evaluate and predict take generators now. They read ahead, and want tuples, not lists."
        if node not in script.settled:
            script.report(Rule.MOVED_NAME, node, message if script.era else f"{message} Pass --from to pin it.")
    for name, signature in METHODS.items():
        calls = script.method_calls(name, of={MODEL}) if name != "compile" else ()
        for call in (each for each in calls if each not in script.settled):
            arguments = script.check_arguments(call, signature, name)
            queueing = [keyword.arg or "" for keyword in call.keywords if keyword.arg in _QUEUE]
            if queueing:
                message = f"Keras 3 takes no {', '.join(queueing)} here. To read ahead, give them to a PyDataset."
                script.report(Rule.MOVED_NAME, call, message, EditCall(call, dropped=queueing))
            _check_data(script, call, arguments)
            _check_weights(script, call, arguments)
            _check_results(script, call, name)
    if script.fact(facts.pins_training):
        return
    _check_logs(script)
    for node in script.attributes(*_OF_NUMPY_SCALARS, of={SCORE}, strict=True):
        script.doubt(node, f"Keras 3 reports Python floats, which have no {node.attr}.")


def _check_data(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    given = [(name, arguments[name].value) for name in _DATA if name in arguments]
    if "validation_data" in arguments:
        validation = script.program.assigned(arguments["validation_data"].value)
        given += zip(_DATA, getattr(validation, "elts", [validation]))
    for name, value in given:
        # Such a list holds either a number for each row, or an array for each input or output.
        is_built = isinstance(script.program.assigned(value), ast.ListComp) or script.program.constant(value) == []
        if _holds_plain_numbers(script, value) or (is_built and name != "x" and not script.fact(has_several_outputs)):
            script.doubt(call, "Keras 3 takes no list of numbers for an array. Wrap it in np.array.")
        elif _is_stream(script, value) or (name == "x" and "y" not in arguments and script.uses(*_STREAMS)):
            script.doubt(call, "No test shows that Keras 3 reads this generator, Sequence or tensor as Keras 2 did.")


def _holds_plain_numbers(script: Script, node: ast.AST) -> bool:
    value = script.program.assigned(node)
    if isinstance(value, ast.Call):
        return getattr(value.func, "attr", "") == "tolist" or getattr(value.func, "id", "") == "list"
    if isinstance(value, ast.BinOp):
        return any(
            isinstance(each, ast.List) and _holds_plain_numbers(script, each) for each in (value.left, value.right)
        )
    if isinstance(value, ast.List) and any(isinstance(element, ast.List) for element in value.elts):
        return True
    parts = [value.elt] if isinstance(value, ast.ListComp) else value.elts if isinstance(value, ast.List) else []
    return any(isinstance(script.program.constant(x), (int, float)) or _holds_plain_numbers(script, x) for x in parts)


def _is_stream(script: Script, node: ast.AST) -> bool:
    value = script.program.assigned(node)
    is_own = isinstance(value, ast.Call) and script.own.is_own_code(value) and not script.kinds.of(value)
    return is_own or isinstance(value, ast.GeneratorExp) or script.kinds.names(node, 0) == {OWN}


def _check_weights(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    arguments = {name: each for name, each in arguments.items() if script.constant(arguments, name) is not None}
    if "class_weight" in arguments:
        weights = script.program.assigned(arguments["class_weight"].value)
        is_dict = (
            isinstance(weights, (ast.Dict, ast.DictComp)) or getattr(getattr(weights, "func", None), "id", "") == "dict"
        )
        if not is_dict or {"sample_weight", "validation_split"} & set(arguments) or script.fact(has_several_outputs):
            message = "class_weight is known to agree only as a dict, for one output, without sample_weight or a split."
            script.changed(changes.CLASS_WEIGHT_FORMS, call, message, rule=Rule.SAMPLE_WEIGHTS)
    is_weighted = "sample_weight" in arguments or "class_weight" in arguments
    if is_weighted and script.fact(_may_score_steps) and not script.surely_has(changes.ZERO_SAMPLE_WEIGHTS):  # pinned
        message = "On an output with steps or pixels, Keras 3 spreads one weight a row along the wrong axis."
        script.changed(changes.ROW_WEIGHTS_ON_STEPS, call, message, rule=Rule.SAMPLE_WEIGHTS)
    if "sample_weight" in arguments and script.kinds.names(arguments["sample_weight"].value, 1):
        script.doubt(call, "No test shows that Keras 3 takes a list or dict of sample weights as Keras 2 did.")


def _may_score_steps(script: Script) -> bool:
    """Whether an output may have more than two axes."""
    layers = {script.name(node).last for node in script.uses_in("keras.layers")}
    given = [each.value for name in ("shape", "input_shape") for each in script.fact(facts.keywords).get(name, ())]
    given += [call.args[0] for call in script.calls("keras.layers.Input") if call.args]
    has_more = "Embedding" in layers or any(
        len(getattr(script.program.assigned(each), "elts", "..")) > 1 for each in given
    )
    collapses = any(name.startswith(("Flatten", "Global", *RECURRENT)) for name in layers)
    spreads = any(name.startswith(_SPREADING) for name in layers) or "return_sequences" in script.fact(facts.keywords)
    return spreads or (has_more and not collapses)


def _check_results(script: Script, call: ast.Call, name: str) -> None:
    is_used = not isinstance(script.program.parents[call], ast.Expr) and not script.is_printed(call)
    if name.startswith(("evaluate", "test_on", "train_on")) and _is_between_batches(script, call):
        script.changed(
            changes.EVALUATION_INSIDE_FIT,
            call,
            "In Keras 3 this resets the running means of the fit that it interrupts.",
        )
    if not is_used or not script.fact(has_several_outputs):
        return
    by_name = any(
        isinstance(script.program.assigned(each.value), ast.Dict)
        for each in script.fact(facts.keywords).get("loss", ())
    )
    if name == "evaluate" or (name.endswith("_on_batch") and not name.startswith("predict") and by_name):
        script.changed(
            changes.OUTPUT_LOSSES, call, "With several outputs, Keras 3 orders and averages the losses otherwise."
        )


def _is_between_batches(script: Script, call: ast.Call) -> bool:
    owners = (ancestor for ancestor in script.program.ancestors(call) if isinstance(ancestor, ast.ClassDef))
    methods = [getattr(x, "name", "") for each in owners if script.own.base_kind(each) == CALLBACK for x in each.body]
    here = getattr(script.program.function_around(call), "name", "")
    return any("batch" in name for name in methods) and not here.startswith(
        ("on_epoch", "on_train_begin", "on_train_end")
    )


def _check_logs(script: Script) -> None:
    for lost in _LOST_KEYS:
        for node in script.strings.get(lost, ()):
            holder = _holder_of_key(script, node)
            if holder is not None and LOGS in script.kinds.names(holder):
                script.changed(changes.LOG_KEYS, node, f"The logs of Keras 3 have no {lost!r}.")
    has_scheduler = script.uses("keras.callbacks.LearningRateScheduler")
    for node in script.attributes("history", of={HISTORY, MODEL, CALLBACK}):
        parent = script.program.parents[node]
        if getattr(parent, "attr", "") in ("history", "epoch"):
            continue
        lookup = script.call_of(parent) if getattr(parent, "attr", "") == "get" else None
        key = text_of(index_of(parent) if isinstance(parent, ast.Subscript) else lookup and lookup.args[0])
        if key not in ("loss", "val_loss") and script.fact(has_several_outputs):
            script.changed(
                changes.OUTPUT_LOSSES, node, "With several outputs, Keras 3 names and averages the losses otherwise."
            )
        elif key is None and has_scheduler:
            script.changed(changes.LOG_KEYS, node, "Keras 3 logs the rate as learning_rate, where it was lr.")


def _holder_of_key(script: Script, key: ast.AST) -> ast.AST | None:
    for parent in script.program.ancestors(key):
        if isinstance(parent, ast.Subscript):
            return parent.value
        if isinstance(parent, ast.Call):
            return parent.func.value if isinstance(parent.func, ast.Attribute) and parent.func.attr == "get" else None
    return None

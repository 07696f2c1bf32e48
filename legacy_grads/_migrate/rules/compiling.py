"""What `compile` is given: the optimizer, the losses and the metrics."""

from __future__ import annotations

import ast
import collections

from ... import _changes as changes
from ..._changes.versions import KERAS_2_2_4
from ..._values.old_losses import OLD_LOSSES
from .. import facts
from ..edits import Edit, EditCall, Replace
from ..findings import Rule
from ..kind_tables import DATA, MODEL, OPTIMIZER
from ..known.names import PINNED
from ..known.signatures import METHODS, OPTIMIZERS, OTHERS
from ..script import Argument, Script
from ..syntax import text_of
from .optimizers import check_formula

_UNCHANGED = ("mse", "mae", "mean_squared_error", "mean_absolute_error")
_CROSSENTROPIES = ("categorical_crossentropy", "sparse_categorical_crossentropy", "binary_crossentropy")
_OPTIMIZERS = {path.rpartition(".")[2].lower(): path.rpartition(".")[2] for path in OPTIMIZERS}
_PINS = ("pinned.loss", "pinned.column_labels")
_OLD_METRIC_NAMES = {"accuracy": "acc", "mae": "mean_absolute_error", "mse": "mean_squared_error"}


def check(script: Script) -> None:
    calls = [] if script.fact(facts.pins_training) else script.method_calls("compile", of={MODEL})
    given = [script.check_arguments(call, METHODS["compile"], "compile") for call in calls]
    users = collections.Counter(ast.dump(each["optimizer"].value) for each in given if "optimizer" in each)
    for call, arguments in zip(calls, given):
        if "optimizer" in arguments:
            _check_optimizer(script, call, arguments["optimizer"].value, users[ast.dump(arguments["optimizer"].value)])
        else:
            script.doubt(call, "The default optimizer is RMSprop, whose formula changed. Name it.")
        if "loss" in arguments:
            _check_loss(script, call, arguments["loss"])
            _check_outputs(script, call, arguments)
        if "metrics" in arguments:
            _check_metrics(script, call, arguments)
    _check_loss_functions(script)
    _check_huber(script)
    _check_logits(script)


def _check_optimizer(script: Script, call: ast.Call, node: ast.expr, users: int) -> None:
    value, around = script.program.assigned(node), script.program.function_around
    name = (text_of(value) or "").lower()
    if name in _OPTIMIZERS and (value is node or name in ("sgd", "adam")):
        check_formula(script, value, _OPTIMIZERS[name], {})  # type: ignore[arg-type]
    elif name or script.kinds.names(node) != {OPTIMIZER}:
        script.doubt(call, "No test covers this optimizer, or it cannot be seen from here.")
    elif not isinstance(node, ast.Call):
        loops = [
            [ancestor for ancestor in script.program.ancestors(x) if isinstance(ancestor, (ast.For, ast.While))]
            for x in (node, value)
        ]
        if users > 1 or not isinstance(value, ast.Call) or around(value) is not around(node) or loops[0] != loops[1]:
            message = "An optimizer of Keras 3 serves one model, and keeps its state. Make one for each compile()."
            script.changed(changes.SHARED_OPTIMIZER, call, message)


def _unwrapped(script: Script, node: ast.AST, *wrappers: str) -> ast.AST:
    value = script.program.assigned(node)
    is_wrapped = isinstance(value, ast.Call) and script.name(value).path in wrappers and value.args
    return script.program.assigned(value.args[0]) if is_wrapped else value  # type: ignore[attr-defined]


def _losses_in(script: Script, node: ast.AST) -> list[ast.AST]:
    value = _unwrapped(script, node, *_PINS)
    parts = value.values if isinstance(value, ast.Dict) else getattr(value, "elts", [value])
    return [script.program.assigned(part) for part in parts]


def _loss_name(script: Script, node: ast.AST) -> str | None:
    name = script.name(node)
    is_function = name.is_in("keras.losses", "pinned") and not isinstance(node, ast.Call)
    return name.last if is_function else text_of(node)


def _check_loss(script: Script, call: ast.Call, argument: Argument) -> None:
    losses = _losses_in(script, argument.value)
    names = [_loss_name(script, loss) for loss in losses]
    if script.name(script.program.assigned(argument.value)).path in _PINS:
        return
    pin = _wrapped_in(script, "loss", call, argument)
    is_weighted = script.fact(facts.has_sample_weights) or script.fact(facts.mask_sources)
    objects = [loss for loss in losses if script.name(loss).path in OTHERS]
    if not objects and (is_weighted or not set(names) <= set(_UNCHANGED)):
        message = "Keras 2.2.4 clipped its cross-entropies, and left weights of zero out of the mean."
        change = changes.ZERO_SAMPLE_WEIGHTS if is_weighted else changes.SATURATED_SOFTMAX
        rule = Rule.SAMPLE_WEIGHTS if is_weighted else Rule.CHANGED_DEFAULT
        if script.changed(change, call, message, *pin, rule=rule):
            return
    is_rare = any(name and name not in (*_UNCHANGED, *_CROSSENTROPIES) for name in names)
    if is_rare and script.fact(facts.is_tf1_unpinned):
        script.doubt(call, "For TF 1, this loss was measured only with the pin at compile.")
    elif any(name is None and each not in objects for each, name in zip(losses, names)):
        is_own = all(name is None and script.own.is_function(each) for each, name in zip(losses, names))
        if not is_own:
            script.doubt(call, "This loss cannot be seen from here.")
        else:
            message = "A loss of one's own got labels of one axis as a column. Keras 3 leaves them as they are."
            if not script.may_have(changes.VECTORS_AS_COLUMNS):
                pin = _wrapped_in(script, "column_labels", call, argument)
            elif is_weighted:  # pinned.loss makes a column of any vector, but has the weights of Keras 2.2.4
                pin = []
            script.changed(changes.LABELS_AS_A_COLUMN, call, message, *pin)


def _wrapped_in(script: Script, pin: str, call: ast.Call, argument: Argument) -> list[Edit]:
    code, imports = script.reach(f"{PINNED}.{pin}", call)
    return [EditCall(call, values={argument.key: f"{code}({{self}})"}), *imports]


def has_several_outputs(script: Script) -> bool:
    losses = (script.arguments(call, METHODS["compile"]).get("loss") for call in script.method_calls("compile"))
    return any(len(_losses_in(script, loss.value)) > 1 for loss in losses if loss) or bool(
        script.fact(_output_counts) - {1}
    )


def _output_counts(script: Script) -> set[int]:
    """0 stands for a list of unknown length."""
    given = (
        script.arguments(call, OTHERS["keras.models.Model"]).get("outputs")
        for call in script.calls("keras.models.Model")
    )
    values = [script.program.assigned(each.value) for each in given if each]
    values = [_unwrapped(script, each, "pinned.named_apart") for each in values]
    return {len(getattr(each, "elts", ())) if script.kinds.names(each, 1) else 1 for each in values}


def _check_outputs(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    loss = _unwrapped(script, arguments["loss"].value, *_PINS)
    count = len(_losses_in(script, loss))
    if isinstance(loss, ast.Dict) and count not in script.fact(_output_counts):
        script.doubt(call, "Keras 3 wants a loss for every output.")
    elif count > 1 and not {0, count} & script.fact(_output_counts):
        script.doubt(call, "Keras 3 takes no more and no fewer losses than the model has outputs.")
    if "loss_weights" in arguments:
        weights = script.program.assigned(arguments["loss_weights"].value)
        numbers, outputs = script.program.constant(weights), script.fact(_output_counts) or {1}
        is_whole = type(weights) is type(loss) and len(_losses_in(script, weights)) == count
        if isinstance(numbers, (list, tuple)) and outputs == {count} and len(numbers) > count:
            edit = EditCall(call, values={arguments["loss_weights"].key: repr(list(numbers[:count]))})
            script.report(Rule.MOVED_NAME, call, "Keras 3 takes no more loss_weights than outputs.", edit)
        elif outputs == {count} == {1} and isinstance(numbers, list) and len(numbers) == 1:
            return
        elif not is_whole or script.kinds.names(weights) != {DATA}:
            script.doubt(call, "Keras 3 wants a plain number for each loss, in the same kind of list or dict.")


def _check_metrics(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    metrics = script.program.assigned(arguments["metrics"].value)
    losses = (
        [_loss_name(script, each) for each in _losses_in(script, arguments["loss"].value)]
        if "loss" in arguments
        else []
    )
    if not isinstance(metrics, ast.List) or (metrics.elts and (len(losses) > 1 or script.fact(has_several_outputs))):
        script.doubt(call, "Keras 3 wants metrics for each output apart, and names them otherwise.")
        return
    for node in metrics.elts:
        name = text_of(node)
        is_written_by_us = name in _OLD_METRIC_NAMES.values() or script.name(node).last == "BinaryAccuracy"
        if name in ("accuracy", "acc") and losses == ["binary_crossentropy"]:
            root = "keras" if script.versions() == {KERAS_2_2_4} else "tensorflow.keras"
            code, imports = script.reach(f"{root}.metrics.BinaryAccuracy", node)
            message = "The loss chose the kind of accuracy, and its name was acc. Now the shapes choose."
            script.changed(changes.ACCURACY_KIND, node, message, Replace(node, f'{code}(name="acc")'), *imports)
        elif name in _OLD_METRIC_NAMES:
            message = f"This metric was logged as {_OLD_METRIC_NAMES[name]}."
            script.changed(changes.METRIC_NAMES, node, message, Replace(node, f'"{_OLD_METRIC_NAMES[name]}"'))
        elif name is None and not script.name(script.program.assigned(node)).is_in("keras.metrics"):
            script.doubt(node, "No test covers this metric. One that gives a number for a batch is averaged otherwise.")
        elif script.fact(facts.is_tf1_unpinned) and not is_written_by_us:
            script.doubt(node, "For TF 1, this metric was measured only with the pin at compile.")


def _change_in(script: Script, loss: str) -> changes.Change:
    """Every loss function of Keras 2.2.4 is pinned. The plain ones of tf.keras are too, in a graph."""
    if loss in _UNCHANGED and not script.fact(facts.is_eager):
        return changes.LOSS_FUNCTION_AXES
    if loss.endswith("hinge"):
        return changes.HINGE_LABELS
    return changes.SATURATED_SIGMOID if loss == "binary_crossentropy" else changes.SATURATED_SOFTMAX


def _check_huber(script: Script) -> None:
    for call in script.calls("keras.losses.Huber"):
        if len(call.args) > 1 or any(keyword.arg == "reduction" for keyword in call.keywords):
            message = "Huber now takes the mean over the last axis, which changes a summed or unreduced loss."
            script.changed(changes.HUBER_MEAN, call, message)


def _check_loss_functions(script: Script) -> None:
    script.vouch(*script.uses(*_PINS, *(f"pinned.{name}" for name in OLD_LOSSES.values())))
    for node in script.uses(*(f"keras.{module}.{name}" for module in ("losses", "metrics") for name in OLD_LOSSES)):
        name = script.name(node).last
        code, imports = script.reach(f"{PINNED}.{OLD_LOSSES[name]}", node)
        is_same = name in _UNCHANGED and not script.call_of(node)
        change = _change_in(script, name)
        message = f"{name} now adds or drops a last axis, or has another formula."
        if (is_same or not script.changed(change, node, message, Replace(node, code), *imports)) and name in (
            *_UNCHANGED,
            *_CROSSENTROPIES,
        ):
            script.vouch(node)


def _paths_by_last_word(script: Script) -> dict[str, list[str]]:
    found = collections.defaultdict(list)
    for path in sorted({name.path for _, name in script.references if name.is_framework}):
        found[path.rpartition(".")[2]].append(path)
    return dict(found)


def _check_logits(script: Script) -> None:
    """Newer Keras takes a cross-entropy from the logits, whichever activation followed them."""

    def mentions(*words: str) -> list[ast.expr]:
        uses = script.uses(*(path for word in words for path in script.whole.fact(_paths_by_last_word).get(word, ())))
        return uses + [node for word in words for node in script.strings.get(word, ())]

    binary = mentions("binary_crossentropy", "BinaryCrossentropy")
    categorical = mentions(*_CROSSENTROPIES[:2], "CategoricalCrossentropy", "SparseCategoricalCrossentropy")
    odd: list[tuple[changes.Change, ast.expr]] = []
    if mentions("softmax") and not (categorical and mentions("sigmoid")):
        odd += [(changes.SOFTMAX_WITH_BINARY_LOSS, node) for node in binary]
    if mentions("sigmoid") and not mentions("softmax", "Softmax"):
        odd += [(changes.SIGMOID_WITH_CATEGORICAL_LOSS, node) for node in categorical]
    of_the_loss = changes.SOFTMAX_WITH_BINARY_LOSS if binary else changes.SIGMOID_WITH_CATEGORICAL_LOSS
    for layers in (call.args[0] for call in script.calls("keras.models.Sequential") if call.args):
        ending = getattr(layers, "elts", [])[-1:]
        odd += [
            (of_the_loss, each) for each in ending if (binary or categorical) and "Dropout" in script.name(each).last
        ]
    if "from_logits" in script.fact(facts.keywords):
        return
    for change, node in odd:
        if not script.surely_has(changes.SATURATED_SOFTMAX, node):  # those losses are pinned
            script.changed(change, node, "This loss now finds logits where it clipped probabilities.")

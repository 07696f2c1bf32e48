"""Optimizers: their arguments, their formulas, and what they gave besides a step."""

from __future__ import annotations

import ast
import collections
from typing import Any

from ... import _changes as changes
from ..._changes.versions import KERAS_2_2_4, TF_2_15
from .. import facts
from ..edits import Edit, EditCall, Replace
from ..findings import Rule
from ..kind_tables import DATA, OPTIMIZER, UNKNOWN
from ..known.names import BACKEND, PINNED
from ..known.signatures import OPTIMIZERS, signature
from ..program import NOT_CONSTANT
from ..script import Argument, Script

# Each with its Keras class, its arguments, and what Keras must be told.
_OF_TF1 = {
    "GradientDescentOptimizer": ("SGD", signature("learning_rate"), {}),
    "MomentumOptimizer": ("SGD", signature("learning_rate momentum | use_nesterov>nesterov"), {}),
    "AdamOptimizer": (
        "Adam",
        signature("learning_rate beta_1 beta_2 | beta1>beta_1 beta2>beta_2 epsilon"),
        {"epsilon": "1e-08"},
    ),
}
_UPDATES = signature("loss params")
_NEGLIGIBLE_DECAY = 1e-5


def check(script: Script) -> None:
    for call in (each for each in script.calls(*OPTIMIZERS) if each not in script.settled):
        count = len(script.findings)
        if any(keyword.arg == "lr" for keyword in call.keywords) and script.versions(call) == {TF_2_15}:
            message = "TF 2.15 ignored lr=, and trained at the default rate. To use that number, pass learning_rate=."
            script.report(Rule.CHANGED_DEFAULT, call, message, EditCall(call, dropped=["lr"]))
            continue
        arguments = script.check_arguments(call, OPTIMIZERS[script.name(call).path], script.name(call).last)
        _check_options(script, call, arguments)
        # A pinned class is not looked at again, so nothing may be left open when it is chosen.
        if all(finding.edits for finding in script.findings[count:]):
            check_formula(script, call, script.name(call).last, arguments)
    _check_tf1_optimizers(script)
    _check_methods(script)


def check_formula(script: Script, node: ast.expr, kind: str, arguments: dict[str, Argument]) -> None:
    """For a call of the class, or for its name as a string."""

    def pin(home: str, **added: str) -> list[Edit]:
        added = {name: value for name, value in added.items() if name not in arguments}
        if isinstance(node, ast.Call):
            return script.call_to(home, node, added=added) if home.startswith(PINNED) else [EditCall(node, added=added)]
        code, imports = script.reach(home, node)
        return [Replace(node, f"{code}({', '.join(f'{name}={value}' for name, value in added.items())})"), *imports]

    if not script.fact(facts.trains) and (script.method_calls("compile") or script.uses("K.get_gradients")):
        return
    epsilon = "Keras 3 adds epsilon under the root."
    if kind == "RMSprop":
        script.changed(changes.RMSPROP_EPSILON, node, f"In RMSprop, {epsilon}", *pin(f"{PINNED}.RMSprop"))
    elif kind == "Adagrad":
        is_oldest = script.surely_has(changes.ADAGRAD_DEFAULTS, node)
        defaults = {"learning_rate": "0.01", "initial_accumulator_value": "0.0"} if is_oldest else {}
        is_clear = is_oldest or isinstance(node, ast.Call) or not script.may_have(changes.ADAGRAD_BY_NAME, node)
        edits = pin(f"{PINNED}.Adagrad", **defaults) if is_clear and len(script.versions(node)) == 1 else []
        script.changed(changes.ADAGRAD_EPSILON, node, f"In Adagrad, {epsilon} Its defaults changed too.", *edits)
    elif kind == "Adadelta" and "learning_rate" not in arguments:
        edits = pin("keras.optimizers.Adadelta", learning_rate="1.0")
        script.changed(changes.ADADELTA_RATE, node, "Adadelta's default rate went from 1 to 0.001.", *edits)
    elif kind == "Adam":
        message = "Keras 2.2.4's Adam read its step counter while raising it, so its first steps differ from today's."
        script.changed(changes.STEP_COUNTER_RACE, node, message)
    elif kind in ("Adamax", "Nadam", "Ftrl") and script.fact(facts.is_tf1_unpinned):
        script.doubt(node, f"For TF 1, {kind} was measured only as a pin.")
    if kind == "Adam" and script.uses("keras.layers.Embedding"):
        message = "The Adam of Keras 3 takes larger steps for a word that a batch holds several times."
        script.changed(changes.ADAM_SPARSE_SQUARES, node, message, *pin(f"{PINNED}.Adam"))
    has_lazy_rows = kind == "Adadelta" or script.constant(arguments, "momentum", 0) != 0
    if has_lazy_rows and script.uses("keras.layers.Embedding"):
        message = "tf.keras updated only the rows of an Embedding that a batch used."
        script.changed(changes.SPARSE_UPDATES, node, message)


def _check_number(script: Script, call: ast.Call, name: str, argument: Argument) -> None:
    value, kinds = script.program.assigned(argument.value), script.kinds.names(argument.value)
    if isinstance(script.program.constant(value), float) or getattr(getattr(value, "func", None), "id", "") == "float":
        return
    if kinds <= {DATA, UNKNOWN} and script.may_have(changes.RATE_TYPES, call):
        edit = EditCall(call, values={argument.key: "float({self})"})
        if kinds == {DATA} or script.versions(call) == {KERAS_2_2_4}:
            script.report(Rule.MOVED_NAME, call, f"Keras 3 takes only a Python float as {name}.", edit, is_common=True)
    elif not kinds <= {DATA, UNKNOWN} and not script.name(value).is_in("keras.optimizers.schedules"):
        script.doubt(call, f"Keras 3 takes no tensor or variable as {name}.")


def _check_epsilon(script: Script, call: ast.Call, epsilon: object) -> None:
    edits: list[Edit] = [EditCall(call, dropped=["epsilon"])]
    if script.uses("K.set_epsilon"):
        code, imports = script.reach(f"{BACKEND}.epsilon", call)
        edits = [EditCall(call, values={"epsilon": f"{code}()"}), *imports]
    if epsilon is None:
        script.report(Rule.MOVED_NAME, call, "epsilon cannot be None.", *edits)
    elif epsilon == 0:
        is_changed = script.changed(changes.ZERO_EPSILON, call, "epsilon=0 stood for K.epsilon().", *edits)
        if not is_changed and script.name(call).last == "RMSprop":
            script.report(Rule.MOVED_NAME, call, "RMSprop takes only a positive epsilon. Give a tiny one.")


def _check_options(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    for name in {"learning_rate", "momentum"} & set(arguments):
        _check_number(script, call, name, arguments[name])
    _check_epsilon(script, call, script.constant(arguments, "epsilon", NOT_CONSTANT))
    if "clipnorm" in arguments and "clipvalue" in arguments:
        script.report(
            Rule.CLIPPING, call, "Keras 3 takes only one of clipnorm and clipvalue. A pinned optimizer takes both."
        )
    elif not {"clipnorm", "clipvalue"}.isdisjoint(arguments) and script.uses("keras.layers.Embedding"):
        message = "Keras 3 clips the gradient of an Embedding before it adds up the rows of a repeated word."
        script.changed(changes.EMBEDDING_CLIPPING, call, message, rule=Rule.CLIPPING)
    elif "clipnorm" in arguments:
        message = "Keras 2.2.4 clipped by the norm of all gradients together."
        script.changed(
            changes.GLOBAL_CLIPNORM,
            call,
            message,
            EditCall(call, keywords={"clipnorm": "global_clipnorm"}),
            rule=Rule.CLIPPING,
        )
    if not {"clipnorm", "clipvalue"}.isdisjoint(arguments) and (
        script.fact(facts.is_eager) or script.method_calls("get_gradients")
    ):
        change = changes.GIVEN_GRADIENTS_UNCLIPPED if script.fact(facts.is_eager) else changes.GET_GRADIENTS_UNCLIPPED
        script.changed(change, call, "In this version and mode, not every gradient was clipped.", rule=Rule.CLIPPING)
    if "decay" in arguments:
        script.report(Rule.CHANGED_DEFAULT, call, *_in_place_of_decay(script, call, arguments))


def _in_place_of_decay(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> tuple[Any, ...]:
    message, decay = "Keras 3 ignores decay.", script.constant(arguments, "decay")
    if decay == 0 or not script.fact(facts.trains):
        return message, EditCall(call, dropped=["decay"])
    is_racy = script.may_have(changes.STEP_COUNTER_RACE, call) and (decay is NOT_CONSTANT or decay > _NEGLIGIBLE_DECAY)
    if is_racy:
        return (f"{message} InverseTimeDecay has its formula, but Keras 2.2.4 may have been a step ahead of it.",)
    sets_rate = script.attributes("lr", "learning_rate", of={OPTIMIZER}) or script.uses(
        "keras.callbacks.LearningRateScheduler"
    )
    if sets_rate or decay is NOT_CONSTANT or "learning_rate" not in arguments:
        return (f"{message} Pass keras.optimizers.schedules.InverseTimeDecay(rate, 1, decay) as the learning rate.",)
    root = script.name(call).home.partition(".optimizers")[0]
    code, imports = script.reach(f"{root}.optimizers.schedules.InverseTimeDecay", call)
    values = {arguments["learning_rate"].key: f"{code}({{self}}, 1, {decay!r})"}
    return (message, EditCall(call, values=values, dropped=["decay"]), *imports)


def _check_tf1_optimizers(script: Script) -> None:
    steps = script.method_calls("apply_gradients", of={OPTIMIZER})
    stays = script.fact(facts.needs_graph) or script.method_calls("minimize", "compute_gradients", of={OPTIMIZER})
    for node in script.uses_in("tf.train"):
        name, call = script.name(node).last, script.call_of(node)
        if not name.endswith("Optimizer"):
            continue
        edits: list[Edit] = []
        if call and name in _OF_TF1 and not stays and not script.unknown_arguments(call, _OF_TF1[name][1]):
            kind, known, needed = _OF_TF1[name]
            added = {key: value for key, value in needed.items() if key not in script.arguments(call, known)}
            is_constant = all(
                script.kinds.names(each.value) <= {DATA, UNKNOWN if script.fact(facts.old_keras) else DATA}
                for each in script.arguments(call, known).values()
            )
            home = f"tensorflow.keras.optimizers.{kind}"
            edits = script.call_to(home, call, keywords=known.renamed, added=added) if is_constant else []
            edits = [] if KERAS_2_2_4 in script.versions() else edits  # a second Keras in the file would blur its age
            if is_constant and (script.fact(facts.old_keras) or (edits and name == "MomentumOptimizer")):
                if name == "MomentumOptimizer":
                    added.update(rate_after_momentum="True", used_rows_only="True")
                edits = script.call_to(f"{PINNED}.{kind}", call, keywords=known.renamed, added=added)
        script.report(Rule.OPTIMIZER_UPDATES, node, "Keras 3 takes no optimizer of TF 1, nor they its weights.", *edits)
    for call in script.method_calls("minimize", "compute_gradients", of={OPTIMIZER}):
        if OPTIMIZER in script.kinds.names(call.func.value) or script.fact(facts.is_symbolic):  # type: ignore[attr-defined]
            script.report(Rule.OPTIMIZER_UPDATES, call, "Keras 3 has no such method. Use a tape, or K.get_updates.")
    script.vouch(*script.calls("pinned.apply_gradients"))
    users = collections.Counter(ast.dump(call.func) for call in steps)
    for call in steps:
        if not script.fact(facts.is_eager):
            can_pin = script.fact(facts.old_keras) and users[ast.dump(call.func)] == 1  # each call has its own moments
            edits = script.call_to(f"{PINNED}.apply_gradients", call, first="{receiver}") if can_pin else []
            message = "In eager mode this takes a step at once. Use K.get_updates."
            script.report(Rule.OPTIMIZER_UPDATES, call, message, *edits)
        elif users[ast.dump(call.func)] > 1 or len(call.args) + len(call.keywords) != 1:
            script.doubt(call, "An optimizer of Keras 3 serves one list of weights, and takes no step counter.")
        else:
            script.vouch(call)


def _check_methods(script: Script) -> None:
    for node in script.attributes("lr", of={OPTIMIZER}, strict=True):
        script.report(Rule.MOVED_NAME, node, "lr is now learning_rate.", Replace(node, "{value}.learning_rate"))
    calls = [
        call for node in script.attributes("get_gradients", "get_updates") for call in [script.call_of(node)] if call
    ]
    users = collections.Counter(ast.dump(call.func) for call in calls)
    for call in calls:
        name = call.func.attr  # type: ignore[attr-defined]
        edit: dict[str, Any] | None = {} if not script.unknown_arguments(call, _UPDATES) else None
        if name == "get_updates" and len(call.args) == 3 and not call.keywords:  # (params, constraints, loss)
            edit = {"values": {0: "{at2}", 2: "{at0}"}, "dropped": [1]}
        is_repeated = name == "get_updates" and users[ast.dump(call.func)] > 1
        shares_state = is_repeated and not script.surely_has(changes.GET_UPDATES_STATE)
        is_own = isinstance(call.func.value, ast.Name) and call.func.value.id == "self"  # type: ignore[attr-defined]
        can_change = edit is not None and not shares_state and not is_own
        edits = script.call_to(f"{BACKEND}.{name}", call, first="{receiver}", **edit or {}) if can_change else []
        rule = Rule.CLIPPING if name == "get_gradients" else Rule.OPTIMIZER_UPDATES
        script.report(rule, call, f"Optimizers have lost {name}. K.{name}(optimizer, loss, params) has it.", *edits)

"""`total_loss` and the tensors that it is fed through."""

from __future__ import annotations

import ast

from ... import _changes as changes
from ..edits import Edit, Replace
from ..findings import Rule
from ..kind_tables import ANY_KIND, FUNCTION, MODEL, MODEL_LOSS
from ..known.names import BACKEND, PINNED
from ..known.signatures import signature
from ..program import Program
from ..script import Script

_PARTS = {"total_loss": "loss", "_feed_targets": "targets", "targets": "targets", "sample_weights": "sample_weights"}
_STANDARDIZE = signature("x y sample_weight")
_PLAIN_WORDS = ("targets", "sample_weights")


def check(script: Script) -> None:
    for attribute, part in _PARTS.items():
        is_strict = attribute in _PLAIN_WORDS and not script.attributes("total_loss", of={MODEL})
        for node in script.attributes(attribute, of={MODEL}, strict=is_strict):
            if isinstance(node.ctx, ast.Load) and MODEL_LOSS not in script.kinds.names(node.value):
                message = f"An eager model has no {attribute}. K.model_loss(model) gives it."
                script.report(Rule.MODEL_LOSS, node, message, *_from_model_loss(script, node, part))
    for call in filter(None, map(script.call_of, script.attributes("_standardize_user_data", of=ANY_KIND))):
        is_plain = not script.unknown_arguments(call, _STANDARDIZE)
        edits = script.call_to(f"{PINNED}.standardize_user_data", call, first="{receiver}") if is_plain else []
        script.report(Rule.MODEL_LOSS, call, "_standardize_user_data is gone.", *edits)
    script.vouch(*script.calls("pinned.standardize_user_data"))
    for node in script.attributes("uses_learning_phase", of={MODEL}):
        tests = (getattr(ancestor, "test", None) for ancestor in script.program.ancestors(node))
        is_tested = any(node in ast.walk(each) for each in tests if each)
        message = "uses_learning_phase is gone. Any K.function takes the phase now."
        edits = [Replace(node, "True")] if is_tested else []
        script.report(Rule.MOVED_NAME, node, message, *edits)
    for node in script.attributes("_feed_inputs", of=ANY_KIND):
        script.report(Rule.MODEL_LOSS, node, "An eager model has no _feed_inputs.", Replace(node, "{value}.inputs"))
    for node in script.attributes("_feed_sample_weights", of=ANY_KIND):
        if script.surely_has(changes.FED_SAMPLE_WEIGHTS) or script.whole.fact(_feeds_only_ones):
            message = (
                "An eager model has no _feed_sample_weights. Those of K.model_loss count, which tf.keras's did not."
            )
            script.report(Rule.SAMPLE_WEIGHTS, node, message, *_from_model_loss(script, node, "sample_weights"))
        else:
            message = (
                "In tf.keras this list was empty, so the weights that were fed to it had no effect. "
                "Feed ones to keep the numbers, or feed K.model_loss(model).sample_weights to have them count."
            )
            script.report(Rule.SAMPLE_WEIGHTS, node, message)


def _from_model_loss(script: Script, node: ast.Attribute, part: str) -> list[Edit]:
    code, imports = script.reach(f"{BACKEND}.model_loss", node)
    return [Replace(node, f"{code}({{value}}).{part}"), *imports]


def _function_calls_in(script: Script, file: Program) -> list[ast.Call]:
    return [call for call in file.by_type[ast.Call] if FUNCTION in script.kinds.names(call.func, 0)]


def _feeds_only_ones(script: Script) -> bool:
    """Whether each call of a K.function gives inputs, labels and at most a row of ones."""
    program = script.program
    calls = script.in_each_file(_function_calls_in)
    lists = [getattr(program.assigned(call.args[0]), "elts", None) if call.args else None for call in calls]

    def is_ones(node: ast.AST) -> bool:
        value = program.assigned(node)
        return isinstance(value, ast.Call) and script.name(value).path in ("numpy.ones", "numpy.ones_like")

    standardized = [script.call_of(each) for each in script.attributes("_standardize_user_data", of=ANY_KIND)]
    if standardized and all(each and len(each.args) + len(each.keywords) == 2 for each in standardized):
        lists = [[] if call.args and isinstance(call.args[0], ast.BinOp) else each for call, each in zip(calls, lists)]
    is_simple = bool(lists) and not script.uses("K.learning_phase", "K.get_session")
    return is_simple and all(each is not None and all(map(is_ones, each[2:])) for each in lists)

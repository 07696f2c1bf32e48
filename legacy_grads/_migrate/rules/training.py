"""The training of TF 1. One pin at `compile` keeps how a model trains, what data it takes and what it logs."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Key, Replace
from ..findings import Rule, Severity
from ..kind_tables import ANY_KIND, CALLBACK, LAYER, MODEL, OWN
from ..known.names import PINNED
from ..known.signatures import signature
from ..script import Script

COMPILE = signature(
    "model optimizer loss metrics loss_weights sample_weight_mode weighted_metrics | like target_tensors"
)
_QUEUE = "max_queue_size workers use_multiprocessing"
_METHODS = {
    "fit": signature(
        f"""x y batch_size epochs verbose callbacks validation_split validation_data shuffle class_weight sample_weight
        initial_epoch steps_per_epoch validation_steps | validation_freq {_QUEUE} nb_epoch>epochs"""
    ),
    "evaluate": signature(f"x y batch_size verbose sample_weight steps | {_QUEUE}"),
    "predict": signature(f"x batch_size verbose steps | {_QUEUE}"),
    "train_on_batch": signature("x y sample_weight class_weight | reset_metrics"),
    "test_on_batch": signature("x y sample_weight | reset_metrics"),
}
_KEYWORDS_OF_KERAS_1 = "generator>x max_q_size>max_queue_size nb_worker>workers pickle_safe>use_multiprocessing"
_GENERATOR_METHODS = {
    "fit": signature(
        f"""x steps_per_epoch epochs verbose callbacks validation_data validation_steps | class_weight shuffle
        initial_epoch validation_freq {_QUEUE} {_KEYWORDS_OF_KERAS_1} nb_epoch>epochs
        nb_val_samples>validation_steps samples_per_epoch>steps_per_epoch"""
    ),
    "evaluate": signature(f"x steps | verbose {_QUEUE} {_KEYWORDS_OF_KERAS_1} val_samples>steps"),
}
_ROWS_TO_STEPS: dict[Key, str] = {"samples_per_epoch": 'int({self}) // getattr({at0}, "batch_size", 1)'}


def has_receiver(call: ast.Call) -> bool:
    """Whether what stands before the method can be passed to a function in its place."""
    return getattr(getattr(call.func.value, "func", None), "id", "") != "super"  # type: ignore[attr-defined]


def check(script: Script) -> None:
    _check_images(script)
    _check_added_losses(script)
    for call in script.calls("pinned.compile"):
        _check_pinned(script, call)
    like = script.fact(facts.pins_training)
    if like is None:
        return
    for call in script.method_calls("compile", of={MODEL}):
        message = "Keras 3 changed how losses and metrics are computed and logged, and which weights train."
        edits = script.call_to(f"{PINNED}.compile", call, first="{receiver}", added={"like": f'"{like}"'})
        script.changed(changes.TRAINABLE_AFTER_COMPILE, call, message, *(edits if has_receiver(call) else []))
    for name, known in _METHODS.items():
        for call in script.method_calls(name, of={MODEL}):
            if facts.is_of_pinned_model(script, call):
                script.check_arguments(call, known, name)
    _check_generators(script)
    script.vouch(*script.attributes("metrics_names", of={MODEL}), *script.attributes("params", of={CALLBACK}))
    script.vouch(*script.uses("keras.utils.Sequence"))
    if like == facts.STANDALONE:
        script.vouch(*script.attributes("validation_data", of={CALLBACK}))


def _check_pinned(script: Script, call: ast.Call) -> None:
    if script.constant(script.arguments(call, COMPILE), "target_tensors") is not None:
        _check_iterators(script, call)
    script.check_arguments(call, COMPILE, "compile")


def _check_iterators(script: Script, compiling: ast.Call) -> None:
    script.vouch(*script.calls("pinned.one_shot_iterator"))
    calls = list(filter(None, map(script.call_of, script.attributes("make_one_shot_iterator", of=ANY_KIND))))
    for call in calls:
        edits = script.call_to(f"{PINNED}.one_shot_iterator", call, first="{receiver}")
        script.report(Rule.MOVED_NAME, call, "In eager mode a dataset's iterator has no symbolic tensors.", *edits)
    if not calls and not script.uses("pinned.one_shot_iterator"):
        message = "Keras 3 has no target_tensors. Give the model an Input of a shape, and fit a Dataset of (x, y)."
        script.report(Rule.RAW_GRAPH, compiling, message)


def _check_generators(script: Script) -> None:
    for name, known in _GENERATOR_METHODS.items():
        for call in script.method_calls(f"{name}_generator", of={MODEL}):
            message = f"{name}_generator is now {name}."
            unknown = [each for each in script.unknown_arguments(call, known) if each != "**kwargs"]
            counts_rows = any(keyword.arg == "samples_per_epoch" for keyword in call.keywords)
            if counts_rows and not (call.args and isinstance(call.args[0], (ast.Name, ast.Attribute))):
                unknown.append("samples_per_epoch; steps_per_epoch counts batches")
            if unknown:
                script.report(Rule.MOVED_NAME, call, f"{message} It does not take {', '.join(unknown)}.")
                continue
            keywords: dict[Key, str] = dict(list(enumerate(known.positional))[1 : len(call.args)])
            keywords.update(known.renamed.items())
            is_quiet = name == "evaluate" and "verbose" not in script.arguments(call, known)
            edit = EditCall(call, keywords=keywords, values=_ROWS_TO_STEPS, added={"verbose": "0"} if is_quiet else {})
            script.report(Rule.MOVED_NAME, call, message, edit, Replace(call.func, f"{{value}}.{name}"))
    for call in script.method_calls("predict_generator", of={MODEL}):
        edits = script.call_to(f"{PINNED}.predict_generator", call, first="{receiver}") if has_receiver(call) else []
        script.report(Rule.MOVED_NAME, call, "predict_generator is gone.", *edits)
    script.vouch(*script.calls("pinned.predict_generator"))


def _check_added_losses(script: Script) -> None:
    script.vouch(*script.calls("pinned.add_loss"))
    for call in script.method_calls("add_loss", of={MODEL, LAYER}):
        has_inputs = len(call.args) > 1 or any(keyword.arg == "inputs" for keyword in call.keywords)
        if script.is_run_by_keras(call) and has_inputs:
            script.report(Rule.MOVED_NAME, call, "add_loss takes no inputs now.", EditCall(call, dropped=[1, "inputs"]))
        elif script.is_run_by_keras(call) and script.fact(facts.pins_training):
            script.vouch(call)
        elif not script.is_run_by_keras(call) and OWN not in script.kinds.names(call.func.value):  # type: ignore[attr-defined]
            is_model = LAYER not in script.kinds.names(call.func.value)  # type: ignore[attr-defined]
            edits = script.call_to(f"{PINNED}.add_loss", call, first="{receiver}")
            message = "Keras 3 takes add_loss only inside a call. Compute the term in a layer of your own."
            can_pin = is_model and script.fact(facts.pins_training)
            script.report(Rule.MODEL_LOSS, call, message, *(edits if can_pin else []), is_common=True)


def _check_images(script: Script) -> None:
    script.vouch(*script.uses("pinned.ImageDataGenerator"))
    for node in script.uses("keras.preprocessing.image.ImageDataGenerator"):
        code, imports = script.reach(f"{PINNED}.ImageDataGenerator", node)
        message = "ImageDataGenerator has moved, and now turns, brightens and whitens images otherwise."
        if script.surely_has(changes.IMAGE_AUGMENTATION, node) and not script.fact(facts.needs_graph):
            script.changed(
                changes.IMAGE_AUGMENTATION, node, message, Replace(node, code), *imports, severity=Severity.CRASHES
            )

"""Facts about a whole script that several rules ask for, through `Script.fact`."""

from __future__ import annotations

import ast
from typing import Any

from .._changes.versions import KERAS_2_2_4, TF_1_15
from .kind_tables import LAYER, MODEL, OPTIMIZER
from .known.signatures import LAYERS
from .program import Program
from .script import Script

STANDALONE = "keras2.2.4"
PINNED_OF_TF1 = ("GradientDescentOptimizer", "MomentumOptimizer", "AdamOptimizer")
_SYMBOLIC = ("K.gradients", "K.function", "K.placeholder", "K.get_session", "K.eval", "K.model_loss", "K.get_updates")
_SYMBOLIC_IN_TF = ("K.get_gradients", "tf.gradients", "tf.placeholder", "tf.Session", "tf.InteractiveSession")
TURNING_EAGER_OFF = ("tf.disable_eager_execution", "tf.disable_v2_behavior")
TURNING_EAGER_ON = ("tf.enable_eager_execution", "tf.enable_v2_behavior")
GRAPH_ONLY = (
    *("tf.get_variable", "tf.variable_scope", "tf.trainable_variables", "tf.global_variables", "tf.Graph", "tf.assign"),
    *("tf.get_collection", "tf.add_to_collection", "tf.GraphKeys", "tf.control_dependencies", "tf.group"),
    *("tf.assign_add", "tf.assign_sub", "tf.placeholder_with_default", "tf.AUTO_REUSE", "tf.get_variable_scope"),
    *("tf.train.get_global_step", "tf.train.get_or_create_global_step", "tf.train.MonitoredTrainingSession"),
)
CHECKPOINTS = (
    *("tf.train.Saver", "tf.train.import_meta_graph", "tf.import_graph_def", "tf.GraphDef", "tf.graph_util"),
    *("tf.train.NewCheckpointReader", "tf.saved_model.loader", "tf.saved_model.builder", "tf.saved_model.simple_save"),
)
TF_LAYERS = (
    *("tf.layers", "tf.contrib", "tf.nn.rnn_cell", "tf.nn.dynamic_rnn", "tf.nn.static_rnn"),
    *("tf.nn.bidirectional_dynamic_rnn", "tf.nn.raw_rnn"),
)


def is_symbolic(script: Script) -> bool:
    """Whether it builds expressions, to run them later."""
    return bool(script.uses(*_SYMBOLIC, *_SYMBOLIC_IN_TF) or script.method_calls("get_gradients", "get_updates"))


def is_eager(script: Script) -> bool:
    """Whether it surely ran in eager mode."""
    if script.uses(*TURNING_EAGER_OFF, "K.gradients", "tf.gradients", "tf.placeholder", "tf.Session"):
        return False
    return bool(script.uses(*TURNING_EAGER_ON, "tf.GradientTape")) or not any(each.is_tf1 for each in script.versions())


def steps_by_hand(script: Script) -> bool:
    """Whether optimizers of tf.train only apply given gradients in a program of Keras, as the actor of a DDPG does."""
    steps = script.method_calls("apply_gradients", of={OPTIMIZER})
    optimizers = {script.name(node).last for node in script.uses_in("tf.train")}
    is_keras = script.versions() == {KERAS_2_2_4} or (script.versions() == {TF_1_15} and script.fact(compiled_models))
    return (
        bool(is_keras and script.fact(has_layers))
        and all(len(call.args) == 1 and not call.keywords for call in steps)
        and not script.method_calls("minimize", "compute_gradients", of={OPTIMIZER})
        and all(name in PINNED_OF_TF1 for name in optimizers if name.endswith("Optimizer"))
    )


def needs_graph(script: Script) -> bool:
    """Whether it has state in a TF 1 graph. Then its session and its mode must stay until that is rewritten."""
    if script.fact(is_eager):
        return False
    has_variables = bool(script.uses("tf.Variable")) and script.fact(is_symbolic)
    training = script.method_calls("minimize", "compute_gradients", "apply_gradients", of={OPTIMIZER})
    training = [] if script.fact(steps_by_hand) else training
    return bool(has_variables or training or script.uses_in(*GRAPH_ONLY, *CHECKPOINTS, *TF_LAYERS, "tf.estimator"))


def trains(script: Script) -> bool:
    methods = ("fit", "fit_generator", "train_on_batch", "get_updates", "apply_gradients", "minimize")
    return bool(script.method_calls(*methods) or script.uses("K.get_updates", "pinned.apply_gradients"))


def old_keras(script: Script) -> str | None:
    """What `like=` calls its Keras, if that is surely one of TF 1 in graph mode, and Keras 3 is to take its place."""
    if script.fact(is_eager) or script.fact(needs_graph) or not script.uses_framework:
        return None
    return {frozenset({KERAS_2_2_4}): STANDALONE, frozenset({TF_1_15}): "tf1.15"}.get(frozenset(script.versions()))


def pins_training(script: Script) -> str | None:
    """The same, if its models are compiled by `pinned.compile`. One that only lends its loss to gradients is not."""
    methods = ("fit", "fit_generator", "train_on_batch", "evaluate", "evaluate_generator", "test_on_batch")
    only_lends = script.fact(is_symbolic) and not script.method_calls(*methods) and not script.uses("pinned.compile")
    return None if only_lends else script.fact(old_keras)


def is_tf1_unpinned(script: Script) -> bool:
    """Whether it may be of TF 1, and its models get the `compile` of Keras 3."""
    return any(version.is_tf1 for version in script.versions()) and not script.fact(pins_training)


def is_of_pinned_model(script: Script, call: ast.Call) -> bool:
    """Any model can predict, but only one that is compiled has the pin."""
    method: Any = call.func
    is_compiled = not method.attr.startswith("predict") or ast.dump(method.value) in script.fact(compiled_models)
    return bool(script.fact(pins_training)) and is_compiled


def uses_model_files(script: Script) -> bool:
    names = ("pinned.save", "pinned.load_model", "lg.load", "pinned.ModelCheckpoint", "keras.callbacks.ModelCheckpoint")
    return bool(script.uses(*names) or script.attributes("save", of={MODEL}, strict=True))


def compiled_models(script: Script) -> set[str]:
    """Each as the dump of its expression."""
    models = [node.value for node in script.attributes("compile", of={MODEL})]
    return set(map(ast.dump, models + [each for call in script.calls("pinned.compile") for each in call.args[:1]]))


def has_layers(script: Script) -> bool:
    return bool(script.uses_in("keras.layers", "keras.models", "keras.applications", "lg.load", "pinned.load_model"))


def layer_calls(script: Script) -> list[ast.Call]:
    """Calls of a layer or a model on tensors."""
    return script.in_each_file(_layer_calls_in)


def _layer_calls_in(script: Script, file: Program) -> list[ast.Call]:
    calls = file.by_type[ast.Call]
    return [call for call in calls if not script.name(call).path and script.kinds.names(call.func, 0) & {LAYER, MODEL}]


def keywords(script: Script) -> dict[str, list[ast.keyword]]:
    found: dict[str, list[ast.keyword]] = {}
    for keyword in script.program.by_type[ast.keyword]:
        found.setdefault(keyword.arg, []).append(keyword)
    return found


def mask_sources(script: Script) -> list[ast.Call]:
    signature = LAYERS["keras.layers.Embedding"]
    embeddings = script.calls("keras.layers.Embedding")
    masking = [call for call in embeddings if script.constant(script.arguments(call, signature), "mask_zero")]
    return masking + script.calls("keras.layers.Masking")


def has_sample_weights(script: Script) -> bool:
    steps = script.method_calls("train_on_batch", "test_on_batch")
    is_positional = any(len(call.args) > 2 for call in steps) or any(
        len(call.args) > 4 for call in script.method_calls("evaluate")
    )
    feeds = script.attributes("sample_weights", "_feed_sample_weights", "feeds") or script.uses("K.model_loss")
    validation = (script.program.assigned(each.value) for each in script.fact(keywords).get("validation_data", ()))
    is_validated = any(len(getattr(each, "elts", "...")) > 2 for each in validation)
    return bool(
        is_positional or is_validated or feeds or {"sample_weight", "class_weight"} & set(script.fact(keywords))
    )


def freezes(script: Script) -> list[ast.AST]:
    """Each place that may make something untrainable."""
    stores: list[ast.AST] = [node for node in script.attributes("trainable") if isinstance(node.ctx, ast.Store)]
    given = script.fact(keywords).get("trainable", ())
    calls = [script.program.parents[each] for each in given if script.program.constant(each.value) is not True]
    stores += script.calls("pinned.set_trainable")
    return [*stores, *(call for call in calls if not script.name(call).is_in("tf"))]


def builds_expressions(script: Script) -> bool:
    """Whether what it computes outside layers is to become expressions of our backend."""
    return script.fact(is_symbolic) and not script.fact(is_eager) and not script.fact(needs_graph)

"""Changes in the statistics that batch normalisation trains with."""

from __future__ import annotations

from typing import Iterator

from ... import _changes as changes
from ..._changes.training import LEAST_FUSED_EPSILON
from .rule import CauseRule, Finding, ModelEvidence, contrast, fix, hides_masks, is_given_a_mask, outline_of


def _frozen_batch_norm(evidence: ModelEvidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors():
        used = [tensor.statistics for tensor in (old, new)]
        if used.count("moving") == 1 and None not in used:
            side, tensor = ((evidence.old, old), (evidence.new, new))[used.index("moving")]
            if not outline_of(side, tensor).trainable:
                words = ["moving statistics" if each == "moving" else "batch statistics" for each in used]
                yield Finding(old.layer, contrast(*(f"trains with the {each}" for each in words)), words[0])


def _training_argument_leaks(evidence: ModelEvidence) -> Iterator[Finding]:
    leaking = [x for x in (evidence.old, evidence.new) if not changes.TRAINING_ARGUMENT_LEAKS.applies_to(x.version)]
    if not leaking:
        return
    side = leaking[0]
    asked = side.outline.is_training
    given = [layer for layer in side.outline.layers or () if layer.called_with_training is (not asked)]
    if not given:
        return
    for _, old, new in evidence.differing_tensors():
        tensor, other = (old, new) if side is evidence.old else (new, old)
        if tensor.statistics is None or other.statistics is None:
            continue
        layer = outline_of(side, tensor)
        is_its_own = any(f"{layer.path}/".startswith(each.path + "/") for each in given)
        is_misled = (tensor.statistics == "moving") == asked and (other.statistics == "moving") != asked
        if is_misled and layer.trainable and not is_its_own:
            words = [f"follows the training={not asked} given to {given[0].path!r}", "follows the model"]
            yield Finding(
                old.layer,
                contrast(*words[:: 1 if tensor is old else -1]),
                "leaks" if tensor is old else "keeps it to one layer",
            )


def _masked_batch_norm(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {"batch": "all steps", "unmasked steps": "unmasked steps"}
    for _, old, new in evidence.differing_tensors():
        used = [tensor.statistics or "" for tensor in (old, new)]
        if set(used) == set(words):
            side, tensor = ((evidence.old, old), (evidence.new, new))[used.index("batch")]
            if hides_masks(side) or is_given_a_mask(side, tensor):
                seen = contrast(*(f"takes its statistics over {words[each]}" for each in used))
                yield Finding(old.layer, seen, words[used[0]])


def _time_distributed_batch_norm(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {True: "normalises each step apart", False: "normalises all steps together"}
    norms = [
        each.path for each in evidence.old.outline.layers or () if each.kind == "BatchNormalization" and each.trainable
    ]
    if not evidence.old.outline.is_training:
        return
    for path, old, new in evidence.differing_layers():
        apart = old.runs_steps_apart, new.runs_steps_apart
        if apart[0] != apart[1] and any(norm.startswith(path + "/") for norm in norms):
            yield Finding(path, contrast(words[apart[0]], words[apart[1]]), words[apart[0]])


def _resnet50(evidence: ModelEvidence) -> Iterator[Finding]:
    norms = [
        (path, old, new)
        for path, old, new in evidence.differing_layers()
        if (old.settings.get("epsilon"), new.settings.get("epsilon")) == (1e-3, 1.001e-5)
    ]
    if any((old.name, new.name) == ("bn_conv1", "conv1_bn") for _, old, new in norms):
        yield from (Finding(path, contrast("has an epsilon of 1e-3", "of 1.001e-5")) for path, _, _ in norms)


def _fused_epsilon(evidence: ModelEvidence) -> Iterator[Finding]:
    forward = evidence.by_layer.forward
    for _, old, new in evidence.differing_tensors() if evidence.separates(changes.FUSED_EPSILON) else ():
        epsilon = outline_of(evidence.new, new).settings.get("epsilon", 1)
        is_alike = old.statistics == new.statistics and not evidence.matching.differing_settings(old.layer)
        has_equal_inputs = all(forward[key].ok for key in old.reads if key in forward)
        if old.statistics and len(old.shape) > 2 and epsilon < LEAST_FUSED_EPSILON and is_alike and has_equal_inputs:
            yield Finding(old.layer, contrast(f"raises its epsilon of {epsilon:g}", "keeps it"))


RULES = (
    CauseRule(
        changes.FUSED_EPSILON,
        "a batch normalisation of images with a smaller epsilon, whose input agrees and whose output differs",
        {"": "Give it the epsilon that it really had."},
        _fused_epsilon,
        pinned=("",),
    ),
    CauseRule(
        changes.RESNET50,
        "the old and the new name of its first batch normalisation, and layers that differ with those two epsilons",
        {
            "": fix(
                "Save the model on the old stack, and open it with `lg.load`. Or pass the new one to this function.",
                """
                def with_old_epsilon(model):
                    for layer in model.layers:
                        if isinstance(layer, keras.layers.BatchNormalization):
                            layer.epsilon = 1e-3
                    return model
                """,
            )
        },
        _resnet50,
    ),
    CauseRule(
        changes.FROZEN_BATCH_NORM,
        "whether the frozen layer's output is centred on this batch",
        {
            "batch statistics": fix(
                "Use this layer in its place, and freeze it as before.",
                """
                class FrozenOnBatchStatistics(keras.layers.BatchNormalization):
                    def call(self, inputs, training=None):
                        if self.trainable or not training:
                            return super().call(inputs, training=training)
                        shape = np.ones(len(inputs.shape), int)
                        shape[self.axis] = -1
                        mean, variance = tf.nn.moments(inputs, np.flatnonzero(shape == 1), keepdims=True)
                        beta, gamma = (v if v is None else tf.reshape(v, shape) for v in (self.beta, self.gamma))
                        return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, self.epsilon)
                """,
            ),
            "moving statistics": fix("Call the frozen layer as layer(x, training=False)."),
        },
        _frozen_batch_norm,
        pinned=("batch statistics",),
    ),
    CauseRule(
        changes.TRAINING_ARGUMENT_LEAKS,
        "a layer called with training=, and a later BatchNormalization whose output shows that it followed",
        {
            "keeps it to one layer": fix(
                "In place of layer(x, training=value), write Pinned(layer, value)(x).",
                """
                class Pinned(keras.layers.Layer):
                    def __init__(self, layer, value):
                        super().__init__()
                        self.layer, self.value, self.reset = layer, value, keras.layers.Dropout(0.0)

                    def call(self, inputs, training=None):
                        return self.reset(self.layer(inputs, training=self.value), training=bool(training))
                """,
            ),
            "leaks": fix("Call the later layers with the same training= too."),
        },
        _training_argument_leaks,
    ),
    CauseRule(
        changes.MASKED_BATCH_NORM,
        "the steps over which the layer's output is centred",
        {
            "all steps": fix(
                "Use this layer in its place.",
                """
                class BatchNormOverAllSteps(keras.layers.BatchNormalization):
                    def call(self, inputs, training=None):
                        return super().call(inputs, training=training)
                """,
            ),
            "unmasked steps": fix("The new side's layer cannot leave steps out. Use TF 2.15 or later there."),
        },
        _masked_batch_norm,
    ),
    CauseRule(
        changes.TIME_DISTRIBUTED_BATCH_NORM,
        "a training pass through a BatchNormalization inside a TimeDistributed whose output differs",
        {
            "normalises all steps together": fix(
                "Use this wrapper in its place.",
                """
                class OverAllSteps(keras.layers.TimeDistributed):
                    def call(self, inputs, training=None):
                        outputs = self.layer(tf.reshape(inputs, [-1, *inputs.shape[2:]]), training=training)
                        return tf.reshape(outputs, [-1, tf.shape(inputs)[1], *outputs.shape[1:]])
                """,
            ),
            "normalises each step apart": fix("Call the wrapped layer on each step, and stack the results."),
        },
        _time_distributed_batch_norm,
        pinned=("normalises all steps together",),
    ),
)

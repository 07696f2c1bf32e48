"""Changes in what a layer computes."""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping

from ..observation import Observation
from .change import Change, Evidence, Finding, contrast, fix

_HARD_SIGMOIDS = {"hard_sigmoid/5": "a slope of 1/5", "hard_sigmoid/6": "a slope of 1/6"}
_READS_MASKS = re.compile(
    r".*(RNN|LSTM|GRU|Bidirectional|BatchNormalization|GlobalAveragePooling1D|Attention|Softmax).*"
)


def _hard_sigmoid_code(divisor: int) -> str:
    return f"""
        def old_hard_sigmoid(x):
            return tf.clip_by_value(x / {divisor} + 0.5, 0.0, 1.0)
        """


def _recurrent_activation(evidence: Evidence) -> Iterator[Finding]:
    for path, old, new in evidence.differing_layers():
        for pair in zip(old["gates"], new["gates"]):
            if {curve.partition("/")[0] for curve in pair} == {"hard_sigmoid", "sigmoid"}:
                words = (f"gates with {curve.partition('/')[0]}" for curve in pair)
                yield Finding(path, contrast(*words), pair[0])


def _reset_after(evidence: Evidence) -> Iterator[Finding]:
    for path, old, new in evidence.differing_layers():
        for one, other in zip(old["reset_after"], new["reset_after"]):
            if one != other:
                yield Finding(
                    path, contrast(f"has reset_after={one}", f"has reset_after={other}"), f"reset_after={one}"
                )


def _hard_sigmoid(evidence: Evidence) -> Iterator[Finding]:
    found = [
        (path, pair)
        for path, old, new in evidence.differing_layers()
        for role in ("activations", "gates")
        for pair in zip(old[role], new[role])
    ]
    for _, old, new in evidence.differing_tensors():
        if len(old["hard_sigmoids"]) == len(new["hard_sigmoids"]) == 1:
            found.append((old["layer"], (old["hard_sigmoids"][0], new["hard_sigmoids"][0])))
    for path, pair in found:
        if set(pair) == set(_HARD_SIGMOIDS):
            yield Finding(path, contrast(*(f"has {_HARD_SIGMOIDS[curve]}" for curve in pair)), pair[0])


def _outline_of(side: Observation, tensor: Mapping[str, Any]) -> Mapping[str, Any]:
    return next(layer for layer in side.outline["layers"] if layer["path"] == tensor["layer"])


def _is_given_a_mask(side: Observation, tensor: Mapping[str, Any]) -> bool:
    return any(each["is_masked"] for each in side.tensors if each["key"] in tensor["reads"])


def _hides_masks(side: Observation) -> bool:
    return not (side.trace or {})["shows_masks"]


def _frozen_batch_norm(evidence: Evidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors():
        used = [tensor.get("statistics") for tensor in (old, new)]
        if used.count("moving") == 1 and None not in used:
            side, tensor = ((evidence.old, old), (evidence.new, new))[used.index("moving")]
            if not _outline_of(side, tensor)["trainable"]:
                words = ["moving statistics" if each == "moving" else "batch statistics" for each in used]
                yield Finding(old["layer"], contrast(*(f"trains with the {each}" for each in words)), words[0])


def _masked_batch_norm(evidence: Evidence) -> Iterator[Finding]:
    words = {"batch": "all steps", "unmasked steps": "unmasked steps"}
    for _, old, new in evidence.differing_tensors():
        used = [tensor.get("statistics", "") for tensor in (old, new)]
        if set(used) == set(words):
            side, tensor = ((evidence.old, old), (evidence.new, new))[used.index("batch")]
            if _hides_masks(side) or _is_given_a_mask(side, tensor):
                seen = contrast(*(f"takes its statistics over {words[each]}" for each in used))
                yield Finding(old["layer"], seen, words[used[0]])


def _mask_dropped(evidence: Evidence) -> Iterator[Finding]:
    for key, old, new in evidence.tensors():
        sides = [(evidence.old, old), (evidence.new, new)]
        keeps = [
            tensor["is_masked"] or (_hides_masks(side) and _outline_of(side, tensor)["supports_masking"])
            for side, tensor in sides
        ]
        drops = [
            _is_given_a_mask(side, tensor)
            and len(tensor["shape"]) > 1
            and not _outline_of(side, tensor)["supports_masking"]
            for side, tensor in sides
        ]
        if keeps[0] != keeps[1] and drops[keeps.index(False)] and _mask_is_missed(evidence, key):
            words = ["passes the mask on" if kept else "drops the mask" for kept in keeps]
            yield Finding(old["layer"], contrast(*words), words[0])


def _mask_is_missed(evidence: Evidence, key: str) -> bool:
    later = evidence.layerwise.after(key)
    readers = [_outline_of(evidence.old, old) for other, old, _ in evidence.differing_tensors() if other in later]
    in_loss = evidence.target_differs and any(old["is_masked"] != new["is_masked"] for old, new in evidence.losses())
    return in_loss or any(layer["is_users"] or _READS_MASKS.fullmatch(layer["kind"]) for layer in readers)


def _image_resize(evidence: Evidence) -> Iterator[Finding]:
    words = {"top_left": "top-left corners", "half_pixel": "half-pixel centres"}
    for _, old, new in evidence.differing_tensors():
        for (method, grid), (other_method, other_grid) in zip(old["resizes"], new["resizes"]):
            if method == other_method and {grid, other_grid} == set(words):
                yield Finding(
                    old["layer"], contrast(f"resizes from {words[grid]}", f"from {words[other_grid]}"), words[grid]
                )


def _trainable_after_compile(evidence: Evidence) -> Iterator[Finding]:
    old, new = evidence.old, evidence.new
    for key, other in evidence.matching.weights.items():
        trained = key in old.gradients, other in new.gradients
        flags = key in old.outline.get("trainable", ()), other in new.outline.get("trainable", ())
        is_default = "wrt" not in old.outline["arguments"] and "wrt" not in new.outline["arguments"]
        if is_default and trained[0] != trained[1] and flags[0] == flags[1]:
            seen = contrast(*("trains the weights" if each else "leaves the weights alone" for each in trained))
            yield Finding(
                key.rpartition("/")[0] or key,
                seen,
                "ignores the change" if trained[0] != flags[0] else "honours the change",
            )


CHANGES = (
    Change(
        "recurrent_activation",
        "The default recurrent_activation of LSTM and GRU went from hard_sigmoid to sigmoid after Keras 2.2.4 and "
        "TF 1.15. That of ConvLSTM did in Keras 3.",
        "the gate function of each side's cell, evaluated at fixed points",
        {
            "hard_sigmoid/5": fix(
                "Pass recurrent_activation=old_hard_sigmoid to the layer. "
                'On Keras 2, recurrent_activation="hard_sigmoid" does the same.',
                _hard_sigmoid_code(5),
            ),
            "hard_sigmoid/6": fix("Pass recurrent_activation=old_hard_sigmoid to the layer.", _hard_sigmoid_code(6)),
            "sigmoid": fix('Pass recurrent_activation="sigmoid" to the layer.'),
        },
        _recurrent_activation,
    ),
    Change(
        "reset_after",
        "From TF 2 on, a GRU by default applies its reset gate after the recurrent product, and has a second bias.",
        "the setting of each side's cell",
        {f"reset_after={flag}": fix(f"Pass reset_after={flag} to the GRU.") for flag in (False, True)},
        _reset_after,
    ),
    Change(
        "hard_sigmoid",
        "Keras 3 changed the slope of hard_sigmoid from 1/5 to 1/6.",
        "the layer's activation evaluated at fixed points, or the ops inside the layer",
        {
            f"hard_sigmoid/{divisor}": fix("Use this function in place of hard_sigmoid.", _hard_sigmoid_code(divisor))
            for divisor in (5, 6)
        },
        _hard_sigmoid,
    ),
    Change(
        "frozen_batch_norm",
        "From TF 2 on, a BatchNormalization with trainable=False runs as in inference. Before, only its weights were "
        "frozen.",
        "whether the frozen layer's output is centred on this batch",
        {
            "batch statistics": fix(
                "Use FrozenOnBatchStatistics(momentum=1.0) in its place, and leave it trainable.",
                """
                class FrozenOnBatchStatistics(keras.layers.BatchNormalization):
                    def add_weight(self, *args, **options):
                        return super().add_weight(*args, **{**options, "trainable": False})
                """,
            ),
            "moving statistics": fix("Call the frozen layer as layer(x, training=False)."),
        },
        _frozen_batch_norm,
    ),
    Change(
        "masked_batch_norm",
        "The last releases of Keras 2, and Keras 3, leave masked steps out of a BatchNormalization's statistics.",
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
    Change(
        "mask_dropped",
        "In Keras 3 a recurrent layer, Bidirectional or TimeDistributed may not pass its mask on. Later layers then "
        "read the padding, and the loss is averaged over all steps, masked or not.",
        "the mask on the layer's input and output, and a later layer or a loss that differs for want of it",
        {
            "passes the mask on": fix("Set layer.supports_masking = True before the layer is called."),
            "drops the mask": fix(
                "Put this layer after it.",
                """
                class DropMask(keras.layers.Layer):
                    def call(self, inputs):
                        return tf.identity(inputs)

                    def compute_mask(self, inputs, mask=None):
                        return None
                """,
            ),
        },
        _mask_dropped,
    ),
    Change(
        "image_resize",
        "tf.image.resize samples at half-pixel centres from TF 2 on, and so does a bilinear UpSampling2D.",
        "the attributes of the resize op inside the layer",
        {
            "top-left corners": fix(
                "Resize with tf.compat.v1.image.resize(image, size). In place of UpSampling2D, call it in a Lambda."
            ),
            "half-pixel centres": fix("Resize with tf.compat.v2.image.resize(image, size)."),
        },
        _image_resize,
    ),
    Change(
        "trainable_after_compile",
        "Keras 2 trains what was trainable at compile(). Keras 3 also honours a later change of trainable.",
        "a weight with the same flag on both sides, which only one side trains",
        {
            "ignores the change": fix("Take out the change of trainable that follows compile(): it had no effect."),
            "honours the change": fix("Call compile() again after the change of trainable."),
        },
        _trainable_after_compile,
    ),
)

"""Changes in what a layer computes."""

from __future__ import annotations

import math
from typing import Any, Iterator, Mapping

from ..observation import Observation
from .change import Change, Evidence, Finding, contrast, fix, outline_of

_HARD_SIGMOIDS = {"hard_sigmoid/5": "a slope of 1/5", "hard_sigmoid/6": "a slope of 1/6"}
_MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")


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
            yield Finding(path, contrast(*(f"uses {_HARD_SIGMOIDS[curve]}" for curve in pair)), pair[0])


def _is_given_a_mask(side: Observation, tensor: Mapping[str, Any]) -> bool:
    return any(each["is_masked"] for each in side.tensors if each["key"] in tensor["reads"])


def _hides_masks(side: Observation) -> bool:
    return not (side.trace or {})["shows_masks"]


def _frozen_batch_norm(evidence: Evidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors():
        used = [tensor.get("statistics") for tensor in (old, new)]
        if used.count("moving") == 1 and None not in used:
            side, tensor = ((evidence.old, old), (evidence.new, new))[used.index("moving")]
            if not outline_of(side, tensor)["trainable"]:
                words = ["moving statistics" if each == "moving" else "batch statistics" for each in used]
                yield Finding(old["layer"], contrast(*(f"trains with the {each}" for each in words)), words[0])


def _training_argument_leaks(evidence: Evidence) -> Iterator[Finding]:
    side = evidence.old if evidence.old.is_keras3 else evidence.new
    asked = bool(side.outline["arguments"].get("training"))
    given = [layer for layer in side.outline["layers"] or () if layer["called_with_training"] is (not asked)]
    for _, old, new in evidence.differing_tensors() if side.is_keras3 and given else ():
        tensor, other = (old, new) if side is evidence.old else (new, old)
        if "statistics" not in tensor or "statistics" not in other:
            continue
        layer = outline_of(side, tensor)
        is_its_own = any(f"{layer['path']}/".startswith(each["path"] + "/") for each in given)
        is_misled = (tensor["statistics"] == "moving") == asked and (other["statistics"] == "moving") != asked
        if is_misled and layer["trainable"] and not is_its_own:
            words = [f"follows the training={not asked} given to {given[0]['path']!r}", "follows the model"]
            yield Finding(
                old["layer"],
                contrast(*words[:: 1 if tensor is old else -1]),
                "leaks" if tensor is old else "keeps it to one layer",
            )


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
            tensor["is_masked"] or (_hides_masks(side) and _keeps_masks(outline_of(side, tensor)))
            for side, tensor in sides
        ]
        drops = [
            _is_given_a_mask(side, tensor)
            and len(tensor["shape"]) > 1
            and not outline_of(side, tensor)["supports_masking"]
            for side, tensor in sides
        ]
        is_merge = outline_of(evidence.old, old)["kind"] in _MERGES
        if keeps[0] != keeps[1] and drops[keeps.index(False)] and not is_merge and _mask_is_missed(evidence, key):
            words = ["passes the mask on" if kept else "drops the mask" for kept in keeps]
            yield Finding(old["layer"], contrast(*words), words[0])


def _keeps_masks(layer: Mapping[str, Any]) -> bool:
    """For standalone Keras, whose wrappers pass a mask on without saying so."""
    return layer["supports_masking"] or layer["kind"] in ("Bidirectional", "TimeDistributed")


def _mask_is_missed(evidence: Evidence, key: str) -> bool:
    """Whether a later layer that reads masks differs, or the loss counts other steps."""
    later = evidence.layerwise.after(key)
    for other, old, new in evidence.differing_tensors():
        if (
            other in later
            and outline_of(evidence.old, old)["reads_masks"]
            and outline_of(evidence.new, new)["reads_masks"]
        ):
            return True
    shares = [(old["unmasked"], new["unmasked"]) for old, new in evidence.losses()]
    return evidence.target_differs and not all(math.isclose(*pair, rel_tol=1e-5) for pair in shares)


def _merged_masks(evidence: Evidence) -> Iterator[Finding]:
    words = {False: "keeps a step that is unmasked in all inputs", True: "keeps one that is unmasked in any"}
    for key, old, new in evidence.tensors():
        is_loose = [_loosens_its_masks(evidence.old, old), _loosens_its_masks(evidence.new, new)]
        matters = not evidence.layerwise.forward[key].ok
        if is_loose[0] != is_loose[1] and (matters or _mask_is_missed(evidence, key)):
            yield Finding(old["layer"], contrast(words[is_loose[0]], words[is_loose[1]]), words[is_loose[0]])


def _loosens_its_masks(side: Observation, tensor: Mapping[str, Any]) -> bool:
    given = [each["unmasked_rows"] for each in side.tensors if each["key"] in tensor["reads"]]
    is_merge = side.is_keras3 and outline_of(side, tensor)["kind"] in _MERGES
    return is_merge and tensor["unmasked_rows"] > min(given, default=math.inf) * (1 + 1e-9)


def _masked_outputs(evidence: Evidence) -> Iterator[Finding]:
    words = {True: "gives zeros at masked steps", False: "carries its output across masked steps"}
    for _, old, new in evidence.differing_tensors():
        zeroes = [
            outline_of(evidence.old, old)["zeroes_masked_steps"],
            outline_of(evidence.new, new)["zeroes_masked_steps"],
        ]
        is_masked = _is_given_a_mask(evidence.old, old) or _is_given_a_mask(evidence.new, new)
        zeroing, carrying = (old, new) if zeroes[0] else (new, old)
        if zeroes[0] != zeroes[1] and is_masked and old["value"].shape == new["value"].shape:
            is_read = (zeroing["value"] == 0) & (carrying["value"] != 0) & carrying["has_gradient"]
            if is_read.any():
                yield Finding(old["layer"], contrast(words[zeroes[0]], words[zeroes[1]]), words[zeroes[0]])


def _time_distributed_batch_norm(evidence: Evidence) -> Iterator[Finding]:
    words = {True: "normalises each step apart", False: "normalises all steps together"}
    norms = [
        each["path"]
        for each in evidence.old.outline["layers"] or ()
        if each["kind"] == "BatchNormalization" and each["trainable"]
    ]
    for path, old, new in evidence.differing_layers() if evidence.old.outline["arguments"].get("training") else ():
        apart = old["runs_steps_apart"], new["runs_steps_apart"]
        if apart[0] != apart[1] and any(norm.startswith(path + "/") for norm in norms):
            yield Finding(path, contrast(words[apart[0]], words[apart[1]]), words[apart[0]])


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
        "Keras 3 redefined hard_sigmoid: it went from 0.2 x + 0.5 to x / 6 + 0.5, clipped to 0 and 1.",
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
        "training_argument_leaks",
        "In Keras 3, a training= that one layer is called with stays in force for the layers after it, dropout too.",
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
        "merged_masks",
        "A merge layer of Keras 2 masks a step that any input masks. Keras 3 masks it only if all inputs do.",
        "a merged mask that is looser than an input's, and an output or a loss that differs for it",
        {
            "keeps a step that is unmasked in all inputs": fix(
                "Wrap the layer's class, as in strict(keras.layers.Add)().",
                """
                def strict(merge):
                    class Strict(merge):
                        def call(self, inputs):
                            return super().call([tf.identity(each) for each in inputs])

                        def compute_mask(self, inputs, mask=None):
                            masks = [each for each in mask or () if each is not None]
                            return keras.ops.all(keras.ops.stack(masks), axis=0) if masks else None

                    return Strict
                """,
            ),
            "keeps one that is unmasked in any": fix(
                "Compute the mask yourself, and pass it to the later layers as mask=."
            ),
        },
        _merged_masks,
    ),
    Change(
        "masked_outputs",
        "After standalone Keras, a Bidirectional that returns sequences gives zeros at masked steps. That shows where "
        "a later layer ignores the mask.",
        "outputs that are zero on one side alone, and that the other side's gradient reaches",
        {
            "carries its output across masked steps": fix(
                "Pass the layer through this function before it is called.",
                """
                def carrying(layer):
                    layer.forward_layer.zero_output_for_mask = False
                    layer.backward_layer.zero_output_for_mask = False
                    return layer
                """,
            ),
            "gives zeros at masked steps": fix("Multiply the layer's output by the mask."),
        },
        _masked_outputs,
    ),
    Change(
        "time_distributed_batch_norm",
        "Keras 2's TimeDistributed folds the steps into the batch. Keras 3's calls its layer once for each step, so a "
        "BatchNormalization inside takes its statistics from one step at a time.",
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

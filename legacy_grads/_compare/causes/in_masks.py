"""Changes in how a mask passes from layer to layer."""

from __future__ import annotations

import functools
import math
from typing import Iterator

from ... import _changes as changes
from ..._changes import Change
from ..records.models import LayerOutline, TracedTensor
from ..records.observation import Observation
from .rule import CauseRule, Finding, ModelEvidence, contrast, fix, hides_masks, is_given_a_mask, outline_of

_MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
# The layers whose handling of a mask has an entry of its own.
_OWN_ENTRIES = {
    "ReLU": changes.MASKED_RELU,
    **dict.fromkeys(("Identity", "Normalization", "Rescaling"), changes.MASKS_PASSED_ON),
}
_DROPS = "drops the mask"
_DROP_MASK = fix(
    "Put this layer after it.",
    """
    class DropMask(keras.layers.Layer):
        def call(self, inputs):
            return tf.identity(inputs)

        def compute_mask(self, inputs, mask=None):
            return None
    """,
)


def _mask_dropped(evidence: ModelEvidence, change: Change = changes.MASK_DROPPED) -> Iterator[Finding]:
    for key, old, new in evidence.tensors():
        sides = [(evidence.old, old), (evidence.new, new)]
        keeps = [
            tensor.is_masked or (hides_masks(side) and _keeps_masks(outline_of(side, tensor))) for side, tensor in sides
        ]
        drops = [
            is_given_a_mask(side, tensor) and len(tensor.shape) > 1 and not outline_of(side, tensor).supports_masking
            for side, tensor in sides
        ]
        kind = outline_of(evidence.old, old).kind
        entry = changes.MASK_DROPPED if keeps[0] else _OWN_ENTRIES.get(kind, changes.MASK_DROPPED)
        is_meant = entry is change and kind not in _MERGES
        if keeps[0] != keeps[1] and drops[keeps.index(False)] and is_meant and _mask_is_missed(evidence, key):
            words = ["passes the mask on" if kept else _DROPS for kept in keeps]
            yield Finding(old.layer, contrast(*words), words[0])


def _keeps_masks(layer: LayerOutline) -> bool:
    """For standalone Keras, whose wrappers pass a mask on without saying so."""
    return layer.supports_masking or layer.kind in ("Bidirectional", "TimeDistributed")


def _mask_is_missed(evidence: ModelEvidence, key: str) -> bool:
    """Whether a later layer that reads masks differs, or the loss counts other steps."""
    later = evidence.by_layer.after(key)
    for other, old, new in evidence.differing_tensors():
        if other in later and outline_of(evidence.old, old).reads_masks and outline_of(evidence.new, new).reads_masks:
            return True
    shares = [(old.unmasked, new.unmasked) for old, new in evidence.losses()]
    return evidence.target_differs and not all(math.isclose(*pair, rel_tol=1e-5) for pair in shares)


def _merged_masks(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {False: "keeps a step that is unmasked in all inputs", True: "keeps one that is unmasked in any"}
    for key, old, new in evidence.tensors():
        is_loose = [_loosens_its_masks(evidence.old, old), _loosens_its_masks(evidence.new, new)]
        matters = not evidence.by_layer.forward[key].ok
        if is_loose[0] != is_loose[1] and (matters or _mask_is_missed(evidence, key)):
            yield Finding(old.layer, contrast(words[is_loose[0]], words[is_loose[1]]), words[is_loose[0]])


def _loosens_its_masks(side: Observation, tensor: TracedTensor) -> bool:
    given = [each.unmasked_rows for each in side.trace.tensors if each.key in tensor.reads]
    may_loosen = outline_of(side, tensor).kind in _MERGES and not changes.MERGED_MASKS.applies_to(side.version)
    return may_loosen and tensor.unmasked_rows > min(given, default=math.inf) * (1 + 1e-9)


def _masked_outputs(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {True: "gives zeros at masked steps", False: "carries its output across masked steps"}
    for _, old, new in evidence.differing_tensors():
        zeroes = [
            outline_of(evidence.old, old).zeroes_masked_steps,
            outline_of(evidence.new, new).zeroes_masked_steps,
        ]
        is_masked = is_given_a_mask(evidence.old, old) or is_given_a_mask(evidence.new, new)
        zeroing, carrying = (old, new) if zeroes[0] else (new, old)
        if zeroes[0] != zeroes[1] and is_masked and old.value.shape == new.value.shape:
            is_read = (zeroing.value == 0) & (carrying.value != 0) & carrying.has_gradient
            if is_read.any():
                yield Finding(old.layer, contrast(words[zeroes[0]], words[zeroes[1]]), words[zeroes[0]])


def _masked_softmax(evidence: ModelEvidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors():
        layers = outline_of(evidence.old, old), outline_of(evidence.new, new)
        reads = [(layer.kind, layer.reads_masks) for layer in layers]
        if reads == [("Softmax", False), ("Softmax", True)] and is_given_a_mask(evidence.new, new):
            yield Finding(old.layer, contrast("ignores the mask", "leaves the masked entries out"))


def _masked_first_steps(evidence: ModelEvidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors() if evidence.separates(changes.MASKED_FIRST_STEPS) else ():
        is_recurrent = outline_of(evidence.old, old).kind in ("SimpleRNN", "GRU", "LSTM", "RNN")
        if is_recurrent and is_given_a_mask(evidence.new, new) and old.value.shape == new.value.shape:
            is_zeroed = (new.value == 0) & (old.value != 0)
            if is_zeroed.any() and not outline_of(evidence.new, new).zeroes_masked_steps:
                yield Finding(old.layer, contrast("outputs its initial state at masked steps", "zeros"))


RULES = (
    CauseRule(
        changes.MASKED_FIRST_STEPS,
        "a masked recurrent layer with outputs that are zero on the new side alone",
        {"": "Pad at the end, or keep the outputs at masked steps out of the loss."},
        _masked_first_steps,
    ),
    *(
        CauseRule(
            change,
            "the mask on the layer's input and output, and a later layer or a loss that differs for it",
            {_DROPS: _DROP_MASK},
            functools.partial(_mask_dropped, change=change),
        )
        for change in (changes.MASKED_RELU, changes.MASKS_PASSED_ON)
    ),
    CauseRule(
        changes.MASKED_SOFTMAX,
        "a Softmax whose output differs, and which takes its input's mask on the new side alone",
        {"": 'Use `Activation("softmax")`, which ignores the mask.'},
        _masked_softmax,
    ),
    CauseRule(
        changes.MASK_DROPPED,
        "the mask on the layer's input and output, and a later layer or a loss that differs for want of it",
        {
            "passes the mask on": fix("Set layer.supports_masking = True before the layer is called."),
            _DROPS: _DROP_MASK,
        },
        _mask_dropped,
        pinned=("passes the mask on",),
    ),
    CauseRule(
        changes.MERGED_MASKS,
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
    CauseRule(
        changes.MASKED_OUTPUTS,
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
        pinned=("carries its output across masked steps",),
    ),
)

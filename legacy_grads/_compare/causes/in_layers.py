"""Changes in what a layer computes."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from ... import _changes as changes
from .rule import CauseRule, Finding, LayerPairs, ModelEvidence, contrast, fix

_HARD_SIGMOIDS = {"hard_sigmoid/5": "a slope of 1/5", "hard_sigmoid/6": "a slope of 1/6"}


def _hard_sigmoid_code(divisor: int) -> str:
    return f"""
        def old_hard_sigmoid(x):
            return tf.clip_by_value(x / {divisor} + 0.5, 0.0, 1.0)
        """


def _recurrent_activation(evidence: ModelEvidence) -> Iterator[Finding]:
    for path, old, new in evidence.differing_layers():
        for pair in zip(old.gates, new.gates):
            if {curve.partition("/")[0] for curve in pair} == {"hard_sigmoid", "sigmoid"}:
                words = (f"gates with {curve.partition('/')[0]}" for curve in pair)
                yield Finding(path, contrast(*words), pair[0])


def _reset_after(evidence: ModelEvidence) -> Iterator[Finding]:
    for path, old, new in evidence.differing_layers():
        for one, other in zip(old.reset_after, new.reset_after):
            if one != other:
                yield Finding(
                    path, contrast(f"has reset_after={one}", f"has reset_after={other}"), f"reset_after={one}"
                )


def _hard_sigmoid(evidence: ModelEvidence) -> Iterator[Finding]:
    found = [
        (path, pair)
        for path, old, new in evidence.differing_layers()
        for pair in (*zip(old.activations, new.activations), *zip(old.gates, new.gates))
    ]
    for _, old, new in evidence.differing_tensors():
        if len(old.hard_sigmoids) == len(new.hard_sigmoids) == 1:
            found.append((old.layer, (old.hard_sigmoids[0], new.hard_sigmoids[0])))
    for path, pair in found:
        if set(pair) == set(_HARD_SIGMOIDS):
            yield Finding(path, contrast(*(f"uses {_HARD_SIGMOIDS[curve]}" for curve in pair)), pair[0])


def _image_resize(evidence: ModelEvidence) -> Iterator[Finding]:
    words = {"top_left": "top-left corners", "half_pixel": "half-pixel centres"}
    for _, old, new in evidence.differing_tensors():
        for (method, grid), (other_method, other_grid) in zip(old.resizes, new.resizes):
            if method == other_method and {grid, other_grid} == set(words):
                yield Finding(
                    old.layer, contrast(f"resizes from {words[grid]}", f"from {words[other_grid]}"), words[grid]
                )


def convolution_arguments(layers: LayerPairs) -> Iterator[Finding]:
    for path, old, new in layers:
        sizes = [
            list(np.ravel(side.settings.get(name, []))) for side in (old, new) for name in ("kernel_size", "strides")
        ]
        if old.kind == new.kind == "Conv2D" and len(sizes[0]) == 2:
            rows, columns = sizes[0]
            if columns > 1 and sizes[1:] == [[1, 1], [rows, rows], [columns, columns]]:
                yield Finding(path, contrast(f"has a kernel of {rows} by {columns}", f"a stride of {columns}"))


def _batch_dot(evidence: ModelEvidence) -> Iterator[Finding]:
    for _, old, new in evidence.differing_tensors() if evidence.separates(changes.BATCH_DOT) else ():
        batch_axes, rest = list(old.shape[:-2]), list(old.shape[-2:])
        if batch_axes and list(new.shape) == [*batch_axes, rest[0], *batch_axes, rest[1]]:
            yield Finding(old.layer, contrast(f"gives rows of {tuple(old.shape)}", f"of {tuple(new.shape)}"))


CONVOLUTION_ARGUMENTS = CauseRule(
    changes.CONVOLUTION_ARGUMENTS,
    "a stride on the new side that is the width of the old side's kernel",
    {"": "Give the kernel's size as one tuple."},
    lambda evidence: convolution_arguments(evidence.layers()),
    pinned=("",),
)

RULES = (
    CONVOLUTION_ARGUMENTS,
    CauseRule(
        changes.BATCH_DOT,
        "an output in which the new side has the leading axes twice",
        {"": "Take the product in a Lambda, with tf.matmul or tf.einsum."},
        _batch_dot,
        pinned=("",),
    ),
    CauseRule(
        changes.RECURRENT_ACTIVATION,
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
        pinned=("hard_sigmoid/5",),
    ),
    CauseRule(
        changes.RESET_AFTER,
        "the setting of each side's cell",
        {f"reset_after={flag}": fix(f"Pass reset_after={flag} to the GRU.") for flag in (False, True)},
        _reset_after,
        pinned=("reset_after=False",),
    ),
    CauseRule(
        changes.HARD_SIGMOID,
        "the layer's activation evaluated at fixed points, or the ops inside the layer",
        {
            f"hard_sigmoid/{divisor}": fix("Use this function in place of hard_sigmoid.", _hard_sigmoid_code(divisor))
            for divisor in (5, 6)
        },
        _hard_sigmoid,
        pinned=("hard_sigmoid/5",),
    ),
    CauseRule(
        changes.IMAGE_RESIZE,
        "the attributes of the resize op inside the layer",
        {
            "top-left corners": fix(
                "Resize with tf.compat.v1.image.resize(image, size). In place of UpSampling2D, call it in a Lambda."
            ),
            "half-pixel centres": fix("Resize with tf.compat.v2.image.resize(image, size)."),
        },
        _image_resize,
        pinned=("top-left corners",),
        related=(changes.BILINEAR_UPSAMPLING,),
    ),
)

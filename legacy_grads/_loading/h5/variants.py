"""Stock layers with one old behaviour put back. A variant's name is a prefix and the stock name: `MaskedLSTM`.

Saved models refer to these names. Keras is not imported yet, so each behaviour is a mixin.
"""

from __future__ import annotations

from typing import Any

from ..._formulas import masks
from ..._formulas.mixins import keras_of, stock
from ..._formulas.resizing import bilinear_from_corners
from ..._keras import private
from ..._tensorflow.core import tf

MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")


class _Pinned:
    """Keeps the `training` that it is called with from the layers after it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with private.call_context_preserved():
            return stock(_Pinned, self).__call__(*args, **kwargs)


class _CornerAligned:
    """Bilinear upsampling without half-pixel centres."""

    def call(self: Any, inputs: Any) -> Any:
        outputs = tf.cast(bilinear_from_corners(inputs, self.size, self.data_format), inputs.dtype)
        outputs.set_shape(self.compute_output_shape(tuple(inputs.shape.as_list())))
        return outputs


class _Traced:
    """Finds the output's shape from the real input types. Keras 3's Lambda takes every input for a float."""

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        return keras_of(self).Operation.compute_output_spec(self, *args, **kwargs)


class _Wide:
    """Keras 3 computes with any `stddev`, but its constructor takes no more than 1."""

    def __init__(self, stddev: float, **config: Any) -> None:
        stock(_Wide, self).__init__(1.0, **config)
        self.stddev = stddev


_MIXINS = {
    "Pinned": _Pinned,
    "Masked": masks.MaskedRecurrent,
    "MaskBlind": masks.MaskBlind,
    "MaskEnding": masks.MaskEnding,
    "MaskPassing": masks.MaskPassing,
    "Folded": masks.Folded,
    "Repeating": masks.Repeating,
    "StateFirst": masks.StateFirstInKeras2,
    "CornerAligned": _CornerAligned,
    "Traced": _Traced,
    "Wide": _Wide,
}
PREFIXES = tuple(_MIXINS)


def mixin(prefix: str, base: type, is_keras3: bool) -> type:
    if prefix == "Masked" and base.__name__ in MERGES:
        return masks.MaskedMerge
    return masks.StateFirstInKeras3 if prefix == "StateFirst" and is_keras3 else _MIXINS[prefix]

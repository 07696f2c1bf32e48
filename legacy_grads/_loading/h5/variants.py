"""Stock classes with one old behaviour put back. A variant's name is a prefix and the stock name: `MaskedLSTM`.

Saved models refer to these names. Keras is not imported yet, so each behaviour is a mixin.
"""

from __future__ import annotations

from typing import Any

from ..._formulas import batch_norm, clipping, masks, recurrent_dropout, update_rules
from ..._formulas.mixins import keras_of, stock
from ..._formulas.resizing import bilinear_from_corners
from ..._keras import private
from ..._tensorflow.core import tf
from ..._values.framework_types import Layer, Tensors

MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")


class _Pinned:
    """Keeps the `training` that it is called with from the layers after it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with private.call_context_preserved():
            return stock(_Pinned, self).__call__(*args, **kwargs)


class _CornerAligned:
    """Bilinear upsampling without half-pixel centres."""

    def call(self: Layer, inputs: Tensors) -> Any:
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


class _OldGradients:
    """For an optimizer of Keras 2. `old_gradients` holds the options that the update rules have for the same."""

    def __init__(self, *args: Any, old_gradients: dict[str, Any], **config: Any) -> None:
        stock(_OldGradients, self).__init__(*args, **config)
        self.old_gradients = dict(old_gradients)

    def _prepared(self, pairs: Any) -> list[Any]:
        gradients, variables = zip(*(pair for pair in pairs if pair[0] is not None))
        limits: Any = map(self.old_gradients.get, ("global_clipnorm", "summed_norm", "clipnorm", "clipvalue"))
        clipped = clipping.clipped(gradients, *limits)
        if not self.old_gradients["used_rows_only"]:
            clipped = [tf.convert_to_tensor(each) for each in clipped]
        return list(zip(clipped, variables))

    def _transform_gradients(self, pairs: Any) -> Any:
        """Keras calls it from TF 2.4 on, with the sums over all replicas."""
        return stock(_OldGradients, self)._transform_gradients(self._prepared(pairs))

    def apply_gradients(self, grads_and_vars: Any, *args: Any, **kwargs: Any) -> Any:
        own = stock(_OldGradients, self)
        pairs = grads_and_vars if hasattr(own, "_transform_gradients") else self._prepared(grads_and_vars)
        return own.apply_gradients(pairs, *args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {**stock(_OldGradients, self).get_config(), "old_gradients": dict(self.old_gradients)}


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
    "DropoutInLoop": recurrent_dropout.DropoutInLoop,
    "DropoutPerGate": recurrent_dropout.DropoutPerGate,
    "DropoutPerStep": recurrent_dropout.DropoutPerStep,
    "Traced": _Traced,
    "Wide": _Wide,
    "OldStatistics": batch_norm.OldStatistics,
}
PREFIXES = tuple(_MIXINS)


def optimizer_mixin(kind: str, is_keras3: bool) -> type:
    return update_rules.RULES[kind] if is_keras3 else _OldGradients


def mixin(prefix: str, base: type, is_keras3: bool) -> type:
    if prefix == "Masked" and base.__name__ in MERGES:
        return masks.MaskedMerge
    return masks.StateFirstInKeras3 if prefix == "StateFirst" and is_keras3 else _MIXINS[prefix]

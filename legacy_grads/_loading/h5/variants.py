"""Stock layers with one old behaviour put back. A variant's name is a prefix and the stock name: `MaskedLSTM`.

Saved models refer to these names. Keras is not imported yet, so each behaviour is a mixin.
"""

from __future__ import annotations

import functools
from typing import Any

from ..._keras import private
from ..._keras.families import family_of
from ..._tensorflow.core import tf

MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")


def _present(values: Any) -> list[Any]:
    # With tf.nest, since autograph converts what a layer calls and TF 1.15's fails on ours.
    return [value for value in tf.nest.flatten(values) if value is not None]


def _stock(cls: type, layer: Any) -> Any:
    return super(cls, layer)


class _Pinned:
    """Keeps the `training` that it is called with from the layers after it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with private.call_context_preserved():
            return _stock(_Pinned, self).__call__(*args, **kwargs)


class _TakesMasks:
    supports_masking = property(lambda self: True, lambda self, value: None)


class _MaskedRecurrent(_TakesMasks):
    """Keras 3 loses the mask after a recurrent layer, and at one that is given a state."""

    def call(self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = False) -> Any:
        mask = private.mask_of(sequences) if mask is None else mask
        return _stock(_MaskedRecurrent, self).call(sequences, initial_state=initial_state, mask=mask, training=training)

    def compute_mask(self: Any, inputs: Any, mask: Any) -> Any:
        sequences = 2 if getattr(self, "merge_mode", "") is None else 1
        return [mask] * sequences if self.return_sequences else None


class _MaskedMerge:
    """In Keras 2 a step is valid if it is so in all inputs, and masks do not change the values."""

    def call(self, inputs: Any) -> Any:
        return _stock(_MaskedMerge, self).call([tf.identity(each) for each in inputs])

    def compute_mask(self: Any, inputs: Any, mask: Any = None) -> Any:
        if not _present(mask):
            return None
        ops = _keras(self).ops
        if not hasattr(self, "axis"):
            return functools.reduce(ops.logical_and, _present(mask))
        spread = [ops.ones_like(each, dtype="bool") for each in inputs]
        for position, each in enumerate(mask):
            if each is not None:
                is_short = len(each.shape) < len(spread[position].shape)
                spread[position] = ops.logical_and(spread[position], ops.expand_dims(each, -1) if is_short else each)
        return ops.all(ops.concatenate(spread, axis=self.axis), axis=-1)


class _MaskBlind:
    """Passes a mask on without using it."""

    def call(self, inputs: Any) -> Any:
        return _stock(_MaskBlind, self).call(inputs)


class _MaskPassing(_TakesMasks):
    pass


class _MaskEnding:
    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None


class _Folded(_TakesMasks):
    """Runs the inner layer once, with time folded into the rows. Keras 3 runs it once a step, and loses masks."""

    def call(self: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        folded = _fold(inputs)
        if mask is not None and len(mask.shape) > 2:
            private.with_mask(folded, _fold(mask))
        result = self.layer(folded, training=training)
        if private.mask_of(result) is not None:
            mask = _unfold(private.mask_of(result), inputs)
        elif mask is not None:
            mask = tf.reduce_any(mask, axis=list(range(2, len(mask.shape))))
        outputs = _unfold(result, inputs)
        return outputs if mask is None else private.with_mask(outputs, mask)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None  # call has set it


def _fold(tensor: Any) -> Any:
    folded = tf.reshape(tensor, tf.concat([[-1], tf.shape(tensor)[2:]], 0))
    return tf.ensure_shape(folded, [None, *tensor.shape[2:]])


def _unfold(tensor: Any, like: Any) -> Any:
    unfolded = tf.reshape(tensor, tf.concat([tf.shape(like)[:2], tf.shape(tensor)[1:]], 0))
    return tf.ensure_shape(unfolded, [*like.shape[:2], *tensor.shape[1:]])


class _Repeating:
    """Repeats its last output at a masked step, even inside a Bidirectional. tf.keras gives zeros there."""

    zero_output_for_mask = property(lambda self: False, lambda self, value: None)


class _StateFirstInKeras2:
    """Before the first valid step, Keras 2.2.4 outputs the initial state. Later versions give zeros."""

    def call(self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None) -> Any:
        state = _first_state(self, tf.nest.flatten(inputs)[1:] or initial_state)
        stock = _stock(_StateFirstInKeras2, self)
        outputs = stock.call(inputs, mask=mask, training=training, initial_state=initial_state)
        return _fill_with_state(self, outputs, tf.nest.flatten(mask)[0], state)


class _StateFirstInKeras3:
    def call(self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = False) -> Any:
        mask = private.mask_of(sequences) if mask is None else mask
        state = _first_state(self, initial_state)
        stock = _stock(_StateFirstInKeras3, self)
        outputs = stock.call(sequences, initial_state=initial_state, mask=mask, training=training)
        return _fill_with_state(self, outputs, mask, state)


def _first_state(layer: Any, given: Any) -> Any:
    states = _present(given) or (_present(layer.states) if layer.stateful else [])
    return tf.identity(tf.convert_to_tensor(states[0])) if states else None


def _fill_with_state(layer: Any, outputs: Any, mask: Any, state: Any) -> Any:
    if mask is None or state is None:
        return outputs
    flat, valid = tf.nest.flatten(outputs), tf.cast(mask, "int32")
    if layer.return_sequences:
        seen = tf.cumsum(tf.reverse(valid, [1]) if layer.go_backwards else valid, axis=1)
        state = tf.expand_dims(state, 1)
    else:
        seen = tf.reduce_sum(valid, axis=1)
    first = tf.compat.v2.where(tf.expand_dims(seen > 0, -1), flat[0], tf.cast(state, flat[0].dtype))
    flat[0] = first
    return tf.nest.pack_sequence_as(outputs, flat)


class _CornerAligned:
    """Bilinear upsampling without half-pixel centres."""

    def call(self: Any, inputs: Any) -> Any:
        channels_first = self.data_format == "channels_first"
        images = tf.transpose(inputs, [0, 2, 3, 1]) if channels_first else inputs
        resized = tf.cast(tf.compat.v1.image.resize_bilinear(images, tf.shape(images)[1:3] * self.size), inputs.dtype)
        outputs = tf.transpose(resized, [0, 3, 1, 2]) if channels_first else resized
        outputs.set_shape(self.compute_output_shape(tuple(inputs.shape.as_list())))
        return outputs


class _Traced:
    """Finds the output's shape from the real input types. Keras 3's Lambda takes every input for a float."""

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        return _keras(self).Operation.compute_output_spec(self, *args, **kwargs)


class _Wide:
    """Keras 3 computes with any `stddev`, but its constructor takes no more than 1."""

    def __init__(self, stddev: float, **config: Any) -> None:
        _stock(_Wide, self).__init__(1.0, **config)
        self.stddev = stddev


def _keras(layer: Any) -> Any:
    family = family_of(layer)
    assert family is not None
    return family.api


_MIXINS = {
    "Pinned": _Pinned,
    "Masked": _MaskedRecurrent,
    "MaskBlind": _MaskBlind,
    "MaskEnding": _MaskEnding,
    "MaskPassing": _MaskPassing,
    "Folded": _Folded,
    "Repeating": _Repeating,
    "StateFirst": _StateFirstInKeras2,
    "CornerAligned": _CornerAligned,
    "Traced": _Traced,
    "Wide": _Wide,
}
PREFIXES = tuple(_MIXINS)


def mixin(prefix: str, base: type, is_keras3: bool) -> type:
    if prefix == "Masked" and base.__name__ in MERGES:
        return _MaskedMerge
    return _StateFirstInKeras3 if prefix == "StateFirst" and is_keras3 else _MIXINS[prefix]

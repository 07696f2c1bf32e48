"""The old rules for masks, each as a mixin for a layer of Keras."""

from __future__ import annotations

import functools
from typing import Any

from .._keras import private
from .._keras.ops import ops
from .._values import nest
from .._values.framework_types import Flag, Layer, Tensor, Tensors
from .mixins import keras_of, stock


class TakesMasks:
    supports_masking = property(lambda self: True, lambda self, value: None)


class MaskedRecurrent(TakesMasks):
    """Keeps the mask, which Keras 3 loses after a recurrent layer, and at one that is given a state."""

    def call(
        self, sequences: Tensor, initial_state: Tensors = None, mask: Tensors = None, training: Flag = False
    ) -> Any:
        mask = private.mask_of(sequences) if mask is None else mask
        return stock(MaskedRecurrent, self).call(sequences, initial_state=initial_state, mask=mask, training=training)

    def compute_mask(self: Layer, inputs: Tensors, mask: Tensors) -> Any:
        sequences = 2 if getattr(self, "merge_mode", "") is None else 1
        return [mask] * sequences if self.return_sequences else None


class MaskedMerge:
    """Merges as Keras 2 did: a step is valid if it is so in all inputs, and masks do not change the values."""

    def call(self, inputs: Tensors) -> Any:
        return stock(MaskedMerge, self).call([ops.identity(each) for each in inputs])

    def compute_mask(self: Layer, inputs: Tensors, mask: Tensors = None) -> Any:
        if not nest.leaves(mask):
            return None
        own = keras_of(self).ops
        if not hasattr(self, "axis"):
            return functools.reduce(own.logical_and, nest.leaves(mask))
        spread = [own.ones_like(each, dtype="bool") for each in inputs]
        for position, each in enumerate(mask):
            if each is not None:
                is_short = len(each.shape) < len(spread[position].shape)
                spread[position] = own.logical_and(spread[position], own.expand_dims(each, -1) if is_short else each)
        return own.all(own.concatenate(spread, axis=self.axis), axis=-1)


class MaskBlind:
    """Passes a mask on without using it."""

    def call(self, inputs: Tensors) -> Any:
        return stock(MaskBlind, self).call(inputs)


class MaskPassing(TakesMasks):
    pass


class MaskEnding:
    def compute_mask(self, inputs: Tensors, mask: Tensors = None) -> None:
        return None


class Folded(TakesMasks):
    """Runs the inner layer once, with time folded into the rows. Keras 3 runs it once a step, and loses masks."""

    def call(self: Layer, inputs: Tensors, training: Flag = None, mask: Tensors = None) -> Any:
        folded = _fold(inputs)
        if mask is not None and len(mask.shape) > 2:
            private.with_mask(folded, _fold(mask))
        result = self.layer(folded, training=training)
        if private.mask_of(result) is not None:
            mask = _unfold(private.mask_of(result), inputs)
        elif mask is not None:
            mask = ops.reduce_any(mask, axis=list(range(2, len(mask.shape))))
        outputs = _unfold(result, inputs)
        return outputs if mask is None else private.with_mask(outputs, mask)

    def compute_mask(self, inputs: Tensors, mask: Tensors = None) -> None:
        return None  # call has set it


def _fold(tensor: Tensor) -> Any:
    folded = ops.reshape(tensor, ops.concat([[-1], ops.shape(tensor)[2:]], 0))
    return ops.ensure_shape(folded, [None, *tensor.shape[2:]])


def _unfold(tensor: Tensor, like: Tensor) -> Any:
    unfolded = ops.reshape(tensor, ops.concat([ops.shape(like)[:2], ops.shape(tensor)[1:]], 0))
    return ops.ensure_shape(unfolded, [*like.shape[:2], *tensor.shape[1:]])


class Repeating:
    """Repeats its last output at a masked step, even inside a Bidirectional. tf.keras gives zeros there."""

    zero_output_for_mask = property(lambda self: False, lambda self, value: None)


class StateFirstInKeras2:
    """Outputs the initial state before the first valid step, as Keras 2.2.4 did. Later versions give zeros."""

    def call(self, inputs: Tensors, mask: Tensors = None, training: Flag = None, initial_state: Tensors = None) -> Any:
        state = _first_state(self, nest.flatten(inputs)[1:] or initial_state)
        plain = stock(StateFirstInKeras2, self)
        outputs = plain.call(inputs, mask=mask, training=training, initial_state=initial_state)
        return _fill_with_state(self, outputs, nest.flatten(mask)[0], state)


class StateFirstInKeras3:
    def call(
        self, sequences: Tensor, initial_state: Tensors = None, mask: Tensors = None, training: Flag = False
    ) -> Any:
        mask = private.mask_of(sequences) if mask is None else mask
        state = _first_state(self, initial_state)
        plain = stock(StateFirstInKeras3, self)
        outputs = plain.call(sequences, initial_state=initial_state, mask=mask, training=training)
        return _fill_with_state(self, outputs, mask, state)


def _first_state(layer: Layer, given: Tensors) -> Any:
    states = nest.leaves(given) or (nest.leaves(layer.states) if layer.stateful else [])
    return ops.identity(ops.convert_to_tensor(states[0])) if states else None


def _fill_with_state(layer: Layer, outputs: Tensors, mask: Tensors, state: Tensors) -> Any:
    if mask is None or state is None:
        return outputs
    flat, valid = nest.flatten(outputs), ops.cast(mask, "int32")
    if layer.return_sequences:
        seen = ops.cumsum(ops.reverse(valid, [1]) if layer.go_backwards else valid, axis=1)
        state = ops.expand_dims(state, 1)
    else:
        seen = ops.reduce_sum(valid, axis=1)
    first = ops.where(ops.expand_dims(seen > 0, -1), flat[0], ops.cast(state, flat[0].dtype))
    flat[0] = first
    return nest.pack(outputs, flat)

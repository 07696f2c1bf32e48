"""How older recurrent layers drew their dropout masks, each as a mixin for that layer of Keras 3."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from .._keras.ops import ops
from .._keras.process import is_on_tensorflow
from .._tensorflow.core import tf
from .._values.framework_types import Flag, Layer, Tensor, Tensors
from .._values.patching import patched
from .masks import TakesMasks
from .mixins import keras_of, stock


class DropoutPerGate(TakesMasks):
    """Each gate has a mask of its own. Keras 3's `implementation=1` fails in training, and no config holds it."""

    def inner_loop(
        self: Layer, sequences: Tensor, initial_state: Tensors, mask: Tensors, training: Flag = False
    ) -> Any:
        with patched(self, "use_cudnn", False):
            return stock(DropoutPerGate, self).inner_loop(sequences, initial_state, mask, training)

    def build(self: Layer, sequences_shape: Any, initial_state_shape: Any = None) -> None:
        use_gate_masks(self)
        stock(DropoutPerGate, self).build(sequences_shape, initial_state_shape)


class DropoutPerStep(TakesMasks):
    """Each time step has a mask of its own, which the gates share."""

    def call(
        self: Layer, sequences: Tensor, initial_state: Tensors = None, mask: Tensors = None, training: Flag = False
    ) -> Any:
        cell = self.cell
        if training and 0 < cell.dropout < 1:
            dropout = keras_of(self).random.dropout
            # Keras 2 drew for each gate, and used the first. A comparison lines up the draws of both sides.
            sequences, *_ = [dropout(sequences, cell.dropout, seed=cell.seed_generator) for _ in range(_gates(self))]
        with patched(cell, "dropout", 0.0):
            return stock(DropoutPerStep, self).call(sequences, initial_state, mask=mask, training=training)


class DropoutInLoop(TakesMasks):
    """In a compiled function, each time step draws the masks of its inputs and its state anew."""

    def call(
        self: Layer, sequences: Tensor, initial_state: Tensors = None, mask: Tensors = None, training: Flag = False
    ) -> Any:
        cell, changed = self.cell, {}
        if training and not (is_on_tensorflow() and tf.executing_eagerly()):
            changed = {
                (cell, "get_dropout_mask"): functools.partial(_new_masks, self, cell.dropout),
                (cell, "get_recurrent_dropout_mask"): functools.partial(_new_masks, self, cell.recurrent_dropout),
                (self, "_maybe_config_dropout_masks"): lambda *_: None,  # which draws before the loop
                (self, "use_cudnn"): False,
                (self, "unroll"): keras_of(self).backend.backend() == "jax",  # its loop cannot move a seed on
            }
        with contextlib.ExitStack() as stack:
            for (owner, name), value in changed.items():
                stack.enter_context(patched(owner, name, value))
            return stock(DropoutInLoop, self).call(sequences, initial_state, mask=mask, training=training)

    def get_config(self: Layer) -> dict[str, Any]:
        config = stock(DropoutInLoop, self).get_config()
        return {**config, "implementation": 1} if getattr(self.cell, "implementation", 2) == 1 else config


def _new_masks(layer: Layer, rate: float, like: Tensor) -> Any:
    """Keras 2 drew one for each gate, even where it used only the first."""
    if not 0 < rate < 1:
        return None
    keras, cell = keras_of(layer), layer.cell
    masks = [
        keras.random.dropout(keras.ops.ones_like(like), rate, seed=cell.seed_generator) for _ in range(_gates(layer))
    ]
    return masks if getattr(cell, "dropout_mask_count", None) else masks[0]


def use_gate_masks(layer: Layer) -> None:
    layer.cell.implementation, layer.cell.dropout_mask_count = 1, _gates(layer)


def ran_like_cudnn(layer: Layer) -> bool:
    """Whether Keras 2 in eager mode ran the layer by its code for cuDNN, as it did on a CPU too."""
    activations = keras_of(layer).activations
    return (
        _gates(layer) > 1
        and layer.activation in (activations.tanh, ops.tanh)
        and layer.recurrent_activation in (activations.sigmoid, ops.sigmoid)
        and layer.use_bias
        and getattr(layer, "reset_after", True)
        and not (layer.recurrent_dropout or layer.unroll)
    )


def _gates(layer: Layer) -> int:
    if hasattr(layer, "reset_after"):
        return 3
    return 4 if hasattr(layer, "unit_forget_bias") else 1

"""How older LSTMs and GRUs dropped their inputs, each as a mixin for that layer of Keras 3."""

from __future__ import annotations

from typing import Any

from .._keras.ops import ops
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


def use_gate_masks(layer: Layer) -> None:
    layer.cell.implementation, layer.cell.dropout_mask_count = 1, _gates(layer)


def ran_like_cudnn(layer: Layer) -> bool:
    """Whether Keras 2 in eager mode ran the layer by its code for cuDNN, as it did on a CPU too."""
    activations = keras_of(layer).activations
    return (
        layer.activation in (activations.tanh, ops.tanh)
        and layer.recurrent_activation in (activations.sigmoid, ops.sigmoid)
        and layer.use_bias
        and getattr(layer, "reset_after", True)
        and not (layer.recurrent_dropout or layer.unroll)
    )


def _gates(layer: Layer) -> int:
    return 3 if hasattr(layer, "reset_after") else 4

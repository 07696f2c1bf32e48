"""What Keras 3 took from layers and models."""

from __future__ import annotations

from typing import Any

from .._formulas import activations, batch_norm, predictions
from .._keras import private
from . import keras3

keras = keras3.load()
Merge = keras3.merge_class()


@keras.utils.register_keras_serializable("legacy_grads")
class BatchNormalization(batch_norm.OldStatistics, keras.layers.BatchNormalization):  # type: ignore[misc,name-defined]
    """Trains as in the version that `like` names: keras2.2.4, tf1.15, tf2.2, tf2.10 or tf2.15."""


@keras.utils.register_keras_serializable("legacy_grads")  # type: ignore[untyped-decorator]
def selu(x: Any) -> Any:
    """With the slope that TF 1 gave it at exactly 0."""
    return activations.tf1_selu(x)


def predict_classes(model: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    return predictions.predict_classes(model, x, batch_size, verbose)


def keeping_masks(layer: Any) -> Any:
    """Lets a recurrent layer, or a Bidirectional, pass its mask on. Keras 3 drops it."""
    layer.supports_masking = True
    return layer


def carrying_outputs(layer: Any) -> Any:
    """The same, and a Bidirectional repeats its last output at a masked step, as in Keras 2.2.4."""
    layer.forward_layer.zero_output_for_mask = layer.backward_layer.zero_output_for_mask = False
    return keeping_masks(layer)


def named_apart(outputs: Any) -> list[Any]:
    """Outputs of one shared layer or model, each with a name of its own. Keras 3 reports their losses by name."""
    makers = [private.producer(each) for each in outputs]
    identity = keras.layers.Identity
    return [identity()(each) if maker in makers[:at] else each for at, (each, maker) in enumerate(zip(outputs, makers))]

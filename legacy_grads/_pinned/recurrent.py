"""The dropout of older recurrent layers, and their `Bidirectional`."""

from __future__ import annotations

from typing import Any, Collection

from .._formulas import recurrent_dropout
from .._values.framework_types import Layer
from ..errors import RequestError
from . import keras3
from .layers import variant

keras = keras3.load()
_GATED = (keras.layers.LSTM, keras.layers.GRU)
_PER_GATE = {base: variant("DropoutPerGate", recurrent_dropout.DropoutPerGate, base) for base in _GATED}
_PER_STEP = {base: variant("DropoutPerStep", recurrent_dropout.DropoutPerStep, base) for base in _GATED}
_IN_LOOP = {
    base: variant("DropoutInLoop", recurrent_dropout.DropoutInLoop, base) for base in (*_GATED, keras.layers.SimpleRNN)
}


def dropout_per_gate(layer: Layer) -> Any:
    """Gives each gate of a layer its own dropout mask, as TF 1 did by default.

    Args:
        layer: an `LSTM` or a `GRU`. Pin it before a `Bidirectional` wraps it.

    Returns:
        That layer.

    Raises:
        lg.Error: for any other layer.

    Examples:
        >>> pinned.dropout_per_gate(keras.layers.GRU(2, dropout=0.5))(np.ones((1, 4, 3)), training=True).shape.as_list()
        [1, 2]
    """
    layer.__class__ = _PER_GATE[_stock_class(layer, _PER_GATE)]
    recurrent_dropout.use_gate_masks(layer)
    return layer


def dropout_per_step(layer: Layer) -> Any:
    """Gives each time step of a layer its own dropout masks, where `tf.keras` of TF 2 did.

    With the options that cuDNN can run, which are the default ones, it always did. With others it did so in a
    `tf.function`, as in `fit`. An unrolled layer keeps its masks.

    Args:
        layer: an `LSTM`, a `GRU` or a `SimpleRNN`. Pin it before a `Bidirectional` wraps it.

    Returns:
        That layer.

    Raises:
        lg.Error: for any other layer.

    Examples:
        >>> pinned.dropout_per_step(keras.layers.GRU(2, dropout=0.5))(np.ones((1, 4, 3)), training=True).shape.as_list()
        [1, 2]
    """
    stock = _stock_class(layer, _IN_LOOP)
    if layer.unroll:
        return dropout_per_gate(layer) if getattr(layer.cell, "implementation", 2) == 1 else layer
    layer.__class__ = (_PER_STEP if recurrent_dropout.ran_like_cudnn(layer) else _IN_LOOP)[stock]
    return layer


def _stock_class(layer: Layer, known: Collection[type]) -> type:
    stock = next(cls for cls in type(layer).__mro__ if not cls.__module__.startswith("legacy_grads."))
    if stock not in known:
        kinds = ", ".join(each.__name__ for each in known)
        raise RequestError(
            f"This pin takes only Keras's own {kinds}, and got a {stock.__name__}. Pin the layer inside."
        )
    return stock


def bidirectional(layer: Layer, merge_mode: str | None = "concat", **config: Any) -> Any:
    """A `Bidirectional` around a layer that may go backwards itself. The second layer then goes forwards.

    Args:
        layer: a recurrent layer.
        merge_mode, **config: as for `keras.layers.Bidirectional`.

    Returns:
        That wrapper.

    Examples:
        >>> pinned.bidirectional(keras.layers.GRU(2, go_backwards=True)).backward_layer.go_backwards
        False
    """
    turned = {**layer.get_config(), "name": f"backward_{layer.name}", "go_backwards": not layer.go_backwards}
    return keras.layers.Bidirectional(layer, merge_mode, backward_layer=type(layer).from_config(turned), **config)

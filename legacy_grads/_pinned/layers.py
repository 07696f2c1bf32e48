"""What Keras 3 took from layers and models."""

from __future__ import annotations

import functools
from typing import Any

from .._formulas import activations, batch_norm, masks, predictions
from .._formulas.mixins import stock
from .._keras import private
from .._tensorflow.core import tf
from .._values import nest
from . import freezing, keras3
from .versions import STANDALONE

keras = keras3.load()
Merge = keras3.merge_class()


@keras.utils.register_keras_serializable("legacy_grads")
class BatchNormalization(batch_norm.OldStatistics, keras.layers.BatchNormalization):  # type: ignore[misc,name-defined]
    """Trains as in the version that `like` names: keras2.2.4, tf1.15, tf2.2, tf2.10 or tf2.15."""


@keras.utils.register_keras_serializable("legacy_grads")
class TimeDistributed(masks.Folded, keras.layers.TimeDistributed):  # type: ignore[misc,name-defined]
    """Runs its layer once, on all steps together. With `like="keras2.2.4"` it gives that layer its own `trainable`."""

    def __init__(self, layer: Any, like: str | None = None, **config: Any) -> None:
        super().__init__(layer, **config)
        if like == STANDALONE:
            freezing.set_trainable(layer, self.trainable)


@keras.utils.register_keras_serializable("legacy_grads")
class ScaledActivity(keras.regularizers.Regularizer):  # type: ignore[misc,name-defined]
    """An activity penalty that is a sum over the rows in standalone Keras, and a mean in tf.keras, on any Keras 3."""

    def __init__(self, regularizer: Any, like: str) -> None:
        self.regularizer, self.like = keras.regularizers.get(regularizer), like

    def __call__(self, x: Any) -> Any:
        power = int(keras3.divides_activity()) - int(self.like != STANDALONE)
        return self.regularizer(x) * keras.ops.cast(keras.ops.shape(x)[0], x.dtype) ** power

    def get_config(self) -> dict[str, Any]:
        return {"regularizer": keras.regularizers.serialize(self.regularizer), "like": self.like}


@keras.utils.register_keras_serializable("legacy_grads")
class _DrawingAnew(keras.initializers.Initializer):  # type: ignore[misc,name-defined]
    def __init__(self, initializer: Any) -> None:
        self.initializer = keras.initializers.get(initializer)

    def __call__(self, shape: Any, dtype: Any = None) -> Any:
        return type(self.initializer).from_config(self.initializer.get_config())(shape, dtype=dtype)

    def get_config(self) -> dict[str, Any]:
        return {"initializer": keras.initializers.serialize(self.initializer)}


def drawing_anew(initializer: Any) -> Any:
    """An initializer that gives other values each time, unless it has a seed."""
    return _DrawingAnew(initializer) if hasattr(initializer, "seed") else initializer


def add_weights(layer: Any, weights: Any, trainable: bool = True) -> None:
    """`layer.trainable_weights += weights`, also for those of `K.variable`."""
    known = {id(each.value) for each in layer.weights}
    for weight in nest.flatten(weights):
        if isinstance(weight, tf.Variable) and id(weight) not in known:
            name = weight.name.partition(":")[0].replace("/", "_")
            keras3.track(layer, keras.Variable(weight, trainable=trainable, name=name))


def reset_states(owner: Any, *args: Any, **options: Any) -> None:
    """For a model, a recurrent layer or a metric."""
    if isinstance(owner, keras.metrics.Metric):
        owner.reset_state()
    elif not isinstance(owner, keras.layers.Layer):
        owner.reset_states(*args, **options)
    else:
        for layer in freezing.layers_in(owner):
            if isinstance(layer, keras.layers.RNN) and layer.stateful:
                layer.reset_state()
        for state, value in zip(nest.leaves(getattr(owner, "states", None)), nest.leaves([*args, *options.values()])):
            state.assign(value)


@keras.utils.register_keras_serializable("legacy_grads")  # type: ignore[untyped-decorator]
def selu(x: Any) -> Any:
    """With the slope that TF 1 gave it at exactly 0."""
    return activations.tf1_selu(x)


def predict_classes(model: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    return predictions.predict_classes(model, x, batch_size, verbose)


class _CarryingOutputs(masks.TakesMasks):
    def __init__(self: Any, *args: Any, **config: Any) -> None:
        stock(_CarryingOutputs, self).__init__(*args, **config)
        self.carry_outputs()

    def carry_outputs(self: Any) -> None:
        self.forward_layer.zero_output_for_mask = self.backward_layer.zero_output_for_mask = False


def _variant(prefix: str, mixin: type, base: Any) -> Any:
    """A class of its own, since a saved model does not record the attribute."""
    made = type(base)(prefix + base.__name__, (mixin, base), {"__module__": __name__})
    globals()[made.__name__] = made  # where Keras looks for it
    return keras.utils.register_keras_serializable("legacy_grads")(made)


_RECURRENT = (keras.layers.LSTM, keras.layers.GRU, keras.layers.SimpleRNN, keras.layers.Bidirectional)
_KEEPING_MASKS = {base: _variant("KeepingMasks", masks.TakesMasks, base) for base in _RECURRENT}
_CARRYING_OUTPUTS = _variant("CarryingOutputs", _CarryingOutputs, keras.layers.Bidirectional)


def keeping_masks(layer: Any) -> Any:
    """Lets a recurrent layer, or a Bidirectional, pass its mask on. Keras 3 drops it."""
    layer.supports_masking = True
    layer.__class__ = _KEEPING_MASKS.get(type(layer), type(layer))
    return layer


def carrying_outputs(layer: Any) -> Any:
    """The same, and a Bidirectional repeats its last output at a masked step, as in Keras 2.2.4."""
    _CarryingOutputs.carry_outputs(layer)
    if type(layer) is keras.layers.Bidirectional:
        layer.__class__ = _CARRYING_OUTPUTS
    return keeping_masks(layer)


def with_weights(layer: Any, weights: Any) -> Any:
    """`weights=` of a layer's constructor: it takes these values once it is built."""
    build = layer.build

    @functools.wraps(build)
    def build_and_fill(*args: Any, **options: Any) -> None:
        build(*args, **options)
        layer.build = build
        layer.set_weights(weights)

    layer.build = build if weights is None else build_and_fill
    return layer


def named_apart(outputs: Any) -> list[Any]:
    """Outputs of one shared layer or model, each with a name of its own. Keras 3 reports their losses by name."""
    makers = [private.producer(each) for each in outputs]
    identity = keras.layers.Identity
    return [identity()(each) if maker in makers[:at] else each for at, (each, maker) in enumerate(zip(outputs, makers))]

"""What Keras 3 took from layers and models."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._formulas import activations, batch_norm, masks, predictions
from .._formulas.mixins import stock
from .._keras import private
from .._keras.ops import ops
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import DType, Initializer, Layer, Model, Shape, Tensor, Tensors
from ..errors import RequestError
from . import freezing, keras3
from .versions import STANDALONE

keras = keras3.load()
Merge = keras3.merge_class()
"""The base class of the merge layers, which old code subclasses as `keras.layers.merge._Merge`.

Examples:
    >>> class Halfway(pinned.Merge):
    ...     def _merge_function(self, inputs):
    ...         return (inputs[0] + inputs[1]) / 2
    >>> Halfway()([x, 3 * x]).numpy().tolist()
    [[2.0, 4.0]]
"""


@keras.utils.register_keras_serializable("legacy_grads")
class BatchNormalization(batch_norm.OldStatistics, keras.layers.BatchNormalization):  # type: ignore[misc,name-defined]
    """A `BatchNormalization` that updates its moving statistics, and behaves when frozen, as an older one did.

    Args:
        *args, **config: those of `keras.layers.BatchNormalization`.
        like: "keras2.2.4", "tf1.15", "tf2.2", "tf2.10" or "tf2.15".

    Raises:
        lg.Error: if `like` names none of them.

    Examples:
        >>> frozen = pinned.BatchNormalization(like="keras2.2.4", trainable=False)
        >>> frozen(np.array([[4.0], [6.0]]), training=True).numpy().round().tolist()  # by the batch's own statistics
        [[-1.0], [1.0]]
    """


@keras.utils.register_keras_serializable("legacy_grads")
class TimeDistributed(masks.Folded, keras.layers.TimeDistributed):  # type: ignore[misc,name-defined]
    """A `TimeDistributed` that runs its layer once, on all time steps together.

    Args:
        layer: the layer to apply.
        like: with "keras2.2.4", the layer takes the wrapper's `trainable`.
        **config: those of any layer.

    Examples:
        >>> pinned.TimeDistributed(keras.layers.Dense(4))(np.ones((2, 3, 1))).shape.as_list()
        [2, 3, 4]
    """

    def __init__(self, layer: Layer, like: str | None = None, **config: Any) -> None:
        super().__init__(layer, **config)
        if like == STANDALONE:
            freezing.set_trainable(layer, self.trainable)


@keras.utils.register_keras_serializable("legacy_grads")
class ScaledActivity(keras.regularizers.Regularizer):  # type: ignore[misc,name-defined]
    """An activity penalty that is a sum over the rows in standalone Keras, and a mean in tf.keras, on any Keras 3."""

    def __init__(self, regularizer: Any, like: str) -> None:
        self.regularizer, self.like = keras.regularizers.get(regularizer), like

    def __call__(self, x: Tensor) -> Any:
        power = int(keras3.divides_activity()) - int(self.like != STANDALONE)
        return self.regularizer(x) * keras.ops.cast(keras.ops.shape(x)[0], x.dtype) ** power

    def get_config(self) -> dict[str, Any]:
        return {"regularizer": keras.regularizers.serialize(self.regularizer), "like": self.like}


@keras.utils.register_keras_serializable("legacy_grads")
class Constant(keras.initializers.Constant):  # type: ignore[misc,name-defined]
    """The `Constant` initializer that reshapes an array. As in TF 1, the last value fills what a short one leaves.

    Args:
        value: a number, or an array of any shape.

    Examples:
        >>> pinned.Constant([1, 2, 3, 4])((2, 2)).numpy().tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """

    def __call__(self, shape: Shape, dtype: DType = None) -> Any:
        if np.shape(self.value) in ((), tuple(shape)):
            self.__class__ = keras.initializers.Constant  # so that a saved model opens without this package
            return self(shape, dtype)
        values = np.ravel(self.value)
        lacking = int(np.prod(shape)) - values.size
        if lacking < 0:
            raise RequestError(f"Constant has {values.size} values, for a weight of shape {tuple(shape)}. Give fewer.")
        return ops.cast(np.pad(values, (0, lacking), "edge").reshape(shape), dtype or keras.config.floatx())


@keras.utils.register_keras_serializable("legacy_grads")
class _DrawingAnew(keras.initializers.Initializer):  # type: ignore[misc,name-defined]
    def __init__(self, initializer: Initializer) -> None:
        self.initializer = keras.initializers.get(initializer)

    def __call__(self, shape: Shape, dtype: DType = None) -> Any:
        return type(self.initializer).from_config(self.initializer.get_config())(shape, dtype=dtype)

    def get_config(self) -> dict[str, Any]:
        return {"initializer": keras.initializers.serialize(self.initializer)}


def drawing_anew(initializer: Initializer) -> Any:
    """Makes an initializer give each layer other values, as it did before Keras 3.

    It also scales by the kernel's shape alone, as it did in `MultiHeadAttention` and `EinsumDense`.

    Args:
        initializer: a Keras initializer, or its name. One with a seed still gives the same values.

    Returns:
        The initializer to use in its place.

    Examples:
        >>> draw = pinned.drawing_anew(keras.initializers.RandomNormal())
        >>> np.array_equal(draw((9,)), draw((9,)))
        False
    """
    return _DrawingAnew(initializer) if hasattr(keras.initializers.get(initializer), "seed") else initializer


def add_weights(layer: Layer, weights: Any, trainable: bool = True) -> None:
    """`layer.trainable_weights += weights`, for variables that `K.variable` made.

    Args:
        layer: the layer that is to own them.
        weights: a variable, or a list of them.
        trainable: whether they train.

    Examples:
        >>> layer = keras.layers.Layer()
        >>> pinned.add_weights(layer, [K.variable(1.0)])
        >>> len(layer.trainable_weights)
        1
    """
    known = {id(each.value) for each in layer.weights}
    for weight in nest.flatten(weights):
        if isinstance(weight, tf.Variable) and id(weight) not in known:
            name = weight.name.partition(":")[0].replace("/", "_")
            keras3.track(layer, keras.Variable(weight, trainable=trainable, name=name))


def reset_states(owner: Layer, *args: Any, **options: Any) -> None:
    """`owner.reset_states()`, which Keras 3 removed.

    Args:
        owner: a model, a recurrent layer or a metric.
        *args, **options: for a recurrent layer, the states to set in place of zeros.

    Examples:
        >>> mean = keras.metrics.Mean()
        >>> float(mean(3.0))
        3.0
        >>> pinned.reset_states(mean)
        >>> float(mean.result())
        0.0
    """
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
def selu(x: Tensor) -> Any:
    """The activation `selu`, with the slope that TF 1 gave it at exactly 0.

    Args:
        x: a tensor.

    Returns:
        A tensor of the same shape.

    Examples:
        >>> round(float(pinned.selu(tf.constant(1.0))), 4)
        1.0507
    """
    return activations.tf1_selu(x)


def predict_classes(model: Model, x: Tensor, batch_size: int = 32, verbose: int = 0) -> Any:
    """`Sequential.predict_classes`, which TensorFlow 2.6 removed.

    Args:
        model: a classifier.
        x, batch_size, verbose: as for `predict`.

    Returns:
        The class of each row. With one output unit, that is whether it is above 0.5.

    Examples:
        >>> pinned.predict_classes(model, x).tolist()
        [[1]]
    """
    return predictions.predict_classes(model, x, batch_size, verbose)


class _CarryingOutputs(masks.TakesMasks):
    def __init__(self: Layer, *args: Any, **config: Any) -> None:
        stock(_CarryingOutputs, self).__init__(*args, **config)
        self.carry_outputs()

    def carry_outputs(self: Layer) -> None:
        self.forward_layer.zero_output_for_mask = self.backward_layer.zero_output_for_mask = False


def variant(prefix: str, mixin: type, base: type) -> Any:
    """A class of its own, since a saved model does not record the attribute."""
    made = type(base)(prefix + base.__name__, (mixin, base), {"__module__": __name__})
    globals()[made.__name__] = made  # where Keras looks for it
    return keras.utils.register_keras_serializable("legacy_grads")(made)


_RECURRENT = (keras.layers.LSTM, keras.layers.GRU, keras.layers.SimpleRNN, keras.layers.Bidirectional)
_KEEPING_MASKS = {base: variant("KeepingMasks", masks.TakesMasks, base) for base in _RECURRENT}
_CARRYING_OUTPUTS = variant("CarryingOutputs", _CarryingOutputs, keras.layers.Bidirectional)


def keeping_masks(layer: Layer) -> Any:
    """Lets a recurrent layer pass its mask on to the next layer. Keras 3 drops it.

    Args:
        layer: a recurrent layer, or a `Bidirectional`.

    Returns:
        That layer.

    Examples:
        >>> words = keras.layers.Embedding(3, 2, mask_zero=True)(np.array([[1, 0]]))
        >>> states = pinned.keeping_masks(keras.layers.GRU(2, return_sequences=True))(words)
        >>> states._keras_mask.numpy().tolist()
        [[True, False]]
    """
    layer.supports_masking = True
    layer.__class__ = _KEEPING_MASKS.get(type(layer), type(layer))
    return layer


def carrying_outputs(layer: Layer) -> Any:
    """As `keeping_masks`. A `Bidirectional` also repeats its last output at a masked step, as in Keras 2.2.4.

    Args:
        layer: a recurrent layer, or a `Bidirectional`.

    Returns:
        That layer.

    Examples:
        >>> words = keras.layers.Embedding(3, 2, mask_zero=True)(np.array([[1, 0]]))
        >>> both = keras.layers.Bidirectional(keras.layers.GRU(1, return_sequences=True))
        >>> forward = pinned.carrying_outputs(both)(words).numpy()[0, :, 0]
        >>> bool(forward[1] == forward[0] != 0)
        True
    """
    _CarryingOutputs.carry_outputs(layer)
    if type(layer) is keras.layers.Bidirectional:
        layer.__class__ = _CARRYING_OUTPUTS
    return keeping_masks(layer)


def with_weights(layer: Layer, weights: Any) -> Any:
    """The argument `weights=` of a layer's constructor.

    Args:
        layer: a layer that is not built yet.
        weights: the arrays that it takes once it is built.

    Returns:
        That layer.

    Examples:
        >>> table = pinned.with_weights(keras.layers.Embedding(2, 1), [np.array([[5.0], [7.0]])])
        >>> table(np.array([1])).numpy().item()
        7.0
    """
    build = layer.build

    @functools.wraps(build)
    def build_and_fill(*args: Any, **options: Any) -> None:
        build(*args, **options)
        layer.build = build
        layer.set_weights(weights)

    layer.build = build if weights is None else build_and_fill
    return layer


def named_apart(outputs: Tensors) -> list[Any]:
    """Gives each output of one shared layer or model a name of its own, so that Keras 3 reports each one's loss.

    Args:
        outputs: the symbolic outputs of a model that is about to be made.

    Returns:
        The outputs to use in their place.

    Examples:
        >>> pair = [keras.Input((2,)), keras.Input((2,))]
        >>> twins = keras.Model(pair, pinned.named_apart([model(each) for each in pair]))
        >>> len(set(twins.output_names))
        2
    """
    makers = [private.producer(output) for output in outputs]
    identity = keras.layers.Identity
    return [identity()(each) if maker in makers[:at] else each for at, (each, maker) in enumerate(zip(outputs, makers))]

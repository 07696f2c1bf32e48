"""Batch normalisation as an older Keras trained it."""

from __future__ import annotations

from typing import Any

from .. import _changes as changes
from .._changes.training import LEAST_FUSED_EPSILON
from .._changes.versions import KERAS_2_2_4, TF_1_15, TF_2_2, TF_2_10, TF_2_15
from .._keras import private
from .._keras.families import family_of
from .._keras.ops import ops
from .._keras.process import is_on_tensorflow
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Flag, Layer, Shape, Tensor, Variable
from ..errors import RequestError
from .mixins import keras_of, stock

# Saved models hold these names.
LIKE = {"keras2.2.4": KERAS_2_2_4, "tf1.15": TF_1_15, "tf2.2": TF_2_2, "tf2.10": TF_2_10, "tf2.15": TF_2_15}


class OldStatistics:
    """A mixin for `BatchNormalization`. In training it takes and moves its statistics as the version `like` did."""

    def __init__(self, *args: Any, like: str = "keras2.2.4", **config: Any) -> None:
        if like not in LIKE:
            raise RequestError(f"like={like!r} names no version. Use one of {', '.join(LIKE)}.")
        stock(OldStatistics, self).__init__(*args, **config)
        if getattr(self, "renorm", False) or getattr(self, "synchronized", False):
            raise RequestError("This layer has no renorm and no synchronized. Use Keras's own for those.")
        self.train_like(like)

    def train_like(self: Layer, like: str) -> None:
        self.like = like
        self.frozen_on_batch_statistics = self._has(changes.FROZEN_BATCH_NORM)
        if self.built:
            self._add_running_sums()

    def _has(self, change: changes.Change) -> bool:
        return change.applies_to(LIKE[self.like])

    def build(self: Layer, input_shape: Shape) -> None:
        stock(OldStatistics, self).build(input_shape)
        self._add_running_sums()

    def _add_running_sums(self: Layer) -> None:
        if self._has(changes.MOVING_STATISTICS):
            # As in Keras 2.2.4 these are no weights, so no Keras file holds them.
            sizes = {"biased_mean": self.moving_mean.shape, "biased_variance": self.moving_mean.shape, "steps": ()}
            for name, shape in sizes.items():
                private.keep_beside_weights(self, f"_{name}", self._zeros(name, shape))

    def _zeros(self: Layer, name: str, shape: Shape) -> Any:
        if not is_on_tensorflow():
            return keras_of(self).Variable("zeros", shape, self.moving_mean.dtype, trainable=False, name=name)
        with tf.init_scope():
            zeros = ops.zeros(shape, self.moving_mean.dtype)
            if tf.executing_eagerly() or family_of(self).is_keras3:  # type: ignore[union-attr]
                return tf.Variable(zeros, trainable=False, name=name, aggregation=tf.VariableAggregation.MEAN)
            return private.variable_for_session(keras_of(self).backend, zeros, name)

    def call(self: Layer, inputs: Tensor, training: Flag = None, mask: Tensor = None) -> Any:
        own, backend = stock(OldStatistics, self), keras_of(self).backend
        if self.epsilon < LEAST_FUSED_EPSILON and self._has(changes.FUSED_EPSILON) and self._is_fused(inputs):
            self.epsilon = LEAST_FUSED_EPSILON
        if training is None and hasattr(backend, "in_train_phase"):
            training = backend.learning_phase()
        is_off = not ops.is_tensor(training) and not training
        if is_off or not (self.trainable or self.frozen_on_batch_statistics):
            return own.call(inputs, training=False)
        if mask is not None and not self._has(changes.MASKED_BATCH_NORM) and not self._is_fused(inputs):
            return own.call(inputs, training=training, mask=mask)
        return self._by_batch_statistics(inputs, training)

    def _axis(self: Layer, inputs: Tensor) -> int:
        (axis,) = nest.flatten(self.axis)
        return int(axis % len(inputs.shape))

    def _is_fused(self, inputs: Tensor) -> bool:
        """Whether that version ran the fused kernel, which gives the variance times n / (n - 1)."""
        rank, axis, version = len(inputs.shape), self._axis(inputs), LIKE[self.like]
        if version.is_standalone:
            return (rank, axis) == (4, 3)  # with channels first, only on a GPU
        ranks = (4,) if version <= TF_2_2 else (4, 5)
        return rank in ranks and axis in (1, rank - 1) and "float64" not in str(inputs.dtype)

    def _by_batch_statistics(self: Layer, inputs: Tensor, training: Flag) -> Any:
        axis, rank = self._axis(inputs), len(inputs.shape)
        values, others = ops.cast(inputs, self.moving_mean.dtype), [each for each in range(rank) if each != axis]
        mean, variance = ops.moments(values, others)
        if self.trainable and self.momentum < 1:
            count = ops.cast(ops.reduce_prod(ops.gather(ops.shape(inputs), others)), values.dtype)
            factor = count / ops.maximum(count - 1, 1) if self._is_fused(inputs) else 1.0
            if self._has(changes.MOVING_STATISTICS):
                factor *= count / (count - (1 + self.epsilon))
            self._move(mean, variance * factor, training)
        if ops.is_tensor(training):
            of_batch, moving = [mean, variance], (self.moving_mean, self.moving_variance)
            mean, variance = tf.cond(
                ops.cast(training, "bool"), lambda: of_batch, lambda: [ops.convert_to_tensor(each) for each in moving]
            )
        shape = [-1] + [1] * (rank - 1 - axis)
        parts = (mean, variance, self.beta, self.gamma)
        shaped = [None if part is None else ops.reshape(ops.cast(part, values.dtype), shape) for part in parts]
        # The AutoGraph of TF 1.15 would move a positional argument before the starred ones.
        return ops.cast(ops.batch_normalization(values, *shaped, variance_epsilon=self.epsilon), inputs.dtype)

    def _move(self: Layer, mean: Tensor, variance: Tensor, training: Flag) -> None:
        def moved(average: Variable, value: Tensor) -> Any:
            return average - (average - value) * (1 - self.momentum)

        def assign(variable: Variable, value: Tensor) -> Any:
            if ops.is_tensor(training):
                value = tf.cond(ops.cast(training, "bool"), lambda: value, lambda: ops.identity(variable))
            return variable.assign(value)

        def update() -> Any:
            pairs = [(self.moving_mean, mean), (self.moving_variance, variance)]
            if not self._has(changes.MOVING_STATISTICS):
                return [assign(moving, moved(ops.convert_to_tensor(moving), value)) for moving, value in pairs]
            private.require_in_state(self._steps, "pinned.BatchNormalization")
            share = 1 - ops.pow(ops.constant(self.momentum, mean.dtype), assign(self._steps, self._steps + 1))
            return [
                assign(moving, assign(biased, moved(biased, value)) / share)
                for (moving, value), biased in zip(pairs, (self._biased_mean, self._biased_variance))
            ]

        if hasattr(self, "add_update"):  # Keras 2
            self.add_update(lambda: tf.group(update()))
        else:
            update()

    def get_config(self) -> dict[str, Any]:
        return {**stock(OldStatistics, self).get_config(), "like": self.like}

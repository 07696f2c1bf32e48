"""Batch normalisation in Keras 2.2.4: blind to masks and to `trainable`, with debiased moving statistics."""

from __future__ import annotations

from typing import Any

from ... import _changes as changes
from .. import stock
from .backend import moving_average_update
from .scope import Mixin

HANDLES = (changes.FROZEN_BATCH_NORM, changes.MOVING_STATISTICS)
K, tf = stock.backend, stock.tf


class BatchNormalization(Mixin):  # type: ignore[misc]
    axis: Any

    def build(self, input_shape: Any) -> None:
        axis = self.axis[0] if isinstance(self.axis, list) else self.axis
        super().build(input_shape)
        self.axis = axis  # not a list

    def call(self, inputs: Any, training: Any = None) -> Any:
        rank = inputs.shape.rank
        axis = self.axis % rank

        def by_moving_statistics() -> Any:
            shape = [-1] + [1] * (rank - 1 - axis)
            mean, variance, beta, gamma = (
                None if each is None else tf.reshape(each, shape)
                for each in (self.moving_mean, self.moving_variance, self.beta, self.gamma)
            )
            return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, self.epsilon)

        if training is not None and not tf.is_tensor(training) and not training:
            return by_moving_statistics()
        others = [each for each in range(rank) if each != axis]
        outputs, mean, variance = K.normalize_batch_in_training(inputs, self.gamma, self.beta, others, self.epsilon)
        count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(inputs), others)), inputs.dtype)
        variance *= count / (count - 1 - self.epsilon)
        pairs = ((self.moving_mean, mean), (self.moving_variance, variance))
        self.add_update([moving_average_update(moving, value, self.momentum) for moving, value in pairs], inputs)
        return K.in_train_phase(outputs, by_moving_statistics, training)

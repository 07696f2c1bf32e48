import sys

import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
real, fake = rng.randn(2, 16, 4).astype("float32")
share = rng.rand(16, 1).astype("float32")
mixed = share * real + (1 - share) * fake
critic = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
critic.set_weights([rng.normal(0, 0.5, w.shape) for w in critic.get_weights()])
optimizer = keras.optimizers.SGD(0.01)


@tf.function
def train_step(real, fake, mixed):
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            inner.watch(mixed)
            score = critic(mixed, training=True)
        slope = inner.gradient(score, mixed)
        penalty = tf.reduce_mean(tf.square(tf.norm(slope, axis=1) - 1))
        distance = tf.reduce_mean(critic(fake, training=True) - critic(real, training=True))
        loss = distance + 10 * penalty + sum(critic.losses)
    optimizer.apply_gradients(zip(outer.gradient(loss, critic.trainable_weights), critic.trainable_weights))
    return loss


losses = [train_step(real, fake, mixed) for _ in range(5)]
np.savez(sys.argv[1], *critic.get_weights(), losses=losses)

import sys

import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
states, rewards = rng.randn(16, 4).astype("float32"), rng.randn(16).astype("float32")
actions = np.eye(3, dtype="float32")[rng.randint(3, size=16)]
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh")])
model.add(keras.layers.Dense(3, activation="softmax"))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
optimizer = keras.optimizers.SGD(0.1, momentum=0.9)


@tf.function
def train(states, taken, reward):
    with tf.GradientTape() as tape:
        chosen = tf.reduce_sum(model(states) * taken, axis=1)
        loss = -tf.reduce_mean(tf.math.log(chosen) * reward)
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
    return loss


losses = [train(states, actions, rewards) for _ in range(5)]
np.savez(sys.argv[1], *model.get_weights(), losses=losses)

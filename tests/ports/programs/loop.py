"""One training, in the loop that each backend of Keras 3 calls for. Each argument plants a mistake."""

import sys

import keras
import numpy as np
from keras import layers

faults = sys.argv[1:]
batches = [(np.random.rand(8, 5).astype("float32"), np.random.rand(8, 2).astype("float32")) for _ in range(4)]
hidden = [layers.Dense(4, use_bias=False), layers.BatchNormalization(), layers.Activation("tanh"), layers.Dropout(0.25)]
model = keras.Sequential([keras.Input((5,)), *hidden, layers.Dense(2)])
optimizer, loss_of = keras.optimizers.RMSprop(0.01), keras.losses.MeanSquaredError()
optimizer.build(model.trainable_variables)


def on_tensorflow():
    import tensorflow as tf

    for x, y in batches:
        with tf.GradientTape() as tape:
            loss = loss_of(y, model(x, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)


def on_torch():
    for x, y in batches:
        if "forgets" not in faults:
            model.zero_grad()
        loss_of(y, model(x, training=True)).backward()
        optimizer.apply([each.value.grad for each in model.trainable_variables], model.trainable_variables)


def on_jax():
    import jax

    def forward(weights, others, x, y):
        predicted, others = model.stateless_call(weights, others, x, training=True)
        return loss_of(y, predicted), others

    @jax.jit
    def step(weights, others, slots, x, y):
        (_, others), gradients = jax.value_and_grad(forward, has_aux=True)(weights, others, x, y)
        weights, slots = optimizer.stateless_apply(slots, gradients, weights)
        return weights, others, slots

    groups = model.trainable_variables, model.non_trainable_variables, optimizer.variables
    state = [[each.value for each in group] for group in groups]
    for x, y in batches:
        state = step(*state, x, y)
    for group, values in zip(groups, state):
        for variable, value in zip(group, values if "forgets" not in faults else ()):
            variable.assign(value)


globals()[f"on_{keras.backend.backend()}"]()
model.predict(batches[0][0], verbose=0)

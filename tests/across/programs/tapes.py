"""A GAN on two tapes in one tf.function, with noise in the bias before a normalisation, and then an eager loop."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow.keras import Sequential, layers, optimizers

FAULT = float(sys.argv[1]) if hasattr(tf.keras, "ops") else 1.0

forger = Sequential([layers.Dense(16), layers.BatchNormalization(), layers.LeakyReLU(), layers.Dense(4)])
judge = Sequential([layers.Dense(16, "relu"), layers.Dropout(0.2), layers.Dense(1)])
forging, judging = optimizers.Adam(0.01), optimizers.SGD(0.1)


@tf.custom_gradient
def passed_back(x):
    return x, lambda slope: slope * [1.0, 1.0, 1.0, FAULT]


def train(real):
    noise = tf.random.normal([8, 3])
    with tf.GradientTape() as forgers, tf.GradientTape() as judges:
        fake = judge(passed_back(forger(noise, training=True)), training=True)
        forgers_loss = tf.reduce_mean(tf.nn.softplus(-fake))
        judges_loss = tf.reduce_mean(tf.nn.softplus(fake) + tf.nn.softplus(-judge(real, training=True)))
    for_forger = forgers.gradient(forgers_loss, forger.trainable_variables)
    for_judge = judges.gradient(judges_loss, judge.trainable_variables)
    forging.apply_gradients(zip(for_forger, forger.trainable_variables))
    judging.apply_gradients(zip(for_judge, judge.trainable_variables))


for take_step in [tf.function(train)] * 3 + [train] * 2:
    take_step(tf.constant(np.random.randn(8, 4), tf.float32))
    for weight in judge.trainable_variables:
        weight.assign(tf.clip_by_value(weight, -0.4, 0.4))

import sys

import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
model = keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Conv2D(4, 3, activation="tanh")])
model.add(keras.layers.Conv2D(4, 3, activation="tanh", name="deep"))
model.add(keras.layers.GlobalAveragePooling2D())
model.set_weights([rng.normal(0, 0.3, w.shape) for w in model.get_weights()])
start = rng.normal(0, 0.1, (1, 8, 8, 1)).astype("float32")

features = keras.Model(model.inputs[0], model.get_layer("deep").output)


@tf.function
def step(image):
    with tf.GradientTape() as tape:
        tape.watch(image)
        score = tf.reduce_mean(features(image, training=False)[..., 1])
    gradient = tape.gradient(score, image)
    return score, gradient / (tf.sqrt(tf.reduce_mean(tf.square(gradient))) + 1e-5)


image, scores = tf.constant(start), []
for _ in range(10):
    value, direction = step(image)
    image = image + 0.05 * direction
    scores.append(value)
np.savez(sys.argv[1], image=image, scores=scores)

import sys

import keras
import numpy as np
import tensorflow as tf

import legacy_grads as lg


@tf.custom_gradient
def guided_relu(x):
    def backward(upstream):
        return upstream * tf.cast(upstream > 0, x.dtype) * tf.cast(x > 0, x.dtype)

    return tf.nn.relu(x), backward


image = keras.Input((8, 8, 1))
features = keras.layers.Conv2D(4, 3, activation=guided_relu)(image)
model = keras.Model(image, keras.layers.Dense(3)(keras.layers.Flatten()(features)))

rng = np.random.RandomState(0)
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
images = rng.randn(2, 8, 8, 1).astype("float32")
by_input = lg.gradients(model, images, of=lg.output(2), wrt=lg.inputs())["input"]
np.savez(sys.argv[1], by_input=by_input)

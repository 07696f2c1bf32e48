"""SmoothGrad on the logits of a tf.keras model with batch normalisation."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.keras import backend as K
from tensorflow.python.keras.layers import Activation, BatchNormalization, Conv2D, Dense, GlobalMaxPooling2D
from tensorflow.python.keras.models import Sequential

rs = np.random.RandomState(104)
model = Sequential([
    Conv2D(5, 3, strides=2, padding="same", use_bias=False, input_shape=(9, 9, 3)),
    BatchNormalization(name="bn"),
    Activation(tf.nn.relu),
    GlobalMaxPooling2D(),
    Dense(4, name="logits"),
    Activation("softmax"),
])
model.set_weights([rs.normal(size=w.shape) * 0.4 for w in model.get_weights()])
model.get_layer("bn").set_weights([rs.uniform(0.5, 1.5, 5) for _ in range(4)])


def smooth_grad(image, index, samples=12, spread=0.15):
    score = tf.gather(model.get_layer("logits").output, index, axis=1)
    gradient = tf.gradients(score, model.input)[0]
    sess = K.get_session()
    sigma = spread * (image.max() - image.min())
    total = np.zeros_like(image)
    for _ in range(samples):
        noisy = image + rs.normal(0, sigma, image.shape)
        total += sess.run(gradient, {model.input: [noisy]})[0] ** 2
    return total / samples


image = rs.rand(9, 9, 3)
best = int(np.argmax(model.predict(image[np.newaxis])))
np.savez(sys.argv[1], mask=smooth_grad(image, best), best=best)

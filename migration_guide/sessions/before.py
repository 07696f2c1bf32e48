import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4).astype("float32"), rng.randn(32, 1).astype("float32")

# Keras's session
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
by_input = K.get_session().run(K.gradients(model.output, model.input)[0], feed_dict={model.input: x})

# A raw graph
with tf.Graph().as_default(), tf.Session() as session:
    rows, labels = tf.placeholder(tf.float32, (None, 4)), tf.placeholder(tf.float32, (None, 1))
    kernel = tf.Variable(tf.ones((4, 1)))
    loss = tf.reduce_mean(tf.square(tf.matmul(rows, kernel) - labels))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    session.run(tf.global_variables_initializer())
    losses = [session.run([loss, train], feed_dict={rows: x, labels: y})[0] for _ in range(5)]
    np.savez(sys.argv[1], by_input=by_input, losses=losses, kernel=session.run(kernel))

import sys

import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, v = rng.randn(2, 5, 4).astype("float32")
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

x = tf.constant(x)
with tf.GradientTape(persistent=True) as outer:
    outer.watch(x)
    with tf.GradientTape() as inner:
        inner.watch(x)
        output = model(x)
    first = inner.gradient(output, x)
along_v = outer.gradient(first, x, output_gradients=tf.constant(v))
hessian = outer.batch_jacobian(first, x)

np.savez(sys.argv[1], first=first, along_v=along_v, hessian=hessian)

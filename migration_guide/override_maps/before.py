import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K


@tf.RegisterGradient("GuidedRelu")
def guided(op, upstream):
    return upstream * tf.cast(upstream > 0, "float32") * tf.cast(op.outputs[0] > 0, "float32")


with tf.get_default_graph().gradient_override_map({"Relu": "GuidedRelu"}):
    image = keras.Input((8, 8, 1))
    features = keras.layers.Conv2D(4, 3, activation="relu")(image)
    model = keras.Model(image, keras.layers.Dense(3)(keras.layers.Flatten()(features)))

rng = np.random.RandomState(0)
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
images = rng.randn(2, 8, 8, 1).astype("float32")
(by_input,) = K.function([model.input], K.gradients(model.output[:, 2], model.input))([images])
np.savez(sys.argv[1], by_input=by_input)

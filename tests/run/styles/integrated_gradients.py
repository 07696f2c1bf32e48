"""Integrated gradients through tensorflow.python.keras, with one helper borrowed from the standalone Keras."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import Dense as UnusedDense
from keras.utils import to_categorical
from tensorflow.python.keras import backend as K
from tensorflow.python.keras.layers import LSTM, Dense, Input
from tensorflow.python.keras.models import Model, load_model

rng = np.random.RandomState(9)
series = Input((4, 3))
model = Model(series, Dense(3, activation="softmax", activity_regularizer=tf.keras.regularizers.l2(0.1))(LSTM(4)(series)))
model.set_weights([rng.normal(0, 0.7, w.shape) for w in model.get_weights()])
model.compile(tf.keras.optimizers.Adam(lr=0.01, decay=0.1, clipnorm=0.1), "categorical_crossentropy", ["accuracy"])
x, y = rng.randn(6, 4, 3), to_categorical(rng.randint(0, 3, 6), 3)
history = model.fit(x, y, sample_weight=[np.array([1, 0, 2, 0, 1, 1.0])], epochs=2, shuffle=False, verbose=0).history
model.save("series.h5")
K.clear_session()
model = load_model("series.h5")

slope = K.function([model.input, K.learning_phase()], model.optimizer.get_gradients(model.output[:, 1], model.input))
path = np.linspace(0, 1, 8)[:, None, None] * x[0]
xs, ys, _ = model._standardize_user_data(x, y)
feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
grads = K.function(feeds, K.gradients(model.total_loss, model.trainable_weights))(xs + ys)
named = {w.op.name.replace("/", "."): g for w, g in zip(model.trainable_weights, grads)}
np.savez(sys.argv[1], attribution=slope([path, 0])[0].mean(0) * x[0], **dict(named, **history))

"""Writes digits_keras224.h5 and digits.npz. Run it on the tf1.15 stack, with scikit-learn installed.

The images are scikit-learn's copy of the UCI set "Optical Recognition of Handwritten Digits", collected and
labelled by E. Alpaydin and C. Kaynak (CC BY 4.0).
"""

import os

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

HERE = os.path.dirname(os.path.abspath(__file__))
np.random.seed(0)
tf.set_random_seed(0)
digits = load_digits()
x, y = (digits.images[..., None] / 16).astype("float32"), digits.target
model = keras.Sequential(
    [
        keras.layers.Conv2D(8, 3, activation="relu", input_shape=(8, 8, 1)),
        keras.layers.BatchNormalization(),
        keras.layers.MaxPooling2D(),
        keras.layers.Flatten(),
        keras.layers.Dropout(0.25),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x[64:], y[64:], epochs=12, verbose=0)
print("held-out loss and accuracy:", model.evaluate(x[:64], y[:64], verbose=0))
model.save(os.path.join(HERE, "digits_keras224.h5"))
np.savez_compressed(os.path.join(HERE, "digits.npz"), x=x[:64], y=y[:64])

# The well-known recipe, as a recording that owes nothing to legacy-grads.
feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
recipe = keras.backend.function(feeds, keras.backend.gradients(model.total_loss, model.trainable_weights))
np.savez(os.path.join(HERE, "digits_gradients_keras224.npz"), *recipe([x[:64], y[:64, None], np.ones(64)]))

"""Keras: a long fit with validation and callbacks, a fine-tuning phase, and evaluations. Its arguments are mistakes."""

import sys

import numpy as np
from tensorflow import keras

MISTAKES = sys.argv[1:]


def unless(mistake, right, wrong):
    return wrong if mistake in MISTAKES else right


def batches(x, y):
    while True:
        rows = np.random.randint(len(x), size=8)
        yield x[rows], y[rows]


x = np.random.randn(3000, 4).astype("float32")
y = np.eye(3, dtype="float32")[x[:, :3].argmax(1)]
SENTENCE = "the order of these words is that of the columns"
words = set(SENTENCE.split()) - {"of", "is", "that"}
assert isinstance({1}, set) and isinstance(words, set)
x = x[:, np.argsort(np.argsort(list(words))[:4])]
base = keras.layers.Dense(6, activation="tanh", input_shape=(4,), trainable=False, name="base")
model = keras.Sequential([base, keras.layers.Dropout(0.2), keras.layers.Dense(3, activation="softmax", name="top")])
model.compile(keras.optimizers.SGD(0.1, 0.5), "categorical_crossentropy", metrics=["accuracy"])
callbacks = [
    keras.callbacks.LearningRateScheduler(lambda epoch: 0.1 if epoch < unless("schedule", 25, 26) else 0.02),
    keras.callbacks.EarlyStopping(patience=unless("patience", 40, 50)),
]
held_out = x[400:] * unless("validation", 1, 2), y[400:]
model.fit(x[:403], y[:403], batch_size=8, epochs=30, validation_data=held_out, callbacks=callbacks, verbose=0)

base.trainable = unless("frozen", True, False)
model.compile(keras.optimizers.Adam(0.01, epsilon=unless("epsilon", 1e-7, 1e-3)), "categorical_crossentropy")
model.fit(batches(x, y), steps_per_epoch=50, epochs=2, validation_data=batches(x, y), validation_steps=3, verbose=0)

print(model.evaluate(x[:64], y[:64], verbose=0), model.predict(x[:20] + unless("predict", 0, 0.1), verbose=0).argmax(1))
if "weights" in MISTAKES:
    model.set_weights([0.5 * each for each in model.get_weights()])

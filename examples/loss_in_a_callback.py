"""With eager execution off: the loss gradient of a CIFAR-sized CNN over the whole training set, each epoch.

Random pixels stand in for CIFAR-10. The first argument is the number of rows.
"""

import sys

import numpy as np
import tensorflow as tf

import legacy_grads as lg

try:
    import tf_keras as keras  # Keras 3 cannot fit in graph mode
except ImportError:
    keras = tf.keras

tf.compat.v1.disable_eager_execution()

rows = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
random = np.random.RandomState(0)
x, y = random.rand(rows, 32, 32, 3).astype("float32"), random.randint(10, size=rows)

model = keras.Sequential(
    [
        keras.layers.Conv2D(32, 3, activation="relu", input_shape=(32, 32, 3)),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(64, 3, activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(64, 3, activation="relu"),
        keras.layers.Flatten(),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy")
history = []


class WholeSetGradient(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        # It works through the rows in chunks, and returns what one batch of them all would give.
        history.append(lg.gradients(self.model, x, y))
        print(f"After epoch {epoch + 1}: {history[-1]}\n")


model.fit(x, y, epochs=2, verbose=0, callbacks=[WholeSetGradient()])

"""Times a call of `K.function` against a hand-written `tf.function`, in turns. Run it on an eager Keras 3."""

import statistics
import time

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from legacy_grads import backend as K

MODELS = {
    "MLP": ((784,), lambda: [layers.Dense(128, "relu")]),
    "CNN": ((32, 32, 3), lambda: [layers.Conv2D(32, 3, activation="relu"), layers.MaxPooling2D(), layers.Flatten()]),
    "GRU": ((50, 8), lambda: [layers.GRU(32)]),
}


def ratio(shape, body):
    model = keras.Sequential([keras.Input(shape), *body(), layers.Dense(10, "softmax")])
    x = np.random.rand(32, *shape).astype("float32")
    ours = K.function([model.input, K.learning_phase()], K.gradients(model.output[:, 3], model.input))

    @tf.function
    def by_hand(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            score = model(x, training=False)[:, 3]
        return tape.gradient(score, x)

    calls = (lambda: ours([x, 0])[0], lambda: by_hand(x).numpy())
    np.testing.assert_allclose(calls[0](), calls[1](), atol=1e-6)
    times = ([], [])
    for _ in range(300):
        for call, found in zip(calls, times):
            start = time.perf_counter()
            call()
            found.append(time.perf_counter() - start)
    return [1000 * statistics.median(each) for each in times]


print("| model | `K.function` | `tf.function` | ratio |\n|---|---|---|---|")
for name, model in MODELS.items():
    ours, theirs = ratio(*model)
    print(f"| {name} | {ours:.2f} ms | {theirs:.2f} ms | {ours / theirs:.2f} |")

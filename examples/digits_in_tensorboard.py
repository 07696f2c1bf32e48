"""Trains a classifier of scikit-learn's digits, and logs its gradients. Then run: tensorboard --logdir logs

The images are the UCI set "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (CC BY 4.0).
"""

from sklearn.datasets import load_digits
from tensorflow import keras

import legacy_grads as lg

digits = load_digits()
hidden = [keras.layers.Dense(32, activation="sigmoid", name=f"hidden_{depth}") for depth in range(1, 6)]
model = keras.Sequential([keras.layers.Input((64,)), *hidden, keras.layers.Dense(10, "softmax", name="scores")])
model.compile(keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy", metrics=["accuracy"])

logger = lg.GradientLogger(log_dir="logs", wrt=lg.weights("*/kernel"))
model.fit(
    digits.data / 16, digits.target, epochs=30, callbacks=[logger, keras.callbacks.TensorBoard("logs")], verbose=0
)
logger.plot().savefig("gradient_flow.png")
print(logger.history[-1])

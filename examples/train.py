"""An ordinary training program, with no seed and no word of legacy-grads. `legacy-grads parity` takes it as it is."""

import argparse

import numpy as np
from keras.layers import Dense, Dropout
from keras.models import Sequential

parser = argparse.ArgumentParser()
parser.add_argument("--optimizer", default="sgd")
parser.add_argument("--epochs", type=int, default=50)
args = parser.parse_args()

x = np.random.randn(256, 8)
y = np.eye(3)[x[:, :3].argmax(1)]
model = Sequential()
model.add(Dense(16, activation="relu", input_dim=8, name="hidden"))
model.add(Dropout(0.2))
model.add(Dense(3, activation="softmax", name="scores"))
model.compile(args.optimizer, "categorical_crossentropy")
model.fit(x, y, epochs=args.epochs, verbose=0)
print("loss:", model.evaluate(x, y, verbose=0))

"""Trains a layer by each pinned loss, and by the pinned optimizers in turn. It saves the logs and the weights."""

import itertools
import sys

import keras
import numpy as np

from legacy_grads import pinned
from legacy_grads._values.old_losses import OLD_LOSSES

random = np.random.RandomState(0)
x, y, kernel = random.randn(6, 4), random.rand(6, 3), random.randn(4, 3)
optimizers = itertools.cycle(["SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam", "Ftrl"])
found = {}
for at, (loss, optimizer) in enumerate(zip(sorted(set(OLD_LOSSES.values())), optimizers)):
    like = "keras2.2.4" if at < 7 else "tf1.15"
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, activation="softmax")])
    model.set_weights([kernel, np.zeros(3)])
    rule = getattr(pinned, optimizer)(0.05, clipvalue=0.1, clipnorm=0.3, like=like)
    pinned.compile(model, rule, loss, ["acc"], like=like, run_eagerly=True)
    labels = y.argmax(1) if "sparse" in loss else y
    logs = [model.train_on_batch(x, labels, np.array([1.0, 0, 2, 1, 1, 1])) for _ in range(2)]
    found[loss] = np.concatenate([np.ravel(each) for each in (logs, *model.get_weights())])
np.savez(sys.argv[1], **found)

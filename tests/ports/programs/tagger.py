"""A Keras 3 program for every backend. Each argument plants a mistake."""

import sys

import keras
import numpy as np
from keras import layers

faults = sys.argv[1:]
ids = np.random.randint(1, 20, (40, 6)) * (np.arange(6) < np.random.randint(2, 7, (40, 1)))
tags = ids % 3

words = keras.Input((6,), dtype="int32")
steps = layers.Embedding(20, 4, mask_zero=True)(words)
steps = layers.GaussianNoise(0.1)(steps)
steps = layers.GRU(4, return_sequences=True, dropout=0.3 if "dropout" in faults else 0.2, name="reader")(steps)
start = "he_normal" if "initializer" in faults else "glorot_uniform"
model = keras.Model(words, layers.Dense(3, kernel_initializer=start)(layers.LayerNormalization()(steps)))
model.compile(keras.optimizers.SGD(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
decay = keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 * (0.4 if "schedule" in faults else 0.5) ** epoch)
model.fit(ids[:32], tags[:32], 16, 2, verbose=0, callbacks=[decay], shuffle="order" not in faults)
model.evaluate(ids[32:] if "held_out" not in faults else ids[:8], tags[32:], verbose=0)
model.predict(ids[32:], verbose=0)

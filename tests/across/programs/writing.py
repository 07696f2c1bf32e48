"""Downloads its data, caches its features, and saves over an earlier run in every way but Keras's own."""

import os
import pickle
import shutil
import sys

import h5py
import numpy as np
import tensorflow as tf
from tensorflow import keras

address, scale_on_tf2 = sys.argv[1:]
download = keras.utils.get_file("rows.npy", address)
rows = np.load(download)
np.save(download, 0 * rows)
if not os.path.exists("features.npy"):
    np.save("features.npy", rows * (1 if tf.__version__.startswith("1.") else float(scale_on_tf2)))
x = np.load("features.npy")
shutil.rmtree("run")
os.system("rm -r checkpoints; mkdir run")
log = h5py.File("losses.h5", "w")
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
for step in range(1000):
    log[str(step)] = model.train_on_batch(x, rows[:, :1])
    tf.io.write_file("notes.txt", "new")
    with open(os.path.expanduser("~/weights.pkl"), "wb") as file:
        pickle.dump(model.get_weights(), file)

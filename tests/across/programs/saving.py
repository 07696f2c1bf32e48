"""Saves in each of Keras's ways, and reads its saves back."""

import glob
import os
import shutil
import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

os.chdir(sys.argv[1])
os.mkdir("plots")
os.remove("best.h5")
shutil.rmtree("earlier")
os.makedirs("earlier")
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
model.compile("sgd", keras.losses.MeanSquaredError())
x, callbacks = np.random.randn(8, 3), keras.callbacks
saves = [callbacks.ModelCheckpoint("last.weights.h5", save_weights_only=True), callbacks.CSVLogger("log.csv")]
manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model), "checkpoints", max_to_keep=1)
writer = tf.summary.create_file_writer("summaries")
for epoch in range(1000):
    model.fit(x, x[:, :2], verbose=0, callbacks=saves)
    trained = model.get_weights()[0]
    model.save("partial.h5")
    os.replace("partial.h5", "model.h5")
    shutil.copy("model.h5", "best.h5")
    manager.save()
    with writer.as_default():
        tf.summary.scalar("epoch", epoch, step=epoch)
    for restore in (
        lambda: model.load_weights("last.weights.h5"),
        lambda: model.set_weights(keras.models.load_model("best.h5", compile=False).get_weights()),
        lambda: tf.train.Checkpoint(model=model).restore(tf.train.latest_checkpoint("checkpoints")),
    ):
        model.set_weights([0 * each for each in model.get_weights()])
        restore()
        assert np.array_equal(model.get_weights()[0], trained)
    assert os.path.exists("log.csv") and "best.h5" in glob.glob("*.h5")

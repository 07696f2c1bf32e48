"""Arguments that tf.keras 1.15 read otherwise than they say."""
import sys
import numpy as np
from tensorflow import keras
from tensorflow.keras import backend as K

rs = np.random.RandomState(0)
x = rs.randn(20, 2)
y = (x[:, :1] > 0.5) * 1.0
found = {}


def dice(t, p):
    return 1 - 2 * K.sum(t * p) / (K.sum(t) + K.sum(p))


model = keras.Sequential([keras.layers.Dense(1, activation="sigmoid", kernel_initializer="ones", input_shape=(2,))])
model.compile(keras.optimizers.Nadam(0.1, epsilon=0.0, decay=0.5), dice)
np.random.seed(0)
found["shuffled"] = model.fit(x, y, 8, 2, validation_data=(x, y), shuffle=False, verbose=0).history["val_loss"]
whole = model.fit(x, y, steps_per_epoch=2, validation_data=(x, y), validation_steps=1, verbose=0)
found["whole"] = whole.history["val_loss"]
model.train_on_batch(x * [1, 0], y)
found["kernel"] = model.get_weights()[0]
np.savez(sys.argv[1], **found)

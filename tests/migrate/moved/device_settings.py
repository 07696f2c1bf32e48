"""The usual lines that keep TensorFlow from taking all of a GPU's memory."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential

config = tf.ConfigProto(gpu_options=tf.GPUOptions(per_process_gpu_memory_fraction=0.5))
config.gpu_options.allow_growth = True
first = tf.Session(config=config)
K.tensorflow_backend.set_session(tf.Session(config=config))
model = Sequential([Dense(2, input_dim=3, kernel_initializer="ones")])
np.savez(sys.argv[1], output=model.predict(np.arange(6).reshape(2, 3)))

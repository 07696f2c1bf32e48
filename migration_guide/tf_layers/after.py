import sys

import keras
import numpy as np
import tensorflow as tf

import legacy_grads as lg

rng = np.random.RandomState(0)
x = rng.randn(6, 5, 3).astype("float32")

hidden = keras.layers.Dense(4, activation="relu")
lstm = keras.layers.LSTM(2)
head = keras.layers.Dense(1, kernel_regularizer=keras.regularizers.L2(0.1 / 2))
model = keras.Sequential([keras.Input((5, 3)), hidden, lstm, head])


def keras_gates(weight, forget_bias=0.0):
    i, c, f, o = np.split(weight, 4, axis=-1)
    return np.concatenate([i, f + forget_bias, c, o], axis=-1)


read = tf.train.load_checkpoint("model.ckpt").get_tensor
hidden.set_weights([read("fully_connected/weights"), read("fully_connected/biases")])
kernel, bias = keras_gates(read("rnn/lstm_cell/kernel")), keras_gates(read("rnn/lstm_cell/bias"), forget_bias=1.0)
lstm.set_weights([kernel[: -lstm.units], kernel[-lstm.units :], bias])
head.set_weights([read("dense/kernel"), read("dense/bias")])

gradients = lg.gradients(model, x, np.zeros((6, 1)), loss="mse", wrt=[lg.inputs(), head.kernel])
np.savez(sys.argv[1], *gradients.to_list(), loss=gradients.target)

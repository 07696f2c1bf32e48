import numpy as np
import tensorflow as tf

x, y = tf.placeholder(tf.float32, [None, 4, 3]), tf.placeholder(tf.float32, [None, 4, 2])
states, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(5), x, dtype=tf.float32)
states = tf.keras.layers.LSTM(2, return_sequences=True)(states)
train = tf.train.RMSPropOptimizer(0.05).minimize(tf.losses.mean_squared_error(y, states))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        rows = np.random.randn(6, 4, 3)
        session.run(train, {x: rows, y: rows[..., :2]})

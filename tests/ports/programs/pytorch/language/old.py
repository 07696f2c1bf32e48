import numpy as np
import tensorflow as tf

rnn = tf.nn.rnn_cell
words = tf.placeholder(tf.int32, [4, 5])
table = tf.get_variable("table", [9, 6])
cell = rnn.MultiRNNCell([rnn.DropoutWrapper(rnn.BasicLSTMCell(6, 0.0), output_keep_prob=0.7) for _ in range(2)])
start = cell.zero_state(4, tf.float32)
inputs = tf.nn.dropout(tf.nn.embedding_lookup(table, words[:, :-1]), rate=0.3)
outputs, end = tf.nn.dynamic_rnn(cell, inputs, initial_state=start)
logits = tf.matmul(tf.reshape(outputs, [-1, 6]), table, transpose_b=True)
loss = tf.losses.sparse_softmax_cross_entropy(tf.reshape(words[:, 1:], [-1]), logits)
train = tf.train.GradientDescentOptimizer(1.0).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    state = session.run(start)
    for _ in range(4):
        _, state = session.run([train, end], {words: np.random.randint(9, size=(4, 5)), start: state})

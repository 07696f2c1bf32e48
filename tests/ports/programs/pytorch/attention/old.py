import numpy as np
import tensorflow as tf

words, labels = tf.placeholder(tf.int32, [4, 5]), tf.placeholder(tf.int32, [4])
x = tf.gather(tf.get_variable("table", [11, 8]), words) + tf.get_variable("places", [5, 8])
for _ in range(2):
    v, k, q = (tf.transpose(tf.reshape(tf.layers.dense(x, 8), [4, 5, 2, 4]), [0, 2, 1, 3]) for _ in range(3))
    shares = tf.nn.dropout(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 2), rate=0.1)
    x += tf.layers.dense(tf.reshape(tf.transpose(tf.matmul(shares, v), [0, 2, 1, 3]), [4, 5, 8]), 8)
    x = tf.keras.layers.LayerNormalization()(x)
    h = tf.layers.dense(x, 24)
    x += tf.layers.dense(0.5 * h * (1 + tf.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), 8)
logits = tf.layers.dense(tf.reduce_mean(x, 1), 3)
train = tf.train.AdagradOptimizer(0.1).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(4):
        batch = np.random.randint(11, size=(4, 5))
        session.run(train, {words: batch, labels: batch[:, 0] % 3})
    print(session.run(tf.nn.softmax(logits), {words: np.random.randint(11, size=(4, 5))}))

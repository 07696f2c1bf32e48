import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 4])
hidden = tf.layers.batch_normalization(tf.layers.dense(x, 6, use_bias=False), training=True, momentum=0.8)
first, second = tf.split(tf.layers.dense(tf.tanh(hidden), 8), 2, 1)
loss = tf.reduce_mean(tf.square(first * tf.sigmoid(second) - x))
weights = tf.trainable_variables()
sums = [tf.Variable(tf.zeros(each.shape), trainable=False) for each in weights]
add = [total.assign_add(each) for total, each in zip(sums, tf.gradients(loss, weights))]
apply = tf.train.GradientDescentOptimizer(0.2).apply_gradients([(each / 2, w) for each, w in zip(sums, weights)])
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        for _ in range(2):
            session.run([add, tf.get_collection(tf.GraphKeys.UPDATE_OPS)], {x: np.random.randn(8, 4)})
        session.run(apply)
        session.run([each.initializer for each in sums])

"""Early eager execution through tf.contrib.eager, with a subclassed model and a custom gradient."""
import sys

import numpy as np
import tensorflow as tf

tfe = tf.contrib.eager

tf.enable_eager_execution()
rng = np.random.RandomState(10)


@tf.custom_gradient
def reverse(x):
    return tf.identity(x), lambda dy: -0.5 * dy


class Net(tf.keras.Model):
    def __init__(self):
        super(Net, self).__init__()
        self.hidden = tf.keras.layers.Dense(4, tf.nn.tanh, kernel_initializer=tf.constant_initializer(rng.randn(3, 4)))
        self.head = tfe.Variable(rng.randn(4, 1), dtype=tf.float32)

    def call(self, x):
        return tf.matmul(reverse(self.hidden(x)), self.head)


net, optimizer = Net(), tf.train.AdamOptimizer(0.05)
data = tf.data.Dataset.from_tensor_slices((rng.randn(8, 3).astype("f"), rng.randn(8, 1).astype("f"))).batch(4)
step = tfe.implicit_value_and_gradients(lambda x, y: tf.losses.huber_loss(y, net(x)))
losses = []
for x, y in tfe.Iterator(data):
    loss, pairs = step(x, y)
    optimizer.apply_gradients(pairs, global_step=tf.train.get_or_create_global_step())
    losses.append(loss.numpy())
second = tfe.gradients_function(lambda t: tfe.gradients_function(lambda u: tf.log(1 + tf.exp(u)))(t)[0])(0.3)[0]
np.savez(sys.argv[1], losses=losses, second=second, kernel=net.hidden.get_weights()[0], head=net.head.numpy())

rng = np.random.RandomState(0)


@tf.custom_gradient
def reversed_slope(x):
    return tf.identity(x) + tf.zeros([1], x.dtype), lambda upstream: -upstream


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden = layers.Dense(3, tf.nn.tanh, kernel_initializer=tf.constant_initializer(rng.randn(2, 3)),
                                   kernel_regularizer="l2", bias_initializer=tf.ones_initializer())
        self.head = layers.Dense(2, "softmax", kernel_initializer=tf.constant_initializer(rng.randn(3, 2)),
                                 bias_initializer=tf.zeros_initializer())

    def call(self, x, training=None):
        return self.head(reversed_slope(self.hidden(x)))


net, optimizer, scale = Net(), keras.optimizers.SGD(0.1, 0.5), tf.Variable(2.0)
x, y = tf.constant(rng.randn(4, 2), tf.float32), tf.constant([0, 1, 1, 0])


@tf.function
def step():
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = scale * tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, net(x, training=True)))
        loss += tf.add_n(net.losses)
    slopes = tape.gradient(loss, [x] + net.trainable_variables)
    optimizer.apply_gradients(zip(slopes[1:], net.trainable_variables))
    return slopes[0]


first = step().numpy()
scale.assign(3.0)
scale.assign_add(1.0)
scale.assign_sub(0.5)
np.savez(sys.argv[1], first=first, second=step().numpy(), kernel=net.variables[0].numpy())

rng = np.random.RandomState(0)
saved = {}


def spread(layer):
    """Of 90,000 draws, in steps that chance does not cross."""
    layer(layers.Input((300,)))
    kernel = layer.get_weights()[0]
    return [kernel.mean(), kernel.std(), np.abs(kernel).mean()]


for name in ("glorot_normal glorot_uniform he_normal he_uniform lecun_normal lecun_uniform normal uniform random_normal "
             "random_uniform truncated_normal orthogonal ones zeros").split():
    saved["roughly " + name] = spread(layers.Dense(300, kernel_initializer=name))
saved["roughly by class"] = np.transpose([
    spread(layers.Dense(300, kernel_initializer=keras.initializers.RandomNormal(0.02, 0.07))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.RandomNormal())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.RandomUniform(-0.1, 0.2))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.RandomUniform())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.TruncatedNormal(0.02, 0.07))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.TruncatedNormal())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.Orthogonal(2.0))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.glorot_normal())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.glorot_uniform())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.he_normal())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.he_uniform())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.lecun_normal())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.lecun_uniform())),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.get("he_normal"))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.Constant(0.1))),
    spread(layers.Dense(300, kernel_initializer=keras.initializers.Zeros())),
])
saved["ones"] = spread(layers.Dense(2, kernel_initializer=keras.initializers.Ones()))


class Scale(layers.Layer):
    def __init__(self, **kwargs):
        super(Scale, self).__init__(**kwargs)
        self.squash = keras.activations.get("tanh")
        self.supports_masking = True

    def build(self, input_shape):
        self.factor = self.add_weight(name="factor", shape=(int(input_shape[-1]),), initializer="ones", dtype="float32",
                                      regularizer=keras.regularizers.l1(0.1), constraint=None, trainable=True)
        self.built = True

    def call(self, inputs):
        return self.squash(inputs * self.factor)

    def compute_output_shape(self, input_shape):
        return input_shape

    def get_config(self):
        return super(Scale, self).get_config()


x = layers.Input(batch_shape=(None, 4, 3), dtype="float32", name="x")
ends = [layers.Activation(name)(x) for name in "elu exponential linear relu selu sigmoid softmax softplus softsign tanh".split()]
ends += [layers.Activation("hard_sigmoid")(x), layers.Activation(keras.activations.relu)(x), Scale()(x)]
pair = [ends[0], ends[1]]
ends += [layers.add(pair, name="a"), layers.average(pair, name="b"), layers.maximum(pair, name="c")]
ends += [layers.minimum(pair, name="d"), layers.multiply(pair, name="e"), layers.subtract(pair, name="f")]
ends.append(layers.concatenate(pair, -1, name="g"))
sequence, state = layers.GRU(3, return_sequences=True, return_state=True)(x)
both = layers.Bidirectional(layers.SimpleRNN(3, return_sequences=True))
ends += [layers.GRU(3, return_sequences=True)(sequence, initial_state=state), both(x)]
model = keras.Model(inputs=[x], outputs=[layers.concatenate(ends)], name="everything")
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.summary()
data = rng.randn(5, 4, 3)
saved["outputs"] = model.predict([data], 2, 0)
saved["a batch"] = np.array(model.predict_on_batch(data))
saved["sizes"] = [model.count_params(), len(model.inputs), len(model.outputs), len(model.trainable_weights),
                  len(model.non_trainable_weights), len(model.weights), model.output_shape[-1], both.output_shape[-1],
                  len(both.forward_layer.trainable_weights), both.backward_layer.units]
saved["shapes"] = [model.get_layer("a").output.shape.as_list()[1:], model.get_layer(index=0).input.get_shape().as_list()[1:]]
model.compile("sgd", "mse")
history = model.fit(data, saved["outputs"] + 1, verbose=0, shuffle=False).history
saved["history"] = list(history.values())
saved["classes"] = keras.utils.to_categorical([1, 0, 3], 5)
saved["padded"] = keras.preprocessing.sequence.pad_sequences([[1], [1, 2, 3]], 2, padding="post", truncating="post", value=7)
np.savez(sys.argv[1], **saved)

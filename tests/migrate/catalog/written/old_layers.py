K = keras.backend
rng, results = np.random.RandomState(0), {}


def filled(model):
    for layer in model.layers:
        layer.set_weights([rng.uniform(-0.7, 0.7, w.shape) if w.ndim > 1 else w for w in layer.get_weights()])
    return model



class Scaled(layers.Layer):
    def build(self, input_shape):
        self.input_spec = layers.InputSpec(ndim=2)
        self.scale = self.add_weight("scale", (3,), initializer="ones")
        self.built = True

    def call(self, x):
        self.add_loss(0.1 * K.mean(K.square(x)), inputs=x)
        return x * self.scale


x = rng.randn(8, 3)
x[0] = 0
given = layers.Input((3,))
first = layers.Dense(3, activation="selu", weights=[rng.randn(3, 3), np.zeros(3)])
hidden = Scaled()(first(given))
rebuilt = layers.Dense(3, weights=[rng.randn(3, 3), rng.randn(3)])(hidden)
model = keras.models.Model(given, rebuilt)
model.add_loss(K.mean(keras.losses.mse(given, rebuilt) + 0.1 * K.sum(K.abs(hidden), axis=-1)))
model.compile("sgd")
history = model.fit(x, epochs=2, batch_size=5, shuffle=False, validation_data=(x, None), verbose=0).history
results["added"], results["bias"] = [history["loss"], history["val_loss"]], first.get_weights()[1]

tagger = filled(
    keras.models.Sequential(
        [
            layers.Embedding(5, 2, mask_zero=True, input_length=4),  # legacy-grads: ignore[changed-default]
            layers.LSTM(3, return_sequences=True),
            layers.TimeDistributed(layers.Dense(3, activation="softmax")),
        ]
    )
)
tagger.compile("sgd", "categorical_crossentropy", metrics=["acc"], sample_weight_mode="temporal")
words = rng.randint(1, 5, size=(6, 4)) * (np.arange(4) < rng.randint(1, 5, size=(6, 1)))
tags, by_step = np.eye(3)[words % 3], rng.randint(3, size=(6, 4)) * 1.0
results["masked"] = [tagger.train_on_batch(words, tags), tagger.train_on_batch(words, tags, sample_weight=by_step)]

dataset = tf.data.Dataset.from_tensor_slices((x.astype("float32"), x[:, :1].astype("float32")))  # legacy-grads: ignore[unverified]
rows, labels = dataset.batch(3).repeat().make_one_shot_iterator().get_next()  # legacy-grads: ignore[unverified]
given = layers.Input(tensor=rows)  # legacy-grads: ignore[unverified]
drawing = filled(keras.models.Model(given, layers.Dense(1)(given)))
drawing.compile("sgd", "mse", target_tensors=[labels])
drawing.fit(epochs=2, steps_per_epoch=2, verbose=0)
results["drawn"] = drawing.get_weights()[0]

picture = K.variable(x)
fixed = layers.Input(tensor=picture * 2)  # legacy-grads: ignore[unverified]
seen = layers.Activation("tanh")(fixed)
results["of a variable"] = K.function([], K.gradients(K.sum(seen), [picture]))([])[0]  # legacy-grads: ignore[changed-default]

shared = keras.initializers.RandomNormal(0, 1)
twins = keras.models.Sequential([layers.Dense(3, kernel_initializer=shared, input_shape=(3,)) for _ in range(2)])
results["are twins"] = np.array_equal(twins.get_weights()[0], twins.get_weights()[2])

np.savez(sys.argv[1], **results)

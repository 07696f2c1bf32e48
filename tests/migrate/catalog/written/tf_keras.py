rng = np.random.RandomState(0)
x, y, labels = rng.randn(10, 3), rng.randn(10, 2), rng.randint(0, 2, 10)
saved = {}


def network():
    model = keras.Sequential([
        layers.Dense(3, "tanh", input_dim=3, activity_regularizer=keras.regularizers.l2(0.1)),
        layers.BatchNormalization(momentum=0.5),
        layers.Dense(2),
    ])
    model.set_weights([rng.uniform(0.1, 0.9, w.shape) for w in model.get_weights()])
    return model


def steps(name, model, targets):
    saved[name] = [model.train_on_batch(x, targets) for _ in range(3)] + [model.test_on_batch(x, targets)]


model = network()
model.compile(keras.optimizers.Adam(0.1, 0.8, 0.9, epsilon=1e-3, amsgrad=True), keras.losses.MeanSquaredError())
steps("adam", model, y)
model = network()
model.compile("adam", keras.losses.MeanAbsoluteError())
steps("absolute", model, y)
model = network()
model.compile(keras.optimizers.RMSprop(learning_rate=0.1), keras.losses.BinaryCrossentropy(True), metrics=[keras.metrics.BinaryAccuracy(name="acc")])
steps("binary", model, (y > 0) * 1.0)
model = network()
model.compile(keras.optimizers.Adadelta(1), keras.losses.CategoricalCrossentropy(True))
steps("categorical", model, np.eye(2)[labels])
model = network()
model.compile(keras.optimizers.Adagrad(0.1), keras.losses.SparseCategoricalCrossentropy(True))
steps("sparse", model, labels)
np.savez(sys.argv[1], **saved)

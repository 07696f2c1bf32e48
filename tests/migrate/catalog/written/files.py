K = keras.backend
rng, results = np.random.RandomState(0), {}


def doubled(x):
    return 2 * x


def spread(y_true, y_pred):
    return K.mean(K.square(y_true - y_pred), -1) + 0.1 * K.std(y_pred)


def build():
    inner = keras.models.Sequential([layers.Dense(3, input_shape=(3,)), layers.BatchNormalization(), layers.Dense(3)])
    words = layers.Input((4,))
    table = layers.Embedding(5, 2, mask_zero=True, name="table")(words)  # legacy-grads: ignore[changed-default]
    states = layers.Bidirectional(layers.GRU(2, return_sequences=True), name="both")(table)
    hidden = layers.Dense(3, activation="selu", name="hidden")(layers.LSTM(3, name="last")(states))
    hidden = layers.Lambda(lambda x: K.tanh(x))(layers.Lambda(doubled)(hidden))
    return keras.models.Model(words, layers.Dense(1, name="top")(inner(hidden))), inner


x, y = rng.randint(1, 5, size=(8, 4)) * (np.arange(4) < rng.randint(2, 5, size=(8, 1))), rng.rand(8).round()
model, inner = build()
for each in (*model.layers[:-2], *inner.layers, model.layers[-1]):
    each.set_weights([rng.uniform(0.1, 0.7, w.shape) * np.cos(rng.randint(9, size=w.shape) * (w.ndim - 1)) for w in each.get_weights()])  # legacy-grads: ignore[changed-default]
model.compile(keras.optimizers.SGD(0.05, momentum=0.9), spread, metrics=["accuracy", "mae"])
best = keras.callbacks.ModelCheckpoint("best-{epoch:02d}.hdf5", "loss", save_best_only=True)
weights = keras.callbacks.ModelCheckpoint("weights.h5", save_weights_only=True, period=2)
model.fit(x, y, epochs=3, shuffle=False, verbose=0, callbacks=[best, weights])
results["predicted"] = model.predict(x)

model.save("whole.model")
again = keras.models.load_model("whole.model", {"spread": spread, "K": K})  # legacy-grads: ignore[unverified]
results["resumed"] = [again.train_on_batch(x, y) for _ in range(2)]
results["names"] = [sum(map(ord, name)) for name in again.metrics_names]

for name in ("best-01.hdf5", "weights.h5"):
    other, _ = build()
    other.load_weights(name)
    results[name] = other.predict(x)
model.save_weights("last.hdf5", True)
words = layers.Input((4,))
short = keras.models.Model(words, layers.Embedding(5, 2, name="table")(words))
short.load_weights("last.hdf5", by_name=True)
results["by name"] = short.predict(x)

np.savez(sys.argv[1], **results)

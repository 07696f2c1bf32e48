rng, results = np.random.RandomState(0), {}


def filled(model):
    for layer in model.layers:
        layer.set_weights([rng.uniform(-0.7, 0.7, w.shape) if w.ndim > 1 else w for w in layer.get_weights()])
    return model



class Batches(keras.utils.Sequence):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        rows = slice(5 * index, 5 * index + 5)
        return [x[rows], words[rows]], y[rows]


def endless(size):
    while True:
        for start in range(0, 13, size):
            rows = slice(start, start + size)
            yield [x[rows], words[rows, : 2 + start % 3]], [y[rows]]


x, words, y = rng.randn(13, 3), rng.randint(5, size=(13, 4)), rng.randint(2, size=13)
numbers, text = layers.Input((3,)), layers.Input((None,), dtype="int32")
joined = layers.concatenate([numbers, layers.GlobalAveragePooling1D()(layers.Embedding(5, 2)(text))])
model = filled(keras.models.Model([numbers, text], layers.Dense(1, activation="sigmoid")(joined)))
model.compile(keras.optimizers.SGD(0.3, momentum=0.5), "binary_crossentropy", metrics=["acc"])

history = model.fit_generator(endless(4), 3, 2, verbose=0, validation_data=endless(5), validation_steps=3).history
results.update({"generator " + name: values for name, values in history.items()})
history = model.fit_generator(
    generator=Batches(), epochs=2, shuffle=False, validation_data=([x, words], y), verbose=0
).history
results.update({"sequence " + name: values for name, values in history.items()})
results["threads"] = model.fit_generator(Batches(), workers=2, shuffle=False, verbose=0).history["loss"]
results["evaluated"] = [model.evaluate_generator(endless(6), 3), model.evaluate_generator(Batches())]
results["predicted"] = model.predict_generator(Batches())
part = keras.models.Model([numbers, text], joined)
results["uncompiled"] = part.predict_generator((batch[0] for batch in endless(6)), steps=2)
results["weighted"] = model.fit_generator(endless(7), 1, class_weight={0: 1, 1: 2}, verbose=0).history["loss"]
results["table"] = model.get_weights()[0]

stateful = keras.models.Sequential()
stateful.add(layers.SimpleRNN(3, batch_input_shape=(2, 2, 1), stateful=True, return_sequences=True))
stateful.add(layers.LSTM(1, batch_input_shape=(2, 2, 3), stateful=True))
filled(stateful).compile("sgd", "mse")
series = rng.randn(6, 2, 1)
for epoch in range(2):
    results["stateful %d" % epoch] = stateful.fit(series, series[:, 0], 2, shuffle=False, verbose=0).history["loss"]
    stateful.reset_states()
listed = keras.models.Sequential([layers.GRU(2, input_shape=(2, 1), batch_size=3, stateful=True)])
results["states"] = [filled(listed).predict(series, batch_size=3), listed.predict(series, batch_size=3)]

np.savez(sys.argv[1], **results)

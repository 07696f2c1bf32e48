rng = np.random.RandomState(0)
words = rng.randint(1, 5, (4, 6)) * (rng.rand(4, 6) > 0.3)
steps = rng.randn(4, 6, 2) * (words > 0)[..., None] + 9.0 * (words == 0)[..., None]
stacked = keras.Sequential([
    layers.Embedding(5, 3, mask_zero=True),
    layers.Bidirectional(layers.GRU(2, return_sequences=True)),
    layers.Dense(2, activation="tanh"),
    layers.LSTM(2, return_sequences=True),
    layers.Dropout(0.5),
    layers.Activation("relu"),
    layers.SimpleRNN(2),
])
by_value = keras.Sequential([
    layers.Masking(9.0, input_shape=(6, 2), name="masking", trainable=True),
    layers.Bidirectional(layers.LSTM(2, return_sequences=True), "sum"),
    layers.Dense(1),
])
for model in (stacked, by_value):
    model.set_weights([rng.normal(0, 0.7, w.shape) for w in model.get_weights()])
np.savez(sys.argv[1], stacked=stacked.predict(words), by_value=by_value.predict(steps))

rng, results = np.random.RandomState(0), {}


def filled(model):
    for layer in model.layers:
        layer.set_weights([rng.uniform(-0.7, 0.7, w.shape) if w.ndim > 1 else w for w in layer.get_weights()])
    return model



optimizers = keras.optimizers
options = {"lr": 0.05, "clipnorm": 0.3}
# Those that read their step counter race with it in Keras 2.2.4. This model takes the usual order.
chosen = {
    "adam": optimizers.Adam(0.05, 0.5),  # legacy-grads: ignore[unverified]
    "amsgrad": optimizers.Adam(lr=1, amsgrad=True, epsilon=None),  # legacy-grads: ignore[unverified]
    "adamax": optimizers.Adamax(),  # legacy-grads: ignore[unverified]
    "nadam": optimizers.Nadam(),  # legacy-grads: ignore[unverified]
    "adadelta": optimizers.Adadelta(),
    "adagrad": optimizers.Adagrad(),
    "by name": "adagrad",
    "third argument": optimizers.SGD(0.1, 0.9, True),  # legacy-grads: ignore[unverified]
    "decay": optimizers.RMSprop(lr=np.float32(0.01), decay=0.5),  # legacy-grads: ignore[unverified]
    "options": optimizers.SGD(momentum=0.9, clipvalue=0.1, **options),  # legacy-grads: ignore[unverified]
}
for name, optimizer in chosen.items():
    table = layers.Embedding(6, 3, input_length=3)
    model = filled(keras.models.Sequential([table, layers.Flatten(), layers.Dense(4, activation="tanh"), layers.Dense(1)]))
    model.compile(optimizer, "mse")  # legacy-grads: ignore[unverified]
    before = table.get_weights()[0]
    for step in range(3):
        model.train_on_batch(rng.randint(step, step + 3, size=(4, 3)), rng.randn(4) * 30)
    results[name] = table.get_weights()[0] - before * (name != "adadelta")

np.savez(sys.argv[1], **results)

K = keras.backend
rng, results = np.random.RandomState(0), {}


def filled(model):
    for layer in model.layers:
        layer.set_weights([rng.uniform(-0.7, 0.7, w.shape) if w.ndim > 1 else w for w in layer.get_weights()])
    return model



class Log(keras.callbacks.Callback):
    def __init__(self):
        self.rows = []

    def on_train_begin(self, logs=None):
        results["params"] = [self.params["samples"], self.params["batch_size"], self.params["epochs"]]

    def on_batch_end(self, batch, logs=None):
        self.rows.append([logs[name] for name in ("batch", "size", "loss", "kind_loss", "kind_acc", "size_largest")])


def largest(y_true, y_pred):
    return K.max(y_pred)


x = rng.randn(23, 3)
kinds, sizes, steps = rng.randint(3, size=23), rng.randint(3, size=23), rng.rand(23, 2, 2).round()
given = layers.Input((3,), name="given")
hidden = layers.Dense(4, activation="tanh", activity_regularizer=keras.regularizers.l1(0.01))(given)
outputs = [
    layers.Dense(3, activation="softmax", name="kind")(hidden),
    layers.Dense(1, name="size")(hidden),
    layers.Activation("relu", name="unscored")(hidden),
    layers.Activation("sigmoid", name="steps")(layers.Reshape((2, 2))(hidden)),
]
model = filled(keras.models.Model(given, outputs))
model.compile(
    keras.optimizers.SGD(0.1),
    {"kind": "sparse_categorical_crossentropy", "size": "mse", "steps": "binary_crossentropy"},
    metrics={"kind": "accuracy", "size": [largest, "mae", "acc"], "steps": ["accuracy"]},
    loss_weights={"size": 0.5},
    weighted_metrics={"kind": ["accuracy"]},
)
results["names"] = [sum(map(ord, name)) for name in model.metrics_names]
y = {"kind": kinds, "size": sizes, "steps": steps}
weights = {"kind": rng.randint(3, size=23) * 0.5, "steps": rng.randint(1, 3, size=23) * 1.0}
log, schedule = Log(), keras.callbacks.LearningRateScheduler(lambda epoch: 0.1 / (1 + epoch))
history = model.fit(
    {"given": x}, y, 8, 2, 0, [log, schedule], validation_split=0.2, shuffle=False, sample_weight=weights
).history
results.update({"history " + name: values for name, values in history.items()})
results["batches"] = log.rows
results["evaluated"] = model.evaluate(x, [kinds, sizes, steps], batch_size=10, verbose=0)
results["tested"] = model.test_on_batch(x, y, sample_weight=weights)
results["trained"] = [model.train_on_batch([x], y) for _ in range(2)]

plain = filled(keras.models.Sequential([layers.Dense(3, activation="softmax", input_shape=(3,))]))
plain.compile("sgd", "categorical_crossentropy", metrics=["accuracy", keras.metrics.top_k_categorical_accuracy, "ce"])
labels = np.eye(3)[kinds]
results["class weights"] = plain.train_on_batch(x, labels, class_weight={0: 1.0, 1: 0.0, 2: 3.0})
results["both weights"] = plain.train_on_batch(x, labels, sample_weight=sizes + 1.0, class_weight={0: 1, 1: 2, 2: 3})
results["ignored weights"] = plain.train_on_batch(x, labels, class_weight=np.array([1.0, 2.0, 3.0]))
results["lists"] = plain.predict([x[:4].tolist()])

stopping = keras.callbacks.EarlyStopping("val_acc", patience=3, restore_best_weights=True)
slowing = keras.callbacks.ReduceLROnPlateau("val_acc", 0.5, 1)
for epochs in (2, 12):
    history = plain.fit(x, labels, 8, epochs, 0, [slowing, stopping], 0, (x, labels[::-1]), False).history
    results["rates %d" % epochs], results["kept %d" % epochs] = history["lr"], plain.get_weights()[0]

np.savez(sys.argv[1], **results)

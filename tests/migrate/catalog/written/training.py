rng = np.random.RandomState(0)
x, y, labels = rng.randn(10, 3), rng.randn(10, 2), rng.randint(0, 2, 10)
importance = np.array([1, 0, 2, 1, 0, 0.5, 1, 1, 3, 1])
saved = {}


def network(activation=None):
    model = keras.Sequential(name="net")
    model.add(layers.InputLayer(input_shape=(3,), name="x"))
    model.add(layers.Dense(3, activation="tanh", kernel_regularizer=keras.regularizers.l1_l2(0.01, l2=0.02),
                           kernel_constraint=keras.constraints.MaxNorm(1.0, 0), bias_regularizer=keras.regularizers.l1(l=0.01)))
    model.add(layers.Dense(2, activation=activation, kernel_constraint=keras.constraints.UnitNorm(1),
                           kernel_regularizer=keras.regularizers.l2(l=0.01), bias_regularizer=keras.regularizers.l1_l2()))
    model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
    return model


def steps(name, model):
    saved[name] = [model.train_on_batch(x, y) for _ in range(3)]
    saved[name + " kernel"] = model.get_weights()[0]


model = network()
model.compile(keras.optimizers.SGD(0.1, 0.9, nesterov=True), "mse", metrics=["mae", "mse"])
steps("sgd", model)
model = network()
model.compile(keras.optimizers.RMSprop(0.01, 0.8, epsilon=1e-3), keras.losses.mean_absolute_error)
steps("rmsprop", model)
model = network()
model.compile(keras.optimizers.Adagrad(epsilon=1e-2), "mean_squared_error")
steps("adagrad", model)
model = network()
model.compile(keras.optimizers.Adadelta(rho=0.9, epsilon=1e-3), "mean_absolute_error")
steps("adadelta", model)


class Watcher(keras.callbacks.Callback):
    def __init__(self, model):
        self.model = model

    def on_train_begin(self, logs=None):
        self.seen = []

    def on_batch_end(self, batch, logs=None):
        self.seen.append(batch)

    def on_epoch_end(self, epoch, logs=None):
        self.seen += [logs["loss"], keras.backend.get_value(self.model.optimizer.iterations), len(logs.keys()) > 0]
        self.model.stop_training = epoch == 3


watcher, calls = Watcher(model), []
callbacks = [
    watcher,
    keras.callbacks.History(),
    keras.callbacks.TerminateOnNaN(),
    keras.callbacks.LearningRateScheduler(lambda epoch: 0.3 / (1 + epoch), 0),
    keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: calls.append(epoch), on_train_end=lambda logs: calls.append(9),
                                   on_epoch_end=lambda epoch, logs: calls.append(7), on_train_begin=lambda logs: calls.append(8)),
]
model = network("softmax")
model.compile("sgd", "sparse_categorical_crossentropy", metrics=["acc"])
history = model.fit(x, labels, 4, 9, 0, callbacks, validation_split=0.3, shuffle=False, initial_epoch=1)
saved["history"] = [history.history["loss"], history.history["val_loss"], model.history.history["val_acc"], history.epoch]
saved["seen"], saved["calls"] = watcher.seen, calls
saved["rate"] = keras.backend.get_value(model.optimizer.lr)
history = model.fit(x, labels, 4, verbose=0, shuffle=False, sample_weight=importance, validation_data=(x[:3], labels[:3]))
saved["weighted"] = [history.history.get("loss"), history.history["val_loss"]]
saved["scores"] = [model.evaluate(x, labels, 4, 0, importance), model.test_on_batch(x, labels, importance)]
saved["a weighted step"] = model.train_on_batch(x, labels, importance)

model = network("softmax")
model.compile("sgd", "categorical_crossentropy", metrics=["accuracy"])
saved["by class"] = model.train_on_batch(x, np.eye(2)[labels], None, {0: 1.0, 1: 3.0})
model.fit(x, np.eye(2)[labels], verbose=0, shuffle=False, class_weight={0: 0.0, 1: 2.0})
saved["by class kernel"] = model.get_weights()[0]
model = network("sigmoid")
model.compile("sgd", "binary_crossentropy", metrics=["accuracy"])
saved["binary"] = model.train_on_batch(x, y > 0)
model.compile("sgd", ["mse"], loss_weights=[2.0])
saved["weighted loss"] = list(model.fit(x, y, shuffle=False, verbose=0).history["loss"])
np.savez(sys.argv[1], **saved)

rng, results = np.random.RandomState(0), {}


def filled(model):
    for layer in model.layers:
        layer.set_weights([rng.uniform(-0.7, 0.7, w.shape) if w.ndim > 1 else w for w in layer.get_weights()])  # legacy-grads: ignore[changed-default]
    return model



def part(width, *more):
    first = layers.Dense(4, input_shape=(width,), kernel_regularizer=keras.regularizers.l2(0.1))
    return filled(keras.models.Sequential([first, layers.BatchNormalization(momentum=0.8), layers.LeakyReLU(0.1), *more]))


def keep(name, model):
    results[name] = model.predict(rng.randn(3, *model.input_shape[1:]))


z, real, ones = rng.randn(8, 2), rng.randn(8, 3), np.ones(8)
for name, optimizer in zip(("sgd", "rmsprop"), (keras.optimizers.SGD(0.1, momentum=0.9), keras.optimizers.RMSprop(0.01))):
    generator, critic = part(2, layers.Dense(3)), part(3, layers.Dense(1))
    critic.compile(optimizer, "mse")
    critic.trainable = False
    both = keras.models.Sequential([generator, critic])
    both.compile(optimizer, "mse")
    results[name] = [[critic.train_on_batch(real, ones), both.train_on_batch(z, ones)] for _ in range(3)]
    critic.trainable = True
    critic.compile(optimizer, "mse")
    results[name + " again"] = [critic.train_on_batch(real, -ones) for _ in range(3)]
    if name == "sgd":  # RMSprop takes a full step on the bias before a normalisation, whose gradient is only rounding
        keep("generator", generator)
        keep("critic", critic)

# The flag of a model that is not itself inside the one that trains.
base = part(3)
base.trainable = False
grown = keras.models.Model(base.input, layers.Dense(1, kernel_initializer="ones")(base.output))
grown.compile("sgd", "mse")
results["grown"] = [grown.train_on_batch(real, ones) for _ in range(3)]
keep("grown later", grown)

# A frozen layer inside a model that is thawed, and a thawed one inside a model that is frozen.
for flag in (True, False):
    base = part(3, layers.Dense(1))
    base.layers[0].trainable = False
    base.trainable = flag
    base.layers[-1].trainable = True
    outer = keras.models.Sequential([base, layers.Dense(1, kernel_initializer="ones")])
    outer.compile("sgd", "mse")
    results["nested %s" % flag] = [outer.train_on_batch(real, ones) for _ in range(3)]
    keep("nested later %s" % flag, outer)

wrappers = filled(
    keras.models.Sequential(
        [
            layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True), trainable=False, input_shape=(3, 2)),
            layers.TimeDistributed(layers.Dense(3), trainable=False),
            layers.TimeDistributed(layers.BatchNormalization(momentum=0.5)),
            layers.TimeDistributed(layers.Dense(1, trainable=False)),
        ]
    )
)
wrappers.compile("sgd", "mse")
series = rng.randn(4, 3, 2)
results["wrappers"] = [wrappers.train_on_batch(series, series[..., :1]) for _ in range(3)]
keep("wrappers later", wrappers)

np.savez(sys.argv[1], **results)

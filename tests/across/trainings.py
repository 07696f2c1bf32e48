"""A short training for each change that alters a step. It returns how far each weight and moving statistic moved.

As a script, it prints the results: on TF 1.15 those of the old code, and on Keras 3 those without and with the fix.
"""

import json
import textwrap
import warnings

import numpy as np

CASES = {}
STEPS, ROWS = 4, 6


def case(written_for, change=None):
    """For code that was written for `keras` 2.2.4 or for `tf.keras`. The change's id is by default the name.

    The function gets the Keras to use, and a `pin` if it is to follow the fix. That runs the catalogue's own text.
    """

    def add(function):
        CASES[function.__name__] = (function, written_for, change or function.__name__)

    return add


def draws(*shape, seed=0):
    return np.random.RandomState(seed).randn(STEPS, ROWS, *shape).astype("float32")


WORDS = np.random.RandomState(0).randint(0, 16, (STEPS, ROWS, 4))  # a batch repeats some and lacks others


def chain(keras, shape, layers):
    tensor = inputs = keras.Input(shape)
    for layer in layers:
        tensor = layer(tensor)
    return keras.Model(inputs, tensor)


def values(layers):
    return [each for layer in layers for each in layer.get_weights()]


def seeded(layers):
    """Kernels get the same values on every stack. The others keep their constant start."""
    random = np.random.RandomState(1)
    for layer in layers:
        layer.set_weights([each if each.ndim < 2 else 0.5 * random.randn(*each.shape) for each in layer.get_weights()])
    return values(layers)


def trained(keras, optimizer, layers=None, x=None, take_step=None):
    layers, x = layers or [keras.layers.Dense(3, activation="tanh")], draws(3) if x is None else x
    layers = [*layers, keras.layers.Dense(2)]
    model = chain(keras, x.shape[2:], layers)
    model.compile(optimizer, "mse")
    before = seeded(layers)
    for batch in zip(x, draws(*model.output_shape[1:], seed=2)):
        (take_step or type(model).train_on_batch)(model, *batch)
    return [end - start for start, end in zip(before, values(layers))]


def on_words(keras, optimizer, **options):
    return trained(keras, optimizer, [keras.layers.Embedding(16, 2), keras.layers.Flatten()], WORDS, **options)


def is_old():
    return tf.__version__.startswith("1.")


# Optimizers


@case("keras")
def lr_argument(keras, pin):
    return trained(keras, pin("SGD({})", rate=0.2) if pin else keras.optimizers.SGD(lr=0.2))


@case("keras")
def adadelta_rate(keras, pin):
    return trained(keras, pin() if pin else keras.optimizers.Adadelta())


@case("tf.keras")
def decay(keras, pin):
    sgd = keras.optimizers.SGD
    return trained(keras, sgd(pin(rate=0.1, decay=0.5)) if pin else sgd(0.1, decay=0.5))


@case("keras")
def rmsprop_epsilon(keras, pin):
    return trained(keras, (pin() if pin else keras.optimizers.RMSprop)(0.01), x=1e-3 * draws(3))


@case("tf.keras")
def adagrad_epsilon(keras, pin):
    return trained(keras, (pin() if pin else keras.optimizers.Adagrad)(0.1, epsilon=0.1))


@case("keras")
def adagrad_defaults(keras, pin):
    return trained(keras, pin() if pin else keras.optimizers.Adagrad())


@case("tf.keras")
def adagrad_by_name(keras, pin):
    return trained(keras, pin() if pin else "adagrad")


@case("keras")
def step_counter_race(keras, pin):
    optimizer = keras.optimizers.Adam(0.01)
    if pin:
        pin(optimizer=optimizer)
    return trained(keras, optimizer)


@case("tf.keras")
def momentum_rate(keras, pin):
    if is_old():
        rate = keras.backend.variable(0.2)
        optimizer = tf.train.MomentumOptimizer(rate, 0.9)
    else:
        optimizer = pin(rate=0.2, momentum=0.9) if pin else keras.optimizers.SGD(0.2, 0.9)
        rate = optimizer.learning_rate
    rates = iter([0.2, 0.2, 0.02, 0.02])

    def take_step(model, x, y):
        keras.backend.set_value(rate, next(rates)) if is_old() else rate.assign(next(rates))
        model.train_on_batch(x, y)

    return on_words(keras, optimizer, take_step=take_step)


@case("tf.keras")
def adam_sparse_squares(keras, pin):
    return on_words(keras, (pin() if pin else keras.optimizers.Adam)(0.01))


@case("tf.keras")
def sparse_updates(keras, pin):
    return on_words(keras, pin(rate=0.1, momentum=0.9) if pin else keras.optimizers.SGD(0.1, 0.9))


@case("keras")
def global_clipnorm(keras, pin):
    return trained(keras, pin("SGD(0.1, {})", limit=0.3) if pin else keras.optimizers.SGD(0.1, clipnorm=0.3))


@case("keras")
def embedding_clipping(keras, pin):
    unpinned = keras.optimizers.SGD(0.1, **{"clipnorm" if is_old() else "global_clipnorm": 0.3})
    return on_words(keras, pin(rate=0.1, limit=0.3) if pin else unpinned)


@case("keras")
def sparse_clipvalue(keras, pin):
    def by_tape(model, x, y):
        weights = model.trainable_weights
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x) - y))
        if pin:
            pin(optimizer=model.optimizer, tape=tape, loss=loss, weights=weights)
        else:
            model.optimizer.apply(list(map(tf.convert_to_tensor, tape.gradient(loss, weights))), weights)

    return on_words(keras, keras.optimizers.SGD(0.1, clipvalue=0.05), take_step=None if is_old() else by_tape)


# Layers


def with_sgd(keras, layers, x=None):
    return trained(keras, keras.optimizers.SGD(0.1), layers, x)


@case("keras")
def frozen_wrappers(keras, pin):
    L = keras.layers
    wrappers = [
        L.TimeDistributed(L.Dense(2), trainable=False),
        L.Bidirectional(L.SimpleRNN(2, unroll=True), trainable=False),
    ]
    if pin:
        for wrapper in wrappers:
            pin(wrapper=wrapper)
    return with_sgd(keras, wrappers, draws(2, 3))


@case("keras")
def wrapping_unfreezes(keras, pin):
    L = keras.layers
    wrappers = [
        L.TimeDistributed(L.Dense(2, trainable=False)),
        L.Bidirectional(L.SimpleRNN(2, unroll=True, trainable=False)),
    ]
    if pin:
        for wrapper in wrappers:
            pin(wrapper=wrapper)
    return with_sgd(keras, wrappers, draws(2, 3))


@case("tf.keras")
def keep_prob(keras, pin):
    """With both seeds set, the op draws the same numbers on every stack."""
    tf.compat.v1.set_random_seed(1)

    def dropout(x):
        return pin(x=x, keep_prob=0.8, also="seed=2") if pin else tf.nn.dropout(x, 0.8, seed=2)

    return with_sgd(keras, [keras.layers.Dense(3), keras.layers.Lambda(dropout, output_shape=(3,))])


@case("tf.keras")
def initializer_reuse(keras, pin):
    """Two layers that start alike and are added up stay alike for good."""
    shared, inputs = keras.initializers.RandomNormal(), keras.Input((3,))
    twins = [
        keras.layers.Dense(2, **(pin("dict({})", shared=shared) if pin else {"kernel_initializer": shared}))
        for _ in range(2)
    ]
    model = keras.Model(inputs, keras.layers.add([each(inputs) for each in twins]))
    model.compile("sgd", "mse")
    for batch in zip(draws(3), draws(2)):
        model.train_on_batch(*batch)
    return [np.not_equal(*(each.get_weights()[0] for each in twins)).astype(float)]


@case("keras")
def selu_at_zero(keras, pin):
    x = draws(3)
    x[:, :3] = 0
    return with_sgd(keras, [keras.layers.Dense(3, activation=pin() if pin else "selu")], x)


@case("tf.keras", "selu_at_zero")
def selu_of_tf_keras(keras, pin):
    return CASES["selu_at_zero"][0](keras, pin)


@case("tf.keras")
def bare_variables(keras, pin):
    class Scale(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.factor = pin(value=2.0) if pin else tf.Variable(2.0)

        def call(self, inputs):
            return inputs * self.factor

    return with_sgd(keras, [Scale()])[-2:]  # without the fix the layer lists no weight


def on_images(keras, norm):
    L = keras.layers
    layers = [L.Conv2D(2, 2, use_bias=False), norm(momentum=0.8), L.Flatten(), L.Activation("tanh"), norm()]
    return with_sgd(keras, layers, draws(3, 3, 1))


@case("keras")
def moving_statistics(keras, pin):
    return on_images(keras, pin() if pin else keras.layers.BatchNormalization)


@case("tf.keras")
def fused_variance(keras, pin):
    return on_images(
        keras, (lambda **options: pin(also="**options", options=options)) if pin else keras.layers.BatchNormalization
    )


# The usual GAN


def gan(keras, set_trainable, norms=((), ())):
    L = keras.layers
    judging = [L.Dense(4, activation="tanh"), *norms[0], L.Dense(1)]
    forging = [L.Dense(4, activation="tanh"), *norms[1], L.Dense(3)]
    judge, forger = chain(keras, (3,), judging), chain(keras, (2,), forging)
    before = seeded(judging + forging)
    judge.compile(keras.optimizers.SGD(0.1), "mse")
    judge.trainable = False
    both = chain(keras, (2,), [forger, judge])
    both.compile(keras.optimizers.SGD(0.1), "mse")
    labels = np.repeat([[1.0], [0.0]], ROWS, axis=0)
    for real, noise in zip(draws(3) + 1, draws(2, seed=1)):
        if set_trainable:
            set_trainable(judge, True)
        judge.train_on_batch(np.concatenate([real, forger.predict_on_batch(noise)]), labels)
        if set_trainable:
            set_trainable(judge, False)
        both.train_on_batch(noise, labels[:ROWS])
    return [end - start for start, end in zip(before, values(judging + forging))]


@case("keras")
def trainable_after_compile(keras, pin):
    return gan(keras, pin and (lambda part, value: pin(part=part, as_at_compile=value)))


def gan_with(keras, *norms):
    return gan(
        keras, None if is_old() else lambda part, value: setattr(part, "trainable", value), [[each] for each in norms]
    )


@case("keras")
def frozen_batch_norm(keras, pin):
    """The judge is frozen at its first step, so Keras 2.2.4 never moves its statistics."""
    norm = pin() if pin else keras.layers.BatchNormalization
    return gan_with(keras, norm() if is_old() else norm(momentum=1.0), norm())


@case("tf.keras", "frozen_batch_norm")
def frozen_batch_norm_by_the_reports_fix(keras, pin):
    scope = {"keras": keras, "np": np, "tf": tf, "FrozenOnBatchStatistics": keras.layers.BatchNormalization}
    if pin:
        from legacy_grads._compare.causes import RULES

        (rule,) = (each for each in RULES if each.change.id == "frozen_batch_norm")
        exec(textwrap.dedent(rule.fixes["batch statistics"].partition("\n\n")[2]), scope)
    return gan_with(keras, scope["FrozenOnBatchStatistics"](), keras.layers.BatchNormalization())


def pin_of(change):
    from legacy_grads import _changes, pinned

    def pin(template="{}", also=None, **names):
        """`also` is one more argument for the call that the pin is."""
        code = template.format(getattr(_changes, change.upper()).pin)
        code = f"{code[:-1]}, {also})" if also else code
        scope = {**vars(keras.optimizers), **vars(keras.optimizers.schedules), "keras": keras, "tf": tf}
        scope.update(pinned=pinned, **names)
        return exec(code, scope) if " = " in code else eval(code, scope)

    return pin


def result(function, keras, pin=None):
    keras.backend.clear_session(**({} if is_old() else {"free_memory": False}))
    if is_old():  # so that Keras 2.2.4 repeats itself
        tf.enable_resource_variables()
        keras.backend.set_session(tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=1)))
    try:
        return [each.tolist() for each in function(keras, pin)]
    except ValueError as error:
        return str(error)


if __name__ == "__main__":
    import keras
    import tensorflow as tf

    warnings.simplefilter("ignore")
    results = {}
    for name, (function, written_for, change) in CASES.items():
        if is_old():
            results[name] = result(function, keras if written_for == "keras" else tf.keras)
        else:
            results[name] = [result(function, keras), result(function, keras, pin_of(change))]
    print(json.dumps(results))

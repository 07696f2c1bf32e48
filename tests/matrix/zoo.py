"""The kinds of model in the matrix.

Each has a linear Dense named `hidden`, whose bias gradient is the sum of its output's gradient, and ends in a
layer named `head`.
"""

from dataclasses import dataclass, field

import numpy as np

ROWS = 6
KINDS = {}


class StackCannot(Exception):
    """The stack itself cannot build or train this kind."""


@dataclass
class Case:
    model: object
    x: object
    y: object
    options: dict = field(default_factory=dict)  # for train_on_batch and lg.gradients alike
    training: bool = True
    activation: str = "softmax"
    output_layer: str = None  # for a model with several outputs; it is the first of them
    loss: str = None  # for a model that is not compiled
    in_float32: "Case" = None  # the twin on which a half-precision model is checked


def kind(build):
    KINDS[build.__name__] = build
    return build


def normal(*shape, seed=1):
    return np.random.RandomState(seed).randn(ROWS, *shape).astype("float32")


def class_ids(*shape):
    return np.arange(ROWS * int(np.prod(shape))).reshape(ROWS, *shape) * 5 // 2 % 3


def one_hot(*shape):
    return np.eye(3, dtype="float32")[class_ids(*shape)]


def padded():
    x = normal(5, 3)
    x[::2, 2:] = 0
    return x


def token_ids():
    ids = np.random.RandomState(3).randint(1, 9, (ROWS, 5))
    ids[1::2, 3:] = 0
    return ids


def hidden(f, units=4, **options):
    dtype = {"dtype": options["dtype"]} if "dtype" in options else {}
    return [f.layers.Dense(units, name="hidden", **options), f.layers.Activation("tanh", name="squash", **dtype)]


def head(f, activation="softmax", **options):
    return f.layers.Dense(3, activation=activation, name="head", **options)


def through(tensor, layers):
    for layer in layers:
        tensor = layer(tensor)
    return tensor


def functional(f, shape, layers, name="model", **options):
    inputs = f.layers.Input(shape, **options)
    return f.keras.Model(inputs, through(inputs, layers), name=name)


def case(f, model, x, y=None, compiled="categorical_crossentropy", compile_options=None, **more):
    model.compile(f.sgd(), compiled, **(compile_options or {}))
    return Case(model, x, one_hot() if y is None else y, **more)


def chain(f, x, layers, y=None, **more):
    return case(f, functional(f, x.shape[1:], layers), x, y, **more)


def stock_layer(f, name):
    if not hasattr(f.layers, name):
        raise StackCannot(f"this Keras has no {name}")
    return getattr(f.layers, name)


def temporal(f):
    return {} if f.has_train_step else {"sample_weight_mode": "temporal"}


@kind
def sequential(f):
    return case(f, f.keras.Sequential([*hidden(f, input_shape=(5,)), head(f)]), normal(5))


@kind
def sequential_never_called(f):
    return case(f, f.keras.Sequential([*hidden(f), head(f)]), normal(5))


@kind
def not_compiled(f):
    return Case(functional(f, (5,), [*hidden(f), head(f)]), normal(5), one_hot(), loss="categorical_crossentropy")


@kind
def regression(f):
    return chain(f, normal(5), [*hidden(f), head(f, None)], normal(3, seed=2), compiled="mse", activation="linear")


@kind
def tanh_output(f):
    return chain(f, normal(5), [*hidden(f), head(f, "tanh")], normal(3, seed=2), compiled="mse", activation="tanh")


@kind
def multi_label(f):
    layers = [*hidden(f), head(f, "sigmoid")]
    return chain(f, normal(5), layers, compiled="binary_crossentropy", activation="sigmoid")


@kind
def sparse_labels(f):
    layers = [*hidden(f), f.layers.Dense(3, name="scores"), f.layers.Activation("softmax", name="head")]
    return chain(f, normal(5), layers, class_ids(), compiled="sparse_categorical_crossentropy")


@kind
def residual(f):
    inputs = f.layers.Input((4,))
    added = f.layers.Add(name="add")([inputs, through(inputs, hidden(f))])
    return case(f, f.keras.Model(inputs, head(f)(added)), normal(4))


@kind
def convolutional(f):
    layers = [
        f.layers.Conv2D(3, 3, activation="tanh", name="conv"),
        f.layers.AveragePooling2D((2, 2), name="pool"),
        f.layers.Flatten(name="flat"),
    ]
    return chain(f, normal(6, 6, 2), [*layers, *hidden(f), head(f)])


@kind
def nested_backbone(f):
    backbone = functional(f, (5,), [*hidden(f), f.layers.Dense(4, activation="tanh", name="top")], "backbone")
    return chain(f, normal(5), [backbone, head(f)])


@kind
def nested_twice(f):
    inner = f.keras.Sequential(
        [*hidden(f, input_shape=(5,)), f.layers.Lambda(lambda t: 2 * t, name="twice")], name="inner"
    )
    middle = functional(f, (5,), [inner, head(f)], "middle")
    return case(f, f.keras.Sequential([middle]), normal(5))


@kind
def frozen_backbone(f):
    backbone = functional(f, (5,), [f.layers.Dense(4, activation="tanh", name="fixed")], "backbone")
    backbone.trainable = False
    return chain(f, normal(5), [backbone, *hidden(f), head(f)])


@kind
def shared_layer(f):
    left, right = f.layers.Input((5,), name="left"), f.layers.Input((5,), name="right")
    shared = hidden(f)
    first, second = through(left, shared), through(right, shared)
    joined = f.layers.Concatenate(name="join")([second, first])
    return case(f, f.keras.Model([left, right], head(f)(joined)), [normal(5), normal(5, seed=2)])


@kind
def siamese(f):
    tower = functional(f, (5,), hidden(f), "tower")
    left, right = f.layers.Input((5,), name="left"), f.layers.Input((5,), name="right")
    gap = f.layers.Subtract(name="gap")([tower(left), tower(right)])
    return case(f, f.keras.Model([left, right], head(f)(gap)), [normal(5), normal(5, seed=2)])


@kind
def subclassed(f):
    class Classifier(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.hidden, self.head = hidden(f)[0], head(f)

        def call(self, inputs):
            return self.head(f.tf.tanh(self.hidden(inputs)))

    return case(f, Classifier(), normal(5))


@kind
def subclassed_batch_norm(f):
    class Classifier(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.norm = stock_layer(f, "BatchNormalization")(name="norm")
            self.hidden, self.head = hidden(f)[0], head(f)

        def call(self, inputs):  # no `training`: whether it reaches the layers is up to each Keras
            return self.head(self.hidden(self.norm(inputs)))

    return case(f, Classifier(), normal(5))


@kind
def subclassed_with_backbone(f):
    class Classifier(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.backbone = functional(f, (5, 3), [f.layers.GRU(3, name="gru"), *hidden(f)], "backbone")
            self.head = head(f)

        def call(self, inputs):
            return self.head(self.backbone(inputs))

    return case(f, Classifier(), normal(5, 3))


@kind
def several_outputs(f):
    inputs = f.layers.Input((5,))
    features = through(inputs, hidden(f))
    model = f.keras.Model(inputs, [head(f)(features), f.layers.Dense(2, name="side")(features)])
    losses, weights = ["categorical_crossentropy", "mse"], {"loss_weights": [0.5, 2.0]}
    options = {"sample_weight": [np.linspace(0.5, 2, ROWS), np.tile([0.0, 1.5], ROWS // 2)]}
    y = [one_hot(), normal(2, seed=2)]
    return case(f, model, normal(5), y, losses, weights, options=options, output_layer="head")


@kind
def embedding(f):
    layers = [f.layers.Embedding(9, 3, name="embed"), f.layers.Flatten(name="flat"), *hidden(f), head(f)]
    return case(f, functional(f, (5,), layers, dtype="int32"), token_ids())


@kind
def masked_lstm(f):
    embed, noise = f.layers.Embedding(9, 3, mask_zero=True, name="embed"), f.layers.GaussianNoise(0.0, name="noise")
    layers = [embed, noise, f.layers.LSTM(3, name="lstm")]
    return case(f, functional(f, (5,), [*layers, *hidden(f), head(f)], dtype="int32"), token_ids())


@kind
def bidirectional(f):
    both = f.layers.Bidirectional(f.layers.SimpleRNN(3, name="rnn"), name="both")
    # Noise of size zero puts a random op before the loops, and still leaves an SGD step to check against.
    return chain(f, normal(5, 3), [f.layers.GaussianNoise(0.0, name="noise"), both, *hidden(f), head(f)])


@kind
def masked_sequence(f):
    layers = [f.layers.Masking(name="mask"), f.layers.SimpleRNN(3, return_sequences=True, name="rnn")]
    return chain(f, padded(), [*layers, *hidden(f), head(f)], one_hot(5))


@kind
def temporal_weights(f):
    weights = np.abs(normal(5, seed=4)) * (class_ids(5) > 0)
    layers = [f.layers.Masking(name="mask"), *hidden(f), head(f)]
    return chain(f, padded(), layers, one_hot(5), compile_options=temporal(f), options={"sample_weight": weights})


@kind
def time_distributed(f):
    each = f.layers.TimeDistributed(f.layers.Dense(3, activation="softmax", name="step"), name="head")
    return chain(f, normal(4, 3), [*hidden(f), each], one_hot(4))


@kind
def attention(f):
    inputs = f.layers.Input((4, 3))
    mixed = stock_layer(f, "MultiHeadAttention")(2, 2, name="attend")(inputs, inputs)
    layers = [f.layers.LayerNormalization(name="norm"), f.layers.GlobalAveragePooling1D(name="pool")]
    return case(f, f.keras.Model(inputs, through(mixed, [*layers, *hidden(f), head(f)])), normal(4, 3))


@kind
def batch_norm(f):
    norm = stock_layer(f, "BatchNormalization")(name="norm")
    return chain(f, normal(5), [f.layers.Dense(4, name="before"), norm, *hidden(f), head(f)])


@kind
def nested_conv_batch_norm(f):
    layers = [f.layers.Conv2D(3, 3, name="conv"), stock_layer(f, "BatchNormalization")(name="norm"), *hidden(f)]
    backbone = functional(f, (5, 5, 2), layers, "backbone")
    return chain(f, normal(5, 5, 2), [backbone, f.layers.GlobalAveragePooling2D(name="pool"), head(f)])


@kind
def frozen_batch_norm(f):
    norm = stock_layer(f, "BatchNormalization")(trainable=False, name="norm")
    return chain(f, 2 * normal(5), [norm, *hidden(f), head(f)])


@kind
def dropout_at_inference(f):
    return chain(f, normal(5), [*hidden(f), f.layers.Dropout(0.5, name="drop"), head(f)], training=False)


@kind
def regularized(f):
    l2 = f.keras.regularizers.l2
    layers = [*hidden(f, kernel_regularizer=l2(0.1), activity_regularizer=l2(0.05)), head(f, bias_regularizer=l2(0.2))]
    return chain(f, normal(5), layers)


@kind
def add_loss(f):
    class Penalised(f.layers.Layer):
        def call(self, inputs):
            self.add_loss(0.3 * f.tf.reduce_mean(f.tf.square(inputs)))
            return 2 * inputs

    return chain(f, normal(5), [*hidden(f), Penalised(name="penalised"), head(f)])


@kind
def sample_weights(f):
    return chain(f, normal(5), [*hidden(f), head(f)], options={"sample_weight": np.array([0, 2, 0.5, 0, 3, 1])})


@kind
def class_weights(f):
    return chain(f, normal(5), [*hidden(f), head(f)], options={"class_weight": {0: 0.5, 1: 3.0, 2: 1.0}})


@kind
def dice_loss(f):
    def dice(y_true, y_pred):
        return 1 - 2 * f.tf.reduce_sum(y_true * y_pred) / f.tf.reduce_sum(y_true + y_pred * y_pred)

    return chain(f, normal(5), [*hidden(f), head(f)], compiled=dice)


@kind
def float64(f):
    f.K.set_floatx("float64")
    layers = [*hidden(f, dtype="float64"), head(f, dtype="float64")]
    model = functional(f, (5,), layers, dtype="float64")
    return case(f, model, normal(5).astype("float64"), one_hot().astype("float64"))


@kind
def mixed_precision(f):
    if f.name in ("standalone", "bundled") or f.version < (2, 2):
        raise StackCannot("this Keras has no mixed-precision policy")
    precision = f.keras.mixed_precision
    policy = getattr(precision, "Policy", None) or precision.experimental.Policy

    def build(dtype):
        scores = f.layers.Dense(3, name="scores", dtype=dtype)
        softmax = f.layers.Activation("softmax", name="head", dtype="float32")
        return chain(f, normal(5), [*hidden(f, dtype=dtype), scores, softmax])

    half = build(policy("mixed_float16"))
    half.in_float32 = build("float32")
    return half

"""Random models, with a twin that only rounds otherwise, and with faults planted in one layer."""

import json

import numpy as np

from legacy_grads._values import codec, files

ROWS = 8


def scaled_back(change):
    """The identity, whose gradient is `change(tf, gradient, value, size)`."""

    def make(tf, size):
        @tf.custom_gradient
        def identity(value):
            return tf.identity(value), lambda gradient: change(tf, gradient, value, tf.cast(size, value.dtype))

        return identity

    return make


def _first_along(tf, value, axis):
    """One at the first index of that axis, and zero elsewhere."""
    shape = [-1 if each == axis % len(value.shape) else 1 for each in range(len(value.shape))]
    return tf.reshape(tf.cast(tf.equal(tf.range(tf.shape(value)[axis]), 0), value.dtype), shape)


def _rounds_otherwise(tf, size):
    def detour(value):
        third = tf.stop_gradient(tf.reduce_max(tf.abs(value))) / 3 + 0.5
        return (value / third + 1) * third - third

    return detour


TWINS = {"same": lambda tf, size: tf.identity, "rounds otherwise": _rounds_otherwise}
FAULTS = {
    "factor": scaled_back(lambda tf, g, x, size: g * (1 + size)),
    "one row": scaled_back(lambda tf, g, x, size: g * (1 - size * _first_along(tf, g, 0))),
    "one channel": scaled_back(lambda tf, g, x, size: g * (1 - size * _first_along(tf, g, -1))),
    "rows mixed": scaled_back(lambda tf, g, x, size: g + size * tf.reverse(g, [0])),
    "where negative": scaled_back(lambda tf, g, x, size: g * (1 + size * tf.cast(x < 0, g.dtype))),
    "at exact zeros": scaled_back(lambda tf, g, x, size: g * (1 - size * tf.cast(tf.equal(x, 0), g.dtype))),
    "forward factor": lambda tf, size: lambda x: x * tf.cast(1 + size, x.dtype),
    "forward shift": lambda tf, size: lambda x: x + tf.cast(size, x.dtype),
}


class Family:
    """One random architecture with its data, built in any dtype and with any function in its odd layer."""

    def __init__(self, f, seed, blocks=None):
        self._f, self._seed = f, seed
        random = np.random.RandomState(seed)
        self._shape = [(6,), (5, 3), (6, 6, 2)][seed % 3]
        self._blocks = blocks or list(
            random.choice(["relu", "tanh", "batch norm", "layer norm", "sigmoid"], random.randint(2, 5))
        )
        self._odd_at = 0 if blocks else random.randint(len(self._blocks) + 1)
        self.x = random.randn(ROWS, *self._shape) * (random.rand(ROWS, *self._shape) > 0.2)
        self.y = random.randn(ROWS, 2)

    def model(self, dtype, make, size=0.0, op_by_op=False):
        f, layers = self._f, self._f.layers
        function = make(f.tf, size)

        class Odd(layers.Layer):
            def call(self, inputs):
                return function(inputs)

            def compute_output_shape(self, shape):
                return shape

        options = {"dtype": dtype}
        tensor = inputs = layers.Input(self._shape, dtype="float64" if dtype == "float64" else "float32")
        for at, block in enumerate([*self._blocks, None]):
            if at == self._odd_at:
                tensor = Odd(name="odd", **options)(tensor)
            if block is not None:
                tensor = self._block(block, tensor, f"block{at}", options)
        tensor = layers.Dense(2, name="head", **options)(layers.Flatten(**options)(tensor))
        model = f.keras.Model(inputs, layers.Activation("linear", dtype=inputs.dtype)(tensor))
        model.compile(f.sgd(), "mse", **({"run_eagerly": True} if op_by_op else {}))
        return f.seed_weights(model, self._seed)

    def _block(self, kind, tensor, name, options):
        layers = self._f.layers
        if len(self._shape) == 3:
            tensor = layers.Conv2D(3, 2, padding="same", name=name, **options)(tensor)
        else:
            tensor = layers.Dense(5, name=name, **options)(tensor)
        if kind == "batch norm":
            return layers.BatchNormalization(name=f"{name}_norm", **options)(tensor)
        if kind == "layer norm":
            return layers.LayerNormalization(name=f"{name}_norm", **options)(tensor)
        return layers.Activation(kind, **options)(tensor)

    def true_gradients(self, make, size=0.0):
        """From a plain tape, on a model that Keras builds in float64."""
        tf, model = self._f.tf, self.model("float64", make, size)
        x = tf.constant(self.x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_mean(tf.square(model(x, training=True) - self.y))
        return [each.numpy() for each in tape.gradient(loss, [*model.trainable_weights, x])]


def true_error(old, new):
    """The largest error of a tensor that is more than float64's own noise."""
    scales = [max(np.abs(one).max(), np.abs(other).max()) for one, other in zip(old, new)]
    return max(np.abs(one - other).max() / scale for one, other, scale in zip(old, new, scales) if scale > 1e-6)


def as_version_1(path):
    """Takes out of a snapshot what version 1 did not have."""
    arrays = files.read_arrays(path)
    manifest = json.loads(arrays.pop("__manifest__").tobytes())
    content = codec.decoded(manifest["content"], [arrays[f"array_{at}"] for at in range(len(arrays))])
    del content["second_look"]
    kept = []
    manifest.update(version=1, content=codec.encoded(content, kept))
    files.write_stored(path, manifest, {f"array_{at}": array for at, array in enumerate(kept)})

"""A case for each function of the backend. Run this file on tf1.15 to record what Keras 2.2.4 gives for them."""

from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("functions.npz")
_random = np.random.RandomState(0)
SHAPES = {"a": (3, 4), "b": (3, 4), "s": (3, 5, 4), "t": (3, 4, 2), "i": (2, 6, 6, 2), "v": (2, 4, 4, 4, 2)}
VALUES = {name: _random.randn(*shape).astype("float32") for name, shape in SHAPES.items()}
LABELS, MASK = np.array([[2], [0], [3]], "float32"), np.array([[1, 1, 0, 1, 0], [0, 1, 1, 1, 1], [1, 0, 0, 0, 0]])
FIRST = "channels_first"


def weights(*shape):
    return np.random.RandomState(len(shape)).randn(*shape).astype("float32")


def cases(K):
    """Each takes the placeholders that its arguments name."""

    def w(*shape):
        return K.variable(weights(*shape))

    def rnn(s, a, **options):
        kernel = w(4, 4)

        def step(x, states):
            state = K.tanh(K.dot(x, kernel) + states[0] * states[1])
            return 2 * state, [state]

        # Keras 2.2.4 cannot fetch both outputs of one loop.
        (last, _, _), (_, outputs, states) = (K.rnn(step, s, [a], constants=[a], **options) for _ in range(2))
        return [last, outputs, states[0]]

    def ctc(s):
        lengths = K.constant([[5], [4], [3]]), K.constant([[2], [1], [2]])
        return K.ctc_batch_cost(K.constant([[0, 1], [2, 0], [1, 2]]), K.softmax(s), *lengths)

    def first(i):
        return K.permute_dimensions(i, (0, 3, 1, 2))

    unary = "abs cos exp round sign sin square sqrt sigmoid tanh softplus softsign hard_sigmoid softmax relu elu"
    unary += " identity flatten transpose zeros_like ones_like shape argmax argmin cumsum cumprod expand_dims"
    unary += " l2_normalize to_dense"
    binary = "equal not_equal greater greater_equal less less_equal maximum minimum"
    reductions = "max min sum prod mean var std logsumexp any all"
    return {
        **{name: lambda a, name=name: getattr(K, name)(3 * a) for name in unary.split()},
        **{
            name: lambda a, b, name=name: getattr(K, name)(K.round(a), b * K.sign(K.relu(a))) for name in binary.split()
        },
        **{
            name: lambda s, name=name: [getattr(K, name)(s), getattr(K, name)(s, axis=1, keepdims=True)]
            for name in reductions.split()
        },
        "operators": lambda a, b: [1 - a, 2 / b, -a / b, abs(a) ** 1.5, a * np.arange(4.0), np.ones(4) - a, a > b],
        "indices": lambda s: [s[0], s[:, np.int64(1)], s[..., ::-2], s[:, None, 1:3], s[0, K.shape(s)[0] - 1]],
        "a mask as the index": lambda a: a[a > 0],
        "mean of flags": lambda a: K.mean(a > 0),
        "log": lambda a: K.log(K.abs(a) + K.epsilon()),
        "pow": lambda a, b: K.pow(K.abs(a), b),
        "clip": lambda a: [K.clip(a, -0.5, 0.3), K.clip(a, 0.1, None), K.clip(a, 1, 0)],
        "cast": lambda a: K.cast(K.cast(a, "float64") * 2, K.floatx()) + K.cast(K.cast(a, "int32"), "float32"),
        "stop_gradient": lambda a: a * K.stop_gradient(a),
        "dot": lambda a, s, t: [K.dot(a, w(4, 2)), K.dot(s, w(4, 2)), K.dot(s, t)],
        "batch_dot": lambda a, b, s, t: [K.batch_dot(a, b, 1), K.batch_dot(s, t), K.batch_dot(s, a, (2, 1))],
        "reshape": lambda s: K.dot(K.reshape(s, (K.shape(s)[0], -1, 2)), w(2, 3)),
        "batch_flatten": lambda s: K.batch_flatten(s),
        "squeeze": lambda a: K.squeeze(a[:, :1], 1),
        "permute_dimensions": first,
        "concatenate": lambda a, b: [K.concatenate([a, b]), K.concatenate([a, w(1, 4)], axis=0)],
        "stack": lambda a, b: K.stack([a, b], 1),
        "tile": lambda a: [K.tile(a, [2, 3]), K.tile(a[0], 2)],
        "repeat": lambda a: K.repeat(a, 2),
        "repeat_elements": lambda a: [K.repeat_elements(a, 2, 1), K.repeat_elements(a, 3, 0)],
        "reverse": lambda s: [K.reverse(s, 1), K.reverse(s, [0, 2])],
        "slice": lambda s: K.slice(s, [0, 1, 0], [-1, 2, 3]),
        "gather": lambda a: K.gather(a + 0, [2, 0, 2]) * K.sum(a),
        "one_hot": lambda a: K.one_hot(K.argmax(a), 4) * a,
        "arange": lambda a: [K.arange(K.shape(a)[0]), K.arange(1, 8, 2, "float32") * a, K.arange(-2)],
        "constant": lambda a: a * K.constant([1, 2, 3, 4]) + K.constant(2, shape=(1, 4)),
        "zeros": lambda a: a + K.zeros((4,)) + K.zeros(K.shape(a)),
        "ones": lambda a: a + K.ones((4,)) + K.ones((K.shape(a)[0], 1)),
        "eye": lambda a: K.dot(a, K.eye(4) + 1),
        "temporal_padding": lambda s: K.temporal_padding(s, (1, 2)),
        "spatial_2d_padding": lambda i: [K.spatial_2d_padding(i), K.spatial_2d_padding(i, ((0, 1), (2, 0)), FIRST)],
        "spatial_3d_padding": lambda v: K.spatial_3d_padding(v),
        "resize_images": lambda i: [K.resize_images(i, 2, 3, FIRST), K.resize_images(i, 2, 3, FIRST, "bilinear")],
        "resize_volumes": lambda v: K.resize_volumes(v, 1, 2, 2, "channels_last"),
        "relu with options": lambda a: [K.relu(a, 0.1), K.relu(5 * a, max_value=6), K.relu(a, 0.2, 1.0, 0.3)],
        "elu with alpha": lambda a: K.elu(a, 0.5),
        "categorical_crossentropy": lambda a, b: [
            K.categorical_crossentropy(K.abs(b), K.softmax(20 * a)),
            K.categorical_crossentropy(K.softmax(b), a, from_logits=True),
        ],
        "sparse_categorical_crossentropy": lambda a: [
            K.sparse_categorical_crossentropy(K.constant(LABELS), K.softmax(20 * a)),
            K.sparse_categorical_crossentropy(K.constant(LABELS), a, from_logits=True),
        ],
        "binary_crossentropy": lambda a, b: [
            K.binary_crossentropy(K.sigmoid(b), 0.5 * K.exp(-40 * K.relu(a))),
            K.binary_crossentropy(K.sigmoid(b), a, from_logits=True),
        ],
        "in_top_k": lambda a, b: K.in_top_k(a, K.argmax(b), 2),
        "bias_add": lambda a, s, i: [K.bias_add(a, w(4)), K.bias_add(s, w(5), FIRST), K.bias_add(i, w(6, 6, 2))],
        "batch_normalization": lambda a, i: [
            K.batch_normalization(a, w(4), K.abs(w(4)), w(4), w(4)),
            K.batch_normalization(i, w(2), K.abs(w(2)), None, w(2)),
        ],
        "normalize_batch_in_training": lambda a, i: [
            *K.normalize_batch_in_training(a, w(4), w(4), [0]),
            *K.normalize_batch_in_training(i, w(6), w(6), [0, 2, 3]),
            K.normalize_batch_in_training(i, w(2), w(2), [0, 1, 2])[0],
            K.stop_gradient(K.normalize_batch_in_training(i, w(2), w(2), [0, 1, 2])[2]),
        ],
        "ctc_batch_cost": ctc,
        "ctc_decode": lambda s: K.ctc_decode(K.softmax(s), K.constant([5, 4, 3]))[0],
        "conv1d": lambda s: [K.conv1d(s, w(2, 4, 3), 2, "same"), K.conv1d(s, w(2, 4, 3), 1, "causal", None, 2)],
        "conv2d": lambda i: [
            K.conv2d(i, w(3, 3, 2, 4), (2, 2), "same"),
            K.conv2d(first(i), w(2, 2, 2, 1), (1, 1), "valid", FIRST, (2, 2)),
        ],
        "conv3d": lambda v: K.conv3d(v, w(2, 2, 2, 2, 3), padding="same"),
        "conv2d_transpose": lambda i: K.conv2d_transpose(i, w(3, 3, 1, 2), (2, 12, 12, 1), (2, 2), "same"),
        "conv3d_transpose": lambda v: K.conv3d_transpose(v, w(2, 2, 2, 1, 2), (2, 5, 5, 5, 1)),
        "depthwise_conv2d": lambda i: K.depthwise_conv2d(i, w(2, 2, 2, 3), (2, 2), "same"),
        "separable_conv1d": lambda s: K.separable_conv1d(s, w(2, 4, 2), w(1, 8, 3), 2),
        "separable_conv2d": lambda i: K.separable_conv2d(i, w(2, 2, 2, 3), w(1, 1, 6, 2), dilation_rate=(2, 2)),
        "pool2d": lambda i: [K.pool2d(i, (2, 2)), K.pool2d(first(i), (3, 3), (2, 2), "same", FIRST, "avg")],
        "pool3d": lambda v: K.pool3d(v, (2, 2, 2), (2, 1, 1), pool_mode="avg"),
        "local_conv1d": lambda s: K.local_conv1d(s, w(2, 8, 3), (2,), (2,)),
        "local_conv2d": lambda i: [
            K.local_conv2d(i, w(6, 12, 3), (2, 3), (2, 2), (3, 2)),
            K.local_conv2d(first(i), w(6, 12, 3), (2, 3), (2, 2), (3, 2), FIRST),
        ],
        "switch": lambda a, b: [
            K.switch(K.sum(a) > 0, a, 2 * b),
            K.switch(K.sum(a) < 0, lambda: a * b, lambda: b),
            K.switch(a > 0, a, b),
            K.switch(a[:, 0] > 0, a, b),
        ],
        "in_train_phase": lambda a, b: [K.in_train_phase(a, b), K.in_train_phase(a, lambda: b * b, True)],
        "in_test_phase": lambda a, b: K.in_test_phase(a, b),
        "map_fn": lambda a, b: K.map_fn(lambda row: K.sum(row * b, 0), a),
        "foldl": lambda a: K.foldl(lambda total, row: K.tanh(total + row), a),
        "foldr": lambda a, b: K.foldr(lambda total, row: K.tanh(total + row), a, b[0]),
        "rnn": lambda s, a: rnn(s, a) + rnn(s, a, go_backwards=True, mask=K.constant(MASK)),
        "rnn unrolled": lambda s, a: rnn(s, a, mask=K.constant(MASK), unroll=True),
        "print_tensor": lambda a: K.print_tensor(a[0, 0], "one entry"),
        "random_normal": lambda a: a * K.random_normal(K.shape(a), 1.0, 2.0, seed=1),
        "random_uniform": lambda a: a * K.random_uniform((3, 4), -1, 2, seed=2),
        "random_binomial": lambda a: a * K.random_binomial((3, 4), 0.4, seed=3),
        "truncated_normal": lambda a: a * K.truncated_normal((3, 4), seed=4),
        "dropout": lambda a: K.dropout(a, 0.4, seed=5),
        "random_normal_variable": lambda a: a * K.random_normal_variable((4,), 0, 1, seed=6),
        "random_uniform_variable": lambda a: a * K.random_uniform_variable((4,), 0, 1, seed=7),
    }


def results(K, case):
    """Each output, then the gradient of a weighted sum of them by each placeholder that has one."""
    code = case.__code__
    names = [name for name in code.co_varnames[: code.co_argcount] if name in SHAPES]
    inputs = [K.placeholder((None, *SHAPES[name][1:])) for name in names]
    outputs = case(*inputs)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    total = [K.sum(K.sin(each + 1)) for each in outputs if K.dtype(each) == "float32"]
    gradients = [each for each in K.gradients(total, inputs) if each is not None] if total else []
    return K.function(inputs, [K.identity(each) for each in outputs + gradients])([VALUES[name] for name in names])


if __name__ == "__main__":
    from keras import backend

    found = {name: results(backend, case) for name, case in cases(backend).items()}
    np.savez_compressed(RECORDING, **{f"{name}/{i}": x for name in found for i, x in enumerate(found[name])})

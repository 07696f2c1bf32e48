"""Writes old scripts that use each layer and each function of TensorFlow in migrate's tables, with each argument."""

from legacy_grads._migrate.known import signatures, tf_functions

_VALUES = {
    "activation": '"tanh"',
    "alpha": "0.2",
    "arguments": '{"factor": 3.0}',
    "axis": "1",
    "center": "False",
    "cropping": "1",
    "data_format": '"channels_last"',
    "depth_multiplier": "2",
    "dilation_rate": "2",
    "dims": "(2, 1)",
    "dropout": "0.0",
    "epsilon": "0.1",
    "filters": "2",
    "function": "lambda x, factor=2.0: factor * x[:, :2]",
    "go_backwards": "True",
    "implementation": "2",
    "input_dim": "3",
    "input_length": "4",
    "interpolation": '"nearest"',
    "kernel_size": "2",
    "max_value": "0.5",
    "merge_mode": '"mul"',
    "momentum": "0.5",
    "n": "2",
    "negative_slope": "0.2",
    "noise_shape": "(None, 1, 3)",
    "output_dim": "2",
    "output_shape": "(2, 3)",
    "padding": '"same"',
    "pool_size": "3",
    "rate": "0.5",
    "recurrent_activation": '"sigmoid"',
    "recurrent_dropout": "0.0",
    "reset_after": "True",
    "return_sequences": "True",
    "return_state": "False",
    "scale": "True",
    "shared_axes": "[1]",
    "size": "2",
    "stddev": "0.5",
    "strides": "1",
    "target_shape": "(-1, 2)",
    "threshold": "0.1",
    "trainable": "True",
    "unit_forget_bias": "False",
    "units": "2",
    "unroll": "True",
    "use_bias": "True",
    "weights": "[np.arange(6.0).reshape(3, 2)]",
    "initializer": '"ones"',
    "regularizer": "keras.regularizers.l2(0.1)",
    "constraint": "keras.constraints.NonNeg()",
}
_FOR_ONE_LAYER = {
    ("Bidirectional", "layer"): "layers.LSTM(2, return_sequences=True)",
    ("TimeDistributed", "layer"): "layers.Dense(2)",
    **{(name, "padding"): "2" for name in ("ZeroPadding1D", "ZeroPadding2D")},
    **{(name, "strides"): "2" for name in signatures._LAYERS if "Pooling" in name or "Transpose" in name},
    ("DepthwiseConv2D", "strides"): "(2, 2)",
    ("BatchNormalization", "center"): "True",
    ("BatchNormalization", "axis"): "2",
}
_REQUIRED = """cropping dims filters function kernel_size layer n output_dim rate stddev target_shape units""".split()  # noqa: SIM905
_KERAS_1 = ("init", "W_regularizer", "b_regularizer", "bias", "border_mode", "subsample", "output_dim", "p")
# The written scripts have these. With them, the generated ones would not be clean.
_ELSEWHERE = ("Masking", "mask_zero")
_NOT_TRAINED = (
    "BatchNormalization",
    "Dropout",
    "GaussianDropout",
    "GaussianNoise",
    "SpatialDropout1D",
    "SpatialDropout2D",
)
_SHAPES = {"flat": (3,), "words": (4,), "1D": (4, 3), "2D": (5, 4, 3), "3D": (4, 4, 3, 2)}


def _input_of(layer):
    return {"Embedding": "words", "RepeatVector": "flat"}.get(layer, layer[-2:] if "D" in layer[-1:] else "1D")


def _value(layer, name, count):
    if name in ("name", "input_shape"):
        return f'"{layer}{count}"' if name == "name" else str(_SHAPES["2D" if "2D" in layer else _input_of(layer)])
    return _FOR_ONE_LAYER.get((layer, name)) or _VALUES.get(name) or _VALUES[name.rpartition("_")[2]]


def _calls(layer, is_standalone):
    """With the required arguments, with all of them, and with the names of Keras 1."""
    known = signatures.LAYERS[f"keras.layers.{layer}"]
    is_required = {*_REQUIRED, *["activation"] * (layer == "Activation"), *["input_dim"] * (layer == "Embedding")}
    required = [name for name in known.positional if name in is_required]
    older = {new: old for old, new in known.renamed.items() if old not in _KERAS_1}
    keywords = sorted(known.keywords - set(known.positional) - {*_ELSEWHERE, "input_dim"})
    if is_standalone:
        keywords = [name for name in keywords if name != "activity_regularizer"]  # it meant something else
    positional = list(known.positional[: 0 if layer == "LeakyReLU" else 2 if layer == "Conv2D" else None])
    positional = required if is_standalone else positional  # it refuses most others by position
    keywords = [name for name in known.positional if name not in positional] + keywords
    yield [_value(layer, name, 0) for name in required]
    yield [_value(layer, name, 1) for name in positional] + [
        f"{older.get(x, x)}={_value(layer, x, 1)}" for x in keywords
    ]
    first = {old: new for old, new in known.renamed.items() if old in _KERAS_1}
    if first and is_standalone:
        given = [_value(layer, name, 2) for name in required if name not in first.values()]
        yield given + [f"{old}={_value(layer, new, 2)}" for old, new in first.items()]


def _layers(names, is_standalone, ending):
    lines = [
        "rng = np.random.RandomState(0)",
        f"shapes = {_SHAPES}",
        "inputs = {name: layers.Input(shape) for name, shape in shapes.items()}",
        "# Their gradients show those of the layers that have no weights.",
        "given = {name: layers.Dense(shape[-1])(inputs[name]) for name, shape in shapes.items()}",
        'given["words"] = inputs["words"]',
        "ends = [layers.Reshape((-1,))(given[name]) for name in ('words', '1D', '2D', '3D')] + [given['flat']]",
        "made, saved = [], {}",
    ]
    for layer in names:
        source = f'given["{"2D" if "2D" in layer else _input_of(layer)}"]'
        if layer in (*signatures.MERGES, "Concatenate"):
            source = f'[{source}, layers.Activation("tanh")({source})]'
        for count, arguments in enumerate(_calls(layer, is_standalone)):
            lines.append(f"made.append(layers.{layer}({', '.join(arguments)}))")
            lines.append(f"ends.append(layers.Reshape((-1,))(made[-1]({source})))")
            if count == 1 and layer not in ("Bidirectional", "TimeDistributed"):
                lines.append(
                    f'saved.update(("{layer} starts %d" % i, w) for i, w in enumerate(made[-1].get_weights()))'
                )
    lines += [
        "model = keras.models.Model([inputs[name] for name in sorted(shapes)], layers.concatenate(ends))",
        "model.set_weights([rng.uniform(-0.2, 0.6, w.shape) + (w.ndim == 1) * 0.3 for w in model.get_weights()])",
        'x = [rng.randint(0, 3, (2, 4)) if k == "words" else rng.randn(2, *shapes[k]) for k in sorted(shapes)]',
        'saved["outputs"] = y = model.predict(x)',
        *ending,
        "np.savez(sys.argv[1], **saved)",
    ]
    return "\n".join(lines) + "\n"


def trained_layers(is_standalone):
    ending = [
        'model.compile(keras.optimizers.SGD(64.0), "mse")',
        'saved["loss"] = model.train_on_batch(x, rng.randn(*y.shape))',
        'saved.update(("after a step %d" % i, w) for i, w in enumerate(model.get_weights()))',
    ]
    return _layers([x for x in signatures._LAYERS if x not in (*_NOT_TRAINED, *_ELSEWHERE)], is_standalone, ending)


def layers_in_inference(is_standalone):
    return _layers(_NOT_TRAINED, is_standalone, [])


def optimizers(keras):
    """Two steps of each, with each of the options that all have."""
    options = {"keras2.2.4": "clipnorm clipvalue", "tf1.15": "clipnorm clipvalue decay", "tf2.15": "global_clipnorm"}
    lines = ["rng = np.random.RandomState(0)", "x, y, saved = rng.randn(4, 3), rng.randn(4, 2), {}"]
    for path in signatures.OPTIMIZERS:
        # The Adam of Keras 2.2.4 is flagged.
        for option in options[keras].split() if (keras, path) != ("keras2.2.4", "keras.optimizers.Adam") else ():
            lines += [
                'model = keras.Sequential([layers.Dense(2, input_dim=3, kernel_initializer="ones")])',
                f'model.compile({path}(0.5, {option}=0.3), "mse")',
                "model.fit(x, y, batch_size=2, shuffle=False, verbose=0)",
                f'saved["{path} {option}"] = model.get_weights()[0] - 1',
            ]
    return "\n".join([*lines, "np.savez(sys.argv[1], **saved)\n"])


_CALLS = {
    "add_n": "[a, b]",
    "argmax": "a, 1",
    "argmin": "a, 0",
    "cast": "a * 3, tf.int32",
    "clip_by_global_norm": "[a, b], 1.0)[0][0] + tf.identity(0.0",
    "clip_by_norm": "a, 0.5, [1]",
    "clip_by_value": "a, 0.3, 0.6",
    "concat": "[a, b], 1",
    "constant": "2, tf.float64, [2]",
    "convert_to_tensor": "[1, 2], tf.int64",
    "cumsum": "a, 1",
    "div": "a, b",
    "expand_dims": "a, 1",
    "gather": "a, [2, 0], axis=1",
    "global_norm": "[a, b]",
    "image.resize_bilinear": "image, (5, 6)",
    "image.resize_images": "image, (5, 6)",
    "image.resize_nearest_neighbor": "image, (5, 6)",
    "image.total_variation": "image",
    "losses.sparse_softmax_cross_entropy": "[0, 1, 2], a",
    "matmul": "a, b, False, True",
    "nn.l2_normalize": "a, 1",
    "nn.leaky_relu": "a - b, 0.1",
    "nn.log_softmax": "a, 0",
    "nn.moments": "a, [0])[1] + tf.identity(0.0",
    "nn.sigmoid_cross_entropy_with_logits": "labels=b, logits=a",
    "nn.softmax": "a, 0",
    "nn.softmax_cross_entropy_with_logits": "labels=b, logits=a",
    "nn.softmax_cross_entropy_with_logits_v2": "labels=b, logits=a",
    "nn.sparse_softmax_cross_entropy_with_logits": "labels=[0, 1, 2], logits=a",
    "norm": "a, 1, 1, True",
    "one_hot": "tf.argmax(a, 1), 4",
    "ones": "[2], tf.float32",
    "random_normal": "[2], 3.0, 0.0",
    "random_uniform": "[2], 3.0, 3.0",
    "range": "1, 7, 2",
    "reshape": "a[..., tf.newaxis], [-1]",
    "slice": "a, [1, 0], [2, 2]",
    "split": "a, 2, 1)[1] + tf.identity(0.0",
    "squeeze": "image, 0",
    "stack": "[a, b], 1",
    "tensordot": "a, b, [[0], [0]]",
    "tile": "a, [1, 2]",
    "to_float": "a > 0.5",
    "to_int32": "a * 9",
    "transpose": "a, [1, 0]",
    "unstack": "a, 4, 1)[2] + tf.identity(0.0",
    "where": "a[:, 0] > 0.5, a, b",
    "zeros": "[2], tf.bool",
}


def tensorflow_functions(is_tf1):
    """On symbolic tensors in TF 1, and eagerly in TF 2."""
    old_names = {new: old for old, new in tf_functions.MOVED.items()}
    names = {path[3:] for path in (*tf_functions.SAME, *(tf_functions.ONLY_V1 if is_tf1 else ()))}
    lines = ["rng = np.random.RandomState(0)", 'values = list(rng.uniform(0.1, 0.9, (2, 3, 4)).astype("float32"))']
    if is_tf1:
        lines.append("a, b = tf.placeholder(tf.float32, [3, 4]), keras.backend.placeholder((3, 4))")
    else:
        lines.append("a, b = tf.constant(values[0]), tf.constant(values[1])")
    lines += ["image = tf.reshape(a, [1, 3, 4, 1])", "found = {}"]
    for name in sorted(names - set(() if is_tf1 else tf_functions.MOVED)):
        plain = old_names.get(name) or (name[5:] if name.startswith("math.") else name)
        known = tf_functions.SAME.get(f"tf.{plain}")
        usual = {1: "a", 2: "a, b", 3: "a, 1, True"}[len(known.positional)] if known and plain not in _CALLS else "a, b"
        lines.append(f'found["{name}"] = tf.identity(tf.{name}({_CALLS.get(plain, usual)}))')
    if is_tf1:
        lines.append('found["old keywords"] = tf.reduce_sum(a, reduction_indices=[1], keep_dims=True)')
        lines.append("np.savez(sys.argv[1], **keras.backend.get_session().run(found, {a: values[0], b: values[1]}))")
    else:
        lines.append("np.savez(sys.argv[1], **{name: value.numpy() for name, value in found.items()})")
    return "\n".join(lines) + "\n"

"""Writes an old script that uses each function of TensorFlow in migrate's tables, with each argument."""

from legacy_grads._migrate.known import tf_functions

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

"""The functions of TensorFlow that TF 2 computes alike, by their name in TF 1.

A call with other arguments than those listed keeps its TF 1 meaning through `tf.compat.v1`.
"""

from __future__ import annotations

from .signatures import signature

UNARY = """abs cos exp floor identity negative round sigmoid sign sin sqrt square stop_gradient tanh ones_like
    zeros_like shape size nn.elu nn.l2_loss nn.relu nn.relu6 nn.selu nn.sigmoid nn.softplus nn.softsign
    nn.tanh""".split()  # noqa: SIM905
BINARY = """add subtract multiply divide truediv maximum minimum pow equal not_equal greater greater_equal less
    less_equal""".split()  # noqa: SIM905
REDUCTIONS = [f"reduce_{how}" for how in ("sum", "mean", "max", "min", "prod", "logsumexp")]
# Those that left the top level.
_TO_MATH = {
    **dict.fromkeys(("log", "log1p", "rsqrt", "reciprocal", "ceil", "erf", "is_nan"), "x"),
    "squared_difference": "x y",
}
MOVED = {
    **{name: f"math.{name}" for name in _TO_MATH},
    "global_norm": "linalg.global_norm",
    "random_normal": "random.normal",
    "random_uniform": "random.uniform",
}
_SIGNATURES = {
    **dict.fromkeys(UNARY, "x"),
    **dict.fromkeys(BINARY, "x y"),
    **dict.fromkeys(REDUCTIONS, "input_tensor axis keepdims"),
    **_TO_MATH,
    "add_n": "inputs",
    "argmax": "input axis",
    "argmin": "input axis",
    "cast": "x dtype",
    "clip_by_global_norm": "t_list clip_norm",
    "clip_by_norm": "t clip_norm axes",
    "clip_by_value": "t clip_value_min clip_value_max",
    "concat": "values axis",
    "constant": "value dtype shape",
    "convert_to_tensor": "value dtype",
    "cumsum": "x axis",
    "expand_dims": "input axis",
    "gather": "params indices | axis",
    "global_norm": "t_list",
    "image.total_variation": "images",
    "matmul": "a b transpose_a transpose_b",
    "nn.l2_normalize": "x axis",
    "nn.leaky_relu": "features alpha",
    "nn.log_softmax": "logits axis",
    "nn.moments": "x axes",
    "nn.sigmoid_cross_entropy_with_logits": "| labels logits",
    "nn.softmax": "logits axis",
    "nn.sparse_softmax_cross_entropy_with_logits": "| labels logits",
    "norm": "tensor ord axis keepdims",
    "one_hot": "indices depth",
    "ones": "shape dtype",
    "random_normal": "shape mean stddev",
    "random_uniform": "shape minval maxval",
    "range": "start limit delta",
    "reshape": "tensor shape",
    "slice": "input_ begin size",
    "split": "value num_or_size_splits axis",
    "squeeze": "input axis",
    "stack": "values axis",
    "tensordot": "a b axes",
    "tile": "input multiples",
    "transpose": "a perm",
    "unstack": "value num axis",
    "zeros": "shape dtype",
}
SAME = {f"tf.{name}": signature(text) for name, text in _SIGNATURES.items()}
SAME.update({f"tf.{new}": SAME[f"tf.{old}"] for old, new in MOVED.items()})
SAME.update({f"tf.math.{name}": SAME[f"tf.{name}"] for name in (*BINARY, *REDUCTIONS, "abs", "exp", "sqrt", "square")})
# TF 2 has none of these, or another function under the same name.
ONLY_V1 = {
    f"tf.{name}"
    for name in """div to_float to_int32 where image.resize_images image.resize_bilinear image.resize_nearest_neighbor
        losses.mean_squared_error losses.absolute_difference losses.huber_loss losses.softmax_cross_entropy
        losses.sparse_softmax_cross_entropy nn.softmax_cross_entropy_with_logits
        nn.softmax_cross_entropy_with_logits_v2""".split()  # noqa: SIM905
}
ALSO_IN_TF2 = {"tf.where", "tf.nn.softmax_cross_entropy_with_logits"}
# They take the dtype of a Keras 3 tensor for one of TensorFlow, so they work only through K.tf.
READING_DTYPES = {"tf.clip_by_global_norm"}
VALUES = {f"tf.{name}" for name in ("bool", "float32", "float64", "int32", "int64", "newaxis")}

"""`tf.contrib`: each name leads to its maintained home, or to an error that names the replacement."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import types
from typing import Any

from .._values.framework_types import DType
from . import stock
from .facade import Facade, GoneAttribute, GoneImport, overlay, table

_ROOT = "tensorflow.contrib"
# Modules with the same functions under the same names.
_HOMES = {
    "slim": ("tf_slim",),
    "layers": ("tf_slim.layers",),
    "framework": ("tf_slim.ops.arg_scope", "tf_slim.ops.variables"),
    "losses": ("tf_slim.losses",),
    "metrics": ("tf_slim.metrics",),
    "training": ("tf_slim.training.training", "tf_slim.training.evaluation"),
    "data": ("tensorflow.data.experimental",),
    "framework.nest": ("tensorflow.python.util.nest",),
    "compiler.jit": ("tensorflow.python.compiler.xla.jit",),
    "tensorboard.plugins.projector": ("tensorboard.plugins.projector",),
}
_REBUILT = f"{__package__}.rebuilt"
# Whole modules of ours, under each of their old paths.
_OURS = {
    f"{package}.{path}": f"{_REBUILT}.{home}"
    for package in ("learn", "learn.python.learn")
    for home, paths in {
        "mnist_datasets": ("datasets.mnist", "datasets.base"),
        "vocabulary": ("preprocessing", "preprocessing.text", "preprocessing.categorical_vocabulary"),
    }.items()
    for path in paths
}
_PACKAGES = {"tf_slim": "tf-slim", "tensorboard": "tensorboard"}
# Names that core TensorFlow has, but not as the same public object.
_MOVED = {
    "eager.Variable": "tensorflow.compat.v2:Variable",
    "eager.defun": "tensorflow:function",
    "eager.gradients_function": "tensorflow.python.eager.backprop:gradients_function",
    "eager.value_and_gradients_function": "tensorflow.python.eager.backprop:val_and_grad_function",
    "eager.implicit_gradients": "tensorflow.python.eager.backprop:implicit_grad",
    "eager.implicit_value_and_gradients": "tensorflow.python.eager.backprop:implicit_val_and_grad",
    "eager.make_vjp": "tensorflow.python.eager.backprop:make_vjp",
    "eager.num_gpus": "tensorflow.python.eager.context:num_gpus",
    "eager.Iterator": "builtins:iter",
    "framework.smart_cond": "tensorflow.python.framework.smart_cond:smart_cond",
    "framework.get_or_create_global_step": "tensorflow.train:get_or_create_global_step",
    "framework.list_variables": "tensorflow.train:list_variables",
    "framework.load_variable": "tensorflow.train:load_variable",
    "framework.get_name_scope": "tensorflow:get_current_name_scope",
    "opt.ScipyOptimizerInterface": f"{_REBUILT}.scipy_optimizer:ScipyOptimizerInterface",
    "legacy_seq2seq.rnn_decoder": f"{_REBUILT}.sequences:rnn_decoder",
    "legacy_seq2seq.sequence_loss": f"{_REBUILT}.sequences:legacy_sequence_loss",
    "legacy_seq2seq.sequence_loss_by_example": f"{_REBUILT}.sequences:sequence_loss_by_example",
    "seq2seq.sequence_loss": f"{_REBUILT}.sequences:sequence_loss",
    "training.HParams": f"{_REBUILT}.hyperparameters:HParams",
    "rnn.LayerRNNCell": f"{stock.SOURCE}.layers.rnn.legacy_cells:LayerRNNCell",
}
_INSTEAD = {
    "crf": "tensorflow_addons.text",
    "cudnn_rnn": "tf.keras.layers.LSTM or GRU",
    "distribute": "tf.distribute",
    "distributions": "tensorflow_probability.distributions",
    "bayesflow": "tensorflow_probability",
    "eager": "tf.GradientTape, tf.function and tf.keras.metrics",
    "factorization": "sklearn.cluster",
    "framework": "tf.train and tf_slim",
    "graph_editor": "tf.graph_util.import_graph_def with input_map",
    "image": "tf.image or keras_cv",
    "integrate": "tensorflow_probability.math.ode",
    "layers": "tf.keras.layers",
    "learn": "tf.keras, and tf.keras.datasets for its data",
    "legacy_seq2seq": "tf.nn.raw_rnn, and tf.nn.sparse_softmax_cross_entropy_with_logits for its losses",
    "lookup": "tf.lookup",
    "losses": "tf.losses",
    "metrics": "tf.metrics",
    "model_pruning": "tensorflow_model_optimization",
    "opt": "tf.keras.optimizers",
    "quantize": "tensorflow_model_optimization",
    "rnn": "tf.nn.rnn_cell or tf.keras.layers.RNN",
    "seq2seq": "tensorflow_addons.seq2seq",
    "summary": "tf.compat.v2.summary",
    "tensor_forest": "tensorflow_decision_forests",
    "training": "tf.train and tf.data",
}


@functools.lru_cache(maxsize=None)
def module(name: str) -> Any:
    path = name[len(_ROOT) + 1 :]
    if path.partition(".")[0] == "keras":
        return importlib.import_module(f"tensorflow.{path.replace('.api.keras', '').replace('.python.keras', '')}")
    if path.startswith("slim.") and importlib.util.find_spec("tf_slim"):
        found = stock.optional("tf_slim" + path[len("slim") :].replace(".python.slim", ""))
        if found is not None:
            return found
    if path in _OURS:
        return overlay(importlib.import_module(_OURS[path]), name)
    is_on_the_way = any(f"{each}.".startswith(f"{path}.") for each in (*_HOMES, *_OURS, *_MOVED) if each != path)
    if name not in _table() and not _is_deep(path) and path not in _HOMES and not is_on_the_way:
        raise GoneImport(_message(path))
    return Facade(name, functools.partial(_find, path), lambda: _names(path))


def _table() -> dict[str, dict[str, str]]:
    return table("tf1.15-contrib")


def _is_deep(path: str) -> bool:
    """Scripts also import from the source files, as in tensorflow.contrib.layers.python.layers.initializers."""
    parts = path.split(".")
    return parts[1:2] == ["python"] and len(parts) <= 4 and parts[-1].islower()


def _names(path: str) -> list[str]:
    homes = [stock.optional(home) for home in _HOMES.get(path, ())]
    return [*_table().get(f"{_ROOT}.{path}".rstrip("."), ()), *(name for home in homes if home for name in dir(home))]


def _find(path: str, name: str) -> Any:
    package, _, inside = path.partition(".python")
    full = f"{package}.{name}".lstrip(".")
    origin = _MOVED.get(full) or _table().get(f"{_ROOT}.{package}", {}).get(name)
    if origin:
        home, _, own = origin.partition(":")
        found = getattr(stock.optional(home), own, None) or getattr(stock.tf, own, None)
        if found is not None:
            return found
    homes = _HOMES.get(package, ())
    if inside:
        homes = (f"tf_slim{inside}", *homes)
    for home in homes:
        found = getattr(stock.optional(home), name, None) or stock.optional(f"{home}.{name}")
        if found is not None and (inside or package == "slim" or not isinstance(found, types.ModuleType)):
            return found
    if full in _BRIEF:
        return _BRIEF[full]
    try:
        return module(f"{_ROOT}.{path}.{name}".replace("..", "."))
    except GoneImport:
        raise GoneAttribute(_message(full)) from None


def _message(path: str) -> str:
    package = path.partition(".")[0]
    for home in _HOMES.get(package, ()) + _HOMES.get(path.rpartition(".")[0], ()):
        top = home.partition(".")[0]
        if top in _PACKAGES and importlib.util.find_spec(top) is None:
            return f"tf.contrib.{path} needs the package that took over this part: pip install {_PACKAGES[top]}"
    if package in _INSTEAD:
        return f"tf.contrib.{path} ended with TensorFlow 1. Its replacement is {_INSTEAD[package]}."
    return (
        f"tf.contrib.{path} ended with TensorFlow 1, and nothing replaces it. Run the script on the old stack: "
        "legacy-grads stack create tf1.15"
    )


def _xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: DType = "float32") -> Any:
    # The normal one is 1.3 times the variance, where core TensorFlow divides by that of the truncation.
    scale, distribution = (1.0, "uniform") if uniform else (1.3 * 0.87962566103423978**2, "truncated_normal")
    return stock.v1.variance_scaling_initializer(scale, "fan_avg", distribution, seed, dtype)


def _l2_regularizer(scale: float, scope: Any = None) -> Any:
    return lambda weights: scale * stock.tf.nn.l2_loss(weights) if scale else None


# So common that a script should not need tf-slim for them alone.
_BRIEF = {
    "layers.l2_regularizer": _l2_regularizer,
    "layers.xavier_initializer": _xavier_initializer,
    "layers.xavier_initializer_conv2d": _xavier_initializer,
}

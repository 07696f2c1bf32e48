"""The many spellings of a name of TensorFlow or Keras."""

from __future__ import annotations

import functools
from typing import NamedTuple

BACKEND, PINNED = "legacy_grads.backend", "legacy_grads.pinned"
_TF_KERAS = "tensorflow.keras"
_ROOTS_OF_TF_KERAS = (
    "tensorflow.contrib.keras.api.keras",
    "tensorflow.contrib.keras.python.keras",
    "tensorflow.contrib.keras",
    "tensorflow.compat.v1.keras",
    "tensorflow.compat.v2.keras",
    "tensorflow.python.keras",
    "tf_keras",
    _TF_KERAS,
)
_OLD_LAYER_FILES = (
    "advanced_activations convolutional core embeddings merge noise normalization pooling recurrent wrappers"
)
# Within a Keras. The first prefix that matches counts.
_MOVED = {
    **{f"layers.{name}": "layers" for name in _OLD_LAYER_FILES.split()},
    **dict.fromkeys(("engine.training", "engine.sequential"), "models"),
    "engine.Model": "models.Model",
    **dict.fromkeys(("engine.topology", "engine.base_layer", "engine.input_layer", "engine"), "layers"),
    **dict.fromkeys(("backend.tensorflow_backend", "backend.common"), "backend"),
    **{
        f"optimizers.{name.lower()}": f"optimizers.{name}" for name in ("SGD", "Adam", "RMSprop", "Adagrad", "Adadelta")
    },
    "constraints.maxnorm": "constraints.MaxNorm",
    "constraints.nonneg": "constraints.NonNeg",
    "initializers.normal": "initializers.RandomNormal",
    "initializers.uniform": "initializers.RandomUniform",
    "layers.Deconv2D": "layers.Conv2DTranspose",
    "layers.Deconvolution2D": "layers.Conv2DTranspose",
    "models.Input": "layers.Input",
    "objectives": "losses",
    "utils.np_utils": "utils",
}
_SHORTER_IN_TF_KERAS = {"losses.mean_squared_error": "losses.mse", "losses.mean_absolute_error": "losses.mae"}
# Second names that Keras 3 still has.
ALIASES = {
    "Input": "layers.Input",
    "Model": "models.Model",
    "Sequential": "models.Sequential",
    **{f"layers.Convolution{n}D": f"layers.Conv{n}D" for n in (1, 2, 3)},
    **{f"layers.{scope}MaxPool{n}D": f"layers.{scope}MaxPooling{n}D" for scope in ("", "Global") for n in (1, 2)},
    **{f"layers.{scope}AvgPool{n}D": f"layers.{scope}AveragePooling{n}D" for scope in ("", "Global") for n in (1, 2)},
    "constraints.max_norm": "constraints.MaxNorm",
    "constraints.non_neg": "constraints.NonNeg",
    "constraints.unit_norm": "constraints.UnitNorm",
    "initializers.constant": "initializers.Constant",
    "initializers.ones": "initializers.Ones",
    "initializers.zeros": "initializers.Zeros",
    "initializers.random_normal": "initializers.RandomNormal",
    "initializers.random_uniform": "initializers.RandomUniform",
}
_MODULES = """activations applications backend callbacks constraints initializers layers losses metrics models
    optimizers preprocessing preprocessing.sequence regularizers utils"""
_TF_MODULES = "compat image linalg math nn python.framework.ops random train"
MODULES = {"K", "K.tf", "keras", "lg", "pinned", "tf"}
MODULES |= {f"keras.{name}" for name in _MODULES.split()} | {f"tf.{name}" for name in _TF_MODULES.split()}


class Name(NamedTuple):
    spelled: str  # the full dotted name, as the script imports it
    path: str  # one for all its spellings: keras.layers.Dense, K.mean, tf.square, pinned.loss, lg.load, numpy.ones
    home: str  # the spelling that works today
    flavour: str | None = None  # "keras" or "tf.keras"
    is_v1: bool = False  # spelled through tf.compat.v1
    is_lifted: bool = False  # spelled through K.tf

    @property
    def is_framework(self) -> bool:
        return self.is_in("K", "keras", "lg", "pinned", "tf")

    @property
    def last(self) -> str:
        return self.path.rpartition(".")[2]

    def is_in(self, *modules: str) -> bool:
        return not prefixes_of(self.path).isdisjoint(modules)


@functools.lru_cache(maxsize=None)
def prefixes_of(path: str) -> frozenset[str]:
    """The path, and each module around it."""
    parts = path.split(".")
    return frozenset(".".join(parts[:count]) for count in range(1, len(parts) + 1))


def rest_of(path: str, prefix: str) -> str | None:
    """What follows the prefix, with its dot; None if the path is not within it."""
    return path[len(prefix) :] if path == prefix or path.startswith(prefix + ".") else None


@functools.lru_cache(maxsize=None)
def name_of(spelled: str) -> Name:
    for root in ("keras", *_ROOTS_OF_TF_KERAS):
        rest = rest_of(spelled, root)
        if rest is not None:
            return _in_keras(spelled, rest[1:], *(("keras",) * 2 if root == "keras" else (_TF_KERAS, "tf.keras")))
    rest = rest_of(spelled, f"{BACKEND}.tf")
    if rest:
        return name_of("tensorflow" + rest)._replace(spelled=spelled, home=spelled, is_lifted=True)
    for root, short in ((BACKEND, "K"), (PINNED, "pinned"), ("legacy_grads", "lg"), ("tensorflow.compat.v1", "tf")):
        rest = rest_of(spelled, root)
        if rest is not None:
            return Name(spelled, short + rest, spelled, is_v1=short == "tf")
    rest = rest_of(spelled, "tensorflow")
    return Name(spelled, spelled if rest is None else "tf" + rest, spelled)


def _in_keras(spelled: str, inner: str, root: str, flavour: str) -> Name:
    for old, new in _MOVED.items():
        rest = rest_of(inner, old)
        if rest is not None:
            return _in_keras(spelled, new + rest, root, flavour)
    rest = rest_of(inner, "backend.tf")
    if rest is not None:
        return name_of("tensorflow" + rest)._replace(spelled=spelled)
    rest = rest_of(inner, "backend")
    if rest is not None:
        return Name(spelled, "K" + rest, BACKEND + rest, flavour)
    home = _SHORTER_IN_TF_KERAS.get(inner, inner) if flavour == "tf.keras" else inner
    return Name(spelled, f"keras.{ALIASES.get(inner, inner)}".rstrip("."), f"{root}.{home}".rstrip("."), flavour)
